import assert from 'node:assert/strict';
import { outcomeOf, runAfter, withWarehouse } from '../harness/compare';
import { HOSTILE } from '../harness/data';
import { datasetOf, runScript } from '../judge/judge';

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

const SET_UP = `
  CREATE TABLE d.n PARTITION BY day OPTIONS (description = 'numbers') AS SELECT id, DATE '2024-01-01' AS day FROM UNNEST([0, 1, 2]) AS id;
  CREATE TABLE d.tagged PARTITION BY day OPTIONS (tags = [('k', 'v')], description = 'old') AS SELECT * FROM d.n WHERE FALSE;`;

/** One interpreter drives both, so each is held to the same rules. */
const ENGINES = {
  "Google's evaluator": async (sql, options) => runScript(await datasetOf(SET_UP), sql, options),
  DuckDB: (sql, options) => runAfter(SET_UP, sql, options),
};

const REJECTED = {
  'CREATE TABLE d.t AS SELECT id, id FROM d.n': /duplicate name/,
  'CREATE TABLE d.t AS SELECT id + 1 FROM d.n': /must be named|has no name/,
  'CREATE TABLE d.t AS SELECT id AS _table_id FROM d.n': /prefix is reserved/,
  'CREATE TABLE d.t CLUSTER BY id AS SELECT id FROM d.n ORDER BY id': /cannot be partitioned or clustered/,
  'DECLARE n INT64 DEFAULT 9; CREATE TABLE d.t PARTITION BY RANGE_BUCKET(id, GENERATE_ARRAY(0, n, 1)) AS SELECT id FROM d.n':
    /must be literals/,
  'CREATE TABLE d.t PARTITION BY RANGE_BUCKET(id, GENERATE_ARRAY(0, 4001, 1)) AS SELECT id FROM d.n': /Too many partitions/,
  'CREATE TABLE d.t PARTITION BY RANGE_BUCKET(id, GENERATE_ARRAY(0, 2, 1)) AS SELECT id FROM d.n': /end is exclusive/,
  'BEGIN TRANSACTION; CREATE TABLE d.t (x INT64)': /not supported in a transaction/,
  'BEGIN TRANSACTION; DROP TABLE d.n': /not supported in a transaction/,
  'BEGIN TRANSACTION; BEGIN TRANSACTION': /cannot be nested/,
  'ROLLBACK TRANSACTION': /No transaction/,
  'CREATE TEMP TABLE t COPY d.n': /COPY cannot/,
  'CREATE OR REPLACE TABLE d.t LIKE d.missing': /Not found/,
  'CREATE OR REPLACE TABLE d.n AS SELECT 1 AS id': /different partitioning/,
  'CREATE TABLE d.t CLUSTER BY id AS SELECT * FROM d.n; CREATE OR REPLACE TABLE d.n COPY d.t': /different partitioning/,
  'DROP TABLE d.missing': /Not found/,
  'SELECT 1; DECLARE x INT64': /only at the start/,
  'DECLARE v INT64; BEGIN DECLARE V INT64; END': /redeclaration/,
  'CREATE TABLE d.t AS SELECT [1, NULL] AS list': /null element/,
  'BEGIN DROP TABLE d.first; EXCEPTION WHEN ERROR THEN BEGIN DROP TABLE d.second; EXCEPTION WHEN ERROR THEN END; RAISE; END':
    /d\.first/,
};

/** Each script gives one value. */
const VALUES = {
  'a column wins over a variable': ['DECLARE id INT64 DEFAULT 99; SELECT MAX(id) FROM d.n', '2'],
  'a NULL array is stored as empty': [
    'CREATE TEMP TABLE t AS SELECT IF(FALSE, [1], NULL) AS list; SELECT list IS NULL FROM t',
    false,
  ],
  'the clock moves between statements': [
    'DECLARE t TIMESTAMP; SET t = CURRENT_TIMESTAMP(); SELECT t < CURRENT_TIMESTAMP()',
    true,
  ],
  'the clock holds still in a transaction': [
    'DECLARE t TIMESTAMP; BEGIN TRANSACTION; SET t = CURRENT_TIMESTAMP(); SELECT t = CURRENT_TIMESTAMP()',
    true,
  ],
  'a rollback undoes DML and temporary tables': [
    `CREATE TEMP TABLE t AS SELECT 1 AS x; BEGIN TRANSACTION; DELETE FROM d.n WHERE TRUE; DROP TABLE t; CREATE OR REPLACE TEMP TABLE u AS SELECT 1 AS x;
     ROLLBACK TRANSACTION; CREATE TEMP TABLE u AS SELECT COUNT(*) AS x FROM d.n, t; SELECT x FROM u`,
    '3',
  ],
  'LIKE copies no rows': ['DROP TABLE IF EXISTS d.t; CREATE OR REPLACE TABLE d.t LIKE d.n; SELECT COUNT(*) FROM d.t', '0'],
  'a BIGNUMERIC holds a sum that an INT64 cannot': [
    `CREATE TEMP TABLE t AS SELECT SUM(CAST(9000000000000000000 AS BIGNUMERIC)) AS part FROM d.n;
     INSERT t SELECT SUM(CAST(-8000000000000000001 AS BIGNUMERIC)) FROM d.n; SELECT CAST(SUM(part) AS INT64) FROM t`,
    '2999999999999999997',
  ],
};

for (const [engine, runOn] of Object.entries(ENGINES)) {
  describe(`On ${engine}, as on BigQuery,`, () => {
    for (const [sql, message] of Object.entries(REJECTED)) it(`this fails: ${sql}`, () => assert.rejects(runOn(sql), message));

    for (const [name, [sql, value]] of Object.entries(VALUES))
      it(name, async () => assert.deepEqual((await runOn(sql)).result.rows, [JSON.stringify([value])]));

    it('only the last statement gives the result', async () =>
      assert.equal((await runOn('SELECT 1; DROP TABLE d.n')).result, undefined));

    it('a copy takes the layout and options of its source, and keeps its own tags', async () => {
      const { tables } = await runOn(`CREATE OR REPLACE TABLE d.tagged COPY d.n OPTIONS (friendly_name = 'f')`);
      const options = { description: "'numbers'", tags: "[('k', 'v')]", friendly_name: "'f'" };
      assert.deepEqual(tables['d.tagged'], { ...tables['d.n'], options });
    });

    it('a transaction reads one snapshot, while another user writes', async () => {
      const beforeStatement = (text, run) => text.startsWith('CREATE') && run('DELETE FROM d.n WHERE id > 0');
      const { result } = await runOn(
        'BEGIN TRANSACTION; CREATE TEMP TABLE t AS SELECT * FROM d.n; COMMIT TRANSACTION; SELECT (SELECT COUNT(*) FROM t), COUNT(*) FROM d.n',
        { beforeStatement },
      );
      assert.deepEqual(result.rows, ['["3","1"]']);
    });
  });
}
