import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Definitions } from '../../src/bigquery/dry-run/definitions';
import { splitLoopsIn } from '../../src/bigquery/tune/loop';
import { mayBill, planDryRun } from '../../src/bigquery/dry-run/request';
import { setUpFor } from '../../src/bigquery/set-up';
import { chunkSql } from '../../src/bigquery/tune/steps';
import { catalogOf, NO_TABLES } from '../../src/catalog/metadata';
import { tableMetadataFrom } from '../../src/catalog/table-json';
import { bins } from '../../src/rewrites/bins/bins';
import { RULES } from '../../src/rules';
import { readScript } from '../../src/semantics/script';
import { findingsOf } from '../../src/service/findings';
import { splitChoicesAt } from '../../src/service/splits';
import { textOf } from '../../src/syntax/range';
import { metadataOf } from '../harness/judged';
import { rewriteText, splitText } from '../harness/product';
import { analyzeScript, datasetOf, runScript } from '../judge/judge';
import { verdictOn } from '../judge/verdict';
import { evaluated, withChunkSize } from './judged';
import { SHAPE, verdictOnSphere } from './sphere';

const FLOATS = "[CAST('nan' AS FLOAT64), CAST('inf' AS FLOAT64), CAST('-inf' AS FLOAT64), 1e308, -1e308, -0.0, NULL]";
const SET_UP = `
  CREATE TABLE d.a AS
  SELECT n AS id, MOD(n, 3) AS k, IF(n = 7, NULL, n * 3) AS x, IF(n < 7, ${FLOATS}[OFFSET(n)], n / 2) AS f,
    DATE '2024-01-01' + n AS day, CAST(n AS STRING) AS s, STRUCT(n AS n, 'z' AS other) AS info
  FROM UNNEST(GENERATE_ARRAY(0, 24)) AS n;
  CREATE TABLE d.b AS SELECT *, IF(MOD(id, 9) = 0, NULL, day + MOD(id, 4)) AS last_day FROM d.a;
  CREATE TABLE d.ends AS SELECT x FROM UNNEST([-9223372036854775808, -9223372036854775807, 0, 9223372036854775806, 9223372036854775807]) AS x;
  CREATE TABLE d.hot AS SELECT id, IF(id < 22, 9, x) AS x FROM d.a;
  CREATE TABLE d.none (id INT64, x INT64);
  CREATE TABLE d.nulls AS SELECT id, CAST(NULL AS INT64) AS x FROM d.a;
  CREATE FUNCTION d.shift(n INT64) AS (n + 1);`;
const PAIRS = 'SELECT a.id, b.id AS other';
const BAND = 'ABS(a.x - b.x) <= 4';
const JOINED = `${PAIRS} FROM d.a AS a JOIN d.b AS b`;

async function splitOf(sql, { hasMetadata = true, ...options } = {}) {
  return splitText(sql, { catalog: hasMetadata ? metadataOf(await datasetOf(SET_UP)) : NO_TABLES, ...options });
}

/** Each chunk counts the rows in its partitions of the two sides, in place of joining them. */
function countingReads(script) {
  const counts = script.match(/FROM bqopt_\w+_buckets\s+WHERE .*\n/g).map((read) => `(SELECT COUNT(*) ${read})`);
  return script.replace(/(INSERT INTO bqopt_result)[^;]*/, `$1 SELECT ${counts.slice(-2)}`);
}

/** In chunks of 3 buckets, of which a row or two fill each. */
async function assertSameByRange(setUp, sql, { judge = verdictOn, parameters, mayBeEmpty, ...options } = {}) {
  const dataset = await datasetOf(setUp);
  const { script, original, summary } = await splitText(sql, { catalog: metadataOf(dataset), chunks: 1, ...options });
  assert.equal(summary.figures.strategy, 'range');
  const { kind, reason, outcome } = await judge(dataset, original, withChunkSize(script, 3), { parameters });
  assert.equal(kind, 'same', `${reason}\n${script}`);
  assert.ok(mayBeEmpty || outcome.result.rows.length > 0);
  return outcome.result.rows;
}

