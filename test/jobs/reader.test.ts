import assert from 'node:assert/strict';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { wholeJobsIn } from '../../src/service/job-files';
import { reportsOf } from '../../src/service/plans';
import { GIB, job, joinPlan, MINUTE, reportOn, scriptJobs, stage, START } from './synthetic';

const read = async (...texts) => reportsOf(await wholeJobsIn(texts.map((text) => ({ name: 'job.json', text }))), DEFAULT_PRICES);
const figures = (report) => Object.fromEntries(report.figures.map(({ label, value }) => [label, value]));

function snakeCased(value) {
  if (Array.isArray(value)) return value.map(snakeCased);
  if (typeof value !== 'object') return /^\d+$/.test(value) ? Number(value) : value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
      snakeCased(inner),
    ]),
  );
}

describe('The job reader', () => {
  it('tells where no stage can be found in the SQL', () => {
    const texts = ['SELECT x FROM [p:d.t]', '-- removed', 'SELECT x FROM d.t'];
    assert.deepEqual(
      texts.map((sql) => reportOn(job(joinPlan(), { sql })).hasUnreadSql),
      [true, true, false],
    );
  });

  const stages = joinPlan({ spilled: 3 * GIB });
  const rest = job(stages);
  const row = {
    job_id: 'synthetic_job',
    job_type: 'QUERY',
    statement_type: 'SELECT',
    state: 'DONE',
    query: 'SELECT 1',
    creation_time: '2026-01-05 08:59:59.900 UTC',
    start_time: '2026-01-05 09:00:00',
    end_time: '2026-01-05T10:00:10+01:00',
    total_slot_ms: 17 * MINUTE,
    total_bytes_processed: String(GIB),
    total_bytes_billed: GIB,
    cache_hit: 'false',
    error_result: null,
    reservation_id: null,
    bi_engine_statistics: null,
    job_stages: snakeCased(stages),
  };
  const forms = {
    'a REST job': JSON.stringify(rest, null, 2),
    'bq output with its progress': `Waiting on bqjob_r1 ... (3s) Current status: DONE   \r\n${JSON.stringify(rest)}`,
    'a JOBS row': JSON.stringify(row),
    'an array of one row': JSON.stringify([row]),
    'a row with times in seconds and microseconds': JSON.stringify({
      ...row,
      start_time: START / 1000,
      end_time: String((START + 10_000) * 1000),
    }),
    'a list of one job': JSON.stringify({ kind: 'bigquery#jobList', jobs: [rest] }),
  };
  for (const [name, text] of Object.entries(forms)) {
    it(`gives the same figures for ${name}`, async () => {
      const [report] = await read(text);
      assert.deepEqual(figures(report), {
        Time: '10 s',
        'Slot time': '17 min',
        Read: '1 GiB',
        Cost: 'under $0.01',
        Shuffled: '3.91 KiB',
        Spilled: '3 GiB',
        Stages: '4',
      });
      assert.deepEqual([report.totals.depth, report.findings.map(({ rule }) => rule)], [3, ['spill']]);
    });
  }

  it('reads rows one a line, most expensive first', async () => {
    const lines = [row, { ...row, job_id: 'costlier', total_slot_ms: 1e9 }].map((each) => JSON.stringify(each));
    assert.deepEqual(
      (await read(`${lines.join('\r\n')}\r\n`)).map(({ id }) => id),
      ['costlier', 'synthetic_job'],
    );
  });

  it('takes a missing field as unknown, and not as zero', () => {
    const report = reportOn({ statistics: { query: { queryPlan: [{ name: 'S0A: Input' }] } } });
    assert.deepEqual(new Set(Object.values(figures(report))), new Set(['unknown', '1']));
    assert.equal(report.stages[0].id, 10);
  });

  it('takes the zeros of a job that died as unknown', () => {
    const report = reportOn(
      job([stage(0, 'Input', { slotMs: 0, rows: [0, 0], shuffled: 0 })], {
        error: { reason: 'resourcesExceeded', message: 'x' },
      }),
    );
    assert.deepEqual([report.totals.spilledBytes, report.stages[0].rowsRead], [undefined, undefined]);
  });

  it('survives inputs that are missing, later or the stage itself', () => {
    assert.equal(reportOn(job([stage(0, 'Input', { inputs: [5] }), stage(5, 'Output', { inputs: [0, 3, 5] })])).totals.depth, 2);
  });

  it('prices a job on a reservation by its slot-hours', () => {
    const report = reportOn(
      job([stage(0, 'Input', { slotMs: 6000 * MINUTE })], { statistics: { reservation_id: 'admin:EU.etl' } }),
    );
    assert.deepEqual([figures(report).Cost, report.totals.cost.basis], ['$6.00', 'slot-hours']);
  });

  it('qualifies the bytes of a dry run as BigQuery does', () => {
    const wouldRead = (accuracy) =>
      figures(
        reportOn(job([], { configuration: { dryRun: true }, query: { totalBytesProcessedAccuracy: accuracy, cacheHit: true } })),
      )['Would read'];
    assert.deepEqual(['PRECISE', 'UPPER_BOUND', 'LOWER_BOUND', 'UNKNOWN'].map(wouldRead), [
      '1 GiB',
      'at most 1 GiB',
      'at least 1 GiB',
      'unknown',
    ]);
  });

  describe('says why a job has no plan, or only part of one', () => {
    const cases = [
      [/dry run has no query plan/, job([], { configuration: { dryRun: true } })],
      [/came from the cache/, job([], { query: { cacheHit: true } })],
      [/copy job/, { ...job([]), configuration: { copy: {} }, statistics: {} }],
      [/each statement is a child job/, job([], { query: { statementType: 'SCRIPT' } })],
      [/has not started/, job([], { state: 'PENDING' })],
      [/still running/, job(stages, { state: 'RUNNING' })],
      [/was cancelled/, job(stages, { error: { reason: 'stopped', message: 'User requested cancellation' } })],
      [/failed, and has no plan/, job([], { error: { reason: 'invalidQuery', message: 'Syntax error' } })],
      [/row-level security/, job([])],
    ];
    for (const [notice, saved] of cases) it(String(notice), () => assert.match(reportOn(saved).notice, notice));
  });

  describe('names what is wrong with', () => {
    const cases = [
      ['nothing', ' \n', /job.json is empty/],
      ['SQL', 'SELECT 1', /is not JSON/],
      ['half a file', JSON.stringify(rest).slice(0, 500), /is not JSON/],
      ['other JSON', '{"name": "x"}', /is not a BigQuery job/],
      ['a number', '[7]', /is not a BigQuery job/],
      ['a table', '{"tableReference": {}}', /describes a table/],
      ['an API error', '{"error": {"code": 404, "message": "Not found: Job x"}}', /error from BigQuery's API.*Not found: Job x/],
      ['an empty list', '[]', /no jobs/],
      ['a damaged plan', JSON.stringify(job([{ slotMs: 'many' }], { statistics: { totalSlotMs: '1' } })), /queryPlan\.0\.slotMs/],
    ];
    for (const [name, text, message] of cases) it(name, () => assert.rejects(read(text), message));
  });
});

describe('A script', () => {
  const [parent, ...children] = scriptJobs([0, 5 * GIB, 2 * GIB]);

  it("groups the runs of its loop, and does not add its children's totals to its own", () => {
    const report = reportOn(parent, ...children);
    assert.deepEqual(
      report.statements.map(({ line, runs }) => [line, runs.length]),
      [
        [4, 1],
        [9, 3],
      ],
    );
    assert.deepEqual([report.totals.bytesBilled, report.totals.spilledBytes, report.totals.depth], [4 * GIB, 7 * GIB, 3]);
  });
  it('reports a finding once for a loop', () => {
    assert.deepEqual(
      reportOn(parent, ...children).findings.map(({ message }) => message),
      [
        'On line 9, in 2 of 3 runs (the worst run is shown): S02: Join+ spilled 5 GiB of shuffle data to disk. Disk is much slower than memory.',
      ],
    );
  });
  it('is put together from several files, or from its children alone', async () => {
    assert.equal((await read(JSON.stringify(parent), JSON.stringify(children)))[0].children.length, 4);
    assert.deepEqual([reportOn(...children).id, reportOn(...children).totals.bytesBilled], ['synthetic_script', 4 * GIB]);
  });
  it('says so when a child was saved without its plan', () => {
    const planless = { ...children[0], statistics: { ...children[0].statistics, query: { statementType: 'INSERT' } } };
    assert.match(reportOn(parent, planless, ...children.slice(1)).notice, /No plan was saved for 1 of this script's 4 jobs/);
  });
  it('has failed if one of its children has', () => {
    assert.equal(
      reportOn({ ...children[0], status: { state: 'DONE', errorResult: { reason: 'timeout' } } }, children[1]).state,
      'failed',
    );
  });
  it('says so when children are missing', () =>
    assert.match(reportOn(parent, children[0]).notice, /Only 1 of this script's 4 jobs/));
});
