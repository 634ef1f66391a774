import assert from 'node:assert/strict';
import { rereadScript } from '../../src/semantics/reread';
import { readScript } from '../../src/semantics/script';
import { Semantics } from '../../src/semantics/semantics';
import { formatType } from '../../src/semantics/types/type';
import { SHOP } from '../rules/marks';

function typesOf(sql) {
  const script = readScript(sql, SHOP);
  const unit = script.units.findLast(({ statement }) => statement.kind === 'query-statement');
  return new Semantics(script, unit).types
    .ofQuery(unit.statement.query)
    .map(({ type }) => formatType(type))
    .join(', ');
}

describe('The types of', () => {
  const TEMP = "CREATE TEMP TABLE t (n INT, s STRING, ci STRING COLLATE 'und:ci');";
  for (const [sql, expected] of [
    ['SELECT id, DATE(ordered_at), id / 2 FROM shop.orders', 'INT64, DATE, FLOAT64'],
    ['SELECT day, created_at, user_id, is_new, SUM(amount), @day FROM d.unknown', '?, ?, ?, ?, ?, ?'],
    ["SELECT CAST(x AS DECIMAL), LENGTH(x), CONCAT(x, 'a'), [x] FROM d.unknown", 'NUMERIC, INT64, STRING COLLATE ?, ARRAY<?>'],
    ["SELECT IF(TRUE, NUMERIC '1', 1.5), COALESCE(NULL, '2025-01-01', CURRENT_DATE), NULL", 'NUMERIC, DATE, INT64'],
    [
      'SELECT 1, CURRENT_DATE() UNION ALL SELECT CAST(spent AS NUMERIC), CURRENT_DATETIME() FROM shop.customers',
      'NUMERIC, DATETIME',
    ],
    ['SELECT 1 UNION ALL SELECT x FROM d.unknown', '?'],
    ['SELECT k FROM (SELECT 1 AS k) FULL JOIN (SELECT 1e0 AS k) USING (k)', 'FLOAT64'],
    ['SELECT k FROM (SELECT 1 AS k) LEFT JOIN (SELECT 1e0 AS k) USING (k)', 'INT64'],
    ["SELECT e.tag, n FROM UNNEST([STRUCT('a' AS tag)]) AS e WITH OFFSET AS n", 'STRING, INT64'],
    [`${TEMP} SELECT n, s, IFNULL(s, ci) FROM t`, "INT64, STRING, STRING COLLATE 'und:ci'"],
    ['CREATE TABLE d.t (s STRING); SELECT s FROM d.t', 'STRING COLLATE ?'],
    ['CREATE TEMP TABLE t AS SELECT 1.5 AS n; SELECT n FROM t', 'FLOAT64'],
    [`${TEMP} ALTER TABLE t ALTER COLUMN n SET DATA TYPE NUMERIC; SELECT n FROM t`, '?'],
    [`${TEMP} LOOP SELECT n FROM t; CREATE OR REPLACE TEMP TABLE t (n DATE); END LOOP`, '?'],
    [`IF @fresh THEN ${TEMP} END IF; SELECT n FROM t`, '?'],
    ['CREATE TABLE IF NOT EXISTS d.t (n INT64); SELECT n FROM d.t', '?'],
    ['CREATE TABLE d.t (n INT64); DROP TABLE d.t; CREATE VIEW d.t AS SELECT 0.5 AS n; SELECT n FROM d.t', '?'],
    ...[
      'CREATE OR REPLACE VIEW shop.orders AS SELECT 0.5 AS id; %',
      'CREATE OR REPLACE TABLE `p.shop.orders` AS SELECT 0.5 AS id; %',
      'ALTER TABLE shop.orders ALTER COLUMN id SET DATA TYPE NUMERIC; %',
      'ALTER TABLE shop.fresh RENAME TO orders; %',
      "LOAD DATA OVERWRITE shop.orders FROM FILES (format = 'AVRO', uris = ['gs://b/o']); %",
      'LOOP %; CREATE OR REPLACE TABLE shop.orders AS SELECT 0.5 AS id; END LOOP',
      'CREATE PROCEDURE d.p() BEGIN %; END; CREATE OR REPLACE TABLE shop.orders AS SELECT 0.5 AS id',
      'CALL d.rebuild(); %',
      'EXECUTE IMMEDIATE @ddl; %',
    ].map((script) => [script.replace('%', 'SELECT id FROM shop.orders'), '?']),
    ...[
      '%; CALL d.rebuild()',
      'CREATE TEMP TABLE orders (id DATE); CREATE TABLE copy.orders (id DATE); %',
      'TRUNCATE TABLE shop.orders; ALTER TABLE shop.pages ADD COLUMN n INT64; %',
    ].map((script) => [script.replace('%', 'SELECT id FROM shop.orders'), 'INT64']),
    ['DECLARE a DATE; DECLARE b DEFAULT a + 1; SELECT a, b', 'DATE, DATE'],
    ['DECLARE a DATE; SELECT a FROM d.unknown', '?'],
    ['CREATE TEMP FUNCTION f(x ANY TYPE) RETURNS DATE AS (x); SELECT f(1), d.stored(1), from_the_session(1)', 'DATE, ?, ?'],
  ])
    it(`${sql} are ${expected}`, () => assert.equal(typesOf(sql), expected));

  it('a table that may have changed are forgotten after an edit too, and its size and layout are kept', () => {
    const scriptWith = (first) => `${first}; SELECT id FROM shop.orders`;
    const { bytes, partitioning } = SHOP.table(['shop', 'orders']);
    for (const first of ['CALL d.p()', 'CREATE VIEW shop.orders AS SELECT 1 AS id', 'ALTER TABLE shop.orders DROP COLUMN id']) {
      const { units } = rereadScript(readScript(scriptWith('SELECT 1'), SHOP), scriptWith(first), SHOP);
      const [{ metadata, shape }] = units[1].resolution.scopes[0].inputs;
      assert.deepEqual([shape.columns, metadata.bytes, metadata.partitioning], [[], bytes, partitioning], first);
    }
  });

  it('a very long chain are unknown, and no overflow of the stack', () => {
    assert.equal(typesOf(`SELECT 1${' + 1'.repeat(20_000)}`), '?');
    const ctes = Array.from({ length: 3000 }, (_, index) => `c${index + 1} AS (SELECT n + 1 AS n FROM c${index})`);
    assert.equal(typesOf(`WITH c0 AS (SELECT 1 AS n), ${ctes.join()} SELECT n FROM c3000`), '?');
  });
});
