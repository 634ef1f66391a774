import { CodeLensRefreshRequest } from 'vscode-languageserver/node';
import { capitalized } from '../format/figures';
import { plansChanged } from '../protocol/jobs';
import { estimatesChanged, visibleChanged, type DocumentEstimates } from '../protocol/online';
import { contextChanged } from '../protocol/requests';
import { diagnosticsOf, scheduleChecks } from './diagnostics';
import { positionsOf, type OpenFile } from './documents';
import { plansOf } from './inline-plan';
import type { Server } from './server';

/** Dry runs finish in bursts, and each refresh makes the editor ask for all lenses again. */
const LENS_DELAY_MS = 120;

/** For the extension: keeps each open document's findings and lenses current, and the estimates of those that the user can see. */
export function publishLiveUpdates(server: Server): void {
  const { editor, optimizer, documents } = server;
  let lensTimer: NodeJS.Timeout | undefined;
  let visible: string[] = [];
  const withPlans = new Set<string>();
  const publishPlans = (open: OpenFile): void => {
    const plans = plansOf(open);
    if (withPlans.delete(plans.uri) || plans.plans.length > 0) void editor.sendNotification(plansChanged, plans);
    if (plans.plans.length > 0) withPlans.add(plans.uri);
  };
  const schedule = scheduleChecks(server, (uri) => {
    const { document, file } = documents.require(uri);
    if (visible.includes(uri)) void editor.sendNotification(estimatesChanged, estimatesOf({ document, file }));
    void editor.sendDiagnostics({ uri, version: document.version, diagnostics: diagnosticsOf(document, file.lint(), server) });
    if (visible.includes(uri)) publishPlans({ document, file });
  });
  // The editor asks for lenses after an edit, but must be told of any other change.
  const refreshLenses = (): void => {
    clearTimeout(lensTimer);
    lensTimer = setTimeout(() => void editor.sendRequest(CodeLensRefreshRequest.type).catch(() => undefined), LENS_DELAY_MS);
  };
  const checkAgain = (uri: string): void => {
    schedule(uri);
    refreshLenses();
  };
  const watchVisible = (): void => {
    for (const [uri, { file }] of documents.open) file.watchEstimates(visible.includes(uri) ? () => checkAgain(uri) : undefined);
  };

  editor.onNotification(visibleChanged, ({ uris }) => {
    uris.filter((uri) => !visible.includes(uri) && documents.open.has(uri)).forEach(schedule);
    visible = uris;
    watchVisible();
  });
  documents.onDidOpen(watchVisible);
  documents.onDidClose(({ document }) => withPlans.delete(document.uri));
  optimizer.on('changed', () => {
    if (documents.open.size > 0) refreshLenses();
    void editor.sendNotification(contextChanged);
  });
}

function estimatesOf({ document, file }: OpenFile): DocumentEstimates {
  const { statements, total, problem } = file.knownEstimate();
  return {
    uri: document.uri,
    total: statements.every(({ estimate }) => estimate) ? capitalized(total.label) : '',
    statements: statements.map(({ start, end, shortLabel, label, isAbove }) => ({
      range: positionsOf(document, { start, end }),
      label: shortLabel,
      detail: label,
      isAbove,
    })),
    problem,
  };
}
