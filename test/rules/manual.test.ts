import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { exampleFixOf, generatedFiles, settingsFor } from '../../scripts/rule-docs';
import { RULES } from '../../src/rules';
import { readConfig } from '../../src/project/config';
import { silencingEdit } from '../../src/rules/silence';
import { findingsOf } from '../../src/service/findings';
import { materializedViewAt } from '../../src/service/materialized-view';
import { edited } from '../../src/syntax/edit';
import { readScript } from '../../src/semantics/script';
import { assertJudgedSame } from '../harness/judged';
import { tablesNamedIn } from '../harness/transfer';
import { datasetOf } from '../judge/judge';
import { check, SHOP } from './marks';

const OTHER_TABLES = 'CREATE TABLE geo.places (name STRING, location GEOGRAPHY); CREATE TABLE shop.offers (customer_id INT64)';

describe('The manual of the rules', () => {
  it('is current (npm run docs)', async () => {
    for (const [file, text] of Object.entries(await generatedFiles())) assert.ok(readFileSync(file, 'utf8') === text, file);
  });

  for (const rule of RULES) {
    it(`shows an example that ${rule.name} marks, and one that it does not`, () => {
      const rulesIn = (sql) =>
        findingsOf(readScript(sql, SHOP), settingsFor(rule)).flatMap((each) =>
          [rule.name, 'unread-statement'].includes(each.rule) ? each.rule : [],
        );
      assert.deepEqual(rulesIn(rule.doc.example), [rule.name]);
      assert.deepEqual(rulesIn(rule.doc.better ?? exampleFixOf(rule, SHOP).sql), []);
    });

    const fix = exampleFixOf(rule, SHOP);
    if (fix) {
      it(`shows a fix for ${rule.name} that Google's analyzer accepts`, async () => {
        const dataset = tablesNamedIn(rule.doc.example, SHOP, await datasetOf(OTHER_TABLES));
        await assertJudgedSame(dataset, rule.doc.example, fix.sql, { evaluates: false });
      });
    }
  }
});

check('select-star', [
  'SELECT * FROM a; -- bqopt-ignore select-star\nSELECT «*» FROM b',
  '-- bqopt-ignore large-sort, select-star: an export\n\n-- more\nSELECT * FROM a;\nSELECT «*» FROM b',
  '/* bqopt-ignore */ SELECT * FROM a',
  'SELECT * FROM a;\n# bqopt-ignore-file select-star',
  '-- bqopt-ignore large-sort\nSELECT «*» FROM a',
  "SELECT «*», '-- bqopt-ignore' FROM a",
]);

describe('Setting rules', () => {
  it('adds a comment that silences the finding, and never inside a string', () => {
    const script = readScript('SELECT\r\n  * FROM a');
    const silenced = edited(script.text, [silencingEdit(script, 'select-star', 10)]);
    assert.equal(silenced, 'SELECT\r\n  -- bqopt-ignore select-star\r\n  * FROM a');
    assert.equal(silencingEdit(readScript('SELECT """\n""", * FROM a'), 'select-star', 16), undefined);
  });

  for (const [config, problem] of [
    [{ rules: { select_star: 'off' } }, /does not exist: `select_star`/],
    [{ rules: { 'select-star': false } }, /one of off, error/],
    [{ rule: {} }, /no setting `rule`/],
    [{ dashboards: 'looker' }, /`dashboards` is missing or has the wrong type/],
  ]) {
    it(`names the fault in ${JSON.stringify(config)}`, () =>
      assert.throws(() => readConfig(JSON.stringify(config), 'bqopt.json'), problem));
  }
});

describe('A materialized view', () => {
  const of = (sql) => materializedViewAt(readScript(sql, SHOP), undefined, 'd.v');

  it('is written without the order, with the comments', () => {
    const { sql } = of(
      'CREATE TABLE d.t AS WITH g AS (SELECT k, SUM(x) AS x FROM d.a JOIN d.b USING (k) GROUP BY k) SELECT * FROM g -- all\nORDER BY x',
    );
    assert.match(sql, /\nCREATE MATERIALIZED VIEW `d.v` AS\nWITH g AS .* FROM g -- all\n;\n$/);
  });

  it('has no order inside parentheses either', () => {
    assert.match(
      of('(SELECT x FROM (SELECT x FROM d.a ORDER BY y) ORDER BY x)').sql,
      /\n\(SELECT x FROM \(SELECT x FROM d.a\)\);/,
    );
  });

  for (const [sql, obstacle] of [
    ['SELECT x FROM d.a WHERE x = @@script.num_child_jobs', 'system variable'],
    ['SELECT a.id FROM shop.customers a JOIN `example-project.shop.customers` b USING (email)', 'to itself'],
    ['SELECT ANY_VALUE(a) AS one FROM d.a', 'of a struct'],
    ['SELECT SUM(x) / 2 AS x FROM d.a', 'a computation on an aggregate'],
    ['SELECT COUNT(DISTINCT x) AS x FROM d.a', 'distinct aggregate'],
    ['SELECT STDDEV(x) AS x FROM d.a', '`STDDEV`'],
    ['SELECT k FROM d.a GROUP BY k HAVING SUM(x) > 1', 'HAVING'],
    ['SELECT MAX(n) AS n FROM (SELECT COUNT(*) AS n FROM d.a GROUP BY k)', 'on an aggregate'],
    ['SELECT x FROM d.a WHERE day > CURRENT_DATE', 'value changes'],
    ['SELECT x FROM d.a WHERE day > @day', 'parameter'],
    ['SELECT a.x FROM d.a JOIN d.a AS b USING (k)', 'to itself'],
    ['SELECT x FROM d.a FULL JOIN d.b USING (k)', 'FULL JOIN'],
    ['SELECT RANK() OVER (ORDER BY x) AS r FROM d.a', 'window'],
    ['SELECT COUNT(*) FROM d.a', 'no name'],
    ['SELECT d.f(x) AS x FROM d.a', 'user-defined'],
    ['SELECT x FROM `d.a_*`', 'wildcard'],
    ['SELECT x FROM d.a LIMIT 1', 'LIMIT'],
  ]) {
    it(`cannot be ${sql}`, () =>
      assert.deepEqual(
        of(sql).obstacles.map(({ message }) => message.includes(obstacle)),
        [true],
      ));
  }
});
