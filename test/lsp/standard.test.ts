import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { LSPErrorCodes } from 'vscode-languageserver-protocol';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { until } from '../bigquery/fake';
import { DBT_FILES, writeFiles } from '../models/project';
import { bqoptIn, eachInFolder, resource } from '../tables/folder';
import { APPLYING, FULL, INLINE, startEditor } from './plain-editor';

const REGEX = "SELECT '😀', id FROM d.a WHERE REGEXP_CONTAINS(name, r'^ab')";
const FIXED = "SELECT '😀', id FROM d.a WHERE STARTS_WITH(name, 'ab')";
const NOT_IN = 'SELECT id FROM d.a WHERE x NOT IN (SELECT y FROM d.b)';
const RANGE = 'SELECT a.id\nFROM d.a AS a\nJOIN d.b AS b ON a.x BETWEEN b.lo AND b.hi\n';
const MODEL = `WITH totals AS (SELECT k, SUM(x) AS x FROM \`d.t_*\` GROUP BY k)
SELECT k FROM totals JOIN {{ ref('orders') }} USING (k) WHERE x > (SELECT AVG(x) FROM totals)\n`;
const UNFILTERED = 'SELECT x FROM d.days';
const days = (numRows) =>
  resource('d.days', {
    schema: {
      fields: [
        { name: 'day', type: 'DATE' },
        { name: 'x', type: 'INT64' },
      ],
    },
    timePartitioning: { type: 'DAY', field: 'day' },
    numRows,
    numBytes: '9000000000000',
  });

