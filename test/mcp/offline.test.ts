import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { applyPatch } from 'diff';
import { GIB, job, joinPlan } from '../jobs/synthetic';
import { writeFiles } from '../models/project';
import { startMcp } from './start';

const PROGRAM = path.resolve('dist/bqopt.js');
const EXAMPLES = path.resolve('examples');
const BAND =
  'SELECT o.id, c.page\nFROM shop.outages AS o\nJOIN shop.clicks AS c ON ABS(TIMESTAMP_DIFF(c.clicked_at, o.started_at, MINUTE)) <= 5\n';
const TYPES = { 'c.clicked_at': 'TIMESTAMP', 'o.started_at': 'TIMESTAMP' };
const UNTYPED = 'SELECT o.id FROM d.o AS o\nJOIN d.c AS c ON c.t BETWEEN o.a AND o.b';
const FIXABLE = "SELECT page FROM shop.clicks WHERE REGEXP_CONTAINS(page, r'^/cart');\n";
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join('\n');

describe('bqopt mcp', () => {
  let folder, server, call, errorOf;
  const bqopt = (...args) => spawnSync(process.execPath, [PROGRAM, ...args], { cwd: folder, encoding: 'utf8' }).stdout;
  const write = (files) => writeFiles(folder, files);

  // One server answers every test, so none of their errors may end it.
  before(async () => {
    folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'));
    server = await startMcp({ cwd: folder, env: { HOME: folder, USERPROFILE: folder, TMPDIR: folder } });
    ({ call, errorOf } = server);
  });
  afterEach(() => readdirSync(folder).forEach((name) => rmSync(path.join(folder, name), { recursive: true })));
  after(async () => {
    await server.close();
    rmSync(folder, { recursive: true });
  });

  it('has read-only tools, with every argument described and in the manual', async () => {
    const { tools } = await server.client.listTools();
    assert.deepEqual(
      tools.map(({ name }) => name),
      ['lint', 'rewrite', 'list_rewrites', 'safe_fixes', 'split_join', 'explain_job', 'workload'],
    );
    const manual = readFileSync('docs/agents.md', 'utf8');
    for (const { name, annotations, inputSchema } of tools) {
      assert.deepEqual([annotations.readOnlyHint, annotations.openWorldHint], [true, false]);
      for (const word of [name, ...Object.keys(inputSchema.properties)]) assert.ok(manual.includes(`\`${word}\``), word);
      assert.ok(Object.values(inputSchema.properties).every(({ description }) => description));
    }
    assert.match(server.client.getInstructions(), /call lint[^]*offline/);
  });

  describe('lint', () => {
    it("gives the command line's findings, worst first, and names what failed or was not checked", async () => {
      write({ 'sql/a.sql': 'SELECT a b c FROM', 'sql/b.sql': BAND, 'sql/binary.sql': '\0\0' });
      const { findings, files, failures, unchecked } = await call('lint', { paths: ['sql', 'missing.sql'] });
      assert.deepEqual(findings, JSON.parse(bqopt('lint', '--format', 'json', 'sql')).reverse());
      assert.deepEqual([files, findings.map(({ rule }) => rule)], [2, ['expensive-join', 'unread-statement']]);
      assert.match(failures.join('\n'), /missing\.sql: no such file.*\n.*binary\.sql is not a text file/);
      assert.match(unchecked.summary, /^1 statement could not be parsed/);
    });

    it('sees edits to a file, to bqopt.json and to table metadata between calls', async () => {
      const lint = async () => (await call('lint', { path: 'q.sql' })).findings.map((each) => `${each.severity} ${each.message}`);
      write({ 'q.sql': 'SELECT 1' });
      assert.deepEqual(await lint(), []);
      write({ 'q.sql': 'SELECT * FROM d.t', 'bqopt.json': { rules: { 'select-star': 'error' } } });
      assert.match((await lint()).join(), /^error (?!.*TiB)/);
      const tableReference = { projectId: 'p', datasetId: 'd', tableId: 't' };
      write({ 'bqopt-tables/d.json': { tableReference, numBytes: String(2 ** 40) } });
      assert.match((await lint()).join(), /^error .*1 TiB/);
      write({ 'bqopt.json': '{"rules": 1' });
      assert.match(await errorOf('lint', { path: 'q.sql' }), /bqopt\.json/);
      write({ 'bqopt.json': { rules: { 'select-star': 'off' } } });
      assert.deepEqual(await lint(), []);
    });

    it('reads a text with the settings of the file that it stands for, which need not exist', async () => {
      write({ 'strict/bqopt.json': { rules: { 'expensive-join': 'error' } }, 'strict/old.sql': 'SELECT 1' });
      for (const name of ['strict/old.sql', 'strict/new.sql']) {
        const [{ file, severity, line }] = (await call('lint', { sql: BAND, path: name })).findings;
        assert.deepEqual([file, severity, line], [name, 'error', 3]);
      }
      assert.deepEqual((await call('lint', { path: 'strict/old.sql' })).findings, []);
    });

    it('counts what it leaves out, and reads on from there', async () => {
      const sql = many(500, () => FIXABLE.trim());
      const first = await call('lint', { sql, limit: 3 });
      assert.deepEqual([first.findings.map(({ line }) => line), first.leftOut], [[1, 2, 3], { findings: 497 }]);
      const last = await call('lint', { sql, skip: 498 });
      assert.deepEqual([last.findings.map(({ line }) => line), last.leftOut], [[499, 500], undefined]);
      const all = await call('lint', { sql, limit: 1e9 });
      assert.ok(JSON.stringify(all).length < 45_000);
      assert.equal(all.findings.length + all.leftOut.findings, 500);
    });
  });

  describe('rewrites', () => {
    it("give the command line's SQL, as text or as a diff that applies", async () => {
      const sql = BAND.replaceAll('\n', '\r\n');
      write({ 'q.sql': sql });
      const [asText, asDiff] = [
        await call('rewrite', { sql, types: TYPES }),
        await call('rewrite', { path: 'q.sql', types: TYPES }),
      ];
      const flags = Object.entries(TYPES).map((entry) => `--type=${entry.join('=')}`);
      assert.deepEqual(
        [asText.name, asText.line, asText.assumes, asText.sql],
        ['bins', 3, [], bqopt('rewrite', 'q.sql', ...flags)],
      );
      assert.equal(applyPatch(sql, asDiff.diff), asText.sql);
      assert.deepEqual(
        (await call('list_rewrites', { sql })).rewrites,
        JSON.parse(bqopt('rewrite', '--list', '--format', 'json', 'q.sql')),
      );
    });

    it("give the answer in the manual's example", async () => {
      const blocks = [...readFileSync('docs/agents.md', 'utf8').matchAll(/```\w+\n([^]*?)```/g)].map(([, text]) => text);
      write({ 'outages.sql': blocks[1] });
      const { diff, ...shown } = JSON.parse(blocks[3]);
      const answer = await call('rewrite', JSON.parse(blocks[2]));
      assert.deepEqual({ ...answer, ...shown }, answer);
      assert.ok(answer.diff.startsWith(diff.replace('…', '')), answer.diff);
    });

    it('ask for a type in the words of the tool, and take the answer', async () => {
      const { rewritten, reasons } = await call('rewrite', { sql: UNTYPED });
      assert.deepEqual([rewritten, reasons[0].line], [false, 2]);
      assert.doesNotMatch(JSON.stringify(reasons), /--\w/);
      const types = JSON.parse(/`types: (.*?)`/.exec(reasons[0].message)[1].replaceAll('TYPE', 'DATE'));
      assert.match((await call('rewrite', { sql: UNTYPED, types })).sql, /UNIX_DATE/);
    });

    it('make a change that assumes something only by name, and list what it assumes', async () => {
      const input = { path: path.join(EXAMPLES, 'nearby-places.sql'), line: 15 };
      assert.match((await call('rewrite', input)).reasons[0].message, /Apply it with `use: "name-columns"`/);
      assert.match((await call('rewrite', { ...input, use: 'name-columns' })).assumes.join(), /columns/);
    });

    it('split a join as the command line does, or say why not', async () => {
      write({ 'q.sql': UNTYPED });
      const { sql, chunks, price } = await call('split_join', { sql: UNTYPED, chunks: 4, into: 'd.result' });
      assert.deepEqual([sql, chunks], [bqopt('split', 'q.sql', '--chunks', '4', '--into', 'd.result'), 4]);
      assert.match(price.join(), /unknown/);
      assert.equal((await call('rewrite', { sql: UNTYPED, use: 'split' })).sql, bqopt('split', 'q.sql'));
      assert.match((await call('split_join', { sql: UNTYPED, strategy: 'range' })).reasons[0].message, /`types: /);
      assert.match((await call('split_join', { sql: 'SELECT 1' })).reasons[0].message, /no join/);
    });

    it('give a diff that fits a file with a byte-order mark, as the command line does', async () => {
      write({ 'marked.sql': `\uFEFF${FIXABLE}` });
      const { diff } = await call('safe_fixes', { path: 'marked.sql' });
      assert.equal(
        applyPatch(`\uFEFF${FIXABLE}`, diff),
        "\uFEFFSELECT page FROM shop.clicks WHERE STARTS_WITH(page, '/cart');\n",
      );
      assert.equal(bqopt('fix', 'marked.sql'), diff);
    });

    it('take ~ for the home folder, and say when a path is a folder', async () => {
      write({ 'q.sql': FIXABLE });
      assert.equal((await call('safe_fixes', { path: '~/q.sql' })).fixes, 1);
      assert.match(await errorOf('safe_fixes', { path: '~' }), /it is a folder/);
    });

    it('never cut SQL short', async () => {
      const sql = `${FIXABLE}${many(5000, (index) => `SELECT ${index};`)}`;
      const fixed = await call('safe_fixes', { sql });
      assert.deepEqual([fixed.fixes, fixed.sql], [1, undefined]);
      assert.equal(applyPatch(sql, fixed.diff), sql.replace(/REGEXP.*\)/, "STARTS_WITH(page, '/cart')"));
      assert.match(await errorOf('safe_fixes', { sql: many(1000, () => FIXABLE.trim()) }), /too long.*bqopt fix FILE/);
    });
  });

  describe('jobs', () => {
    it('explains a job from a file or its JSON, with the figures of the command line', async () => {
      const json = JSON.stringify(job(joinPlan({ spilled: 900 * GIB }), { sql: BAND }));
      write({ 'job.json': json });
      const [explained] = (await call('explain_job', { jobs: ['job.json'] })).jobs;
      const printed = JSON.parse(bqopt('plan', '--format', 'json', 'job.json'));
      const essentials = ({ cost, spilledBytes, findings }) => [cost, spilledBytes, findings.map(({ message }) => message)];
      assert.deepEqual(essentials(explained), essentials(printed));
      assert.deepEqual((await call('explain_job', { json })).jobs, [explained]);
      const { rewrite } = explained.findings.find((finding) => finding.rewrite);
      assert.equal((await call('rewrite', { sql: explained.sql, ...rewrite, types: TYPES })).name, 'bins');
    });

    it('reads a workload down to a rewrite of its most expensive query', async () => {
      const [jobs, sql] = [path.join(EXAMPLES, 'workload/jobs.jsonl'), path.join(EXAMPLES, 'workload')];
      const printed = JSON.parse(bqopt('workload', jobs, '--sql', sql, '--from', '2026-06-10', '--format', 'json'));
      const input = { jobs: [jobs], sqlFolders: [sql], from: '2026-06-10' };
      const { totals, groups, fixFirst, leftOut } = await call('workload', { ...input, limit: 2 });
      assert.deepEqual([totals, fixFirst], [printed.totals, printed.fixFirst.slice(0, 2)]);
      assert.deepEqual([groups.length, leftOut.groups], [2, printed.groups.length - 2]);
      const [{ file, line, rewrites }] = fixFirst;
      assert.equal((await call('rewrite', { path: file, line, use: rewrites[0].name })).rewritten, true);
      const { key, sql: text } = printed.groups.at(-1);
      assert.equal((await call('workload', { ...input, key })).groups[0].sql, text);
    });
  });

  it('answers bad input with a tool error that names the cause', async () => {
    write({ 'q.sql': BAND, 'bad.json': '{"a":', 'pg/.sqlfluff': 'dialect = postgres', 'pg/q.sql': FIXABLE });
    for (const [name, input, cause] of [
      ['lint', {}, /`sql`.*`path`/],
      ['lint', { file: 'q.sql' }, /"file"/],
      ['lint', { sql: 'SELECT 1', tables: 'nowhere' }, /Cannot read nowhere/],
      ['rewrite', { path: 'q.sql', line: 99 }, /q\.sql has only 4 lines/],
      ['rewrite', { path: 'q.sql', use: 'magic' }, /No rewrite is named `magic`/],
      ['rewrite', { path: 'pg' }, /Cannot read pg/],
      ['rewrite', { sql: UNTYPED, types: { 'c.t': 'WORD' } }, /`WORD` is not a type/],
      ['safe_fixes', { path: 'pg/q.sql' }, /dialect is postgres/],
      ['split_join', { path: 'q.sql', into: 'a b;' }, /table/],
      ['explain_job', {}, /`jobs`/],
      ['explain_job', { jobs: ['bad.json'] }, /bad\.json/],
      ['workload', { jobs: ['bad.json'], from: '2026-02-31' }, /from: Use a date/],
      ['workload', { jobs: ['bad.json'], from: '2026-02-02', to: '2026-01-01' }, /`to` is before `from`/],
    ])
      assert.match(await errorOf(name, input), cause);
  });

  it("never reads the protocol's input, whatever the path", async () => {
    const paths = process.platform === 'win32' ? ['-'] : ['-', '/dev/stdin', '/dev/fd/0'];
    for (const name of paths)
      for (const [tool, input] of [
        ['lint', { paths: [name] }],
        ['lint', { sql: 'SELECT 1', tables: name }],
        ['rewrite', { path: name }],
        ['explain_job', { jobs: [name] }],
        ['workload', { jobs: [name] }],
      ])
        assert.match(await errorOf(tool, input), /Cannot read|The file is skipped/);
  });

  it('takes a message of more than 10 MB', async () => {
    const json = JSON.stringify(job(joinPlan())) + ' '.repeat(11 * 1024 ** 2);
    assert.equal((await call('explain_job', { json })).jobs[0].id, 'synthetic_job');
  });

  it('writes no file, not even one that a rewrite needs', async () => {
    const model =
      'WITH totals AS (SELECT k, SUM(x) AS x FROM `d.t_*` GROUP BY k)\nSELECT k FROM totals WHERE x > (SELECT AVG(x) FROM totals)';
    write({ 'dbt_project.yml': 'name: acme', 'models/m.sql': model, 'q.sql': BAND + ';' + FIXABLE, 'job.json': job(joinPlan()) });
    const snapshot = () =>
      readdirSync(folder, { recursive: true }).map((name) => [name, statSync(path.join(folder, name)).mtimeMs]);
    const before = snapshot();
    const { newFile } = await call('rewrite', { path: 'models/m.sql', use: 'store-cte' });
    assert.match(`${newFile.name} ${newFile.text}`, /\.sql [^]*SUM\(x\)/);
    for (const name of ['lint', 'rewrite', 'safe_fixes', 'split_join']) await call(name, { path: 'q.sql' });
    for (const name of ['explain_job', 'workload']) await call(name, { jobs: ['job.json'] });
    assert.deepEqual(snapshot(), before);
  });

  it('also serves a client that negotiates the newest version of the protocol', async () => {
    const newer = await startMcp({ cwd: folder, options: { versionNegotiation: { mode: 'auto' } } });
    const version = newer.client.getNegotiatedProtocolVersion();
    const { findings } = await newer.call('lint', { sql: BAND }).finally(newer.close);
    assert.deepEqual([version > server.client.getNegotiatedProtocolVersion(), findings.length], [true, 1]);
  });

  it('prints only messages of the protocol, lives through a line that is none, and ends with its input', async () => {
    write({ 'bqopt-tables/bad.json': '{' });
    const child = spawn(process.execPath, [PROGRAM, 'mcp', '--project', 'unused'], { cwd: folder });
    const send = (id, method, params) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
    send(1, 'initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } });
    child.stdin.write('not JSON\n{"neither": 1}\n');
    send(2, 'tools/call', { name: 'lint', arguments: { sql: BAND } });
    const [exit, messages] = [once(child, 'exit'), []];
    for await (const line of createInterface(child.stdout)) if (messages.push(JSON.parse(line)) === 2) child.stdin.end();
    assert.deepEqual([messages.map(({ id }) => id), (await exit)[0]], [[1, 2], 0]);
    assert.match(messages[1].result.structuredContent.notes[0], /bad\.json is not JSON/);
  });
});
