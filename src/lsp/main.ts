import { setFlagsFromString } from 'node:v8';
import { CodeActionKind, createConnection, ProposedFeatures, TextDocumentSyncKind } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { NO_TABLES } from '../catalog/metadata';

import { readJobs } from '../jobs/read/jobs';
import * as protocol from '../protocol/requests';
import { estimateFindings } from '../service/estimates';
import { asConfigured, findingsOf, type Finding } from '../service/findings';
import { hoverAt } from '../service/hover';
import { fanOutsOf, spillFindings } from '../service/last-run';
import { materializedViewAt } from '../service/materialized-view';
import { settled } from '../service/model-estimate';
import { compareByAge, reportsOf } from '../service/plans';
import { readinessAt } from '../service/readiness';

import { checkQuery } from '../service/check-query';
import { loadCatalog } from '../project/tables';

import { answer } from './answers';
import { publishDiagnostics } from './diagnostics';
import { positionsOf } from './documents';
import { FIX_ALL_KIND, fixActions, fixAllAction } from './fix-actions';
import { locateInDocuments, textsOf } from './jobs';
import { lensesOf } from './lenses';
import { LiveEstimates } from './live-estimates';
import { serveOnline } from './online';
import { PastRuns } from './past-runs';
import { Session } from './session';
import { splitActions } from './split-actions';
import { choicesAt, splitOf } from './splits';
import { WorkspaceCheck } from './workspace-check';

// Left to itself, V8 lets the heap grow to four times what is in use before it collects.
setFlagsFromString('--heap-growing-percent=30');

const editor = createConnection(ProposedFeatures.all);
const session = new Session(editor);
const { documents } = session;
const pastRuns = new PastRuns(session);
const estimates = new LiveEstimates(session, (document) => check(document));
const check = publishDiagnostics(session, (document) => {
  estimates.publish(document);
  return marksIn(document);
});
const workspaceCheck = new WorkspaceCheck(session);
/** Requests wait for it, so that none is answered from table metadata that is being replaced. */
let settingsApplied = Promise.resolve();
let rereading: NodeJS.Timeout | undefined;

/** What the rules and the last run say of a document. */
function findingsIn(document: TextDocument): Finding[] {
  const { settings } = session.oursAround(document) ?? {};
  if (!settings) return [];
  const [script, lastRuns] = [documents.scriptOf(document), pastRuns.of(document)];
  return [...findingsOf(script, settings, fanOutsOf(lastRuns)), ...asConfigured(script, spillFindings(lastRuns), settings)];
}

/** With what the dry runs say. */
function marksIn(document: TextDocument): Finding[] {
  const { prices, warnAboveBytes } = session.settings;
  const { settings } = session.oursAround(document) ?? {};
  if (!settings) return [];
  const script = documents.scriptOf(document);
  const estimated = estimateFindings(script, settled(estimates.of(document)), prices.perTiB, warnAboveBytes);
  return [...findingsIn(document), ...asConfigured(script, estimated, settings)];
}

async function loadTables(folder: string | undefined): Promise<void> {
  const loaded = await answer(() => loadCatalog(folder));
  session.useTables(loaded.problem === undefined ? loaded.result : NO_TABLES);
  workspaceCheck.projectChanged();
  if (loaded.problem) session.warn(`Table metadata is not in use. ${loaded.problem}`);
}

function answerWhenReady<Result>(compute: () => Result | Promise<Result>): Promise<protocol.Answer<Result>> {
  return answer(() => settingsApplied.then(compute));
}

editor.onInitialize(() => ({
  capabilities: {
    textDocumentSync: TextDocumentSyncKind.Incremental,
    codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix, CodeActionKind.RefactorRewrite, FIX_ALL_KIND] },
    codeLensProvider: {},
    hoverProvider: true,
  },
}));
editor.onNotification(protocol.settingsChanged, (settings) => {
  session.settings = settings;
  session.rereadProjects();
  settingsApplied = settingsApplied.then(() => loadTables(settings.tablesFolder));
});
editor.onCodeAction((params) => {
  const document = documents.get(params.textDocument.uri);
  const projectContext = document && session.oursAround(document);
  if (!projectContext) return [];
  if (params.context.only?.some((kind) => FIX_ALL_KIND.startsWith(kind)))
    return projectContext.isGenerated ? [] : fixAllAction(session, document);
  const { fixes, silences } = fixActions(session, document, params, projectContext.isGenerated ? [] : marksIn(document));
  const splits = splitActions(session, document, params, pastRuns.of(document)).filter(
    ({ title }) => !fixes.some((fix) => fix.title === title),
  );
  return [...fixes, ...splits, ...silences];
});
editor.onDidChangeWatchedFiles(({ changes }) => {
  workspaceCheck.filesChanged(changes);
  // A build writes many files, and that is one change.
  clearTimeout(rereading);
  rereading = setTimeout(() => session.rereadProjects(), 300);
});
editor.onCodeLens(({ textDocument: { uri } }) => {
  const document = documents.get(uri);
  return document ? lensesOf(session, document, estimates.of(document), pastRuns.of(document)) : [];
});
editor.onHover(({ textDocument: { uri }, position }) => {
  const document = documents.get(uri);
  const hover = document && hoverAt(documents.scriptOf(document), document.offsetAt(position));
  return hover && { contents: { kind: 'markdown', value: hover.markdown }, range: positionsOf(document, hover) };
});

editor.onRequest(protocol.splitChoicesRequest, (place) => answerWhenReady(() => choicesAt(session, place, pastRuns)));
editor.onRequest(protocol.splitRequest, ({ options, ...place }) => answerWhenReady(() => splitOf(session, place, options)));
editor.onRequest(protocol.readinessRequest, (place) =>
  answerWhenReady(() => {
    const { script, range } = documents.at(place);
    return readinessAt(script, range);
  }),
);
editor.onRequest(protocol.materializedViewRequest, ({ name, ...place }) =>
  answerWhenReady(() => {
    const { script, range } = documents.at(place);
    return materializedViewAt(script, range, name);
  }),
);
editor.onRequest(protocol.checkQueryRequest, ({ first, second }) => checkQuery(first, second, documents.catalog));
editor.onRequest(protocol.planRequest, ({ sources }) =>
  answerWhenReady(async () => {
    const jobs = readJobs(await textsOf(sources));
    pastRuns.add(jobs);
    return { kind: 'jobs' as const, jobs: reportsOf(jobs, session.settings.prices) };
  }),
);
editor.onRequest(protocol.compareRequest, ({ sources }) =>
  answerWhenReady(async () => ({
    kind: 'comparison' as const,
    comparison: compareByAge(await textsOf(sources), session.settings.prices),
  })),
);
editor.onRequest(protocol.locateRequest, ({ sql, clues }) =>
  locateInDocuments(documents, sql, clues, (document) => pastRuns.of(document)),
);
editor.onRequest(protocol.workspaceCheckRequest, ({ folders }, token) =>
  answerWhenReady(() => workspaceCheck.check(folders, token)),
);
editor.onNotification(protocol.workspaceCheckCleared, () => workspaceCheck.clear());
editor.onNotification(protocol.pathDeleted, ({ path }) => workspaceCheck.pathDeleted(path));
serveOnline(session, estimates, pastRuns, findingsIn);

documents.listen(editor);
editor.listen();
