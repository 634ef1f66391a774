import {
  CodeActionKind,
  createConnection,
  MessageType,
  ProposedFeatures,
  ShowMessageNotification,
  TextDocumentSyncKind,
} from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { NO_TABLES } from '../catalog/facts';
import { plainText } from '../format/plain-text';
import { readJobs } from '../plan/read/jobs';
import * as protocol from '../protocol/requests';
import { estimateFindings } from '../service/estimates';
import { findingsOf, type Finding } from '../service/findings';
import { hoverAt } from '../service/hover';
import { spillFindings } from '../service/last-run';
import { compareByAge, reportsOf } from '../service/plans';
import { splitAt, splitChoicesAt } from '../service/splits';
import { checkQuery } from '../split/check-query';
import { loadCatalog } from '../workspace/tables';
import { codeActions } from './actions';
import { answer } from './answers';
import { publishDiagnostics } from './diagnostics';
import { positionsOf } from './documents';
import { locateInDocuments, textsOf } from './jobs';
import { lensesOf } from './lenses';
import { LiveEstimates } from './live-estimates';
import { serveOnline } from './online';
import { PastRuns } from './past-runs';
import { Session } from './session';

const editor = createConnection(ProposedFeatures.all);
const session = new Session(editor);
const { documents } = session;
const pastRuns = new PastRuns(session);
const estimates = new LiveEstimates(session, (document) => check(document));
const check = publishDiagnostics(session, (document) => {
  const { prices, warnAboveBytes } = session.settings;
  estimates.publish(document);
  return [
    ...findingsIn(document),
    ...estimateFindings(documents.scriptOf(document), estimates.settledOf(document), prices.perTiB, warnAboveBytes),
  ];
});
/** Requests wait for it, so that none is answered from table facts that are being replaced. */
let settingsApplied = Promise.resolve();

function findingsIn(document: TextDocument): Finding[] {
  return [...findingsOf(documents.scriptOf(document)), ...spillFindings(pastRuns.of(document))];
}

async function loadTables(folder: string | undefined): Promise<void> {
  const loaded = await answer(() => loadCatalog(folder));
  session.useTables(loaded.problem === undefined ? loaded.result : NO_TABLES);
  if (loaded.problem)
    void editor.sendNotification(ShowMessageNotification.type, {
      type: MessageType.Warning,
      message: plainText(`Table facts are not in use. ${loaded.problem}`),
    });
}

function answerWhenReady<Result>(compute: () => Result | Promise<Result>): Promise<protocol.Answer<Result>> {
  return answer(() => settingsApplied.then(compute));
}

editor.onInitialize(() => ({
  capabilities: {
    textDocumentSync: TextDocumentSyncKind.Incremental,
    codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix, CodeActionKind.RefactorRewrite] },
    codeLensProvider: {},
    hoverProvider: true,
  },
}));
editor.onNotification(protocol.settingsChanged, (settings) => {
  session.settings = settings;
  settingsApplied = settingsApplied.then(() => loadTables(settings.tablesFolder));
});
editor.onCodeAction((params) => {
  const document = documents.get(params.textDocument.uri);
  return document ? codeActions(session, document, params, pastRuns.of(document)) : [];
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

editor.onRequest(protocol.splitChoicesRequest, (place) =>
  answerWhenReady(() => {
    const { document, script, range } = documents.at(place);
    const choices = splitChoicesAt(script, range, pastRuns.of(document));
    return { ...choices, range: positionsOf(document, { start: choices.offset, end: choices.offset }) };
  }),
);
editor.onRequest(protocol.splitRequest, ({ options, ...place }) =>
  answerWhenReady(async () => {
    const { script, range } = documents.at(place);
    const { edit, summary } = await splitAt(script, range, { ...options, pricePerTiB: session.settings.prices.perTiB });
    return { edit: { range: positionsOf(documents.at(place).document, edit), newText: edit.text }, summary };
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
editor.onRequest(protocol.locateRequest, ({ sql, clues }) => locateInDocuments(documents, sql, clues));
serveOnline(session, estimates, pastRuns, findingsIn);

documents.listen(editor);
editor.listen();
