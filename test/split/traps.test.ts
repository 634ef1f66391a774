import assert from 'node:assert/strict';
import { checkQuery } from '../../src/service/check-query';
import { NO_TABLES } from '../../src/catalog/metadata';
import { assertSameOutcome, outcomeOf, split, withWarehouse } from '../harness/compare';
import { HOSTILE } from '../harness/data';
import { splitText } from '../harness/product';

const NEAR = 'FROM d.a a JOIN d.b b ON a.x < b.y';
const LEFT = 'FROM d.a a LEFT JOIN d.b b ON a.k = b.k';
const same = (sql, options, moreData = '') => assertSameOutcome(HOSTILE + moreData, sql, options);

/** The rows and columns of each staged table, just before the loop's first INSERT. */
async function staged(sql, setUp = HOSTILE) {
  const { script } = await assertSameOutcome(setUp, sql);
  const tables = {};
  await withWarehouse(setUp, async (warehouse) => {
    const beforeStatement = async (text) => {
      for (const name of text.startsWith('INSERT') ? warehouse.tables.keys() : []) {
        const { columns, rows } = await warehouse.read(`SELECT * FROM ${name}`);
        tables[name] ??= {
          columns: columns
            .flatMap((column) =>
              column.name.startsWith('bqopt') ? [] : [column.name, ...column.fields.map((field) => `.${field.name}`)],
            )
            .join(' '),
          count: rows.length,
        };
      }
    };
    await outcomeOf(warehouse, script, { beforeStatement });
  });
  return tables;
}

const countOf = (where) =>
  withWarehouse(HOSTILE, async (warehouse) => (await warehouse.read(`SELECT 1 FROM ${where}`)).rows.length);

describe('Buckets', () => {
  it('spread a table of one repeated row', async () => {
    const sizes = new Set();
    const beforeStatement = async (text, run) =>
      text.startsWith('INSERT') &&
      sizes.add((await (await run('SELECT count(DISTINCT bqopt_bucket) FROM bqopt_same')).getRows())[0][0]);
    await same(
      'SELECT s.x, c.z FROM d.same s CROSS JOIN d.c c',
      { beforeStatement },
      'CREATE TABLE d.same AS SELECT 1 AS x FROM range(900);',
    );
    assert.deepEqual([...sizes], [30n]);
  });
  it('hold a key whose hash is the least INT64', () =>
    withWarehouse(HOSTILE, async (warehouse) => {
      const { original, script } = await split(`SELECT a.id, b.name ${LEFT}`, { catalog: warehouse.catalog });
      const leastHash = script.replace(/FARM_FINGERPRINT\(.*?''\)\)/g, '(-9223372036854775807 - 1)');
      assert.notEqual(leastHash, script);
      assert.deepEqual(await outcomeOf(warehouse, leastHash), await outcomeOf(warehouse, original));
    }));
  it('number at most 4,000, however many chunks', async () => {
    const counts = await Promise.all(
      [1, 400, 401, 4000].map(
        async (chunks) => /GENERATE_ARRAY\(0, (\d+), 1\)/.exec((await split(`SELECT a.id ${NEAR}`, { chunks })).script)[1],
      ),
    );
    assert.deepEqual(counts, ['10', '4000', '3609', '4000']);
  });
  it('are all visited at any chunk size that the user sets', async () => {
    const { original, script } = await split(`SELECT a.id, b.name ${NEAR}`);
    await withWarehouse(HOSTILE, async (warehouse) =>
      assert.deepEqual(
        await outcomeOf(warehouse, script.replace('DEFAULT 10', 'DEFAULT 7')),
        await outcomeOf(warehouse, original),
      ),
    );
  });

  const keys = {
    'integers and floats':
      'CREATE TABLE d.l AS SELECT range::BIGINT AS k FROM range(20); CREATE TABLE d.r AS SELECT range::DOUBLE AS k FROM range(5, 30);',
    'zero and minus zero': "CREATE TABLE d.l AS SELECT 0.0::DOUBLE AS k; CREATE TABLE d.r AS SELECT '-0.0'::DOUBLE AS k;",
  };
  for (const [name, data] of Object.entries(keys)) {
    it(`are not hashed for ${name}`, async () => {
      const inner = await same('SELECT l.k FROM d.l l JOIN d.r r ON l.k = r.k', { metadata: true }, data);
      const full = await same(
        'SELECT l.k, r.k IS NULL AS unmatched FROM d.l l FULL JOIN d.r r ON l.k = r.k',
        { metadata: true },
        data,
      );
      assert.deepEqual([inner.plan.strategy.buckets, full.plan.strategy.buckets], ['rows', 'lookup']);
    });
  }
  it('are not hashed for strings that ignore case, nor is a filter carried across them', async () => {
    const data =
      "CREATE TABLE d.l (k VARCHAR COLLATE NOCASE); INSERT INTO d.l VALUES ('a'), ('B'); CREATE TABLE d.r AS SELECT unnest(['A', 'a', 'b']) AS k;";
    const sql = "SELECT r.k FROM d.l l JOIN d.r r ON l.k = r.k WHERE l.k = 'a'";
    await same(sql, {}, data);
    const table = (path, collation) => ({
      path,
      type: 'TABLE',
      columns: [{ name: 'k', type: 'STRING', repeated: false, fields: [], collation: path[1] === 'l' ? collation : undefined }],
    });
    const bucketsWith = async (collation) =>
      (await split(sql, { catalog: { table: (path) => table(path, collation) } })).plan.strategy.buckets;
    assert.deepEqual([await bucketsWith('und:ci'), await bucketsWith(undefined)], ['rows', 'hash']);
  });
});

