import assert from 'node:assert/strict';
import { REWRITES } from '../../src/rewrites';
import { attempt, Refusal } from '../../src/rewrites/refusal';
import { assertShare, itHolds } from '../harness/cases';
import { rewriteText } from '../harness/product';
import { bytesRead } from '../judge/bytes-read';
import { datasetOf } from '../judge/judge';
import { verdictOn } from '../judge/verdict';
import { partitionedIn } from './support/partitions';

const context = { model: 'incremental' };
const rewrite = (sql, dataset, knowledge?) =>
  rewriteText(REWRITES['joined-range'], sql, { catalog: partitionedIn(dataset, 't', knowledge), context });
const rendered = (sql, isIncremental) =>
  sql
    .replaceAll('{{ since() }}', "'2024-01-05'")
    .replace(/\{% if is_incremental\(\) %\}([^]*?)(?:\{% else %\}([^]*?))?\{% endif %\}/g, (_, then, otherwise = '') =>
      isIncremental ? then : otherwise,
    );

function tables(dice) {
  const day = () => (dice.chance(12) ? 'CAST(NULL AS DATE)' : `DATE '2024-01-0${dice.pick([1, 2, 3, 4, 5, 6, 7, 8])}'`);
  const rows = (name, count) =>
    `SELECT * FROM UNNEST([${Array.from({ length: count }, (_, id) => `STRUCT(${id} AS id, ${dice.pick([0, 1, 2])} AS k, ${day()} AS ${name})`).join(', ')}])`;
  return {
    setUp: `CREATE TABLE d.facts PARTITION BY t AS ${rows('t', 24)};
CREATE TABLE d.news AS ${rows('day', 10)};
CREATE TABLE d.more AS ${rows('day', 8)}`,
  };
}

/** Joins of every type, with the bound and the equalities in any place, so that many carry nothing. */
function query(dice) {
  const join = () => dice.pick(['JOIN', 'JOIN', 'LEFT JOIN', 'LEFT JOIN', 'RIGHT JOIN', 'FULL JOIN']);
  const bound = (day) =>
    dice.pick([
      `${day} >= '2024-01-05'`,
      `${day} BETWEEN '2024-01-03' AND DATE '2024-01-04'`,
      `{{ since() }} < ${day}`,
      `${day} IN ('2024-01-02', '2024-01-06')`,
      `DATE_TRUNC(${day}, MONTH) = '2024-01-01' AND ${day} > '2024-01-06'`,
      `(${day} > '2024-01-06' OR ${day} IS NULL)`,
    ]);
  const place = dice.pick(['cte', 'cte', 'cte', 'branch', 'on', 'where', 'third', 'third on']);
  const filter =
    { cte: `WHERE ${bound('day')}`, branch: `{% if is_incremental() %} WHERE ${bound('day')} {% endif %}` }[place] ?? '';
  const news = dice.pick([
    `SELECT * FROM d.news ${filter}`,
    `SELECT id, day FROM d.news ${filter}`,
    `SELECT MAX(id) AS id, day FROM d.news ${filter} GROUP BY day`,
    `SELECT id, DATE(day) AS day FROM (SELECT id, ${dice.pick(['TIMESTAMP', 'DATETIME'])}(day) + INTERVAL id * 2 HOUR AS day FROM d.news) ${filter.replace('DATE ', '')}`,
    `SELECT * REPLACE (day - 3 AS day) FROM d.news ${filter}`,
    `SELECT id, day FROM d.news ${filter} UNION ALL SELECT id, day FROM d.more`,
  ]);
  const facts = dice.pick([
    ...Array(4).fill(undefined),
    'SELECT * FROM d.facts',
    'SELECT id, t FROM d.facts WHERE k = 0 OR k = 1',
    'SELECT SUM(id) AS id, t FROM d.facts GROUP BY t',
    'SELECT MAX(t) AS t, k AS id FROM d.facts GROUP BY k',
    'SELECT t, SUM(id) OVER (PARTITION BY k) AS id FROM d.facts',
    'SELECT id, t FROM d.facts ORDER BY id LIMIT 9',
    `SELECT x.id, facts.t FROM d.more AS x ${join()} d.facts ON x.k = facts.k`,
  ]);
  const isUsing = dice.chance(20) && !/on/.test(place);
  const sides = [`${facts ? 'f' : 'd.facts'} AS f`, isUsing ? '(SELECT id, day, day AS t FROM n) AS n' : 'n'];
  const [left, right] = dice.chance(70) ? sides.reverse() : sides;
  const on = isUsing ? 'USING (t)' : `ON f.t = n.day${place === 'on' ? ` AND ${bound('n.day')}` : ''}`;
  const third = place.startsWith('third')
    ? ` ${join()} ${place === 'third' ? `(SELECT * FROM d.more WHERE ${bound('day')})` : 'd.more'} AS m ON m.day = n.day${place === 'third' ? '' : ` AND ${bound('m.day')}`}`
    : '';
  const where = place === 'where' ? ` WHERE ${bound('n.day')}` : '';
  const reader = facts && dice.chance(15) ? '\nUNION ALL SELECT id, 0 FROM f' : '';
  return `WITH n AS (${news})${facts ? `, f AS (${facts})` : ''}\nSELECT f.id, n.id AS other\nFROM ${left}\n${join()} ${right} ${on}${third}${where}${reader}`;
}

