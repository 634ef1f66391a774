import assert from 'node:assert/strict';
import { formsOf } from '../../src/bigquery/compare/forms';
import { offerComparison } from '../../src/bigquery/compare/offer';
import { comparisonResultOf } from '../../src/bigquery/compare/result';
import { runComparison } from '../../src/bigquery/compare/run';
import { DryRuns } from '../../src/bigquery/dry-runs';
import { catalogOf } from '../../src/catalog/metadata';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { readScript } from '../../src/semantics/script';
import { GIB, job, joinPlan } from '../jobs/synthetic';
import { datasetOf, runScript } from '../judge/judge';
import { answerComparison, DROP, dryRun, eachWithFake, failure, NEVER, until } from './fake';

/** In a case, `«a|b»` is what the rewrite changes. */
const FROM = 'FROM d.a AS a JOIN d.b AS b ON «a.x < b.x|b.x > a.x»';
const PAIRS = `SELECT a.id, b.id AS other ${FROM}`;
const TABLES = `CREATE TABLE d.a AS SELECT n AS id, n AS x FROM UNNEST([1, 2, 2, 3, NULL]) AS n;
  CREATE TABLE d.b AS SELECT * FROM d.a; CREATE TABLE d.pairs AS SELECT 7 AS id, 7 AS other`;
const schemaOf = (...names) => ({ schema: { fields: names.map((name) => ({ name, type: 'INTEGER' })) } });
const failing = (reason, message) =>
  job(joinPlan(), { error: { reason, message }, query: { totalBytesBilled: undefined, totalBytesProcessed: undefined } });