describe('Staging', () => {
  it('keeps only the columns and fields in use, and the rows that pass', async () => {
    const tables = await staged(`SELECT a.address.city ${NEAR} AND b.name = 'n1' WHERE a.day = '2024-01-02'`);
    assert.deepEqual(tables.bqopt_a, { columns: 'address .city x day', count: await countOf("d.a WHERE day = '2024-01-02'") });
    assert.deepEqual(tables.bqopt_b, { columns: 'y name', count: await countOf("d.b WHERE name = 'n1'") });
  });
  for (const from of ['d.a a JOIN d.b b ON a.day = b.day', 'd.a a LEFT JOIN d.b b USING (day)']) {
    it(`carries a constant filter across the keys of ${from}`, async () => {
      const tables = await staged(`SELECT a.id, b.name FROM ${from} WHERE a.day >= '2024-01-04'`);
      assert.equal(tables.bqopt_b.count, await countOf("d.b WHERE day >= '2024-01-04'"));
    });
  }
  it('applies a filter that a later query puts on the join', async () => {
    const tables = await staged(
      `WITH j AS (SELECT a.day AS since, b.y ${NEAR}), k AS (SELECT since, SUM(y) AS y FROM j GROUP BY 1) SELECT * FROM k WHERE since = '2024-01-02'`,
    );
    assert.equal(tables.bqopt_a.count, await countOf("d.a WHERE day = '2024-01-02'"));
  });
  const LATER = {
    'a truncated date': [`SELECT * FROM (SELECT a.day ${NEAR}) WHERE DATE_TRUNC(day, DAY) = '2024-01-02'`],
    'a computed column': [`SELECT * FROM (SELECT DATE_ADD(a.day, INTERVAL 1 DAY) AS next ${NEAR}) WHERE next = '2024-01-03'`],
    'a computed group, twice over': [
      `WITH j AS (SELECT DATE_ADD(a.day, INTERVAL 1 DAY) AS next, COUNT(*) AS n ${NEAR} GROUP BY 1), k AS (SELECT EXTRACT(DAY FROM next) AS nth, n FROM j) SELECT * FROM k WHERE nth = 3`,
    ],
    'one day or another': [
      `SELECT * FROM (SELECT a.day ${NEAR} WHERE a.id > 5) WHERE day = '2024-01-02' OR day > '2024-01-04'`,
      "id > 5 AND day IN ('2024-01-02', '2024-01-05')",
    ],
    'a group in HAVING': [`SELECT a.day, COUNT(*) AS n ${NEAR} GROUP BY 1 HAVING a.day = '2024-01-02' AND n > 1`],
    'an alias in HAVING': [`SELECT a.day AS since, COUNT(*) AS n ${NEAR} GROUP BY 1 HAVING since = '2024-01-02'`],
  };
  for (const [name, [sql, where = "day = '2024-01-02'"]] of Object.entries(LATER)) {
    it(`applies a later filter on ${name}`, async () =>
      assert.equal((await staged(sql)).bqopt_a.count, await countOf(`d.a WHERE ${where}`)));
  }
  it('carries a filter on a truncated date across a key', async () => {
    const tables = await staged(
      "SELECT a.id, b.y FROM d.a a JOIN d.b b ON a.day = b.day WHERE DATE_TRUNC(a.day, DAY)BETWEEN '2024-01-02' AND '2024-01-03'",
    );
    assert.equal(tables.bqopt_b.count, await countOf("d.b WHERE day <= '2024-01-03'"));
  });
  it('leaves alone a HAVING on an aggregate or over grouping sets, and an OR that lets NULL pass', async () => {
    await same(`SELECT a.k, COUNT(*) AS n ${NEAR} GROUP BY 1 HAVING a.k < COUNT(*)`);
    await same(`SELECT a.k, b.y, COUNT(*) AS n ${NEAR} GROUP BY ROLLUP (a.k, b.y) HAVING a.k > 1`);
    await same(`SELECT * FROM (SELECT a.id, b.day ${LEFT}) WHERE day = '2024-01-02' OR day IS NULL`);
  });
  it('takes no later filter through a window or a LIMIT', async () => {
    await same(`SELECT * FROM (SELECT a.day, COUNT(*) OVER () AS n ${NEAR}) WHERE day = '2024-01-02'`);
    await same(`SELECT * FROM (SELECT a.day ${NEAR} ORDER BY a.day LIMIT 150) WHERE day = '2024-01-02'`);
  });
  it('leaves alone a WHERE on the NULL-supplying side, and an ON on the preserved side', async () => {
    await same(`SELECT a.id ${LEFT} WHERE b.y IS NULL`);
    await same(`SELECT a.id, b.y ${LEFT} WHERE IFNULL(b.y, 0) < 3`);
    await same(`SELECT a.id, b.y ${LEFT} AND a.x > 9`);
    await same(`SELECT a.id, b.y FROM d.a a LEFT JOIN d.b b ON a.day = b.day AND b.day = '2024-01-03'`);
    await same(`SELECT a.id, b.y ${LEFT} WHERE b.y NOT IN (SELECT c.z FROM d.c c WHERE c.z > 99)`);
  });
  it('evaluates a random CTE once for both sides', async () => {
    await same(
      'WITH r AS (SELECT GENERATE_UUID() AS u, id FROM d.a) SELECT COUNT(*) AS n FROM r a JOIN r b ON a.u = b.u WHERE a.id >= 0',
    );
  });
  it('shields every chunk from writes to the tables that the block reads', async () => {
    const beforeStatement = (text, run) => text.startsWith('SET') && run('DELETE FROM d.a; DELETE FROM d.b; DELETE FROM d.c');
    await same(`SELECT a.id, (SELECT MAX(z) FROM d.c) AS top ${NEAR} WHERE EXISTS (SELECT 1 FROM d.c c WHERE c.k = b.k)`, {
      beforeStatement,
    });
  });
  it('lets the destination be a source, directly or through a view', async () => {
    await same('INSERT d.target SELECT a.id, t.total FROM d.a a CROSS JOIN d.target t');
    await same(
      'INSERT d.target SELECT a.k, b.y FROM d.a a CROSS JOIN d.b b WHERE NOT EXISTS (SELECT 1 FROM d.target t WHERE t.id = a.k)',
    );
    await same(
      'CREATE OR REPLACE TABLE d.target AS SELECT a.id, v.total FROM d.a a CROSS JOIN d.seen v',
      {},
      'CREATE VIEW d.seen AS FROM d.target;',
    );
  });
  it('stops the clock', async () => {
    await same(`SELECT a.id, CURRENT_TIMESTAMP() AS seen, CURRENT_DATE AS today ${NEAR} WHERE b.day <= CURRENT_DATE()`);
    await same(
      `WITH u AS (SELECT * FROM d.a WHERE day < CURRENT_DATE()) SELECT CURRENT_DATE() AS today, COUNT(*) AS n FROM u, d.b`,
    );
  });
  it('keeps pseudo-columns, which `*` would lose', async () => {
    const data = 'CREATE TABLE d.e__ AS SELECT id, x, (20240100 + id % 3)::VARCHAR AS _TABLE_SUFFIX FROM d.a;';
    await same(
      "SELECT e._TABLE_SUFFIX AS suffix, b.name FROM `d.e_*` e JOIN d.b b ON e.x < b.y WHERE _TABLE_SUFFIX > '20240100'",
      {},
      data,
    );
    const { script } = await split("SELECT e.* FROM `d.e_*` e JOIN d.b b ON e.x < b.y WHERE _TABLE_SUFFIX > '20240100'");
    assert.deepEqual([script.match(/_TABLE_SUFFIX/g).length, script.match(/WHERE TRUE/g).length], [1, 2]);
  });
});

