import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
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
      out: '-:1:1: 1 GiB (under $0.01)\n-:2:1: 1 GiB (under $0.01)\n-: 2 GiB ($0.01) in all\n',
      err: '',
    });
    const { code, out } = await estimate(TWO, '--max-bytes', '2GB');
    assert.deepEqual([code, out.split('\n').at(-2)], [1, '-: 2 GiB ($0.01) in all: over the limit of 1.86 GiB']);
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
});