describe('A split by range keeps the result', () => {
  const cases = {
    'with NULLs on the left side, which is kept': `${PAIRS} FROM d.a AS a LEFT JOIN d.b AS b ON ${BAND}`,
    'with the right side kept': `${PAIRS} FROM d.a AS a RIGHT JOIN d.b AS b ON a.x BETWEEN b.x + 5 AND b.x + 20`,
    'with NaN, infinite and extreme floats': `${PAIRS} FROM d.a AS a LEFT JOIN d.b AS b ON a.f BETWEEN b.f - 1 AND b.f + 0.5`,
    'at the ends of INT64': 'SELECT a.x, b.x AS y FROM d.ends AS a JOIN d.ends AS b ON a.x BETWEEN b.x AND b.x',
    'with a hot value': `${PAIRS} FROM d.hot AS a JOIN d.hot AS b ON ${BAND}`,
    'where the kept side has only NULLs': `${PAIRS} FROM d.nulls AS a LEFT JOIN d.b AS b ON ${BAND}`,
    'where the kept side is empty': `SELECT COUNT(*) AS n FROM d.none AS a LEFT JOIN d.b AS b ON ${BAND}`,
    'where the other side is empty': `${PAIRS} FROM d.a AS a LEFT JOIN d.none AS b ON ${BAND}`,
    'where every pair matches': `${JOINED} ON ABS(a.x - b.x) < 1000`,
    'for the rows that match nothing': `SELECT a.id FROM d.a AS a LEFT JOIN d.b AS b ON a.x - b.x BETWEEN 10 AND 12 WHERE b.id IS NULL`,
    'under a star and a whole row': `SELECT a.*, TO_JSON_STRING(b) AS whole FROM d.a AS a JOIN d.b AS b ON ${BAND}`,
    'on the field of a struct': `${JOINED} ON ABS(a.info.n - b.info.n) < 2`,
    'beside a third alias of its table': `${PAIRS}, c.id AS third FROM d.a AS a JOIN d.a AS b ON ${BAND} JOIN d.a AS c ON c.id = a.id + 9`,
    'after an outer join': `${PAIRS} FROM d.hot AS c LEFT JOIN d.b AS b ON b.id = c.id + 5 §JOIN d.a AS a ON ${BAND}`,
    'on the length of an array that may be NULL': `WITH t AS (SELECT id, IF(k = 0, NULL, GENERATE_ARRAY(1, id)) AS list FROM d.a)
      ${PAIRS} FROM t AS a JOIN t AS b ON ABS(IFNULL(ARRAY_LENGTH(a.list), 20) - IFNULL(ARRAY_LENGTH(b.list), 20)) <= 1`,
    'of a random CTE joined to itself': `WITH t AS (SELECT id, CAST(RAND() * 1e9 AS INT64) AS x FROM d.a)
      SELECT COUNTIF(a.id = b.id) AS n FROM t AS a JOIN t AS b ON ${BAND}`,
    'of a table joined to itself far ahead': `${PAIRS} FROM d.a AS a LEFT JOIN d.a AS b ON b.x BETWEEN a.x + 30 AND a.x + 40`,
    'of a table joined to itself far behind': `${PAIRS} FROM d.a AS a LEFT JOIN d.a AS b ON b.x BETWEEN a.x - 40 AND a.x - 30`,
    'of a table whose NULLs match on one side only': `${PAIRS} FROM d.a AS a LEFT JOIN d.a AS b ON ABS(a.x - IFNULL(b.x, 60)) < 9`,
    'with a width in a variable': `DECLARE width INT64 DEFAULT 4; ${JOINED} ON a.x BETWEEN b.x - width AND b.x + width`,
  };
  for (const [name, sql] of Object.entries(cases)) it(name, () => assertSameByRange(SET_UP, sql));

  it('for intervals with no end, or one that is today', async () => {
    for (const end of ['(a.day <= b.last_day OR b.last_day IS NULL)', 'a.day <= IFNULL(b.last_day, CURRENT_DATE())'])
      await assertSameByRange(SET_UP, `${PAIRS} FROM d.b AS a LEFT JOIN d.b AS b ON a.day >= b.day AND ${end}`, {
        strategy: 'range',
      });
  });

  it('whichever input the user cuts', async () => {
    const sql = `${JOINED} ON a.day BETWEEN b.day AND b.last_day`;
    await assertSameByRange(SET_UP, sql, { strategy: 'range', bucket: 'b' });
    assert.match(
      (await splitOf(sql, { strategy: 'range', bucket: 'b' })).summary.work[0],
      /its share of `b` and the rows of `a` that can match/,
    );
  });

  it('across the antimeridian and the poles, for long shapes, and for empty ones', async () => {
    const points = [
      [179.99, 5],
      [-179.99, 5.01],
      [0, 89.99],
      [180, 89.99],
      [77, 90],
      [0, -90],
      [90, -89.99],
      [3, 40],
    ];
    const shapes = [...points.map((point) => [...point, ...point]), [0, -90, 3, 40.01], Array(4).fill('NULL')];
    const setUp = `CREATE TABLE d.p AS SELECT shape AS g, id FROM UNNEST([${shapes.map((each) => `${SHAPE}(${each})`)}, NULL]) AS shape WITH OFFSET id`;
    const sql = `${PAIRS} FROM d.p AS a LEFT JOIN d.p AS b ON ST_DWITHIN(a.g, b.g, 3000) AND a.id != b.id`;
    const rows = await assertSameByRange(setUp, sql, { judge: verdictOnSphere });
    for (const pair of ['["0","1"]', '["2","3"]', '["5","6"]', '["7","8"]', '["8","5"]', '["9",null]', '["10",null]'])
      assert.ok(rows.includes(pair), `${pair} in ${rows}`);
  });

  it('and is valid over real geographies', async () => {
    const dataset = await datasetOf('CREATE TABLE d.p (id INT64, g GEOGRAPHY, lon NUMERIC, lat NUMERIC, radius NUMERIC)');
    for (const on of ['ST_DWITHIN(a.g, ST_GEOGPOINT(b.lon, b.lat), b.radius)', 'ST_DISTANCE(a.g, b.g, TRUE) / 1609.34 < 2']) {
      const { script, original, summary } = await splitText(`${PAIRS} FROM d.p AS a JOIN d.p AS b ON ${on}`);
      assert.equal(summary.figures.strategy, 'range');
      assert.equal((await verdictOn(dataset, original, script, { evaluates: false })).kind, 'same-columns');
    }
  });
});

