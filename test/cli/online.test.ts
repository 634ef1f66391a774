import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { DAY_MS } from '../../src/format/dates';
import { dryRun, eachWithFake, failure, NO_GOOGLE_SETTINGS } from '../bigquery/fake';
import { GIB, job, joinPlan } from '../jobs/synthetic';

describe('bqopt with BigQuery', () => {
  let fake;
  eachWithFake((started) => (fake = started));

  /** A loopback endpoint gets the client a stub login. */
  function bqopt(args, input = '') {
    return new Promise((resolve) => {
      const options = { env: { ...process.env, ...NO_GOOGLE_SETTINGS } };
      const done = (error, out, err) => resolve({ code: error?.code ?? 0, out, err });
      execFile(process.execPath, ['dist/bqopt.js', ...args, '--endpoint', fake.endpoint], options, done).stdin.end(input);
    });
  }
  const estimate = (sql, ...flags) => bqopt(['estimate', '-', '--project', 'example-project', ...flags], sql);
  const TWO = 'SELECT a FROM d.a;\nSELECT b FROM d.b';

  it('estimates each statement, and gates on their sum', async () => {
    assert.deepEqual(await estimate(TWO, '--max-bytes', '2GiB'), {
      code: 0,
      out: '-:1:1: 1 GiB (under $0.01)\n-:2:1: 1 GiB (under $0.01)\n-: 2 GiB ($0.01) in total\n',
      err: '',
    });
    const { code, out } = await estimate(TWO, '--max-bytes', '2GB');
    assert.deepEqual([code, out.split('\n').at(-2)], [1, '-: 2 GiB ($0.01) in total: over the limit of 1.86 GiB']);
    assert.ok(fake.requests.every(({ body, headers }) => body.configuration.dryRun && !headers.authorization));
  });

  it('does not pass what it cannot measure, unless told to', async () => {
    fake.onDryRun = () => dryRun(0, { totalBytesProcessedAccuracy: 'LOWER_BOUND' });
    const codes = [[], ['--max-bytes', '1TiB'], ['--max-bytes', '1TiB', '--allow-unknown']].map(
      async (flags) => (await estimate(TWO, ...flags)).code,
    );
    assert.deepEqual(await Promise.all(codes), [0, 1, 0]);
  });

  it("gives BigQuery's error its place, and parameters their values", async () => {
    fake.onDryRun = () => failure(400, 'invalidQuery', 'Unrecognized name: x at [2:9]');
    const { code, out } = await estimate('\nSELECT @Day,\n\tx', '--parameter', 'day=2026-01-31', '--format', 'json');
    assert.deepEqual(
      [code, JSON.parse(out)[0].statements],
      [
        1,
        [
          {
            line: 3,
            column: 2,
            bytes: null,
            accuracy: 'unknown',
            dollars: null,
            isRepeated: false,
            tables: [],
            error: 'Unrecognized name: x',
            notEstimated: null,
          },
        ],
      ],
    );
    assert.deepEqual(fake.requests[0].body.configuration.query.queryParameters, [
      { name: 'day', parameterType: { type: 'DATE' }, parameterValue: { value: '2026-01-31' } },
    ]);
  });

  it('fails with one fix, and sends nothing, without a project or credentials', async () => {
    for (const [{ code, err }, advice] of [
      [await bqopt(['estimate', '-'], TWO), /^bqopt: No project.*--project.*\n$/],
      [await estimate(TWO, '--key-file', '/no/such/key.json'), /^bqopt: No credentials: the key file.*\n$/],
      [await bqopt(['plan', 'mistyped']), /Cannot read mistyped/],
    ]) {
      assert.equal(code, 2);
      assert.match(err, advice);
    }
    assert.deepEqual(fake.requests, []);
  });

  it('opens a job by its id', async () => {
    fake.history = [job(joinPlan({ spilled: 9 * GIB }))];
    assert.equal(
      JSON.parse((await bqopt(['plan', 'example-project:EU.synthetic_job', '--format', 'json'])).out).spilledBytes,
      9 * GIB,
    );
  });

  it('names a job that is not found, and reports on the others', async () => {
    fake.history = [job(joinPlan())];
    const { code, out, err } = await bqopt(['plan', 'example-project:EU.gone', 'example-project:EU.synthetic_job']);
    assert.deepEqual([code, out.split(',')[0], /gone/.test(err)], [2, 'Job synthetic_job', true]);
  });

  describe('workload', () => {
    const workload = (...flags) => bqopt(['workload', '--project', 'example-project', ...flags]);
    const past = (id, daysAgo, user_email) => {
      const time = String(Date.now() - daysAgo * DAY_MS);
      return { ...job([], { id, statistics: { creationTime: time, startTime: time, endTime: time } }), user_email };
    };

    it("reports everyone's jobs of the days asked for, or one's own with a note", async () => {
      fake.history = [past('a', 1, fake.user), past('b', 2, 'etl@example.com'), past('c', 8, fake.user)];
      const all = await workload('--days', '7', '--format', 'json');
      assert.deepEqual([all.code, JSON.parse(all.out).totals.bytesBilled], [0, 2 * GIB]);
      fake.permission = 'list';
      assert.match((await workload()).out, /2 jobs[^]*Only your own jobs|Only your own jobs[^]*2 jobs/);
      assert.equal(fake.started.size, 0);
    });

    it('fails after the report where the list broke off', async () => {
      fake.intercept = () => ({ jobs: [past('a', 1, fake.user)], nextPageToken: 'same' });
      const { code, out } = await workload('--format', 'json');
      assert.deepEqual([code, JSON.parse(out).totals.jobs], [2, 1]);
      assert.match(JSON.parse(out).notes[0], /^Jobs before .* are missing/);
    });

    it('runs the summary only with a cap that covers its estimate', async () => {
      for (const cap of [[], ['--max-bytes', '1MiB']]) {
        const { code, err } = await workload('--summarize', ...cap);
        assert.match(err, /Nothing was run. The summary query for US reads at most 1 GiB .* --max-bytes 2GiB/);
        assert.deepEqual([code, fake.started.size], [2, 0]);
      }
      const row = { job_id: 'a', runs: '40', query: 'SELECT 1', total_bytes_billed: String(GIB) };
      fake.onResult = () => [{ ...row, creation_time: String(Date.now() - DAY_MS) }];
      const { code, out } = await workload('--summarize', '--max-bytes', '3GiB', '--location', 'eu', '--format', 'json');
      const [{ sql, settings }] = fake.started.values();
      assert.deepEqual([code, JSON.parse(out).totals.jobs, settings.maximumBytesBilled], [0, 40, String(3 * GIB)]);
      assert.ok(sql.includes('`example-project`.`region-eu`.INFORMATION_SCHEMA.JOBS'));
    });

    it('prints the export query, or refuses bad flags, and sends nothing', async () => {
      const { out } = await workload('--print-query', '--location', 'europe-west2', '--days', '7');
      assert.match(out, /^\/\*[^]*--max_rows[^]*`example-project`.`region-europe-west2`[^]*INTERVAL 7 DAY/);
      for (const [flags, message] of [
        [['--print-query', '--location', 'us`; DROP'], /A location is a name/],
        [['--print-query', '--project', 'a`b'], /Enter the id of the project/],
        [['--days', '181'], /from 1 to 180/],
        [['--days', '1', '--from', '2026-01-01'], /not both/],
        [['--max-bytes', '1GiB'], /works only with --summarize/],
        [['jobs.json'], /With files, use --from/],
      ]) {
        const { code, err } = await workload(...flags);
        assert.deepEqual([code, message.test(err)], [2, true], err);
      }
      assert.deepEqual(fake.requests, []);
    });
  });
});
