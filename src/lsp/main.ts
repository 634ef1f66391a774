import { setFlagsFromString } from 'node:v8';
import { CodeActionKind, createConnection, ProposedFeatures, TextDocumentSyncKind } from 'vscode-languageserver/node';
import { InputError } from '../format/input-error';
import * as protocol from '../protocol/requests';
import { Optimizer } from '../service/optimizer';
import { codeActionsOf, FIX_ALL_KIND } from './actions';
import { answer } from './answers';
import { publishDiagnostics } from './diagnostics';
import { Documents, pathOf, placeOf, positionsOf } from './documents';
import { lensesOf } from './lenses';
import { serveOnline } from './online';
import { WorkspaceCheck } from './workspace-check';

// Left to itself, V8 lets the heap grow to four times what is in use before it collects.
setFlagsFromString('--heap-growing-percent=30');

const editor = createConnection(ProposedFeatures.all);
const optimizer = new Optimizer();
const documents = new Documents(optimizer);
const workspaceCheck = new WorkspaceCheck(editor, optimizer, documents);
const changedFiles: string[] = [];
let rereading: NodeJS.Timeout | undefined;
/** Requests wait for it, so that none is answered from table metadata that is being replaced. */
let tablesLoaded = Promise.resolve();

function answerWhenReady<Result>(compute: () => Result | Promise<Result>): Promise<protocol.Answer<Result>> {
  return answer(() => tablesLoaded.then(compute));
}

optimizer.on('warning', (message) => void editor.sendNotification(protocol.warningRaised, { message }));
optimizer.on('notice', (message) => editor.console.warn(message));
editor.onInitialize(() => ({
  capabilities: {
    textDocumentSync: TextDocumentSyncKind.Incremental,
    codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix, CodeActionKind.RefactorRewrite, FIX_ALL_KIND] },
    codeLensProvider: {},
    hoverProvider: true,
  },
}));
editor.onNotification(protocol.settingsChanged, ({ tablesFolder, ...settings }) => {
  optimizer.configure(settings);
  tablesLoaded = tablesLoaded.then(async () => {
    await optimizer.loadTables(tablesFolder, 'warn');
    workspaceCheck.projectChanged();
  });
});
editor.onDidChangeWatchedFiles(({ changes }) => {
  for (const file of changes.map(pathOf)) if (file) changedFiles.push(file);
  // A build writes many files, and that is one change.
  clearTimeout(rereading);
  rereading = setTimeout(() => {
    optimizer.rereadProjects();
    workspaceCheck.filesChanged(changedFiles.splice(0));
  }, 300);
});
editor.onCodeAction((params) => {
  const open = documents.open.get(params.textDocument.uri);
  return open ? codeActionsOf(open, params) : [];
});
editor.onCodeLens(({ textDocument: { uri } }) => {
  const open = documents.open.get(uri);
  return open ? lensesOf(open) : [];
});
editor.onHover(({ textDocument: { uri }, position }) => {
  const open = documents.open.get(uri);
  const hover = open?.file.hoverAt(open.document.offsetAt(position));
  return open && hover && { contents: { kind: 'markdown', value: hover.markdown }, range: positionsOf(open.document, hover) };
});

editor.onRequest(protocol.splitChoicesRequest, (place) =>
  answerWhenReady(() => {
    const { document, file, range } = documents.at(place);
    const choices = file.splits.choicesAt(range);
    return { ...choices, range: positionsOf(document, choices.offset) };
  }),
);
editor.onRequest(protocol.splitRequest, ({ options, ...place }) =>
  answerWhenReady(async () => {
    const { file, range } = documents.at(place);
    const split = await file.splits.write(options, range);
    if ('refusal' in split) throw new InputError(split.refusal.message);
    const { summary, edit, text } = split;
    return edit
      ? { summary, edit: { range: positionsOf(documents.at(place).document, edit), newText: edit.text } }
      : { summary, newFile: text };
  }),
);
editor.onRequest(protocol.readinessRequest, (place) =>
  answerWhenReady(() => {
    const { file, range } = documents.at(place);
    return file.readiness(range);
  }),
);
editor.onRequest(protocol.materializedViewRequest, ({ name, ...place }) =>
  answerWhenReady(() => {
    const { file, range } = documents.at(place);
    return file.materialize(name, range);
  }),
);
editor.onRequest(protocol.checkQueryRequest, ({ first, second }) => optimizer.checkQuery(first, second));
editor.onRequest(protocol.planRequest, ({ sources }) =>
  answerWhenReady(async () => ({ kind: 'jobs' as const, jobs: await optimizer.explain(sources) })),
);
editor.onRequest(protocol.compareRequest, ({ sources }) =>
  answerWhenReady(async () => ({ kind: 'comparison' as const, comparison: await optimizer.compare(sources, 'by-age') })),
);
editor.onRequest(protocol.locateRequest, ({ sql, clues }): protocol.StageLocation => {
  const found = optimizer.locate(sql, clues);
  const document = [...documents.open.values()].find(({ file }) => file === found?.file)?.document;
  if (!found || !document) {
    const isOpen = documents.all().some((each) => each.getText() === sql);
    return { isOpen, reason: "The job's SQL does not read as a GoogleSQL query, so no place in it can be named." };
  }
  if (!found.range) return { isOpen: true, reason: found.reason };
  return {
    place: placeOf(document, found.range),
    join: found.joinOffset === undefined ? undefined : placeOf(document, found.joinOffset),
  };
});
editor.onRequest(protocol.workspaceCheckRequest, ({ folders }, token) =>
  answerWhenReady(() => workspaceCheck.check(folders, token)),
);
editor.onNotification(protocol.workspaceCheckCleared, () => workspaceCheck.clear());
editor.onNotification(protocol.pathDeleted, ({ path }) => workspaceCheck.pathDeleted(path));
publishDiagnostics(editor, optimizer, documents);
serveOnline(editor, optimizer, documents);

documents.listen(editor);
editor.listen();
