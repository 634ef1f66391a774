import assert from 'node:assert/strict';
import { REWRITES } from '../../src/rewrites';
import { requireSamePlaceholders } from '../../src/rewrites/fitting';
import { rereadScript } from '../../src/semantics/reread';
import { readScript } from '../../src/semantics/script';
import { offersAt } from '../../src/service/rewrites';
import { splitAt } from '../../src/service/splits';
import { edited, inserting } from '../../src/syntax/edit';
import { lex } from '../../src/syntax/lexer';
import { check, SHOP } from '../rules/marks';

const templatesIn = (sql) =>
  lex(sql).tokens.flatMap(({ kind, start, end }) => (kind === 'template' ? sql.slice(start, end) : []));

function rewritten(sql, name: keyof typeof REWRITES) {
  const { offers, refusals } = offersAt(readScript(sql, SHOP), undefined, { names: [name] });
  return offers[0]?.edit ? edited(sql, [offers[0].edit]) : refusals[0]?.message;
}

describe('placeholders', () => {
  for (const form of ['{p}', '{p.q}', '{p[0]}', '{p!r}', '{p:%Y-%m-%d}', '{0}', '{}', '%(p)s', '%s', '$P', '<P>', '<my-p>'])
    it(`reads ${form} as a table, a name, a value and a clause`, () => {
      const sql = `SELECT a_${form} AS b_${form}, ${form} FROM ${form}.d.t_${form} AS t WHERE x > ${form} ${form} GROUP BY 1 LIMIT ${form}`;
      assert.deepEqual(templatesIn(sql), Array(8).fill(form));
      assert.deepEqual(
        readScript(sql).units.map(({ problem }) => problem),
        [undefined],
      );
    });

  it('reads the parts of @project.@dataset.table, and leaves query parameters alone', () => {
    const sql = 'SELECT a FROM @shop.@sales.orders JOIN shop.@crm.users USING (id) WHERE a > @least AND b = @row.field';
    assert.deepEqual(templatesIn(sql), ['@shop', '@sales', '@crm']);
    assert.equal(readScript(sql).units[0].problem, undefined);
  });

  for (const sql of ['SELECT a FROM `{p}.d.t`', 'SELECT a FROM `$T`', "SELECT DATE '{day}'", "SELECT TIMESTAMP('%(day)s')"])
    it(`finds one in quotes where it cannot be GoogleSQL: ${sql}`, () => assert.ok(lex(sql).placeholders));

  for (const sql of [
    String.raw`SELECT REGEXP_CONTAINS(a, r'\d{4}\p{L}$x'), JSON '{}', REPLACE(a, '{name}', '<b>'), FORMAT('%s %(a)s', a) FROM d.t`,
    'SELECT ARRAY<INT64>[], STRUCT <DATE>(NULL), RANGE<DATE> "[UNBOUNDED, UNBOUNDED)", a<<b>>c FROM `d.t$20260101`',
    'SELECT ARRAY /* of ids */ <INT64>[], STRUCT -- one field\n<DATE>(NULL)',
    "SELECT @row.field, @@dataset_id, 'a.@b' FROM d.t",
    'SELECT a AS `<none>`, b AS `growth %s`, j.`$ref` FROM d.t -- {a} %(b)s $C <D>',
    'SELECT * FROM d.t MATCH_RECOGNIZE (ORDER BY a MEASURES COUNT(*) AS n PATTERN (up{2} $) DEFINE up AS a > 0)',
    'SELECT * FROM GRAPH_TABLE(d.g MATCH (n {id:1})-[e]->{2}(m) RETURN m.id)',
    "SELECT a FROM `{{p}}.${d}.t` WHERE d = DATE '{{ds}}'",
    `SELECT DATE('{{ day.strftime("%Y-%m-%d") }}') {% set seen = {} %}`,
  ])
    it(`finds none in ${sql}`, () => assert.equal(lex(sql).placeholders, undefined));

  it('reads them beside Jinja', () => {
    assert.deepEqual(templatesIn('SELECT {% if a %} {{ b }} {% endif %} FROM {dataset}.t'), ['{{ b }}', '{dataset}']);
  });

  it('notices one that an edit adds or removes', () => {
    const [plain, filled] = ['t', '$T'].map((table) => `SELECT 1, 2, 3, 4;\nSELECT a FROM \`d.${table}\`;\nSELECT 5, 6, 7, 8;`);
    assert.ok(rereadScript(readScript(plain, SHOP), filled, SHOP).placeholders);
    assert.equal(rereadScript(readScript(filled, SHOP), plain, SHOP).placeholders, undefined);
  });

  const twice = (first, second) =>
    `WITH a AS (SELECT k, SUM(x) s FROM ${first} GROUP BY k), b AS (SELECT k, MAX(x) m FROM ${second} GROUP BY k) SELECT s, m FROM a JOIN b USING (k)`;
  check('repeated-scan', [twice('{p}.t', '«{p}.t»'), twice('{p}.t', '{q}.t'), twice('{}', '{}'), twice('`%s.t`', '`%s.t`')]);
  check(
    'missing-partition-filter',
    [
      'SELECT total, {p}.f(id) AS f FROM «shop.orders» WHERE region = {r}',
      'SELECT total FROM shop.orders WHERE region = {r} {more}',
    ],
    { catalog: SHOP },
  );

  describe('in a rewrite', () => {
    const month = (value) => `SELECT {p}.f(id) AS f FROM shop.orders WHERE FORMAT_TIMESTAMP('%Y-%m', ordered_at) = '${value}'`;

    it('keeps them whole', () => {
      assert.match(
        rewritten(month('2026-03'), 'partition-range'),
        /^SELECT \{p\}\.f\(id\)[^]*ordered_at >= TIMESTAMP '2026-02-28/,
      );
    });

    it('proves nothing from a string that has one', () => {
      const matching = (pattern) => `SELECT <C> FROM shop.clicks WHERE REGEXP_CONTAINS(page, '${pattern}')`;
      assert.match(rewritten(matching('cart'), 'plain-text-match'), /'%?cart%?'/);
      assert.equal(rewritten(matching('<WORD>'), 'plain-text-match'), undefined);
      assert.doesNotMatch(rewritten(month('2026-{m}'), 'partition-range') ?? '', /TIMESTAMP '2026-\d/);
    });

    it('writes no character that marks one', () => {
      const sql = 'SELECT name FROM `shop.events_*` WHERE TIMESTAMP_MICROS(event_timestamp) >= CURRENT_TIMESTAMP() AND name = ';
      assert.match(rewritten(`${sql}{n}`, 'suffix-range'), /'%Y%m%d'/);
      assert.match(rewritten(`${sql}%(n)s`, 'suffix-range'), /contains `%`, which may mark a placeholder/);
      assert.match(rewritten(`${sql}'%(n)s'`, 'suffix-range'), /contains `%`/);
      const since = rewritten("SELECT name FROM `{dataset}.events_*` WHERE event_date >= '{start}'", 'suffix-range');
      assert.match(since, /_TABLE_SUFFIX >=[^]*'\{start\}'/);
      assert.doesNotMatch(since.replace(/\{(dataset|start)\}/g, ''), /[{}]/);
      const script = readScript("SELECT {a}, r'x{{2}}'");
      requireSamePlaceholders(script, [inserting(0, "{a} r'x{{2}}'")]);
      for (const text of ["r'y{4}'", '-- {a…'])
        assert.throws(() => requireSamePlaceholders(script, [inserting(0, text)]), /contains `\{`/);
    });

    it('respects those that are only in strings', () => {
      const byMonth = (test) => `SELECT id FROM shop.orders WHERE FORMAT_TIMESTAMP('%Y-%m', ordered_at) = @month AND ${test}`;
      for (const value of ["'{0}'", "'{a} b'", "'{config.a}'", "'{_a}'", "'{a}' AND REGEXP_CONTAINS(status, r'a{{2}}')"]) {
        const sql = byMonth(`status = ${value}`);
        const changed = rewritten(sql, 'partition-range');
        assert.match(changed, /ordered_at >=/);
        assert.deepEqual(changed.match(/[{}]/g), sql.match(/[{}]/g));
      }
      for (const value of ["'%(a)s_b'", "'%%%(a)s%%'"])
        assert.match(rewritten(byMonth(`status LIKE ${value}`), 'partition-range'), /contains `%`/);
      for (const test of ["status = '%s'", "status >= '{}'"])
        assert.match(rewritten(byMonth(test), 'partition-range'), /filled in by its position/);
      for (const test of ["status LIKE '%s'", "status <> '{}'", "status = '{}'", "status = '$view'"])
        assert.match(rewritten(byMonth(test), 'partition-range'), /ordered_at >=/);
    });

    it('is refused if one writes a name that the join reads', () => {
      const join = (column, alias = 's', items = 'r.country') =>
        `SELECT ${items} FROM shop.sessions AS ${alias} JOIN shop.ip_ranges AS r ON ${column} BETWEEN r.first_ip AND r.last_ip`;
      for (const sql of [join('s.{ip}'), join('{s}.ip'), join('s.{{ ip }}'), join('ip', '{s}'), join('s.ip', 's', '{s}.*')])
        assert.match(rewritten(sql, 'bins'), /A template writes the name/);
      assert.match(rewritten(join('s.ip', 's', 's.{column}'), 'bins'), /bqopt_/);
    });

    it('writes the price of a split without a dollar sign', async () => {
      for (const day of ["TIMESTAMP('$DAY')", "'$DAY'"]) {
        const sql = `SELECT o.id FROM shop.orders o JOIN shop.customers c ON c.id = o.customer_id WHERE o.ordered_at >= ${day}`;
        const { text } = (await splitAt(readScript(sql, SHOP), undefined, {})).edit;
        assert.match(text, /USD/);
        assert.doesNotMatch(text, /\$(?!DAY)/);
      }
    });

    it('is refused if they are filled in by position', () => {
      assert.match(rewritten(month('2026-03').replace('{p}', '{}'), 'partition-range'), /`\{\}` is filled in by its position/);
    });

    it('splits only if they are in table names or strings', async () => {
      const join = (rest) => readScript(`SELECT a.x, b.y FROM {p}.a AS a JOIN {p}.b AS b ON a.k = b.k ${rest}`);
      assert.match((await splitAt(join("WHERE a.d = '{day}'"), undefined, {})).edit.text, /\{p\}\.a[^]*'\{day\}'/);
      await assert.rejects(async () => splitAt(join('WHERE {filter}'), undefined, {}), /`\{filter\}` is not in a table name/);
    });
  });
});
