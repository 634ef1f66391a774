import assert from 'node:assert/strict';
import { outcomeOf, withWarehouse } from '../harness/compare';
import { HOSTILE } from '../harness/data';

const run = (sql, options) => withWarehouse(HOSTILE, (warehouse) => outcomeOf(warehouse, sql, options));

/** The published method: hash a column into a bucket, and insert a range of buckets at a time into the destination. */
const NAIVE = `
  DECLARE step INT64 DEFAULT 4;
  DECLARE low INT64 DEFAULT 0;
  CREATE TABLE d.bucketed AS SELECT *, ABS(MOD(FARM_FINGERPRINT(CAST(k AS STRING)), 12)) AS bucket FROM d.a;
  CREATE OR REPLACE TABLE d.target (id INT64, total INT64);
  WHILE low < 12 DO
    INSERT INTO d.target SELECT a.id, b.y FROM d.bucketed a JOIN d.b b ON a.x < b.y WHERE a.bucket BETWEEN low AND low + step - 1;
    SET low = low + step;
  END WHILE;`;

describe('The harness can fail:', () => {
  it('hashing a key loses the rows whose key is NULL', async () => {
    const rowsOf = async (sql) => (await run(sql)).tables['d.target'].rows;
    const whole = 'CREATE OR REPLACE TABLE d.target AS SELECT a.id, b.y AS total FROM d.a a JOIN d.b b ON a.x < b.y';
    assert.ok((await rowsOf(NAIVE)).length < (await rowsOf(whole)).length);
    assert.deepEqual(await rowsOf(NAIVE), await rowsOf(`${whole} WHERE a.k IS NOT NULL`));
  });

  it('a failure in that loop leaves its destination half written', async () => {
    await withWarehouse(HOSTILE, async (warehouse) => {
      const before = await warehouse.snapshot();
      const beforeStatement = (text) => assert.ok(!text.startsWith('SET'), 'injected');
      await assert.rejects(outcomeOf(warehouse, NAIVE, { beforeStatement }), /injected/);
      assert.notDeepEqual((await warehouse.snapshot())['d.target'], before['d.target']);
    });
  });
});

describe('The harness rejects, as BigQuery does,', () => {
  const cases = {
    'CREATE TABLE d.t AS SELECT id, id FROM d.a': /duplicate names/,
    'CREATE TABLE d.t AS SELECT id + 1 FROM d.a': /must be named/,
    'CREATE TABLE d.t CLUSTER BY id AS SELECT id FROM d.a ORDER BY id': /cannot be partitioned or clustered/,
    'DECLARE n INT64 DEFAULT 9; CREATE TABLE d.t PARTITION BY RANGE_BUCKET(id, GENERATE_ARRAY(0, n, 1)) AS SELECT id FROM d.a':
      /must be literals/,
    'CREATE TABLE d.t PARTITION BY RANGE_BUCKET(id, GENERATE_ARRAY(0, 4001, 1)) AS SELECT id FROM d.a': /Too many partitions/,
    'CREATE TABLE d.t PARTITION BY RANGE_BUCKET(id, GENERATE_ARRAY(0, 36, 1)) AS SELECT id FROM d.a': /end is exclusive/,
    'BEGIN TRANSACTION; CREATE TABLE d.t (x INT64)': /not supported in a transaction/,
    'BEGIN TRANSACTION; BEGIN TRANSACTION': /cannot be nested/,
    'CREATE TEMP TABLE t COPY d.a': /COPY cannot/,
    'SELECT 1; DECLARE x INT64': /only at the start/,
    'DECLARE v INT64; BEGIN DECLARE V INT64; END': /redeclaration/,
    'CREATE TABLE d.t AS SELECT [1, NULL] AS list': /null element/,
  };
  for (const [sql, message] of Object.entries(cases)) it(sql, () => assert.rejects(run(sql), message));
});

describe('The harness imitates BigQuery in that', () => {
  const rowsOf = async (sql) => (await run(sql)).result?.rows;
  it('a column wins over a variable', async () =>
    assert.deepEqual(await rowsOf('DECLARE z INT64 DEFAULT 99; SELECT MAX(z) FROM d.c'), ['["10"]']));
  it('a NULL array is stored as empty', async () =>
    assert.deepEqual(await rowsOf('CREATE TEMP TABLE t AS SELECT IF(FALSE, [1], NULL) AS list; SELECT list IS NULL FROM t'), [
      '[false]',
    ]));
  it('only the last statement gives the result', async () => assert.equal(await rowsOf('SELECT 1; DROP TABLE d.c'), undefined));
  it('the clock moves between statements', async () =>
    assert.notDeepEqual(await rowsOf('SELECT CURRENT_DATE()'), await rowsOf('SELECT 1; SELECT CURRENT_DATE()')));
});