describe('The range strategy', () => {
  const strategyOf = async (sql, options) => (await splitOf(sql, options)).summary.figures.strategy;

  it('is the default for a band of known type, and for a distance', async () => {
    const defaults = [
      [BAND, 'range'],
      ['a.x BETWEEN b.x - @width AND b.x + @width', 'range'],
      [BAND, 'rows', { hasMetadata: false }],
      [BAND, 'range', { hasMetadata: false, types: { x: 'INT64' } }],
      [BAND, 'rows', { bucket: 'a' }],
      [`${BAND} AND a.k = b.k`, 'key'],
      ['a.day BETWEEN b.day AND b.last_day', 'rows'],
      ['ST_DWITHIN(a.g, b.g, 50)', 'range', { hasMetadata: false }],
      ['ST_DISTANCE(a.g, b.g) > 50', 'rows', { hasMetadata: false }],
      ['ST_DISTANCE(a.g, b.g) * -1 < 50', 'rows', { hasMetadata: false }],
      ['ST_DWITHIN(a.g, b.g, 50) OR a.k = b.k', 'rows', { hasMetadata: false }],
      ['ST_CONTAINS(a.g, b.g)', 'rows', { hasMetadata: false }],
    ];
    for (const [on, expected, options] of defaults) assert.equal(await strategyOf(`${JOINED} ON ${on}`, options), expected, on);
  });

  it('gives way to rows where a value defines a name that would hide a column', async () => {
    const sql = `${JOINED} ON ABS(WITH(id AS 9, GREATEST(a.id, id)) - b.id) <= 1`;
    const { summary } = await evaluated(SET_UP, sql, { hasMetadata: true });
    assert.equal(summary.figures.strategy, 'rows');
    await assert.rejects(splitOf(sql, { strategy: 'range' }), { message: /`WITH` expression or a lambda/ });
  });

  it('spreads the rows that have no position over the chunks', async () => {
    const { script } = await splitOf(`${PAIRS} FROM d.nulls AS a LEFT JOIN d.b AS b ON ${BAND}`, { chunks: 4 });
    const { rows } = (await runScript(await datasetOf(SET_UP), countingReads(script))).result;
    assert.ok(rows.every((row) => Number(JSON.parse(row)[0]) < 25));
  });

  it('takes a distance in a variable, which the script checks', async () => {
    const sql = `DECLARE radius FLOAT64 DEFAULT 50; ${JOINED} ON ST_DWITHIN(a.g, b.g, radius)`;
    const { script, summary } = await splitOf(sql, { hasMetadata: false });
    assert.equal(summary.figures.strategy, 'range');
    assert.match(script, /SELECT 1 AS radius/);
  });

  it('asks for a type on request, and is named in the header of the default', async () => {
    const sql = `${JOINED} ON ${BAND}`;
    await assert.rejects(splitOf(sql, { hasMetadata: false, strategy: 'range' }), {
      code: 'unknown-type',
      columns: ['a.x', 'b.x'],
    });
    assert.match(
      (await splitOf(sql, { hasMetadata: false })).summary.work.join(' '),
      /type of `a.x` and `b.x` is unknown.*--strategy range/,
    );
    assert.deepEqual(splitChoicesAt(readScript(sql), undefined).byRange.question.columns, ['a.x', 'b.x']);
    assert.equal(splitChoicesAt(readScript(`${JOINED} ON a.x < b.x`), undefined).byRange, undefined);
  });

  it('stops at a wrong type before it stages anything', async () => {
    const types = { s: 'INT64' };
    const { script } = await splitOf(`${JOINED} ON a.s BETWEEN b.s AND b.s`, { hasMetadata: false, strategy: 'range', types });
    const run = [];
    await assert.rejects(
      runScript(await datasetOf(SET_UP), script, { beforeStatement: (text) => void run.push(text) }),
      /operator \|/,
    );
    assert.match(run.at(-1), /WHERE FALSE LIMIT 0/);
    assert.doesNotMatch(run.join(), /CREATE/);
  });

  const refusals = [
    [`${JOINED} ON a.x < b.x`, /limited at both ends/],
    [`${JOINED} ON a.s BETWEEN b.s AND b.s || 'z'`, /compared as STRING/],
    [`${JOINED} ON ABS(a.x + RAND() - b.x) < 2`, /evaluated twice/],
    [`${JOINED} ON ABS(d.shift(a.x) - b.x) < 2`, /would have to assume.*d\.shift/],
    [`${PAIRS} FROM d.a AS a FULL JOIN d.b AS b ON a.k = b.k AND ${BAND}`, /an outer join fills with NULLs/],
    [
      `${PAIRS} FROM d.hot AS c LEFT JOIN d.b AS b USING (id) §JOIN d.a AS a ON ABS(a.x - IFNULL(b.x, 0)) < 2`,
      /fills `b` with NULLs/,
    ],
    [`${PAIRS} FROM d.hot AS c JOIN d.b AS b USING (id) §JOIN d.a AS a ON a.x BETWEEN b.x AND c.x`, /columns of one table/],
    ['SELECT 1 AS n FROM d.t, d.u WHERE ST_DWITHIN(here, there, 5)', /`here` must use.*Qualify/],
  ];
  for (const [sql, message] of refusals)
    it(`is refused for ${sql.slice(sql.indexOf('FROM'))}`, () =>
      assert.rejects(splitOf(sql, { strategy: 'range' }), { message }));

  it('brings no finding, and is not split again', async () => {
    const { script } = await splitOf(`INSERT d.none ${PAIRS} FROM d.a AS a JOIN d.b AS b ON ${BAND}`);
    assert.deepEqual(
      findingsOf(readScript(script), { levels: Object.fromEntries(RULES.map(({ name }) => [name, 'info'])) }).map(
        ({ rule }) => rule,
      ),
      [],
    );
    await assert.rejects(splitOf(script), { code: 'already-split' });
  });

  for (const table of ['a', 'b'])
    it(`lets a trial run the first chunk alone, at any size, of d.a and d.${table}`, async () => {
      const { script: text, original } = await splitOf(`${PAIRS} FROM d.a AS a JOIN d.${table} AS b ON ${BAND}`, { chunks: 2 });
      const [script, dataset] = [readScript(text), await datasetOf(SET_UP)];
      const [loop] = splitLoopsIn(script);
      const definitions = new Definitions(script);
      const units = setUpFor(definitions, loop.insert, loop.chunk, Object.values(loop.names));
      const setUp = units.map(({ statement }) => `${textOf(text, statement)};\n`);
      // Tuning runs nothing without a dry run of each part.
      for (const unit of [loop.insert, ...units.filter((each) => mayBill(definitions, each))])
        await analyzeScript(dataset, planDryRun(definitions, unit, true).request.sql.text);
      const rowsAt = async (size) => (await runScript(dataset, setUp.join('') + chunkSql(script, loop, size))).result.rows;
      const [some, all] = [await rowsAt(5), await rowsAt(loop.buckets)];
      assert.deepEqual(all, (await runScript(dataset, original)).result.rows);
      assert.ok(some.length > 0 && some.length < all.length / 2 && some.every((row) => all.includes(row)));
    });
});

