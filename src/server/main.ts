import {
  CodeActionKind,
  createConnection,
  MessageType,
  ProposedFeatures,
  ShowMessageNotification,
  TextDocumentSyncKind,
} from 'vscode-languageserver/node';
import { NO_TABLES } from '../catalog/facts';
import { InputError } from '../format/input-error';
import { plainText } from '../format/plain-text';
import { DEFAULT_PRICES } from '../format/prices';
import * as protocol from '../protocol/requests';
import { compareByAge, reportsOf } from '../service/plans';
import { splitAt, splitChoicesAt } from '../service/splits';
import { checkQuery } from '../split/check-query';
import { Refusal } from '../split/refusal';
import { loadCatalog } from '../workspace/tables';
import { codeActions } from './actions';
import { publishDiagnostics } from './diagnostics';
import { Documents, positionsOf } from './documents';
import { locateInDocuments, textsOf } from './jobs';

const connection = createConnection(ProposedFeatures.all);
const documents = new Documents();
const checkAll = publishDiagnostics(connection, documents);
let prices = DEFAULT_PRICES;
/** Requests wait for it, so that none is answered from table facts that are being replaced. */
let settingsApplied = Promise.resolve();

async function applySettings(settings: protocol.Settings): Promise<void> {
  prices = settings.prices;
  const loaded = await answer(() => loadCatalog(settings.tablesFolder));
  documents.catalog = loaded.problem === undefined ? loaded.result : NO_TABLES;
  if (loaded.problem)
    void connection.sendNotification(ShowMessageNotification.type, {
      type: MessageType.Warning,
      message: plainText(`Table facts are not in use. ${loaded.problem}`),
    });
  checkAll();
}

async function answer<Result>(compute: () => Result | Promise<Result>): Promise<protocol.Answer<Result>> {
  try {
    return { result: await compute() };
  } catch (error) {
    if (error instanceof InputError || error instanceof Refusal) return { problem: error.message };
    throw error;
  }
}

function answerWhenReady<Result>(compute: () => Result | Promise<Result>): Promise<protocol.Answer<Result>> {
  return answer(() => settingsApplied.then(compute));
}

connection.onInitialize(() => ({
  capabilities: {
    textDocumentSync: TextDocumentSyncKind.Incremental,
    codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix, CodeActionKind.RefactorRewrite] },
  },
}));
connection.onNotification(protocol.settingsChanged, (settings) => {
  settingsApplied = settingsApplied.then(() => applySettings(settings));
});
connection.onCodeAction((params) => codeActions(documents, params));

connection.onRequest(protocol.splitChoicesRequest, (place) =>
  answerWhenReady(() => {
    const { document, script, range } = documents.at(place);
    const choices = splitChoicesAt(script, range);
    return { ...choices, range: positionsOf(document, { start: choices.offset, end: choices.offset }) };
  }),
);
connection.onRequest(protocol.splitRequest, ({ options, ...place }) =>
  answerWhenReady(async () => {
    const { script, range } = documents.at(place);
    const { edit, summary } = await splitAt(script, range, { ...options, pricePerTiB: prices.perTiB });
    return { edit: { range: positionsOf(documents.at(place).document, edit), newText: edit.text }, summary };
  }),
);
connection.onRequest(protocol.checkQueryRequest, ({ first, second }) => checkQuery(first, second, documents.catalog));
connection.onRequest(protocol.planRequest, ({ sources }) =>
  answerWhenReady(async () => ({ kind: 'jobs' as const, jobs: reportsOf(await textsOf(sources), prices) })),
);
connection.onRequest(protocol.compareRequest, ({ sources }) =>
  answerWhenReady(async () => ({ kind: 'comparison' as const, comparison: compareByAge(await textsOf(sources), prices) })),
);
connection.onRequest(protocol.locateRequest, ({ sql, clues }) => locateInDocuments(documents, sql, clues));

documents.listen(connection);
connection.listen();
