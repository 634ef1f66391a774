import { DiagnosticSeverity, type Connection } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import type { Severity } from '../format/severity';
import { findingsOf } from '../service/findings';
import { positionsOf, type Documents } from './documents';

export const DIAGNOSTIC_SOURCE = 'bqopt';
/** Long enough to skip the states between two keystrokes. */
const DELAY_MS = 120;
const SEVERITIES: Record<Severity, DiagnosticSeverity> = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  info: DiagnosticSeverity.Information,
  hint: DiagnosticSeverity.Hint,
};

/** Keeps each open document's marks current. Gives a function that checks them all again. */
export function publishDiagnostics(connection: Connection, documents: Documents): () => void {
  const timers = new Map<string, NodeJS.Timeout>();
  const publish = (document: TextDocument): void => {
    const diagnostics = findingsOf(documents.scriptOf(document)).map(({ rule, severity, message, ...range }) => ({
      range: positionsOf(document, range),
      severity: SEVERITIES[severity],
      code: rule,
      source: DIAGNOSTIC_SOURCE,
      message,
    }));
    void connection.sendDiagnostics({ uri: document.uri, version: document.version, diagnostics });
  };
  const schedule = (document: TextDocument): void => {
    clearTimeout(timers.get(document.uri));
    const run = (): void => {
      try {
        publish(document);
      } catch (error) {
        // A fault on one file must not end the server for the others.
        connection.console.error(`Could not check ${document.uri}: ${String(error)}`);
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
    void connection.sendDiagnostics({ uri, diagnostics: [] });
  });
  return () => {
    documents.all().forEach(schedule);
  };
}
