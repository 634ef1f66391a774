import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { CancellationTokenSource } from 'vscode-languageserver/node';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { until } from '../bigquery/fake';
import { DBT_FILES, writeFiles } from '../models/project';
import { startServer } from './start';

const NEAR = 'SELECT a.id FROM d.a AS a\nJOIN d.b AS b ON a.x < b.y';

describe("The built server's check of a workspace", () => {
  let server, folder;
  const uriOf = (name) => pathToFileURL(path.join(folder, name)).href;
  const check = (folders = [folder], ...token) => server.connection.sendRequest('bqopt/checkWorkspace', { folders }, ...token);
  const change = (files) => {
    writeFiles(folder, files);
    const changes = Object.keys(files).map((name) => ({ uri: uriOf(name), type: 2 }));
    return server.connection.sendNotification('workspace/didChangeWatchedFiles', { changes });
  };
  const marksBecome = (...names) => until(() => Object.keys(server.marks).sort().join() === names.join());

  beforeEach(async () => {
    server = await startServer();
    folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'));
    writeFiles(folder, { 'near (1).sql': NEAR, 'deep/other.sqlx': NEAR, 'clean.sql': 'SELECT 1' });
  });
  afterEach(() => {
    server.stop();
    rmSync(folder, { recursive: true });
  });

  it('marks what bqopt lint reports, and goes on past a file that cannot be read', async () => {
    writeFiles(path.join(folder, 'acme'), { ...DBT_FILES, 'target/run/built.sql': NEAR });
    writeFiles(folder, {
      'bqopt.json': { exclude: ['old'] },
      'old/excluded.sql': NEAR,
      'postgres/.sqlfluff': 'dialect = postgres',
      'postgres/foreign.sql': NEAR,
      'node_modules/installed.sql': NEAR,
    });
    symlinkSync('nowhere', path.join(folder, 'broken.sql'));
    const { result } = await check();
    const { stdout } = spawnSync(process.execPath, ['dist/bqopt.js', 'lint', '--format', 'json', folder]);
    assert.deepEqual(server.marks, Object.fromEntries(JSON.parse(stdout).map(({ file, rule }) => [path.basename(file), rule])));
    assert.deepEqual([result.files, result.findings, result.skipped, result.isComplete], [5, 2, 2, true]);
    assert.match(result.failures.join(), /^Cannot read .*broken\.sql: no such file or directory\.$/);
  });

  it("goes on past a pipe, a binary file, a looping link and one folder's bad configuration", async function () {
    if (process.platform === 'win32') this.skip();
    writeFiles(folder, { 'binary.sql': '\0\0', 'bad/bqopt.json': '{"rules": 1', 'bad/a.sql': NEAR, 'bad/b.sql': NEAR });
    symlinkSync('loop.sql', path.join(folder, 'loop.sql'));
    spawnSync('mkfifo', [path.join(folder, 'pipe.sql')]);
    const { result } = await check([path.join(folder, 'missing'), folder]);
    assert.deepEqual(
      result.failures.map((failure) => /missing|\w+\.(sql|json)/.exec(failure.replace(folder, ''))[0]),
      ['missing', 'pipe.sql', 'bqopt.json', 'binary.sql', 'loop.sql'],
    );
    await marksBecome('near (1).sql', 'other.sqlx');
  });

  it('goes on past a folder with no SQL, and stops at a bad configuration', async () => {
    writeFiles(folder, { 'empty/notes.txt': '' });
    const empty = path.join(folder, 'empty');
    assert.equal((await check([empty, folder, path.join(folder, 'deep')])).result.files, 3);
    assert.match((await check([empty])).problem, /contains no \.sql/);
    writeFiles(folder, { 'bqopt.json': '{' });
    assert.match((await check()).problem, /bqopt\.json/);
  });

  it("takes an open document's text, and the disk's once it closes", async () => {
    await server.open(uriOf('near (1).sql'), 'SELECT 1');
    await server.open(uriOf('clean.sql'), `${NEAR};\n${NEAR}`);
    assert.equal((await check()).result.findings, 3);
    await marksBecome('clean.sql', 'other.sqlx');
    for (const name of ['near (1).sql', 'clean.sql'])
      await server.connection.sendNotification('textDocument/didClose', { textDocument: { uri: uriOf(name) } });
    await marksBecome('near (1).sql', 'other.sqlx');
  });

  it('follows a changed file, a deleted folder and a changed configuration', async () => {
    await check();
    await change({ 'near (1).sql': 'SELECT 1', 'clean.sql': NEAR });
    await marksBecome('clean.sql', 'other.sqlx');
    rmSync(path.join(folder, 'deep'), { recursive: true });
    await server.connection.sendNotification('bqopt/pathsChanged');
    await marksBecome('clean.sql');
    await change({ 'bqopt.json': { rules: { 'expensive-join': 'off' } } });
    await marksBecome();
  });

  it('follows a rule that is turned on again, a new file and a renamed folder', async () => {
    writeFiles(folder, { 'bqopt.json': { rules: { 'expensive-join': 'off' } } });
    await check();
    await change({ 'bqopt.json': {} });
    await marksBecome('near (1).sql', 'other.sqlx');
    await change({ 'deep/new.sql': NEAR });
    await marksBecome('near (1).sql', 'new.sql', 'other.sqlx');
    renameSync(path.join(folder, 'deep/new.sql'), path.join(folder, 'deep/moved.sql'));
    renameSync(path.join(folder, 'deep'), path.join(folder, 'deeper'));
    await server.connection.sendNotification('bqopt/pathsChanged');
    await marksBecome('moved.sql', 'near (1).sql', 'other.sqlx');
  });

  it('follows new table metadata, and counts the tables that lacked it', async () => {
    writeFiles(folder, { 'clean.sql': 'SELECT x FROM d.c ORDER BY x;\nSELECT FROM' });
    const { tables, statements } = (await check()).result.unchecked;
    assert.deepEqual([[...new Set(tables.map(({ name }) => name))].sort(), statements.length], [['d.a', 'd.b', 'd.c'], 1]);
    writeFiles(folder, { 'bqopt-tables/sizes.csv': 'dataset_id,table_id,row_count,size_bytes\nd,c,9000000000,900000000000' });
    await server.connection.sendNotification('bqopt/settings', { prices: DEFAULT_PRICES, parameters: {}, root: folder });
    await until(() => server.marks['clean.sql'].includes('large-sort'));
  });

  for (const [name, before, marked] of [
    ['new and empty', {}, ['near (1).sql', 'other.sqlx']],
    ['being edited', { 'bqopt.json': { exclude: ['deep'] } }, ['near (1).sql']],
  ]) {
    it(`keeps its findings, and follows edits, while bqopt.json is ${name}`, async () => {
      writeFiles(folder, before);
      await check();
      await change({ 'bqopt.json': name === 'new and empty' ? '' : '{ "exclude": [', 'z.sql': NEAR, 'deep/other.sqlx': NEAR });
      await marksBecome(...marked, 'z.sql');
      assert.match(server.warnings.join(), /bqopt\.json( is empty|:1:15: This is not JSON).*last valid settings/);
      assert.match((await check()).problem, /bqopt\.json/);
      assert.deepEqual(Object.keys(server.marks).sort(), [...marked, 'z.sql']);
    });
  }

  it('follows unsaved DDL in closed files', async () => {
    const ddl = 'CREATE TABLE d.c (x INT64, day DATE)';
    writeFiles(folder, { 'clean.sql': 'SELECT x FROM d.c', 'ddl.sql': ddl });
    await check();
    const textDocument = { uri: uriOf('ddl.sql'), languageId: 'sql', version: 1, text: `${ddl} PARTITION BY day` };
    await server.connection.sendNotification('textDocument/didOpen', { textDocument });
    await until(() => server.marks['clean.sql']?.includes('missing-partition-filter'));
    await server.connection.sendNotification('textDocument/didClose', { textDocument });
    await until(() => !server.marks['clean.sql']);
  });

  it('turns a rule off for closed files too', async () => {
    await check();
    await server.connection.sendRequest('bqopt/turnOffRule', { rule: 'expensive-join', file: path.join(folder, 'bqopt.json') });
    await marksBecome();
  });

  it('drops the marks of the run before', async () => {
    await check();
    rmSync(path.join(folder, 'near (1).sql'));
    await check();
    assert.deepEqual(server.marks, { 'other.sqlx': 'expensive-join' });
  });

  it('hears a cancellation between two files', async () => {
    writeFiles(folder, Object.fromEntries(Array.from({ length: 2000 }, (_, index) => [`many/${index}.sql`, NEAR])));
    const cancellation = new CancellationTokenSource();
    server.connection.onNotification('bqopt/workspaceCheckProgress', () => cancellation.cancel());
    const { result } = await check([folder], cancellation.token);
    assert.equal(result.isComplete, false);
    assert.equal(Object.keys(server.marks).length, result.findings);
  });
});
