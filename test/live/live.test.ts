// Runs on real BigQuery, and bills. See docs/connecting.md.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { Api } from '../../src/bigquery/api';
import { runBilled } from '../../src/bigquery/billed';
import { DryRuns } from '../../src/bigquery/dry-runs';
import { listJobs, referenceTo, wholeJob } from '../../src/bigquery/jobs';
import { offerTuning, runTuning } from '../../src/bigquery/tuning';
import { plannedDryRuns } from '../../src/bigquery/dry-run/request';
import { splitAt } from '../../src/service/splits';
import { edited } from '../../src/syntax/edit';
import { readScript } from '../../src/semantics/script';
import { splitLoopsIn } from '../../src/bigquery/tune/loop';

const project = process.env.BQOPT_LIVE_PROJECT;
if (!project) throw new Error('Set BQOPT_LIVE_PROJECT to the project that should pay for these tests.');

describe('On BigQuery', () => {
  const d = `bqopt_live_${randomBytes(4).toString('hex')}`;
  const api = new Api({ project, location: process.env.BQOPT_LIVE_LOCATION ?? 'US' });
  const { signal } = new AbortController();
  const run = async (sql) => {
    const job = await runBilled(api, { sql, parameters: [], maxBytes: 1024 ** 3 }, signal);
    assert.equal(job.error?.message, undefined, sql);
    return job;
  };
  const estimate = async (sql) => {
    const script = readScript(sql);
    return (await new DryRuns(api).estimateAll(script, plannedDryRuns(script), {}, signal)).at(-1).estimate;
  };
  const split = async (sql, options) =>
    edited(sql, [(await splitAt(readScript(sql), undefined, { chunks: 3, ...options })).edit]);
  const NEAR = `SELECT a.id, b.id AS other FROM ${d}.t AS a JOIN ${d}.t AS b ON a.k < b.k`;

  before(async () => {
    await api.check(signal);
    await run(`CREATE SCHEMA ${d} OPTIONS (default_table_expiration_days = 1)`);
    await run(`CREATE TABLE ${d}.t PARTITION BY day CLUSTER BY k AS
      SELECT NULLIF(MOD(n, 90), 7) AS id, NULLIF(MOD(n, 11), 3) AS k, DATE '2026-01-01' + MOD(n, 5) AS day FROM UNNEST(GENERATE_ARRAY(1, 120)) AS n`);
  });
  after(() => run(`DROP SCHEMA IF EXISTS ${d} CASCADE`));

  it('a variable prunes partitions in a dry run', async () => {
    const whole = await estimate(`SELECT id, day FROM ${d}.t`);
    const pruned = await estimate(`DECLARE since DATE DEFAULT '2026-01-05'; SELECT id FROM ${d}.t WHERE day >= since`);
    assert.ok(pruned.bytes > 0 && pruned.bytes < whole.bytes);
  });

  it('an error lands after tabs and non-ASCII text', async () => {
    const sql = `SELECT\t'é😀',\tnope FROM ${d}.t`;
    const { range } = await estimate(sql);
    assert.equal(sql.slice(range.start, range.end), 'nope');
  });

  it("a table's layout is read", async () => {
    const { partitioning, clustering } = await api.table(project, d, 't', signal);
    assert.deepEqual([partitioning.column, clustering], ['day', ['k']]);
  });

  [
    NEAR,
    `SELECT a.k, COUNT(*) AS n, SUM(b.id) AS total FROM ${d}.t AS a LEFT JOIN ${d}.t AS b ON a.k < b.k GROUP BY 1`,
    `SELECT a.id, b.id AS other FROM ${d}.t AS a FULL JOIN ${d}.t AS b ON a.k = b.id`,
    `SELECT DISTINCT a.k, b.day FROM ${d}.t AS a JOIN ${d}.t AS b ON a.id > b.id WHERE a.day > '2026-01-02'`,
  ].forEach((query, index) => {
    it(`a split gives the same rows: ${query}`, async () => {
      const { children } = await wholeJob(
        api,
        referenceTo(await run(await split(query, { destination: `${d}.split${index}` }))),
        signal,
      );
      assert.ok(children.some(({ stages }) => stages.length > 0));
      const rowsOf = (source) => `(SELECT STRING_AGG(TO_JSON_STRING(r) ORDER BY TO_JSON_STRING(r)) FROM ${source} AS r)`;
      await run(`ASSERT ${rowsOf(`(${query})`)} = ${rowsOf(`${d}.split${index}`)}`);
    });
  });

  it('tuning picks a size, and its jobs are listed', async () => {
    const script = readScript(await split(NEAR));
    const offer = await offerTuning(new DryRuns(api), script, splitLoopsIn(script)[0], [5, 10], {}, signal);
    assert.ok([5, 10].includes((await runTuning(api, offer, () => {}, signal)).best));
    assert.ok((await listJobs(api, undefined, signal)).jobs.some(({ sql }) => sql?.includes('trial')));
  });
});
