import assert from 'node:assert/strict';
import { exportQuery } from '../../src/bigquery/jobs-queries';
import { offerSummary, runSummary } from '../../src/bigquery/summary';
import { DAY_MS } from '../../src/format/dates';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { streamJobs } from '../../src/service/job-files';
import { History } from '../../src/workload/history';
import { summarize } from '../../src/workload/summarize';
import { GIB, job, MINUTE, START } from '../jobs/synthetic';
import { DROP, dryRun, eachWithFake, failure, NEVER, until } from './fake';
import { jobsView, resultOn } from './jobs-view';

const PERIOD = { startMs: START, endMs: START + 2 * DAY_MS };
const table = (dataset_id, table_id) => ({ project_id: 'example-project', dataset_id, table_id });
const error = (reason, message = reason) => ({ error_result: { reason, message } });
const hashed = (hash) => ({ query_info: { resource_warning: null, query_hashes: { normalized_literals: hash } } });
const RESERVED = { reservation_id: 'admin:US.etl' };

/** Two days of every kind of job that is summed in a way of its own, each run three times a day. */
function plantedJobs() {
  const rows = [];
  const add = (minute, query, more) => {
    const [created, count] = [START + minute * MINUTE, rows.length + 1];
    const row = {
      ...{ job_id: `job_${count}`, project_id: 'example-project', job_type: 'QUERY', statement_type: 'SELECT', state: 'DONE' },
      ...{ user_email: 'etl@example.com', cache_hit: false, query, total_bytes_billed: count * GIB, total_slot_ms: count * 1000 },
      ...{ creation_time: new Date(created), start_time: new Date(created + 10), end_time: new Date(created + 500) },
      destination_table: table('_results', `anon${count}`),
      ...more,
    };
    rows.push({ ...row, total_bytes_processed: row.total_bytes_billed });
    return row;
  };
  const script = (minute, name, { extra = 0, child = {}, ...parent } = {}) => {
    const job_id = `${name}_${minute}`;
    const children = ['a', 'b'].map((each, step) =>
      add(minute + step + 1, `DELETE d.${name}_${each} WHERE n = ${minute}`, {
        parent_job_id: job_id,
        statement_type: 'DELETE',
        ...child,
      }),
    );
    const total = (figure) => children[0][figure] + children[1][figure];
    const figures = { total_bytes_billed: total('total_bytes_billed') + extra, total_slot_ms: total('total_slot_ms') };
    add(minute, `CALL d.${name}()`, { job_id, statement_type: 'SCRIPT', cache_hit: null, ...figures, ...parent });
  };
  script(-1, 'begun_before');
  add(2 * 1440, 'SELECT a FROM d.too_late');
  for (const at of [10, 20, 30, 1450, 1460, 1470]) {
    const sales = `SELECT "é,", a -- run ${at}\nFROM d.sales WHERE n = ${at} AND s = 'x\\'${at}'`;
    const labels = [
      { key: 'team', value: 'sales' },
      { key: 'dbt_invocation_id', value: `run-${at}` },
    ];
    const job_stages = [{ name: 'S00: Input', id: 0, slot_ms: 5, shuffle_output_bytes_spilled: at }];
    const ran = { ...hashed('1'), labels, referenced_tables: [table('d', 'sales')], job_stages };
    add(at, sales, ran);
    add(at, sales, { ...ran, user_email: 'analyst@example.com', ...RESERVED });
    add(at, sales, { ...ran, total_bytes_billed: null, job_stages: [] });
    add(at, sales, { cache_hit: true, total_bytes_billed: 0, total_slot_ms: null });
    add(at, sales, { ...error('invalidQuery'), statement_type: null, total_bytes_billed: null });
    add(at, sales, { ...error('stopped', at % 20 ? 'Cancelled' : 'Job timed out'), total_bytes_billed: at === 30 ? GIB : 0 });
    for (const project of [1, 2]) add(at, `SELECT a FROM \`p-${project}.d.t\``);
    for (const model of ['one', 'two']) add(at, `/* {"node_id": "model.shop.${model}"} */ SELECT a FROM d.${model}`, hashed('2'));
    add(at, 'CREATE MODEL d.m AS SELECT 1', { statement_type: 'CREATE_MODEL' });
    add(at, null, { job_type: 'LOAD', statement_type: null, total_bytes_billed: null, destination_table: table('d', 'raw') });
    script(at, 'plain');
    script(at, 'reserved', { child: RESERVED, extra: GIB });
    script(at, 'billed_more', { extra: GIB });
    script(at, 'failed', { ...error('invalidQuery'), total_bytes_billed: null });
    script(at, 'hidden', { child: { total_bytes_billed: null }, total_bytes_billed: null });
  }
  return rows;
}

const reportOn = (history) => summarize(history, { prices: DEFAULT_PRICES });

async function historyOf(name, text) {
  const history = new History();
  await streamJobs([{ name, text }], history.add, { onProblem: assert.fail });
  return history;
}