describe('A column name that no table may have', () => {
  const data = 'CREATE TABLE d.e__ AS SELECT id, x, (20240100 + id % 3)::VARCHAR AS _TABLE_SUFFIX FROM d.a;';
  const cases = {
    'in the output': 'SELECT * FROM (SELECT e._TABLE_SUFFIX, b.name FROM `d.e_*` e JOIN d.b b ON e.x < b.y)',
    'as an alias': `SELECT DISTINCT a.day AS _partition_day ${NEAR}`,
    'in an input': 'SELECT u._change_type, b.y FROM (SELECT x, k AS _change_type FROM d.a) u JOIN d.b b ON u.x < b.y',
    'in a stored subquery': `SELECT a.id ${NEAR} WHERE CAST(20240100 + a.k AS STRING) IN (SELECT e._TABLE_SUFFIX FROM \`d.e_*\` e)`,
  };
  for (const [name, sql] of Object.entries(cases)) {
    it(`is stored under another, ${name}`, async () => {
      const stored = new Set();
      const beforeStatement = async (text, run) => {
        const rows = await (await run("SELECT column_name FROM duckdb_columns() WHERE table_name LIKE 'bqopt%'")).getRows();
        for (const [column] of rows) stored.add(column);
      };
      await same(sql, { beforeStatement }, data);
      assert.ok(stored.has('bqopt_bucket'));
      assert.deepEqual(
        [...stored].filter((column) => column.startsWith('_')),
        [],
      );
    });
  }
});