describe('bqopt lsp', () => {
  let editor, folder, uri;
  const uriOf = (name) => pathToFileURL(path.join(folder, name)).href;
  const start = async (options = {}) => (editor = await startEditor({ cwd: folder, rootUri: uriOf('.'), ...options }));
  const opened = async (text, options = {}) => (await start(options)).open(uri, text);
  afterEach(() => editor.stop());
  eachInFolder((made) => ([folder, uri] = [made, pathToFileURL(path.join(made, 'my query.sql')).href]));

  it('has the findings in its first diagnostics, with a link to the manual, and follows edits', async () => {
    await opened(REGEX);
    const [{ code, range, codeDescription }] = await editor.diagnostics(uri);
    assert.deepEqual([code, range.start.character], ['simple-regex', REGEX.indexOf('REGEXP')]);
    assert.ok(editor.published.every(({ diagnostics }) => diagnostics.length === 1));
    assert.equal(new URL(codeDescription.href).hash, '#simple-regex');
    assert.ok(existsSync(fileURLToPath(codeDescription.href)));
    await editor.change(uri, FIXED);
    assert.deepEqual(await editor.diagnostics(uri), []);
  });

  for (const [name, capabilities] of Object.entries({ resolves: FULL, 'runs commands': APPLYING, 'cannot resolve': INLINE })) {
    describe(`for an editor that ${name}`, () => {
      it('fixes, ignores and fixes all, with versioned edits', async () => {
        await opened(`${REGEX};\r\n${REGEX}`, { capabilities });
        const after = async (title) => editor.textAfter(uri, await editor.action(uri, 'REGEXP', title));
        assert.equal(await after(/STARTS_WITH/), `${FIXED};\r\n${REGEX}`);
        assert.equal(await after(/on this line/), `-- bqopt-ignore simple-regex\r\n${REGEX};\r\n${REGEX}`);
        assert.equal(await after(/in this file/), `-- bqopt-ignore-file simple-regex\r\n${REGEX};\r\n${REGEX}`);
        assert.equal(await after(/all safe/), `${FIXED};\r\n${FIXED}`);
        const fix = await editor.action(uri, 'REGEXP', /STARTS_WITH/);
        assert.deepEqual([fix.isPreferred, fix.command, 'edit' in fix], [true, undefined, capabilities !== FULL]);
      });

      it('rewrites for each type and splits, as the command line does', async () => {
        writeFiles(folder, { 'a.sql': RANGE });
        await opened(RANGE, { capabilities });
        for (const type of ['DATE', 'INT64']) {
          const action = await editor.action(uri, 'JOIN', new RegExp(`bins.*a\\.x.*b\\.lo.*b\\.hi. are ${type}$`));
          const flags = ['a.x', 'b.lo', 'b.hi'].flatMap((column) => ['--type', `${column}=${type}`]);
          assert.equal(await editor.textAfter(uri, action), (await bqoptIn(folder, 'rewrite', 'a.sql', ...flags)).out);
          assert.ok(!action.isPreferred);
        }
        const split = await editor.action(uri, 'JOIN', /^Split.*16 chunks.*may bill more/);
        assert.equal(await editor.textAfter(uri, split), (await bqoptIn(folder, 'split', 'a.sql')).out);
      });

      it('says what a fix assumes, and never prefers it', async () => {
        await opened(NOT_IN, { capabilities });
        const action = await editor.action(uri, 'NOT IN', /^[^`]*NOT EXISTS[^`]*Review: [^`]*NULL[^`]*$/);
        assert.ok(!action.isPreferred);
        const { changeAnnotations, documentChanges } = (await editor.resolve(action)).edit;
        const annotation = changeAnnotations?.[documentChanges[0].edits[0].annotationId];
        if (capabilities !== FULL) assert.equal(changeAnnotations, undefined);
        else assert.ok(annotation.needsConfirmation && annotation.description.includes('NULL'));
      });
    });
  }

  it('refuses to resolve an action after an edit, after a change of the rules, and after closing', async () => {
    await opened(REGEX);
    const stale = await editor.action(uri, 'REGEXP', /STARTS_WITH/);
    await editor.change(uri, `${REGEX} `);
    await assert.rejects(editor.resolve(stale), { code: LSPErrorCodes.ContentModified });
    const fresh = await editor.action(uri, 'REGEXP', /STARTS_WITH/);
    await editor.connection.sendRequest('workspace/executeCommand', (await editor.action(uri, 'REGEXP', /Turn off/)).command);
    await assert.rejects(editor.resolve(fresh), /no longer applies/);
    await editor.connection.sendNotification('textDocument/didClose', { textDocument: { uri } });
    await assert.rejects(editor.resolve(fresh), { code: LSPErrorCodes.ContentModified });
  });

  it('writes a split only when its command is run, and never for text that has changed', async () => {
    await opened(`${REGEX};\n${RANGE}`, { capabilities: APPLYING });
    const run = (command) => editor.connection.sendRequest('workspace/executeCommand', command);
    const split = await editor.action(uri, 'JOIN', /^Split/);
    const [onSaving] = await editor.actions(uri, 'SELECT', { only: ['source.fixAll'] });
    assert.deepEqual([split.edit, onSaving.command], [undefined, undefined]);
    await editor.change(uri, `-- new\n${REGEX};\n${RANGE}`);
    await assert.rejects(run(split.command), { code: LSPErrorCodes.ContentModified });
    await assert.rejects(run({ command: split.command.command }), /takes the argument/);
    assert.deepEqual(editor.applied, []);
  });

  it('refuses a split if the text changes while it is written', async () => {
    await opened(RANGE);
    const resolving = editor.resolve(await editor.action(uri, 'JOIN', /^Split/));
    const changing = editor.change(uri, `-- new\n${RANGE}`);
    // The edit may win the race. It must then be for the old version, so that the editor refuses it.
    const outcome = await resolving.then(
      ({ edit }) => edit.documentChanges[0].textDocument.version,
      ({ code }) => code,
    );
    await changing;
    assert.ok([7, LSPErrorCodes.ContentModified].includes(outcome), String(outcome));
  });

  it('gives only the kinds that are asked for, and fixes all on saving from anywhere', async () => {
    await opened(`${REGEX};\n${NOT_IN};\n${RANGE}`);
    const kinds = async (piece, ...only) => [...new Set((await editor.actions(uri, piece, { only })).map(({ kind }) => kind))];
    assert.deepEqual(await kinds('JOIN', 'refactor'), ['refactor.rewrite']);
    assert.deepEqual(await kinds('REGEXP', 'quickfix'), ['quickfix']);
    assert.deepEqual(await kinds('REGEXP', 'source.organizeImports', 'source.fix'), []);
    assert.deepEqual(await kinds('JOIN', 'quickfix', 'source'), ['quickfix', 'source.fixAll.bqopt']);
    const [all, ...others] = await editor.actions(uri, 'SELECT', { only: ['source.fixAll'] });
    assert.deepEqual([await editor.textAfter(uri, all), others], [`${FIXED};\n${NOT_IN};\n${RANGE}`, []]);
    await editor.change(uri, NOT_IN);
    assert.deepEqual(await kinds('SELECT', 'source.fixAll.bqopt'), []);
  });

  it('keeps the menu short among many joins, and offers each at its own line', async () => {
    const joins = [1, 2, 3, 4, 5].map((n) => `JOIN d.b${n} AS b${n} ON a.x BETWEEN b${n}.lo AND b${n}.hi`);
    await opened(['SELECT a.id FROM d.a AS a', ...joins].join('\n'));
    const lines = (await editor.actions(uri, 'a.id')).flatMap(({ title }) => /line (\d).* DATE$/.exec(title)?.[1] ?? []);
    assert.deepEqual(lines, ['2', '3', '4']);
    assert.match(await editor.textAfter(uri, await editor.action(uri, 'JOIN d.b5', / DATE$/)), /UNIX_DATE\(b5\.lo\)/);
  });

  it('offers the fix of a diagnostic that is sent with a cursor beside it', async () => {
    await opened(REGEX);
    const diagnostics = await editor.diagnostics(uri);
    const fix = await editor.action(uri, 'SELECT', /STARTS_WITH/, { diagnostics });
    assert.deepEqual([await editor.textAfter(uri, fix), fix.diagnostics], [FIXED, diagnostics]);
  });

  it('turns a rule off with a command of its own, and keeps comments', async () => {
    writeFiles(folder, { 'bqopt.json': '{\n  // Ours\n  "views": [],\n}\n' });
    await opened(REGEX);
    const { command } = await editor.action(uri, 'REGEXP', /Turn off/);
    assert.deepEqual(editor.offered.executeCommandProvider.commands, [command.command, 'bqopt.server.applyAction']);
    assert.equal(editor.offered.codeLensProvider, undefined);
    await editor.connection.sendRequest('workspace/executeCommand', command);
    assert.equal(
      readFileSync(path.join(folder, 'bqopt.json'), 'utf8'),
      '{\n  "rules": { "simple-regex": "off" },\n  // Ours\n  "views": [],\n}\n',
    );
    await until(() => editor.rules(uri)?.length === 0);
    await assert.rejects(editor.connection.sendRequest('workspace/executeCommand', { command: command.command }), /takes/);
  });

  describe('in a dbt project', () => {
    beforeEach(() => {
      writeFiles(folder, { ...DBT_FILES, 'models/large.sql': MODEL });
      uri = uriOf('models/large.sql');
    });

    it('creates a new model, and never over a file', async () => {
      await opened(MODEL);
      const [{ range }] = (await editor.diagnostics(uri)).filter(({ code }) => code === 'repeated-cte');
      const piece = MODEL.slice(TextDocument.create(uri, 'sql', 0, MODEL).offsetAt(range.start));
      const action = await editor.action(uri, piece, /It creates large__totals\.sql/);
      const resolved = await editor.resolve(action);
      const [create, fill] = resolved.edit.documentChanges;
      assert.deepEqual(
        [create.kind, create.uri, fill.textDocument.uri],
        ['create', uriOf('models/large__totals.sql'), create.uri],
      );
      assert.match(fill.edits[0].newText, /SELECT k, SUM\(x\)/);
      assert.match(await editor.textAfter(uri, resolved), /ref\('large__totals'\)/);
      writeFiles(folder, { 'models/large__totals.sql': 'SELECT 1' });
      await assert.rejects(editor.resolve(action), /already exists|no longer applies/);
    });

    it('does not offer that to an editor that cannot create files', async () => {
      await opened(MODEL, { capabilities: { ...INLINE, textDocument: FULL.textDocument } });
      assert.match((await editor.action(uri, 'totals AS', /model/)).disabled.reason, /--create/);
    });
  });

  it('works with no capabilities, no folder and no file', async () => {
    uri = 'untitled:Untitled-1';
    await opened(REGEX, { capabilities: {}, rootUri: null, flags: [] });
    const [{ code, codeDescription }] = await editor.diagnostics(uri);
    assert.deepEqual([code, codeDescription], ['simple-regex', undefined]);
    const { edit } = await editor.action(uri, 'REGEXP', /STARTS_WITH/);
    assert.equal(TextDocument.applyEdits(TextDocument.create(uri, 'sql', 0, REGEX), edit.changes[uri]), FIXED);
    const { command } = await editor.action(uri, 'REGEXP', /Turn off/);
    await assert.rejects(editor.connection.sendRequest('workspace/executeCommand', command), /Save the file first/);
  });

  it('checks a document, and starts in a folder, whose URI gives no path', async () => {
    await start({ rootUri: `${uriOf('.')}/a%2Fb` });
    for (const odd of ['100%.sql', 'a%2Fb.sql', '%E9.sql'].map((name) => `${uriOf('.')}/${name}`)) {
      await editor.open(odd, REGEX);
      assert.equal(await editor.textAfter(odd, await editor.action(odd, 'REGEXP', /STARTS_WITH/)), FIXED);
    }
  });

  it('keeps a byte-order mark first when it adds a comment', async () => {
    await opened(`\uFEFF${REGEX}`);
    for (const title of [/on this line/, /in this file/])
      assert.match(await editor.textAfter(uri, await editor.action(uri, 'REGEXP', title)), /^\uFEFF-- bqopt-ignore.*\nSELECT/);
  });

  describe('table metadata', () => {
    const rows = async () => /(\d+) rows/.exec((await editor.hover(uri, 'd.days'))?.contents.value)?.[1];
    beforeEach(() =>
      writeFiles(folder, { 'bqopt-tables/d.json': days('11'), 'one/d.json': days('22'), 'two/d.json': days('33') }),
    );

    for (const [name, options, expected] of [
      ['bqopt-tables', {}, '11'],
      ['the working folder, with no workspace', { rootUri: null }, '11'],
      ['a flag', { flags: ['--stdio', '--tables', 'one'] }, '22'],
      ['a flag with a variable', { flags: ['--tables', '${workspaceFolder}/one'] }, '22'],
      ['initializationOptions', { flags: ['--tables', 'one'], initializationOptions: { tables: 'two' } }, '33'],
      ['a relative path, with no workspace', { rootUri: null, initializationOptions: { bqopt: { tables: 'two' } } }, '33'],
      ["the editor's settings", { initializationOptions: { tables: 'one' }, settings: () => ({ tables: 'two' }) }, '33'],
      ['a flag, if the setting is empty', { flags: ['--tables', 'one'], settings: () => ({ tables: '' }) }, '22'],
      ['bqopt-tables, if the editor never answers', { settings: () => new Promise(() => undefined) }, '11'],
      ['bqopt-tables, if the editor fails', { settings: () => Promise.reject(new Error('No')) }, '11'],
    ] as const) {
      it(`comes from ${name}`, async () => {
        await opened(UNFILTERED, options);
        assert.deepEqual([await rows(), editor.messages], [expected, []]);
      });
    }

    it('follows settings that are sent, and says once what is wrong with them', async () => {
      await opened(UNFILTERED, { capabilities: {}, env: { HOME: folder, USERPROFILE: folder } });
      const set = (bqopt) => editor.connection.sendNotification('workspace/didChangeConfiguration', { settings: { bqopt } });
      await set({ tables: '~/one' });
      assert.match((await editor.hover(uri, 'd.days')).contents.value, /^example-project\.d\.days table · 22 rows[^\\*]*$/);
      await set({ tables: '${nothing}' });
      await set({ tables: '${nothing}', pricePerTiB: 5 });
      assert.equal(await rows(), '11');
      assert.equal(editor.messages.length, 1);
      assert.match(editor.messages[0], /bqopt\.tables is not used.*nothing/);
    });

    it('follows the workspace folders, and the files that the editor watches', async () => {
      await opened(UNFILTERED, { initializationOptions: { tables: 'd.json' }, rootUri: uriOf('one') });
      assert.equal(await rows(), '22');
      const event = { added: [{ name: 'two', uri: uriOf('two') }], removed: [{ name: 'one', uri: uriOf('one') }] };
      await editor.connection.sendNotification('workspace/didChangeWorkspaceFolders', { event });
      assert.equal(await rows(), '33');
      assert.ok(editor.registered.some(({ method }) => method === 'workspace/didChangeWatchedFiles'));
      await until(() => editor.rules(uri)?.includes('missing-partition-filter'));
      writeFiles(folder, { '.sqlfluff': '[sqlfluff]\ndialect = postgres' });
      await editor.connection.sendNotification('workspace/didChangeWatchedFiles', {
        changes: [{ uri: uriOf('.sqlfluff'), type: 1 }],
      });
      await until(() => editor.rules(uri).length === 0);
    });

    it('is read again on saving, and bqopt.json at once, if the editor watches nothing', async () => {
      await opened(UNFILTERED, { capabilities: {} });
      assert.equal(await rows(), '11');
      writeFiles(folder, { 'bqopt.json': '{\n"rules": { "missing-partition-filter": "of" } }' });
      await until(() => /bqopt\.json:2:40: /.test(editor.messages.join()));
      writeFiles(folder, { 'bqopt-tables/d.json': days('44') });
      await editor.connection.sendNotification('textDocument/didSave', { textDocument: { uri } });
      await until(async () => (await rows()) === '44');
    });
  });

  it('has no request that connects, writes only the protocol, and exits cleanly', async () => {
    await opened(RANGE, { flags: ['--stdio', '--tables', 'missing', `--clientProcessId=${process.pid}`] });
    await editor.resolve(await editor.action(uri, 'JOIN', /^Split/));
    assert.match(editor.messages.join(), /Table metadata is not in use.*missing/);
    for (const method of ['bqopt/connect', 'bqopt/estimate'])
      await assert.rejects(editor.connection.sendRequest(method, {}), /Unhandled method/);
    assert.equal(await editor.connection.sendRequest('shutdown'), null);
    await editor.connection.sendNotification('exit');
    assert.deepEqual([await editor.exitCode(), editor.output.err], [0, '']);
    for (let rest = Buffer.concat(editor.output.out); rest.length > 0;) {
      const [header, length] = /^Content-Length: (\d+)\r\n\r\n/.exec(rest.toString());
      rest = rest.subarray(header.length + Number(length));
    }
  });

  it('ends when the editor is gone', async () => {
    await opened(REGEX);
    editor.child.stdin.end();
    assert.equal(await editor.exitCode(), 1);
  });
});
