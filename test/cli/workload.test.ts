import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

const BQOPT = path.resolve(JSON.parse(readFileSync('package.json', 'utf8')).bin.bqopt);
const MONTH = 'examples/workload/jobs.jsonl --sql examples --tables examples/tables';
const TIB = 1024 ** 4;

const bqopt = (args, input?, cwd?) =>
  spawnSync(process.execPath, [BQOPT, ...args.split(' ')], { input, cwd, encoding: 'utf8', maxBuffer: 1e8 });
const rows = (...jobs) =>
  jobs
    .map((job, index) =>
      JSON.stringify({ job_id: `job_${index}`, job_type: 'QUERY', state: 'DONE', creation_time: '2026-06-01 10:00:00', ...job }),
    )
    .join('\n');

describe('bqopt workload', () => {
  let folder;
  before(() => (folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'))));
  after(() => rmSync(folder, { recursive: true }));

  it('leads from the most expensive query of the example month to a command that rewrites it', () => {
    const { status, stdout, stderr } = bqopt(`workload ${MONTH}`);
    assert.deepEqual([status, stderr], [0, '']);
    assert.match(
      stdout,
      /Fix these first\n {2}1\. examples.workload.scheduled.sales-today\.sql:4, cost \$[\d,.]+ \[unprunable-filter\]/,
    );
    const tooWide = stdout.split('\n').filter((line) => line.length > 100 && !line.includes('bqopt rewrite'));
    assert.deepEqual(tooWide, []);
    const commands = [...stdout.matchAll(/^ +bqopt (rewrite examples.*)/gm)].map(([, command]) => command);
    assert.ok(commands.length > 0);
    for (const command of commands) assert.equal(bqopt(command).status, 0, command);
  });

  it('says what it does not know, and when a period has no jobs', () => {
    const jobs = rows(
      { query: 'SELECT "\u202e"', total_bytes_billed: TIB, total_slot_ms: 15_436 * 3_600_000 },
      { query: 'SELECT b' },
    );
    const { stdout } = bqopt('workload -', jobs);
    assert.match(stdout, /Billed: at least 1 TiB {3}Slot time: 15,436 h/);
    assert.doesNotMatch(stdout, /\u202e/);
    assert.match(bqopt('workload - --from 2026-07-01', jobs).stdout, /^No jobs, Jul 1, 2026[^]*The jobs are from Jun 1, 2026/);
  });

  it('gives the documented keys, with null for what is unknown', () => {
    const { totals, groups } = JSON.parse(bqopt('workload - --format json', rows({}, { query: 'SELECT 1' })).stdout);
    assert.deepEqual([totals.jobs, totals.bytesBilled, totals.slotMs, totals.dollars], [2, null, null, null]);
    const { sql, runs, bytesBilled, slotMs, dollars, file, line, findings } = groups.find((group) => !group.sql);
    assert.deepEqual(
      [sql, runs, bytesBilled, slotMs, dollars, file, line, findings],
      [null, 1, null, null, null, null, null, []],
    );
  });

  it('takes a period, one to compare it with, a price and a number of queries', () => {
    const on = (day, column, tib) => ({
      creation_time: `2026-06-${day} 23:59:00`,
      query: `SELECT ${column} FROM shop.orders`,
      total_bytes_billed: tib * TIB,
    });
    const input = rows(on('01', 'a', 1), on('05', 'a', 50), on('08', 'a', 8), on('09', 'b', 2), on('10', 'a', 100));
    const flags = '--from 2026-06-08 --to 2026-06-09 --compare-from 2026-06-01 --compare-to 2026-06-02 --price-per-tib 5 --top 1';
    const { totals, groups, otherGroups, changes } = JSON.parse(bqopt(`workload - --format json ${flags}`, input).stdout);
    assert.deepEqual(
      [totals.dollars, groups.map(({ dollars }) => dollars), otherGroups.dollars, changes.totals.before.dollars],
      [50, [40], 10, 5],
    );
  });

  it('names a bad row on standard error, and counts the others', () => {
    const { status, stdout, stderr } = bqopt(
      'workload - --format json',
      `${rows({})}\n{"job_id": "cut\n${rows({ job_id: 'b' })}\n`,
    );
    const { totals, notes } = JSON.parse(stdout);
    assert.deepEqual([status, totals.jobs], [0, 2]);
    assert.match(stderr, /line 2|:2\b/i);
    assert.equal(`bqopt: ${notes[0]}\n`, stderr);
  });

  for (const [args, message] of [
    ['missing.jsonl', /Cannot read missing\.jsonl/],
    ['- --sql missing', /Cannot read missing/],
    ['- --from 2026-02-30', /Use a date such as/],
    ['- --from 2026-06-02 --to 2026-06-01', /--to is before --from/],
    ['- --compare-from 2026-06-01', /give both --from and --compare-from/],
    ['- --top 0', /1 or more/],
  ] as const)
    it(`fails on ${args}`, () => {
      const { status, stdout, stderr } = bqopt(`workload ${args}`, rows({}));
      assert.deepEqual([status, stdout], [2, '']);
      assert.match(stderr, message);
    });

  it("keeps a job's control characters from the terminal", () => {
    const job = {
      query: 'SELECT * FROM `shop.\u001b[2Jorders`',
      user_email: '\u001b]0;x\u0007@example.com',
      total_bytes_billed: TIB,
    };
    const { stdout } = bqopt('workload -', rows(job, { ...job, user_email: 'etl@example.com' }));
    assert.match(stdout, /2Jorders/);
    assert.doesNotMatch(stdout, /[^\P{Cc}\n]/u);
  });

  it('writes a page that names no folder above the project', () => {
    const project = path.join(folder, 'project');
    const query = "SELECT id FROM shop.orders WHERE CAST(ordered_at AS STRING) LIKE '2026-06-01%'";
    mkdirSync(project);
    writeFileSync(path.join(project, 'today.sql'), query);
    writeFileSync(
      path.join(project, 'orders.sql'),
      'CREATE TABLE shop.orders (id INT64, ordered_at TIMESTAMP) PARTITION BY DATE(ordered_at)',
    );
    writeFileSync(path.join(folder, 'jobs.jsonl'), `${rows({ query, total_bytes_billed: TIB })}\n{bad\n`);
    const { stdout } = bqopt(`workload ${path.join(folder, 'jobs.jsonl')} --sql ${project} --format html`);
    const { report, source } = JSON.parse(/id="view">(.*?)<\/script>/.exec(stdout)[1]);
    assert.deepEqual(
      [source, report.groups[0].file, report.fixFirst[0].file],
      ['jobs.jsonl', 'project/today.sql', 'project/today.sql'],
    );
    assert.ok(!stdout.includes(path.basename(folder)));
  });

  it('ends at Ctrl-C with no report, while it waits for input', async function () {
    if (process.platform === 'win32') this.skip();
    const child = spawn(process.execPath, [BQOPT, 'workload', '-']);
    let [stdout, stderr] = ['', ''];
    child.stdout.on('data', (text) => (stdout += text));
    child.stderr.on('data', (text) => (stderr += text));
    // More than a pipe holds, so the program is reading by the time that it is all written.
    await new Promise((resolve) => child.stdin.write(`${rows(...Array(5000).fill({}))}\n`, resolve));
    child.kill('SIGINT');
    assert.deepEqual([(await once(child, 'close'))[0], stdout, stderr], [130, '', 'bqopt: Cancelled.\n']);
  });
});