describe('Names', () => {
  it("of the script's own clash with nothing in the file", async () => {
    const data = 'CREATE TABLE d.sly AS SELECT id, 0 AS bqopt_bucket, 99 AS bqopt_start FROM d.a;';
    await same(
      'DECLARE bqopt2_chunk_size INT64; SELECT s.bqopt_bucket, s.bqopt_start, c.z FROM d.sly s CROSS JOIN d.c c',
      {},
      data,
    );
  });
  it('let a second split follow the first', async () => {
    const original = `INSERT d.target SELECT a.id, b.y ${NEAR};\nSELECT t.id, c.z FROM d.target t CROSS JOIN d.c c`;
    const twice = (await split((await split(original)).script)).script;
    assert.match(twice, /bqopt_start[^]*bqopt2_start/);
    assert.deepEqual(
      await withWarehouse(HOSTILE, (warehouse) => outcomeOf(warehouse, twice)),
      await withWarehouse(HOSTILE, (warehouse) => outcomeOf(warehouse, original)),
    );
  });
  describe("where a column hides the user's variable", () => {
    const sql = `DECLARE name STRING DEFAULT 'c1'; SELECT a.id, name AS seen ${NEAR} WHERE a.address.city <= name`;
    it('give the column with table metadata', () => same(sql, { metadata: true }));
    it('stop the script before it stages anything without them', async () => {
      const started = [];
      const run = withWarehouse(HOSTILE, async (warehouse) =>
        outcomeOf(warehouse, (await splitText(sql)).script, { beforeStatement: (text) => started.push(text.split(' ')[0]) }),
      );
      await assert.rejects(run, /Ambiguous reference to column name "name"/);
      assert.deepEqual([...new Set(started)], ['DECLARE', 'SELECT']);
    });
  });
});