describe('The bill of a split by range, at 64 chunks,', () => {
  const GIB = 1024 ** 3;
  const columns = ['id', 'x'].map((name) => ({ name, type: 'INT64', repeated: false, fields: [] }));
  const tableOf = ([name, gib]) => ({ path: ['p', 'd', name], type: 'TABLE', bytes: gib * GIB, rows: (gib * GIB) / 16, columns });
  const sized = (sizes) => catalogOf(Object.entries(sizes).map(tableOf));
  const ratioOf = async (sql, catalog, strategy) => {
    const { bytesAfter, bytesBefore } = (await splitText(sql, { catalog, strategy, chunks: 64 })).summary.figures;
    return bytesAfter / bytesBefore;
  };

  it("is under 8 times the query's on the bundled example, where by rows it is 65 times", async () => {
    const catalog = catalogOf([tableMetadataFrom(JSON.parse(readFileSync('examples/tables/places.json', 'utf8')), 'places')]);
    const sql = readFileSync('examples/nearby-places.sql', 'utf8');
    assert.ok((await ratioOf(sql, catalog)) < 8);
    assert.equal(Math.round(await ratioOf(sql, catalog, 'rows')), 65);
  });

  it('counts each statement that reads a table, with the bucket column, and says what the worst case is', async () => {
    const { summary } = await splitText(`INSERT d.t ${JOINED} ON ${BAND}`, { catalog: sized({ a: 128, b: 64 }), chunks: 64 });
    const [staging, bounds, copies, extents, chunks] = [192, 64, 192, 96, 192 + 96];
    assert.equal(summary.figures.bytesAfter, (staging + bounds + copies + extents + chunks) * GIB);
    assert.match(summary.price.join(' '), /at least 832 GiB.*same rows of `b`.*6\.72 TiB/);
    assert.doesNotMatch(summary.price.join(' '), /--strategy rows/);
  });

  it('is 6 times for one narrow column joined to itself, which is copied once', async () => {
    const sql = `INSERT d.t SELECT a.x, b.x FROM d.a AS a JOIN d.a AS b ON ${BAND}`;
    assert.equal(await ratioOf(sql, sized({ a: 128 })), 6);
    assert.equal((await splitText(sql, { catalog: sized({ a: 128 }) })).script.match(/PARTITION BY/g).length, 1);
  });

  it('is set beside that by rows, where the other input is small', async () => {
    const { summary } = await splitText(`${JOINED} ON ${BAND}`, { catalog: sized({ a: 128, b: 0.01 }), chunks: 64 });
    assert.match(summary.price.join(' '), /at least 577 GiB.*`--strategy rows` the script costs less, at least 321 GiB/);
  });

  it('is not the default where each chunk would read a larger third input', async () => {
    const sql = `${PAIRS} FROM d.c AS c JOIN d.a AS a ON c.id = a.id §JOIN d.b AS b ON ${BAND}`;
    const strategyAt = async (c) => (await splitText(sql, { catalog: sized({ a: 2, b: 2, c }) })).summary.figures.strategy;
    assert.deepEqual([await strategyAt(3), await strategyAt(500)], ['range', 'rows']);
  });

  for (const table of ['a', 'b'])
    it(`rests on chunks that together read each side about once, of d.a and d.${table}`, async () => {
      const dataset = await datasetOf(`CREATE TABLE d.a AS SELECT n AS id, n * n AS x FROM UNNEST(GENERATE_ARRAY(1, 1280)) AS n;
        CREATE TABLE d.b AS SELECT * FROM d.a`);
      const sql = `${PAIRS} FROM d.a AS a JOIN d.${table} AS b ON ABS(a.x - b.x) <= 100`;
      const { script } = await splitText(sql, { catalog: metadataOf(dataset), chunks: 64 });
      const rows = (await runScript(dataset, countingReads(script))).result.rows.map((row) => JSON.parse(row).map(Number));
      const [own, other] = [0, 1].map((side) => rows.reduce((total, row) => total + row[side], 0));
      assert.deepEqual([rows.length, own], [64, 1280]);
      assert.ok(other >= 1280 && other < 1280 * 1.2, `${other} rows`);
    });
});

