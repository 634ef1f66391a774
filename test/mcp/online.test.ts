import assert from 'node:assert/strict';
import { DAY_MS } from '../../src/format/dates';
import { dryRun, eachWithFake, failure, HANG, until } from '../bigquery/fake';
import { GIB, job, joinPlan } from '../jobs/synthetic';
import { startMcp } from './start';

const JOIN = 'SELECT a.id FROM d.a AS a JOIN d.b AS b ON a.x < b.y';
const JOB_ID = 'example-project:EU.synthetic_job';
const LINK = 'https://console.cloud.google.com/bigquery?project=example-project&j=bq:EU:synthetic_job';

describe('bqopt mcp and BigQuery', () => {
  let fake, server;
  eachWithFake((started) => (fake = started));
  afterEach(() => server.close());
  /** A loopback endpoint gets the client a stub login. */
  const start = async (...flags) =>
    (server = await startMcp({ flags: ['--project', 'example-project', '--endpoint', fake.endpoint, ...flags] }));

  it('sends nothing without --online, even with a connection and a job id', async () => {
    const { call, errorOf, client } = await start();
    for (const name of [JOB_ID, LINK, 'synthetic_job']) assert.match(await errorOf('explain_job', { jobs: [name] }), /--online/);
    assert.match(await errorOf('workload', { project: 'example-project', days: 7 }), /--online/);
    await assert.rejects(client.callTool({ name: 'estimate', arguments: { sql: JOIN } }), /estimate/);
    const { jobs, notes } = await call('explain_job', { jobs: [JOB_ID, 'examples/nearby-places.job.json'] });
    assert.deepEqual([jobs.length, /--online/.test(notes[0])], [1, true]);
    assert.deepEqual(fake.requests, []);
  });

  it('with --online, still sends nothing for SQL tools or saved jobs', async () => {
    const { call, client } = await start('--online');
    for (const name of ['lint', 'rewrite', 'list_rewrites', 'safe_fixes', 'split_join']) await call(name, { sql: JOIN });
    for (const name of ['explain_job', 'workload']) await call(name, { jobs: ['examples/nearby-places.job.json'] });
    assert.deepEqual(fake.requests, []);
    const { tools } = await client.listTools();
    assert.deepEqual(
      tools.filter(({ annotations }) => annotations.openWorldHint).map(({ name }) => name),
      ['estimate', 'explain_job', 'workload'],
    );
  });

  it('dry-runs SQL, fetches a job and lists jobs, and starts no job', async () => {
    const { call, errorOf } = await start('--online');
    const time = String(Date.now() - DAY_MS);
    fake.history = [job(joinPlan({ spilled: 9 * GIB }), { statistics: { creationTime: time, startTime: time, endTime: time } })];
    fake.onDryRun = (sql) =>
      sql.includes('nope') ? failure(400, 'invalidQuery', 'Unrecognized name: nope at [1:8]') : dryRun(GIB);
    const sql = 'DELETE FROM d.a WHERE day = @Day;\nSELECT nope';
    const { total, files } = await call('estimate', { sql, parameters: { Day: '2026-01-31' } });
    assert.deepEqual([total.bytes, total.accuracy], [GIB, 'at least']);
    assert.deepEqual(
      files[0].statements.map(({ line, error, bytes }) => [line, error, bytes]),
      [
        [2, 'Unrecognized name: nope', null],
        [1, null, GIB],
      ],
    );
    for (const name of [JOB_ID, LINK]) assert.equal((await call('explain_job', { jobs: [name] })).jobs[0].spilledBytes, 9 * GIB);
    assert.equal((await call('workload', { days: 7 })).totals.jobs, 1);
    assert.match(await errorOf('workload', { summarize: true }), /summarize/);
    assert.equal(fake.started.size, 0);
    assert.ok(fake.requests.every(({ method, body }) => method === 'GET' || body.configuration.dryRun));
  });

  it("turns BigQuery's refusal, or missing credentials, into a tool error", async () => {
    let { errorOf } = await start('--online');
    fake.intercept = () =>
      failure(403, 'accessDenied', 'Access Denied: Project example-project: no bigquery.jobs.create permission');
    assert.match(await errorOf('estimate', { sql: JOIN }), /BigQuery Job User/);
    await server.close();
    ({ errorOf } = await start('--online', '--key-file', '/no/such/key.json'));
    assert.match(await errorOf('estimate', { sql: JOIN }), /No credentials/);
    assert.match(await errorOf('explain_job', { jobs: [JOB_ID] }), /No credentials/);
  });

  it('answers other calls while one waits, and after it is cancelled', async () => {
    const { call, client } = await start('--online');
    fake.intercept = () => HANG;
    const cancel = new AbortController();
    const waiting = client.callTool({ name: 'estimate', arguments: { sql: JOIN } }, { signal: cancel.signal });
    await until(() => fake.requests.length > 0);
    assert.equal((await call('lint', { sql: JOIN })).files, 1);
    cancel.abort();
    await assert.rejects(waiting);
    fake.intercept = (_, usual) => usual();
    assert.equal((await call('estimate', { sql: JOIN })).total.bytes, GIB);
  });
});
