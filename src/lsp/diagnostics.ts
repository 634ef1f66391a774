import { DiagnosticSeverity, type Diagnostic } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { withQuotes } from '../format/plain-text';
import type { Severity } from '../format/severity';
import { SHOW_RULE_COMMAND } from '../protocol/requests';
import type { Finding } from '../service/findings';
import { positionsOf } from './documents';
import type { Server } from './server';

export const DIAGNOSTIC_SOURCE = 'bqopt';
/** Long enough to skip the states between two keystrokes. */
export const DELAY_MS = 120;
const SEVERITIES: Record<Severity, DiagnosticSeverity> = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  info: DiagnosticSeverity.Information,
  hint: DiagnosticSeverity.Hint,
};

/** `linkTo` gives the address of a rule's page. By default the extension opens it. */
export function diagnosticsOf(
  document: TextDocument,
  findings: Finding[],
  linkTo: (rule: string) => string | undefined = commandLinkTo,
): Diagnostic[] {
  return findings.map((finding) => {
    const href = linkTo(finding.rule);
    return {
      range: positionsOf(document, finding),
      severity: SEVERITIES[finding.severity],
      code: finding.rule,
      codeDescription: href === undefined ? undefined : { href },
      source: DIAGNOSTIC_SOURCE,
      message: messageOf(finding),
    };
  });
}

export function messageOf({ message }: Finding): string {
  return withQuotes(message);
}

function commandLinkTo(rule: string): string {
  return `command:${SHOW_RULE_COMMAND}?${encodeURIComponent(JSON.stringify([rule]))}`;
}

/** Calls `check` for an open document whenever its findings may have changed. Returns a function that asks for one more call. */
export function scheduleChecks(
  { editor, optimizer, documents }: Server,
  check: (uri: string) => void | Promise<void>,
): (uri: string) => void {
  const timers = new Map<string, NodeJS.Timeout>();
  const run = async (uri: string): Promise<void> => {
    try {
      await check(uri);
    } catch (error) {
      // A fault on one file must not end the server for the others.
      editor.console.error(`Could not check ${uri}: ${String(error)}`);
    }
  };
  const schedule = (uri: string): void => {
    clearTimeout(timers.get(uri));
    timers.set(
      uri,
      setTimeout(() => void run(uri), timers.has(uri) ? DELAY_MS : 0),
    );
  };
  documents.onDidChangeContent(({ document }) => schedule(document.uri));
  documents.onDidClose(({ document: { uri } }) => {
    clearTimeout(timers.get(uri));
    timers.delete(uri);
    void editor.sendDiagnostics({ uri, diagnostics: [] });
  });
  optimizer.on('changed', () => documents.keys().forEach(schedule));
  return schedule;
}
