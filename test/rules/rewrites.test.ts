import assert from 'node:assert/strict';
import { REWRITES } from '../../src/rewrites';
import { RULES } from '../../src/rules';
import { readScript } from '../../src/semantics/script';
import { Semantics } from '../../src/semantics/semantics';
import { withSafeFixes } from '../../src/service/fixes';

describe('A rewrite', () => {
  it('is the fix of some rule', () =>
    assert.deepEqual(new Set(RULES.flatMap(({ rewrites = [] }) => rewrites)), new Set(Object.keys(REWRITES))));

  const JITTER = 'CREATE TEMP FUNCTION jitter(g GEOGRAPHY) AS (ST_BUFFER(g, RAND()));';
  const SORTED = 'FROM (SELECT k, s FROM d.t ORDER BY n)';
  for (const [name, sql, code] of [
    ['use-dwithin', `${JITTER} SELECT 1 FROM d.t WHERE ST_DISTANCE(g, jitter(@home)) < 9`, 'unrepeatable'],
    ['use-dwithin', 'SELECT 1 FROM d.t WHERE ST_DISTANCE(g, d.stored(@home)) < 9', 'unrepeatable'],
    [
      'remove-order-by',
      `CREATE TEMP AGGREGATE FUNCTION joined(s STRING) AS (STRING_AGG(s)); SELECT joined(s) ${SORTED}`,
      'query-shape',
    ],
    ['remove-order-by', `SELECT k, d.stored(s) ${SORTED} GROUP BY k`, 'query-shape'],
    ['remove-order-by', 'SELECT * FROM d.table_function((SELECT s FROM d.t ORDER BY n))', 'query-shape'],
    ['not-exists', 'SELECT 1 FROM d.t WHERE FLOOR(RAND() * 9) NOT IN (SELECT k FROM d.u)', 'unrepeatable'],
    ['temp-table', 'CREATE TABLE `d.n` AS SELECT 1 AS n; INSERT d.t SELECT n FROM `d.n`; DROP TABLE `d.n`', 'ambiguous-name'],
    ['name-columns', 'SELECT * FROM d.unknown', 'column-names'],
    ['store-cte', 'WITH c AS (SELECT 1, 2) SELECT 1 FROM c a, c b', 'column-names'],
  ]) {
    it(`${name} refuses with a reason: ${sql}`, () => {
      const script = readScript(sql);
      const rewrite = REWRITES[name];
      const semantics = script.units.map((unit) => new Semantics(script, unit)).find((each) => rewrite.sites(each).length > 0);
      assert.throws(() => rewrite.plan(semantics, rewrite.sites(semantics)[0]), { code, message: /\w+ \w+.*\.$/ });
      assert.equal(withSafeFixes(readScript(sql)).text, sql);
    });
  }
});