describe('The queries on INFORMATION_SCHEMA.JOBS', () => {
  const planted = plantedJobs();
  const inPeriod = planted.filter(({ creation_time: time }) => time >= PERIOD.startMs && time < PERIOD.endMs);
  let view, oneByOne, fake;
  before(async () => {
    view = await jobsView(planted);
    oneByOne = reportOn(await historyOf('jobs.json', JSON.stringify(inPeriod.map((row) => ({ ...row, location: 'US' })))));
  });
  eachWithFake((started) => (fake = started));

  /** What the jobs cost, in each way that a report divides it. */
  function figuresOf({ totals, groups, users, models, labels, tables }) {
    const rounded = (_, value) => (typeof value === 'number' ? Number(value.toPrecision(12)) : value);
    const each = ({ name, key = name, runs, failedRuns, bytesBilled, slotMs, dollars, accuracy, spilledBytes }) =>
      JSON.stringify([key, runs, failedRuns, bytesBilled, slotMs, dollars, accuracy, spilledBytes], rounded);
    const lasting = labels.filter(({ name }) => name.startsWith('team'));
    return [
      JSON.parse(JSON.stringify(totals, rounded)),
      ...[groups, users, models, lasting, tables].map((all) => all.map(each).sort()),
    ];
  }

  describe('the export', () => {
    let result;
    before(async () => (result = await resultOn(view, exportQuery({ project: 'example.com:p-1' }, PERIOD))));

    it('gives the same report as the whole view, as JSON and as CSV', async () => {
      const { types, rows } = result;
      assert.deepEqual([...types].sort(), ['BOOL', 'INT64', 'STRING']);
      const cell = (value) => (value === null ? '' : `"${value.replaceAll('"', '""')}"`);
      const csv = [Object.keys(rows[0]), ...rows.map((row) => Object.values(row).map(cell))].join('\r\n');
      assert.deepEqual(figuresOf(reportOn(await historyOf('jobs.json', JSON.stringify(rows)))), figuresOf(oneByOne));
      assert.deepEqual(figuresOf(reportOn(await historyOf('jobs.csv', csv))), figuresOf(oneByOne));
    });

    it("keeps only the plan of a query's worst and last runs", () => {
      const planned = result.rows.filter(({ job_stages }) => job_stages).map(({ job_id }) => job_id);
      const lastTwo = inPeriod.filter(({ job_stages }) => job_stages?.length).slice(-2);
      assert.ok(planned.includes(lastTwo[1].job_id) && planned.every((id) => lastTwo.some(({ job_id }) => job_id === id)));
    });
  });

  describe('the summary', () => {
    const run = async (history = new History(), signal = NEVER) => {
      const api = fake.api();
      return runSummary(api, await offerSummary(api, PERIOD, NEVER), history.add, { signal });
    };

    it('has the totals of the same jobs read one by one, in fewer rows', async () => {
      let result;
      Object.assign(fake, { pageSize: 25, onResult: async (sql) => (result ??= await resultOn(view, sql)).rows });
      const history = new History();
      const { jobs } = await run(history);
      assert.deepEqual(figuresOf(reportOn(history)), figuresOf(oneByOne));
      // Apart from the product: 17 jobs at each of 6 times, and the script that began before.
      const topLevel = inPeriod.filter((row) => !row.parent_job_id || row.parent_job_id.startsWith('begun'));
      const failedScripts = inPeriod.filter((row) => row.parent_job_id?.startsWith('failed'));
      const bytes = [...topLevel, ...failedScripts].reduce((sum, row) => sum + row.total_bytes_billed, 0);
      assert.deepEqual([jobs, oneByOne.totals.jobs, oneByOne.totals.bytesBilled], [103, 103, bytes]);
      assert.ok(result.rows.length < inPeriod.length * 0.4, `${result.rows.length} rows`);
      const [{ settings }] = fake.started.values();
      assert.deepEqual([fake.started.size, settings.maximumBytesBilled], [1, String(2 * GIB)]);
    });

    it('is sent again after a rate limit, and waits out a network drop', async () => {
      const limited = { error: { reason: 'jobRateLimitExceeded', message: 'No' }, query: { totalBytesBilled: '0' } };
      fake.onRun = () => job([], fake.started.size === 0 ? limited : {});
      fake.onResult = () => [];
      let asked = 0;
      fake.intercept = ({ method }, usual) => (method === 'GET' && ++asked % 6 !== 0 ? DROP : usual());
      const api = fake.api({}, { patienceMs: 60_000 });
      const { jobs } = await runSummary(api, await offerSummary(api, PERIOD, NEVER), () => {}, { signal: NEVER });
      assert.deepEqual([jobs, fake.started.size], [0, 2]);
    });

    for (const [answer, message] of [
      [failure(403, 'accessDenied', 'Access Denied: Table INFORMATION_SCHEMA.JOBS'), /Nothing was run.*resourceViewer/],
      [dryRun(0, { totalBytesProcessedAccuracy: 'UNKNOWN' }), /Nothing was run, because BigQuery returned no estimate/],
    ]) {
      it(`does not run where the dry run means ${message}`, async () => {
        fake.onDryRun = () => answer;
        await assert.rejects(run(), message);
        assert.equal(fake.started.size, 0);
      });
    }

    it('fails at its cap, and where rows are missing', async () => {
      fake.onRun = () =>
        job([], { error: { reason: 'bytesBilledLimitExceeded', message: 'Query exceeded limit for bytes billed' } });
      await assert.rejects(run(), /summary query failed. Query exceeded limit/);
      fake.onRun = () => job([]);
      fake.intercept = ({ path }, usual) => (path.startsWith('queries') ? { totalRows: '2' } : usual());
      await assert.rejects(run(), /sent 0 of the summary's 2 rows/);
    });

    it('cancels its job', async () => {
      fake.onRun = () => undefined;
      const controller = new AbortController();
      const running = run(undefined, controller.signal);
      await until(() => fake.started.size > 0);
      controller.abort();
      await assert.rejects(running, { name: 'AbortError' });
      assert.ok([...fake.started.values()][0].isCancelled);
    });
  });
});
