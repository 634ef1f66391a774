import { CodeLensRefreshRequest, DiagnosticSeverity, type Diagnostic } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import type { Severity } from '../format/severity';
import type { Finding } from '../service/findings';
import { positionsOf } from './documents';
import type { Session } from './session';

export const DIAGNOSTIC_SOURCE = 'bqopt';
/** Long enough to skip the states between two keystrokes. */
const DELAY_MS = 120;
const SEVERITIES: Record<Severity, DiagnosticSeverity> = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  info: DiagnosticSeverity.Information,
  hint: DiagnosticSeverity.Hint,
};

export function diagnosticsOf(document: TextDocument, findings: Finding[]): Diagnostic[] {
  return findings.map(({ rule, severity, message, start, end }) => ({
    range: positionsOf(document, { start, end }),
    severity: SEVERITIES[severity],
    code: rule,
    source: DIAGNOSTIC_SOURCE,
    message,
  }));
}

/** Keeps each open document's marks and lenses current. Gives a function that checks one again. */
export function publishDiagnostics(
  session: Session,
  findingsIn: (document: TextDocument) => Finding[],
): (document: TextDocument) => void {
  const { editor, documents } = session;
  const timers = new Map<string, NodeJS.Timeout>();
  let lensTimer: NodeJS.Timeout | undefined;
  const publish = (document: TextDocument): void => {
    const diagnostics = diagnosticsOf(document, findingsIn(document));
    void editor.sendDiagnostics({ uri: document.uri, version: document.version, diagnostics });
  };
  const schedule = (document: TextDocument): void => {
    clearTimeout(timers.get(document.uri));
    const run = (): void => {
      try {
        publish(document);
      } catch (error) {
        // A fault on one file must not end the server for the others.
        editor.console.error(`Could not check ${document.uri}: ${String(error)}`);
      }
    };
    timers.set(document.uri, setTimeout(run, timers.has(document.uri) ? DELAY_MS : 0));
  };

  documents.onDidChangeContent(({ document }) => {
    schedule(document);
  });
  documents.onDidClose(({ document: { uri } }) => {
    clearTimeout(timers.get(uri));
    timers.delete(uri);
    void editor.sendDiagnostics({ uri, diagnostics: [] });
  });
  const checkAgain = (document: TextDocument): void => {
    schedule(document);
    // The editor asks for lenses after an edit, but must be told of any other change.
    clearTimeout(lensTimer);
    lensTimer = setTimeout(() => void editor.sendRequest(CodeLensRefreshRequest.type).catch(() => undefined), DELAY_MS);
  };
  session.on('changed', () => documents.all().forEach(checkAgain));
  return checkAgain;
}