describe('A NULL array stays NULL', () => {
  const NULLABLE = 'WITH u AS (SELECT id, x, IF(id > 9, tags, NULL) AS tags FROM d.a)';
  const cases = {
    'in a staged CTE': `${NULLABLE} SELECT u.id, ARRAY_LENGTH(u.tags) AS n FROM u JOIN d.b b ON u.x < b.y`,
    'in a filter that staging has applied': `${NULLABLE} SELECT u.id FROM u JOIN d.b b ON u.x < b.y WHERE u.tags IS NULL`,
    'in a whole row': `${NULLABLE} SELECT TO_JSON_STRING(u) AS whole FROM u JOIN d.b b ON u.x < b.y`,
    'in a view': 'SELECT v.id, v.items IS NULL AS missing FROM d.seen v CROSS JOIN d.c',
    'in a stored subquery': `SELECT a.id, (SELECT e.items FROM d.b e WHERE e.id > 99) IS NULL AS missing ${NEAR}`,
    'after an outer join, for a later query': `SELECT id, ARRAY_LENGTH(items) AS n FROM (SELECT a.id, b.items ${LEFT})`,
    'under a star, for a later query': `SELECT items IS NULL AS missing FROM (SELECT b.* ${LEFT})`,
    'under two stars, for a later query': `WITH u AS (SELECT b.* ${LEFT}) SELECT items IS NULL AS missing FROM (SELECT u.* FROM u §CROSS JOIN d.c)`,
    'in a set operation': `SELECT [9] AS items UNION DISTINCT SELECT b.items ${LEFT}`,
  };
  for (const [name, sql] of Object.entries(cases))
    it(name, () => same(sql, {}, `CREATE VIEW d.seen AS SELECT a.id, b.items ${LEFT};`));
});

describe('A computed array', () => {
  const GATHERED = 'WITH u AS (SELECT k, ARRAY_AGG(x ORDER BY id) AS xs FROM d.a GROUP BY k)';
  it('keeps its NULL elements, and their places, through staging', () =>
    same(`${GATHERED} SELECT TO_JSON_STRING(u.xs) AS xs, b.id FROM u RIGHT JOIN d.b b ON u.k < b.k`));
  it('and through the collected chunks', () =>
    same(
      `SELECT TO_JSON_STRING(pair) AS pair FROM (SELECT IF(a.id > 3, [a.x, b.y], NULL) AS pair ${NEAR.replace('JOIN', 'LEFT JOIN')})`,
    ));
  it('and through a stored subquery', () => same(`SELECT a.id ${NEAR} WHERE a.k IN UNNEST(ARRAY(SELECT c.k FROM d.c c))`));

  for (const array of ["JSON_VALUE_ARRAY('[null]')", 'ARRAY(SELECT AS VALUE NULLIF(t, 0) FROM UNNEST(tags) t)']) {
    it(`is guarded where it is ${array}`, async () => {
      const { plan } = await split(
        `SELECT ARRAY_LENGTH(u.xs) AS n FROM (SELECT x, ${array} AS xs FROM d.a) u JOIN d.b b ON ARRAY_LENGTH(u.xs) < b.y`,
      );
      assert.equal(plan.staging.stages[0].guards.length, 1);
    });
  }
  it('is staged where a filter has dropped its NULL elements', () =>
    same(
      'WITH f AS (SELECT k, x FROM d.a WHERE x > 3), u AS (SELECT k, ARRAY_AGG(x ORDER BY x) AS xs FROM f GROUP BY k) SELECT u.xs, b.id FROM u, d.b',
    ));
});

describe('A literal stays in the final statement', () => {
  it('so that NULL can still become any type', async () => {
    await same(`SELECT a.id, NULL AS items ${NEAR} UNION ALL SELECT id, items FROM d.b`);
    await same(`SELECT a.*, NULL AS items ${NEAR} UNION ALL SELECT *, tags FROM d.a`);
  });
  it('and a string can still become a date', async () => {
    await same(`SELECT a.id, '2024-05-01' AS day ${NEAR} UNION ALL SELECT id, day FROM d.b`);
  });
});

describe("A set operation's ORDER BY and LIMIT", () => {
  it('stay with the whole', () => same(`SELECT z AS n FROM d.c UNION ALL SELECT a.x ${NEAR} ORDER BY n DESC LIMIT 60`));
});

