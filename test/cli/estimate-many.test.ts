import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { dryRun, eachWithFake, failure, NO_GOOGLE_SETTINGS, until } from '../bigquery/fake';
import { GIB } from '../jobs/synthetic';

describe('bqopt estimate on many files', () => {
  let fake, folder, child;
  eachWithFake((started) => (fake = started));
  const NUMBERS = Array.from({ length: 30 }, (_, index) => index + 10);
  const numberIn = (sql) => Number(/t(\d+)/.exec(sql)[1]);
  /** Asks for the retries to come at once. */
  const BROKEN = { ...failure(500, 'internalError', 'An internal error occurred'), headers: { 'retry-after': '0.05' } };

  beforeEach(() => {
    folder = mkdtempSync(path.join(tmpdir(), 'bqopt-estimate-'));
    for (const number of NUMBERS) writeFileSync(path.join(folder, `${number}.sql`), `SELECT a FROM d.t${number}`);
  });
  afterEach(() => rmSync(folder, { recursive: true }));

  function estimate(...flags) {
    const args = [path.resolve('dist/bqopt.js'), 'estimate', '.', '--project', 'example-project', '--endpoint', fake.endpoint];
    const options = { cwd: folder, env: { ...process.env, ...NO_GOOGLE_SETTINGS } };
    return new Promise((resolve) => {
      child = execFile(process.execPath, [...args, ...flags], options, (error, out, err) =>
        resolve({ code: error?.code ?? 0, out, err }),
      );
    });
  }
  const figuresIn = (out) => [...out.matchAll(/^(\d+)\.sql:1:1: (\d+) GiB/gm)].map(([, file, size]) => [+file, +size]);

  it('sends eight at a time, and prints in order although the first answer comes last', async () => {
    let [open, most] = [0, 0];
    fake.onDryRun = async (sql) => {
      most = Math.max(most, ++open);
      await until(() => fake.requests.length >= (numberIn(sql) === 10 ? NUMBERS.length : 8));
      open--;
      return dryRun(numberIn(sql) * GIB);
    };
    const { code, out } = await estimate();
    assert.deepEqual([code, most, figuresIn(out)], [0, 8, NUMBERS.map((number) => [number, number])]);
  });

  it('keeps what was done when the login expires, and sends no more', async () => {
    fake.onDryRun = (sql) => (numberIn(sql) < 15 ? dryRun(GIB) : failure(401, 'authError', 'Expired'));
    const text = await estimate();
    assert.deepEqual([text.code, figuresIn(text.out).map(([file]) => file)], [2, [10, 11, 12, 13, 14]]);
    assert.match(text.err, /^bqopt: Your login has expired.*\nbqopt: Stopped early, .* 25 files, starting at 15.sql.\n$/);
    assert.ok(fake.requests.length < NUMBERS.length);

    const json = await estimate('--format', 'json');
    const files = JSON.parse(json.out);
    assert.deepEqual([json.code, files.map(({ bytes }) => bytes)], [2, NUMBERS.map((number) => (number < 15 ? GIB : null))]);
    assert.match(files.at(-1).statements[0].notEstimated, /stopped after an earlier failure/);
  });

  it('loses only the statement that BigQuery fails on', async () => {
    writeFileSync(path.join(folder, '12.sql'), 'SELECT a FROM d.t12;\nSELECT a FROM d.t99');
    fake.onDryRun = (sql) => (numberIn(sql) === 99 ? BROKEN : dryRun(GIB));
    const { code, out, err } = await estimate('--allow-unknown');
    assert.deepEqual([code, figuresIn(out).length], [2, NUMBERS.length]);
    assert.match(out, /^12.sql:2:1: Not estimated: the dry run failed.*\n12.sql: at least 1 GiB/m);
    assert.match(err, /^bqopt: BigQuery failed to respond.*\n$/);
  });

  it('prints what was done at Ctrl-C', async function () {
    if (process.platform === 'win32') this.skip();
    fake.onDryRun = (sql) => (numberIn(sql) < 15 ? dryRun(GIB) : new Promise(() => undefined));
    const running = estimate('--format', 'markdown');
    // Five have their answer, and eight are waiting.
    await until(() => fake.requests.length === 13);
    child.kill('SIGINT');
    const { code, out, err } = await running;
    assert.deepEqual([code, fake.requests.length], [130, 13]);
    assert.match(out, /would read at least 5 GiB[^]*is incomplete[^]*Cancelled/);
    assert.match(err, /^bqopt: Cancelled.\nbqopt: Stopped early, .* 25 files, starting at 15.sql.\n$/);
  });

  it('gives up in an outage', async () => {
    fake.onDryRun = () => BROKEN;
    assert.equal((await estimate()).code, 2);
    assert.ok(!fake.dryRuns.includes('SELECT a FROM d.t39'));
  });

  it('prints the earlier files when a later folder has an invalid bqopt.json', async () => {
    mkdirSync(path.join(folder, 'z'));
    writeFileSync(path.join(folder, 'z/bqopt.json'), '{');
    writeFileSync(path.join(folder, 'z/a.sql'), 'SELECT 1');
    const { code, out, err } = await estimate('--format', 'json');
    assert.deepEqual([code, JSON.parse(out).length], [2, NUMBERS.length]);
    assert.match(err, /bqopt.json/);
  });

  it("keeps BigQuery's message on one line", async () => {
    fake.onDryRun = () => failure(400, 'invalidQuery', 'Bad\n::error::x\u001b[2J');
    const { out } = await estimate();
    assert.equal(out.split('\n')[0], '10.sql:1:1: BigQuery rejects it: Bad ::error::x [2J');
  });
});
