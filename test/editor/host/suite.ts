import assert from 'node:assert/strict';
import path from 'node:path';
import * as vscode from 'vscode';

const SPLIT = 'Split join into chunks (range-partitioned script)';
const NEAR = 'SELECT a.id, b.name\nFROM d.a AS a\nJOIN d.b AS b ON a.x < b.y';
const run = (...command) => vscode.commands.executeCommand(...command);
const tabs = () => vscode.window.tabGroups.all.flatMap((group) => group.tabs);
const example = (name) => vscode.Uri.joinPath(vscode.workspace.workspaceFolders[0].uri, name);

async function until(read) {
  for (let tries = 0; tries < 400; tries++) {
    const value = await read();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  throw new Error(`Never came true: ${read}`);
}

let opened = 0;

/** Each has a name of its own: VS Code reuses `Untitled-1`, and can then hand back the document that just closed. */
async function open(content, language = 'sql') {
  const empty = await vscode.workspace.openTextDocument(vscode.Uri.parse(`untitled:case-${++opened}`));
  const editor = await vscode.window.showTextDocument(await vscode.languages.setTextDocumentLanguage(empty, language));
  await editor.edit((edit) => edit.insert(new vscode.Position(0, 0), content));
  assert.equal(editor.document.getText(), content);
  return editor.document;
}

const marksOf = (document, count = 1) =>
  until(() => vscode.languages.getDiagnostics(document.uri).length === count && vscode.languages.getDiagnostics(document.uri));
const actionsAt = (document, line) => run('vscode.executeCodeActionProvider', document.uri, new vscode.Range(line, 2, line, 2));
const previewText = async () =>
  (await vscode.workspace.openTextDocument(tabs().find(({ input }) => input?.modified).input.modified)).getText();

async function previewSplit(document, line, options = {}) {
  const { command } = await until(async () => (await actionsAt(document, line)).find(({ title }) => title === SPLIT));
  await run(command.command, ...command.arguments, options);
}

describe('In the extension host', () => {
  afterEach(async () => {
    while (tabs().length > 0) await run('workbench.action.revertAndCloseActiveEditor');
  });

  for (const language of ['sql', 'sql-bigquery', 'bigquery', 'bqsql', 'jinja-sql', 'sqlx']) {
    it(`an untitled ${language} document is marked`, async () => {
      const [{ code, range }] = await marksOf(await open(NEAR, language));
      assert.deepEqual([code.value, range.start.line, range.end.character], ['expensive-join', 2, 26]);
    });
  }

  it('a file is marked, and its join offers the split first', async () => {
    const { document } = await vscode.window.showTextDocument(example('nearby-places.sql'));
    assert.deepEqual(
      (await marksOf(document, 2)).map(({ code }) => code.value),
      ['expensive-join', 'select-star'],
    );
    const [split] = await actionsAt(document, 8);
    assert.deepEqual([split.title, split.kind.value], [SPLIT, 'quickfix']);
  });

  it('a quick fix edits the document', async () => {
    const document = await open('SELECT name FROM geo.places WHERE\nST_DISTANCE(location, @centre) <= 5000');
    await marksOf(document, 1);
    const [fix] = await actionsAt(document, 1);
    await run(fix.command.command, ...fix.command.arguments);
    assert.equal(document.lineAt(1).text, 'ST_DWITHIN(location, @centre, 5000)');
  });

  it("activating and marking load neither Google's client nor the second parser", async () => {
    await marksOf(await open(NEAR));
    const bundles = path.join(vscode.extensions.getExtension('bqopt.bigquery-optimizer').extensionPath, 'dist');
    const loaded = Object.keys(require.cache).filter((file) => path.relative(bundles, path.dirname(file)) === '');
    assert.deepEqual(
      loaded.map((file) => path.basename(file)),
      ['extension.js'],
    );
  });

  it('a half-typed statement gets a hint, and its neighbour keeps its mark', async () => {
    const marks = await marksOf(await open(`SELECT x FROM WHERE;\n${NEAR}`), 2);
    assert.deepEqual(marks.map(({ code, severity }) => [code.value, severity]).sort(), [
      ['expensive-join', 1],
      ['unread-statement', 3],
    ]);
  });

  it('an unmarked join has the split as a refactoring', async () => {
    const document = await open(NEAR.replace('<', '='));
    const [action] = await until(async () => ((await actionsAt(document, 2)).length > 0 ? actionsAt(document, 2) : undefined));
    assert.deepEqual([action.title, action.kind.value], [SPLIT, 'refactor.rewrite']);
  });

  it('the file changes only on Apply, to what the preview showed, and one undo reverts it', async () => {
    const document = await open(NEAR);
    await previewSplit(document, 2, { destination: 'd.pairs', chunks: 7 });
    const preview = await previewText();
    assert.equal(document.getText(), NEAR);
    assert.match(preview, /in 7 chunks[^]*CREATE TABLE `d.pairs` COPY/);
    await run('bqopt.applySplit');
    assert.equal(document.getText(), preview);
    await marksOf(document, 0);
    await until(() => vscode.window.activeTextEditor?.document === document);
    await run('undo');
    await until(() => document.getText() === NEAR);
  });

  it('a join that a plan showed to be skewed is cut by rows, where by key is otherwise the default', async () => {
    const settings = vscode.workspace.getConfiguration('bqopt');
    await settings.update('tables', 'tables');
    const document = await open(
      'INSERT geo.t SELECT a.name\nFROM geo.places a\nJOIN geo.places b USING (country); SELECT * FROM geo.places',
    );
    await until(() => vscode.languages.getDiagnostics(document.uri).some(({ message }) => message.includes('GiB')));
    const [{ command }] = await actionsAt(document, 2);
    for (const [isSkewed, expected] of [
      [false, /by the key/],
      [true, /by rows of/],
    ]) {
      let isShown = false;
      void run(command.command, { ...command.arguments[0], isSkewed }).then(() => (isShown = true));
      await until(async () => isShown || void (await run('workbench.action.acceptSelectedQuickOpenItem')));
      assert.match(await previewText(), expected);
      await run('bqopt.discardSplit');
    }
    await settings.update('tables', undefined);
  });

  it('Discard changes nothing and closes the preview', async () => {
    const document = await open(NEAR);
    await previewSplit(document, 2);
    await run('bqopt.discardSplit');
    assert.deepEqual([document.getText(), tabs().length], [NEAR, 1]);
  });

  it('a split of older text is not applied', async () => {
    const document = await open(NEAR);
    await previewSplit(document, 2);
    const edit = new vscode.WorkspaceEdit();
    edit.insert(document.uri, new vscode.Position(0, 0), '-- new\n');
    await vscode.workspace.applyEdit(edit);
    await run('bqopt.applySplit');
    assert.equal(document.getText(), `-- new\n${NEAR}`);
  });

  it('a rewrite that was listed before the text changed is neither previewed nor applied', async () => {
    const sql = 'SELECT a.id, b.id AS other\nFROM d.a AS a\nJOIN d.b AS b ON a.email = b.email OR a.phone = b.phone';
    const document = await open(sql);
    const { command } = await until(async () =>
      (await actionsAt(document, 2)).find((action) => action.command?.arguments[0]?.text),
    );
    const edit = new vscode.WorkspaceEdit();
    edit.insert(document.uri, new vscode.Position(0, 0), '-- new\n');
    await vscode.workspace.applyEdit(edit);
    await run(command.command, ...command.arguments);
    await run('bqopt.applyFix');
    assert.deepEqual([document.getText(), tabs().length], [`-- new\n${sql}`, 1]);
  });

  it('a fix that adds a model creates it on Apply, never over a file, and one undo takes back both', async () => {
    const { fs } = vscode.workspace;
    const sql = `{{ config(materialized='table') }}
WITH totals AS (SELECT k, SUM(x) AS x FROM \`d.t_*\` GROUP BY k)
SELECT k FROM totals WHERE x > (SELECT AVG(x) FROM totals)`;
    const [model, added] = [example('large.sql'), example('large__totals.sql')];
    const textOf = (uri) =>
      fs.readFile(uri).then(
        (bytes) => Buffer.from(bytes).toString(),
        () => undefined,
      );
    await fs.writeFile(model, Buffer.from(sql));
    const { document } = await vscode.window.showTextDocument(model);
    const fixes = () => run('vscode.executeCodeActionProvider', model, new vscode.Range(1, 6, 1, 6));
    const { command } = await until(async () => (await fixes()).find(({ title }) => title.startsWith('Move the CTE')));

    await run(command.command, ...command.arguments);
    await fs.writeFile(added, Buffer.from('mine'));
    await run('bqopt.applyFix');
    assert.deepEqual([document.getText(), await textOf(added)], [sql, 'mine']);

    await fs.delete(added);
    await run(command.command, ...command.arguments);
    assert.equal(await textOf(added), undefined);
    await run('bqopt.applyFix');
    assert.match(document.getText(), /totals AS \(SELECT \* FROM \{\{ ref\('large__totals'\) \}\}\)/);
    assert.match(await textOf(added), /materialized='table'[^]*SUM\(x\)/);

    await until(() => vscode.window.activeTextEditor?.document === document);
    await run('undo');
    await until(async () => document.getText() === sql && (await textOf(added)) === undefined);
    await fs.delete(model);
  });

  it('table metadata and the price come from the settings', async () => {
    const settings = vscode.workspace.getConfiguration('bqopt');
    await settings.update('pricePerTiB', 10);
    await settings.update('tables', 'tables');
    const { document } = await vscode.window.showTextDocument(example('nearby-places.sql'));
    await until(() => vscode.languages.getDiagnostics(document.uri).some(({ message }) => message.includes('89.4 GiB')));
    await previewSplit(document, 8);
    assert.match(await previewText(), /at \$10 per TiB: about 54\.4 GiB \(\$0\.53\) before/);
    await run('bqopt.discardSplit');

    const shownPrice = async () => {
      await previewSplit(document, 8);
      const [, price] = /at \$(\S+) per TiB/.exec(await previewText());
      await run('bqopt.discardSplit');
      return price;
    };
    // The workspace's old name wins over the user's new one, and loses to the workspace's new one.
    await settings.update('onDemandPrice', 7, true);
    assert.equal(await shownPrice(), '10');
    await settings.update('onDemandPrice', 8);
    assert.equal(await shownPrice(), '8');
  });

  it('a job opens in a panel beside the editor, from a file or the clipboard, and a file that is no job opens none', async () => {
    const panels = () => tabs().filter(({ input }) => input instanceof vscode.TabInputWebview);
    await open(NEAR);
    await run('bqopt.openPlan', example('tables/places.json'));
    await run('bqopt.openPlan', example('nearby-places.job.json'));
    await vscode.env.clipboard.writeText(
      String(Buffer.from(await vscode.workspace.fs.readFile(example('nearby-places.job.json')))),
    );
    await run('bqopt.openPlanFromClipboard');
    await until(() => panels().length >= 2);
    assert.deepEqual(
      panels().map(({ label, group }) => [label, group.viewColumn]),
      [
        ['Plan: nearby-places.job.json', 2],
        ['Plan: clipboard', 2],
      ],
    );
  });
});