describe('A run that fails', () => {
  /** Fails at the nth statement that matches, and gives the tables before and after. */
  async function failing(sql, options, pattern, nth = 1) {
    const { script } = await split(sql, options);
    return withWarehouse(HOSTILE, async (warehouse) => {
      const before = await warehouse.snapshot();
      let seen = 0;
      const beforeStatement = (text) => assert.ok(!pattern.test(text) || ++seen !== nth, 'injected');
      const error = await outcomeOf(warehouse, script, { beforeStatement }).then(
        () => assert.fail('No error reached the caller.'),
        (caught) => caught,
      );
      return { before, after: await warehouse.snapshot(), error, inserts: seen };
    });
  }

  const statements = {
    'CREATE OR REPLACE TABLE': [`CREATE OR REPLACE TABLE d.target AS SELECT a.id, b.y ${NEAR}`],
    'CREATE TABLE': [`CREATE TABLE d.result AS SELECT a.id, b.y ${NEAR}`],
    'a query with a destination': [`SELECT a.id, b.y ${NEAR}`, { destination: 'd.result' }],
    INSERT: [`INSERT d.target SELECT a.id, b.y ${NEAR}`],
    'INSERT of groups': [`INSERT d.target SELECT a.id, SUM(b.y) ${NEAR} GROUP BY 1`],
  };
  for (const [name, [sql, options]] of Object.entries(statements)) {
    it(`in the last chunk of ${name} leaves every table as it was`, async () => {
      const { before, after, error } = await failing(sql, options, /^INSERT/, 3);
      assert.match(error.message, /injected/);
      assert.deepEqual(after, before);
    });
  }

  it('only at the copy keeps the work table, and names it', async () => {
    const { before, after, error } = await failing(...statements['CREATE OR REPLACE TABLE'], {}, /d\.target COPY /);
    assert.match(error.message, /injected.* The result is kept in d\.bqopt_work_target\./);
    assert.deepEqual(
      [after['d.target'], after['d.bqopt_work_target'].rows.length],
      [before['d.target'], await countOf(NEAR.slice(5))],
    );
  });

  it('because its destination exists stops before the loop, and replaces nothing', async () => {
    const { before, after, error, inserts } = await failing(`SELECT a.id, b.y ${NEAR}`, { destination: 'd.target' }, /^INSERT/);
    assert.deepEqual([error.message, inserts, after], ['Already Exists: Table d.target', 0, before]);
  });

  it("because another run has the work table leaves that run's table", async () => {
    const { script } = await split(...statements['CREATE OR REPLACE TABLE']);
    await withWarehouse(`${HOSTILE} CREATE TABLE d.bqopt_work_target AS SELECT 1 AS theirs;`, async (warehouse) => {
      const before = await warehouse.snapshot();
      await assert.rejects(outcomeOf(warehouse, script), /Already Exists/);
      assert.deepEqual(await warehouse.snapshot(), before);
    });
  });
});

describe('The check query', () => {
  const differences = (change) =>
    withWarehouse(`${HOSTILE} CREATE TABLE d.copy AS FROM d.a ORDER BY random(); ${change}`, async (warehouse) => {
      return (await outcomeOf(warehouse, checkQuery('d.a', 'd.copy', NO_TABLES))).result.rows.map((row) =>
        JSON.parse(row).slice(1).join(' to '),
      );
    });
  it('finds nothing in the same rows in another order', async () => assert.deepEqual(await differences(''), []));
  it('finds a row that is there once too often', async () =>
    assert.deepEqual(await differences('INSERT INTO d.copy FROM d.a WHERE id = 30'), ['1 to 2']));
  it('finds a change inside an array in a struct', async () => {
    assert.deepEqual(
      (
        await differences(
          'UPDATE d.copy SET address = struct_pack(city := address.city, zip := address.zip, codes := [7]) WHERE id = 30',
        )
      ).sort(),
      ['0 to 1', '1 to 0'],
    );
  });
  it('compares geographies as bytes, at any depth, where metadata shows them', () => {
    const point = { name: 'at', type: 'GEOGRAPHY', repeated: false, fields: [] };
    const sql = checkQuery('d.a', 'd.b', {
      table: () => ({ columns: [point, { name: 'stops', type: 'STRUCT', repeated: true, fields: [point] }] }),
    });
    assert.match(
      sql,
      /REPLACE \(ST_ASBINARY\(`at`\) AS `at`, ARRAY\(SELECT IF\(bqopt_element_1 IS NULL, NULL, STRUCT\(ST_ASBINARY\(bqopt_element_1\.`at`\) AS `at`\)\) FROM UNNEST\(stops\)/,
    );
  });
});