describe('joined-range', () => {
  itHolds(
    'keeps the result, and reads fewer partitions',
    300,
    async ({ dice, dataset }, tally) => {
      const sql = query(dice);
      const made = attempt(() => rewrite(sql, dataset, dice.pick(['proven', 'hinted'])));
      if (made instanceof Refusal) return tally.add('refused');
      assert.ok(!made.assumes.some((each) => each.startsWith('Every row')), made.sql);
      for (const isIncremental of sql.includes('{%') ? [false, true] : [true]) {
        const verdict = await verdictOn(dataset, rendered(sql, isIncremental), rendered(made.sql, isIncremental));
        assert.equal(verdict.kind, 'same', `${verdict.reason}\n${sql}\n\n${made.sql}`);
      }
      const [before, after] = await Promise.all([sql, made.sql].map((text) => bytesRead(dataset, rendered(text, true))));
      tally.add('rewritten', ...(after.partitions < before.partitions ? ['fewer partitions'] : []));
    },
    (tally) => {
      assertShare(tally, 'rewritten', 0.1 * tally.of('refused'));
      assertShare(tally, 'fewer partitions', 0.5 * tally.of('rewritten'));
    },
    tables,
  );

  describe('by example', () => {
    const DAYS = "UNNEST(GENERATE_DATE_ARRAY('2024-01-01', '2024-01-10')) AS day WITH OFFSET AS id";
    const RECENT = "WITH n AS (SELECT id, day AS t FROM d.news WHERE day >= '2024-01-09')";
    let dataset;
    before(async () => {
      dataset = await datasetOf(`CREATE TABLE d.facts PARTITION BY t AS SELECT id, day AS t FROM ${DAYS};
CREATE TABLE d.hits PARTITION BY DATE(t) AS SELECT id, TIMESTAMP(day) AS t FROM ${DAYS};
CREATE TABLE d.news AS SELECT id, day FROM ${DAYS}`);
    });

    for (const [sql, assumed] of [
      [`${RECENT} SELECT f.id FROM n LEFT JOIN d.facts AS f ON f.t = n.t`, 0],
      [`${RECENT} SELECT f.id FROM n LEFT JOIN d.facts AS f USING (t)`, 0],
      [`${RECENT} SELECT h.id FROM n LEFT JOIN d.hits AS h ON DATE(h.t) = n.t`, 0],
      [`${RECENT} SELECT f.t FROM n LEFT JOIN d.facts AS f ON f.id = n.id`, 1],
      [`${RECENT} SELECT facts.t FROM n LEFT JOIN d.facts USING (id)`, 1],
    ])
      it(`reads 2 partitions of 10 for ${sql}`, async () => {
        const made = rewrite(sql, dataset);
        assert.equal(made.assumes.length, assumed, made.assumes.join('\n'));
        assert.equal((await verdictOn(dataset, sql, made.sql)).kind, 'same', made.sql);
        const news = (await bytesRead(dataset, 'SELECT id FROM d.news')).partitions;
        assert.equal((await bytesRead(dataset, made.sql)).partitions - news, 2, made.sql);
      });

    for (const sql of [
      `${RECENT} SELECT f.id FROM n LEFT JOIN d.facts AS f ON f.id = n.id AND f.t <= n.t`,
      `${RECENT} SELECT f.id FROM n LEFT JOIN d.facts AS f ON f.id = n.id AND f.t = n.t - 7`,
      // The key is that of another row, which may be older.
      "WITH n AS (SELECT id - 1 AS parent, t FROM d.facts WHERE t >= '2024-01-09') SELECT f.t FROM n JOIN d.facts AS f ON f.id = n.parent",
      `${RECENT}, m AS (SELECT LAG(id) OVER (ORDER BY t) AS last_id, t FROM n) SELECT f.t FROM m JOIN d.facts AS f ON f.id = m.last_id`,
      `${RECENT} SELECT f.id FROM n {% if new %} JOIN {% else %} RIGHT JOIN {% endif %} d.facts AS f USING (t)`,
      `${RECENT} SELECT f.id FROM n {% if new %} LEFT {% else %} FULL {% endif %} JOIN d.facts AS f ON f.t = n.t`,
      `${RECENT} SELECT f.id FROM n {% if all %} RIGHT {% endif %} JOIN d.facts AS f ON f.t = n.t`,
      'WITH f AS (SELECT * FROM d.facts) {% set since = 1 %} SELECT f.id FROM f JOIN d.news AS n ON f.t = n.day WHERE n.day > {{ since }}',
      'WITH n AS (SELECT * FROM d.news WHERE day > ?) SELECT f.id FROM n JOIN d.facts AS f ON f.t = n.day',
    ])
      it(`leaves ${sql}`, () => assert.ok(attempt(() => rewrite(sql, dataset)) instanceof Refusal));

    it('gives a table the days of a microbatch', async () => {
      const catalog = { ...partitionedIn(dataset, 't'), config: () => ({ incremental: { eventTime: 'day' } }) };
      const config = "{{ config(materialized='incremental', incremental_strategy='microbatch') }}";
      const query = (news) => `SELECT f.id FROM ${news} AS n LEFT JOIN d.facts AS f ON f.t = n.day`;
      const attempted = (news) => rewriteText(REWRITES['joined-range'], `${config}\n${query(news)}`, { catalog, context });
      const batch = "(SELECT * FROM d.news WHERE day >= '2024-01-04' AND day < '2024-01-05')";
      const sql = attempted("{{ ref('news') }}")
        .sql.replace(config, '')
        .replace("{{ ref('news') }}", batch)
        .replace(/\{% if model.batch %\}(.*)\{% else %\}.*\{% endif %\}/, '$1')
        .replace(
          /\{\{ model.batch.event_time_(\w+)\.date\(\) (.) modules.datetime.timedelta\(days=(\d)\) \}\}/g,
          (_, end, sign, days) => `2024-01-0${(end === 'start' ? 4 : 5) + Number(sign + days)}`,
        );
      assert.equal((await verdictOn(dataset, query(batch), sql)).kind, 'same', sql);
      assert.equal((await bytesRead(dataset, query(batch))).partitions - (await bytesRead(dataset, sql)).partitions, 6);
      assert.throws(() => attempted("{{ ref('news').render() }}"), /no site/);
    });

    for (const other of ["{{ size_of('f') }}", '{% if quick %} 0 {% else %} (SELECT COUNT(*) FROM f) {% endif %}'])
      it(`leaves all rows to a CTE that ${other} reads`, () => {
        const sql = `${RECENT}, f AS (SELECT * FROM d.facts) SELECT # AS size FROM n JOIN f ON f.t = n.t`;
        assert.match(rewrite(sql.replace('#', '0'), dataset).sql, /WHERE t >= '2024-01-09'/);
        assert.throws(() => rewrite(sql.replace('#', other), dataset), /no site/);
      });

    for (const [name, day, rest] of [
      ['joined-range', 't', 'JOIN n ON n.t = f.day'],
      ['partition-range', "FORMAT_DATE('%F', t)", "WHERE day >= '2024-01-09'"],
    ])
      it(`lets ${name} say that a macro in the filtered CTE must be no window`, () => {
        const assumed = (item) =>
          rewriteText(
            REWRITES[name],
            `${RECENT}, f AS (SELECT ${day} AS day, ${item} AS v FROM d.facts) SELECT v FROM f ${rest}`,
            {
              catalog: partitionedIn(dataset, 't'),
              context,
            },
          ).assumes;
        assert.match(assumed("{{ running_total('id') }}").join(), /generates no window function/);
        assert.deepEqual(assumed("{{ dbt_utils.generate_surrogate_key(['id']) }}"), []);
      });

    it('gives a bound in a SQLX `when` to that run alone', () => {
      const sql =
        'config { type: "incremental" }\nWITH n AS (SELECT * FROM d.news ${when(incremental(), `WHERE day > CURRENT_DATE() - 3`)})\nSELECT f.id FROM n JOIN d.facts AS f ON f.t = n.day';
      assert.match(
        rewrite(sql, dataset).sql,
        /n\.day\s+\$\{when\(incremental\(\), `--.*\s+AND f\.t > CURRENT_DATE\(\) - 3`\)\}$/,
      );
    });
  });
});