describe('Comparing a rewrite on BigQuery', () => {
  let fake;
  eachWithFake((started) => {
    fake = started;
    fake.onDryRun = () => dryRun(GIB, schemaOf('id', 'other'));
    answerComparison(fake);
  });
  const started = () => [...fake.started.values()];
  const heads = () => started().map(({ sql }) => /^(CREATE.*? AS|\w+)/.exec(sql)[0].replace('CREATE OR REPLACE TEMP TABLE ', ''));

  async function offerFor(marked, { values = {}, catalog, checkBytes } = {}) {
    const [before, after] = ['$1', '$2'].map((side) => readScript(marked.replace(/«(.*?)\|(.*?)»/g, side), catalog));
    return offerComparison(new DryRuns(fake.api()), formsOf(before, after, marked.indexOf('«')), values, NEVER, checkBytes);
  }
  async function compared(marked, { signal = NEVER, ...options } = {}) {
    const offer = await offerFor(marked, options);
    return comparisonResultOf(offer, await runComparison(fake.api(), offer, () => {}, signal), DEFAULT_PRICES);
  }
  /** Ends the job that a pattern matches in another way. */
  function ending(pattern, end) {
    const usual = fake.onRun;
    fake.onRun = (sql) => (pattern.test(sql) ? end : usual(sql));
  }
  const [ORIGINAL, REWRITE, CHECK] = [/TABLE bqopt_original/, /TABLE bqopt_rewrite/, /^WITH unmatched/];
  const timeOf = ({ runs }) => [runs.rows[0].beforeText, runs.rows[0].afterText, runs.rows[0].change];

  it('retries a job that failed inside BigQuery, and waits out a network drop before each result', async () => {
    const usual = fake.onRun;
    const sent = () => started().filter(({ sql }) => ORIGINAL.test(sql));
    fake.onRun = (sql) => (ORIGINAL.test(sql) && sent().length === 0 ? failing('backendError', 'No') : usual(sql));
    let asked = 0;
    fake.intercept = ({ path }, answer) => (path.startsWith('queries') && ++asked % 6 !== 0 ? DROP : answer());
    const { stop, rows } = await runComparison(fake.api({}, { patienceMs: 60_000 }), await offerFor(PAIRS), () => {}, NEVER);
    assert.deepEqual([stop, rows.missing, sent().length], [undefined, 0, 2]);
  });

  it('estimates for nothing, then runs the rewrite first, in one transaction, uncached and under one cap', async () => {
    const offer = await offerFor(PAIRS);
    assert.deepEqual([started(), offer.estimatedBytes, offer.maxBytes], [[], 4 * GIB, 8 * GIB]);

    const result = await compared(PAIRS);
    assert.deepEqual(heads(), ['SELECT', 'BEGIN', 'bqopt_rewrite AS', 'bqopt_original AS', 'COMMIT', 'SELECT', 'WITH', 'CALL']);
    assert.match(started()[2].sql, /b\.x > a\.x/);
    assert.deepEqual(
      started().map(({ settings }) => settings.maximumBytesBilled / GIB),
      [8, 8, 8, 7, 6, 6, 6, 5],
    );
    for (const { settings } of started().slice(1))
      assert.deepEqual(
        [settings.useQueryCache, settings.destinationTable, settings.connectionProperties[0].value],
        [false, undefined, 'synthetic-session'],
      );
    assert.equal(fake.requests.findLast(({ sql }) => sql).body.configuration.labels.bqopt, 'comparison');
    assert.deepEqual(
      [result.verdict.title, result.speed.sentence, timeOf(result), result.bill],
      ['Same rows', 'The rewrite is 25 times as fast', ['5 min', '12 s', '96% less'], 'The comparison billed 3 GiB ($0.02).'],
    );
  });

  describe('on the judge', () => {
    let dataset;
    before(async () => (dataset = await datasetOf(TABLES)));
    /** All that was sent so far is run as one script, and must leave every table as it was. */
    const judged = (marked) => {
      fake.onResult = async () => {
        const script = started().map(({ sql }) => sql);
        // The first only opens the session.
        const { result, tables } = await runScript(dataset, script.slice(1).join(';\n'));
        assert.deepEqual(tables, dataset.snapshot());
        return JSON.parse(result.rows[0])[0];
      };
      return compared(marked);
    };

    for (const [sql, count = 5] of [
      [`${PAIRS} ORDER BY 1 -- The end.`],
      [`CREATE OR REPLACE TABLE d.pairs CLUSTER BY id AS ${PAIRS}`],
      [`CREATE OR REPLACE VIEW d.v AS (${PAIRS})`],
      [`INSERT d.pairs SELECT a.id, b.id ${FROM}`],
      [`SELECT a.id + 1, COUNT(*) ${FROM} GROUP BY 1`, 2],
      [`SELECT AS STRUCT a.id, b.id AS other ${FROM}`],
      [`MERGE d.pairs AS t USING (${PAIRS}) AS s ON t.id = s.id WHEN NOT MATCHED BY SOURCE THEN DELETE`],
      [`DELETE d.pairs WHERE id NOT IN (SELECT 1) AND EXISTS (${PAIRS})`],
      [`EXPORT DATA OPTIONS (uri = 'gs://b/*', format = 'CSV') AS ${PAIRS}`],
      [`WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 2) -- Twice.\n${PAIRS} CROSS JOIN n`, 10],
      [
        `DECLARE low INT64; DECLARE unused INT64 DEFAULT ERROR('Ran'); DELETE d.a WHERE TRUE; DROP TABLE d.pairs;
        CREATE TEMP FUNCTION twice(n INT64) AS (2 * n); SET low = (SELECT MIN(x) FROM d.b);
        IF TRUE THEN INSERT d.b ${PAIRS} WHERE a.x >= twice(low); END IF; DROP TABLE d.b`,
        2,
      ],
      [`CREATE TEMP TABLE t AS SELECT * FROM d.b WHERE x = 3; ${PAIRS.replace('d.b', 't')}`, 3],
      [`SELECT a.id, CURRENT_TIMESTAMP() ${FROM}`],
    ]) {
      it(`finds the same rows, and changes no table: ${sql}`, async () => {
        assert.deepEqual((await judged(sql)).verdict.sentences, [`Both return the same ${count} rows, including duplicates.`]);
      });
    }

    it('says how a wrong rewrite differs', async () => {
      const { verdict, examples, columns } = await judged(PAIRS.replace('b.x > a.x', 'b.x = a.x + 1'));
      assert.deepEqual([verdict.kind, verdict.title], ['different', 'The rows differ']);
      assert.match(verdict.sentences[0], /original returns 5 rows, and the rewrite 4 rows.*is missing 1 row/);
      assert.deepEqual([columns, examples], [['id', 'other'], [{ row: '(1, 3)', surplus: 1 }]]);
    });

    it('explains last digits, and ties', async () => {
      const sums = await judged('SELECT a.id, «0.1 + 0.2|0.3» FROM d.a AS a JOIN d.b AS b ON a.x < b.x');
      assert.deepEqual([sums.verdict.kind, sums.examples], ['same', []]);
      assert.match(sums.verdict.sentences[1], /^In 5 rows, floating-point/);
      fake.started.clear();
      const { verdict } = await judged(
        `SELECT a.id, b.id FROM d.a AS a JOIN d.b AS b ON a.x < b.x QUALIFY ROW_NUMBER() OVER (ORDER BY a.id, «b.id|-b.id») = 1 LIMIT 1`,
      );
      assert.match(`${verdict.title} ${verdict.sentences[1]}`, /not deterministic If rows tie.*`ROW_NUMBER` and `LIMIT`/);
    });

    it('does not call two empty results a proof', async () => {
      assert.equal((await judged(`${PAIRS} WHERE FALSE`)).verdict.kind, 'unchecked');
    });
  });

  it('sends each job the parameters that it uses, and runs nothing without them', async () => {
    const sql = `DECLARE low INT64 DEFAULT @low; ${PAIRS} WHERE a.x BETWEEN low AND @high`;
    await assert.rejects(offerFor(sql, { values: { low: '1' } }), /Nothing was run.*no value for @high/);
    await compared(sql, { values: { low: '1', high: '9' } });
    assert.deepEqual(
      started().flatMap(({ settings }) => settings.queryParameters?.map(({ name }) => name) ?? []),
      ['low', 'high', 'high'],
    );
  });

  const withTable = (more) => ({
    catalog: catalogOf([{ path: ['p', 'd', 'b'], type: 'TABLE', columns: [], lacksColumns: true, ...more }]),
  });

  for (const [sql, reason, options] of [
    [
      'UPDATE d.pairs AS p SET other = 1 FROM d.a AS a JOIN d.b AS b ON «a.x < b.x|b.x > a.x» WHERE TRUE',
      /without changing the table/,
    ],
    [`DELETE d.pairs AS p WHERE EXISTS (${PAIRS} WHERE a.id = p.id)`, /reads the rows that its statement changes/],
    [`CREATE TABLE FUNCTION d.f(n INT64) AS ${PAIRS} WHERE a.x = n`, /function's body/],
    [`${PAIRS}; «|SELECT 1»`, /more than one query/],
    [`DECLARE n INT64; CALL d.p(n); ${PAIRS} + n`, /needs `CALL d.p\(n\)`/],
    [`CREATE TEMP TABLE t (id INT64, x INT64); INSERT t SELECT 1, 1; ${PAIRS.replace('d.b', 't')}`, /not safe to run/],
    [`FOR r IN (SELECT 1 AS n) DO ${PAIRS} + r.n; END FOR`, /only while its loop/],
    [`${PAIRS} WHERE a.x = ?`, /positional parameter/],
    [PAIRS.replace('d.b', '{{ ref("b") }}'), /compiled SQL/],
    [PAIRS.replace('a.id', 'AI.GENERATE(CAST(a.id AS STRING)).result'), /`AI.GENERATE` is billed separately/],
    [
      `CREATE TEMP TABLE t AS SELECT * FROM ml.generate_text(MODEL d.m, TABLE d.b); ${PAIRS.replace('d.b', 't')}`,
      /`ML.GENERATE_TEXT` is billed separately/,
    ],
    [PAIRS, /customer-managed/, withTable({ encryptionKey: 'key' })],
  ]) {
    it(`refuses ${sql}`, () => assert.rejects(offerFor(sql, options), reason));
  }

  it('runs nothing where the rewrite is rejected, has other columns or has no estimate', async () => {
    const forRewrite = (answer) => (sql) => (sql.includes('b.x > a.x') ? answer : dryRun(GIB, schemaOf('id', 'other')));
    for (const [answer, reason] of [
      [failure(400, 'invalidQuery', 'No matching signature at [1:1]'), /rejects the rewrite: No matching signature$/],
      [
        dryRun(GIB, schemaOf('id')),
        /original returns the columns \(id INTEGER, other INTEGER\), but the rewrite returns \(id INTEGER\)/,
      ],
      [dryRun(0, { totalBytesProcessedAccuracy: 'UNKNOWN' }), /Size and cost unknown/],
    ]) {
      fake.onDryRun = forRewrite(answer);
      await assert.rejects(offerFor(PAIRS), reason);
    }
  });

  for (const [sql, caveat, isInTransaction, options] of [
    [`TRUNCATE TABLE d.a; ${PAIRS}`, /earlier writes do not run/, true],
    [`INSERT d.a SELECT 1, 1; ${PAIRS}`, /earlier writes do not run/, true],
    [`SET @@time_zone = 'Asia/Tokyo'; ${PAIRS}`, /without the script's `@@time_zone`/, true],
    [PAIRS.replace('a.id', 'd.geocode(a.id)'), /`d.geocode\(a.id\)` calls another service.*cap does not limit/, true],
    [PAIRS.replace('d.b', "EXTERNAL_QUERY('us.db', 'SELECT 1')"), /EXTERNAL_QUERY.*another service/, true],
    [PAIRS, /does not keep a snapshot of `d.b`/, true, withTable({ type: 'EXTERNAL' })],
    [PAIRS, /base tables of `d.b`.*its own start/, false, withTable({ type: 'MATERIALIZED_VIEW' })],
    [PAIRS.replace('d.b', 'APPENDS(TABLE d.b, NULL, NULL)'), /`APPENDS` cannot run in a transaction/, false],
  ]) {
    it(`says ${caveat} of ${sql}`, async () => {
      assert.match((await compared(sql, options)).runs.caveats.join(), caveat);
      assert.equal(heads().includes('BEGIN'), isInTransaction);
    });
  }

  it('allows for rounding only where floats may be added up', async () => {
    const tables = (type) => ({
      catalog: catalogOf(['a', 'b'].map((name) => ({ path: ['p', 'd', name], type, columns: [], lacksColumns: true }))),
    });
    for (const [sql, options, mayRound] of [
      [PAIRS, tables('TABLE'), false],
      [`SELECT AVG(a.x) ${FROM}`, tables('TABLE'), true],
      [`SELECT d.f(a.x) ${FROM}`, tables('TABLE'), true],
      [PAIRS, tables('VIEW'), true],
      [PAIRS, {}, true],
    ]) {
      await compared(sql, options);
      assert.equal(started().at(-2).sql.includes('1e-9'), mayRound, sql);
    }
  });

  it('knows that a ROWS frame and an ARRAY subquery leave an order to chance', async () => {
    const { nondeterminism } = await offerFor(
      `SELECT SUM(a.x) OVER (ORDER BY a.x ROWS 1 PRECEDING), ARRAY(SELECT x FROM d.b) ${FROM}`,
    );
    assert.match(nondeterminism.join(), /the result of a `ROWS` frame and an `ARRAY` subquery/);
  });

  it('runs the rewrite alone where BigQuery rejects the original', async () => {
    fake.onDryRun = (sql) => (sql.includes('a.x < b.x') ? failure(400, 'invalidQuery', 'Unsupported join') : dryRun(GIB));
    const result = await compared(PAIRS);
    assert.deepEqual(heads(), ['SELECT', 'bqopt_rewrite AS', 'CALL']);
    assert.deepEqual([started()[1].settings.maximumBytesBilled / GIB, timeOf(result)], [2, ['unknown', '12 s', '']]);
    assert.match(`${result.verdict.title} ${result.verdict.sentences}`, /rejects the original BigQuery said: Unsupported join/);
  });

  for (const [pattern, end, title, bill] of [
    [
      ORIGINAL,
      failing('resourcesExceeded', 'Out of memory'),
      'The rewrite ran, and the original failed',
      /billed 1 GiB \([^)]*\)\.$/,
    ],
    [ORIGINAL, failing('stopped', 'Job timed out'), 'The rewrite ran, and the original ran out of time', /1 GiB.*cap of 8 GiB/],
    [REWRITE, failing('invalidQuery', 'Overflow'), 'The rewrite failed, so the original did not run', /billed 0 B/],
    [/^BEGIN/, failing('invalidQuery', 'No transaction'), 'The comparison failed before either query ran', /billed 0 B/],
  ]) {
    it(`says "${title}", why, and what was billed`, async () => {
      ending(pattern, end);
      const { verdict, speed, ...result } = await compared(PAIRS);
      assert.deepEqual(
        [verdict.kind, verdict.title, verdict.sentences[0], speed],
        ['unchecked', title, end.status.errorResult.message, undefined],
      );
      assert.match(result.bill, bill);
      assert.ok(pattern.test(started().at(-2).sql) && heads().at(-1) === 'CALL');
    });
  }

  it("keeps the rewrite's figures when the original is cancelled", async () => {
    ending(ORIGINAL, undefined);
    const controller = new AbortController();
    const comparing = compared(PAIRS, { signal: controller.signal });
    await until(() => started().length === 4);
    controller.abort();
    const result = await comparing;
    assert.deepEqual([started()[3].isCancelled, heads().slice(4)], [true, ['CALL']]);
    assert.deepEqual(
      [result.verdict.title, timeOf(result)],
      ['The rewrite ran, and the original was cancelled', ['unknown', '12 s', '']],
    );
    assert.match(result.bill, /billed 1 GiB.*stopped.*cap of 8 GiB/);
  });

  it('tells the bill when the connection is lost, and how to stop the job', async () => {
    ending(ORIGINAL, undefined);
    fake.intercept = (request, usual) => (started().length >= 4 ? failure(401, 'authError', 'No') : usual());
    const { verdict, bill } = await compared(PAIRS);
    assert.match(`${verdict.sentences[0]} ${bill}`, /bq cancel .* billed 1 GiB.*cap of 8 GiB/);
  });

  it('only counts the rows where checking them would pass the cap, and allows for it the next time', async () => {
    ending(
      CHECK,
      failing('bytesBilledLimitExceeded', `Query exceeded limit for bytes billed: 1. ${90 * GIB} or higher required.`),
    );
    const { verdict, checkBytes, speed } = await compared(PAIRS);
    assert.deepEqual([verdict.kind, speed.kind], ['unchecked', 'better']);
    assert.match(verdict.sentences.join(' '), /^Both return 1,200 rows\. Checking the rows would bill 90 GiB/);
    assert.equal((await offerFor(PAIRS, { checkBytes })).estimatedBytes, 92 * GIB);

    fake.onResult = () => JSON.stringify({ originalRows: 2, rewriteRows: 1 });
    assert.equal((await compared(PAIRS)).verdict.kind, 'different');
  });

  it('says so where the transaction did not last', async () => {
    ending(/^COMMIT/, failing('invalidQuery', 'No transaction'));
    assert.match((await compared(PAIRS)).runs.caveats.join(), /transaction ended early/);
  });

  it('never takes a missing answer for equal rows', async () => {
    fake.onResult = () => null;
    assert.equal((await compared(PAIRS)).verdict.title, 'Both ran, but the rows were not compared');
  });
});