describe('A binned join', () => {
  const conditions = {
    band: BAND,
    interval: 'a.day >= b.day AND (a.day <= b.last_day OR b.last_day IS NULL)',
    overlap: 'a.day <= b.last_day AND b.day <= DATE_ADD(a.day, INTERVAL a.k DAY)',
  };
  const binned = async (type, on) =>
    rewriteText(bins, `SELECT a.*, b.id AS other FROM d.a AS a ${type} d.b AS b ON ${on}`, {
      catalog: metadataOf(await datasetOf(SET_UP)),
    }).sql;

  for (const [name, on] of Object.entries(conditions))
    for (const type of ['JOIN', 'LEFT JOIN', 'RIGHT JOIN'])
      it(`is split by key: ${name}, ${type}`, async () => {
        const { summary } = await evaluated(SET_UP, await binned(type, on), { strategy: 'key', chunks: 2 });
        assert.equal(summary.figures.strategy, 'key');
        assert.doesNotMatch(summary.notes.join(), /cheaper/);
      });

  it('is split by key by default where it is a band, and the header says what the price leaves out', async () => {
    const { summary } = await splitOf(await binned('JOIN', BAND));
    assert.match(summary.work[0], /by the key `bqopt_bin`\. Each chunk reads only its share/);
    assert.match(summary.price.join(), /`b` is stored and billed once for each of its bins/);
  });
});

describe('The header of a split', () => {
  it('names a cheaper rewrite where one exists, even if it needs a type', async () => {
    for (const hasMetadata of [true, false])
      assert.match(
        (await splitOf(`${JOINED} ON ${BAND}`, { hasMetadata })).script,
        /cheaper rewrite[^]*\n-- bqopt rewrite FILE --use bins\n/,
      );
    assert.doesNotMatch((await splitOf(`${JOINED} ON a.x < b.x`)).script, /cheaper|bqopt rewrite/);
  });
});
