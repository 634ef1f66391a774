import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { labelText, withQuotes } from '../format/plain-text';
import { ESTIMATE_COMMAND, estimatesChanged, visibleChanged, type DocumentEstimates } from '../protocol/online';
import { isSql, onEachStart } from './client';
import type { Connector } from './connect';
import { rangeOf } from './documents';

/** Tells the server which documents are in view, and shows the estimate of the statement at the cursor. */
export function showEstimatesInStatusBar(client: LanguageClient, connector: Connector): vscode.Disposable {
  const item = vscode.window.createStatusBarItem('bqopt.estimate', vscode.StatusBarAlignment.Right, 101);
  item.name = 'BigQuery Estimate';
  const known = new Map<string, DocumentEstimates>();

  const draw = (): void => {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !isSql(editor.document) || !vscode.workspace.isTrusted) {
      item.hide();
      return;
    }
    const estimates = known.get(editor.document.uri.toString());
    const { project } = connector.connection ?? {};
    const line = editor.selection.active.line;
    const statement =
      estimates?.statements.findLast(({ range }) => rangeOf(range).contains(editor.selection.active)) ??
      estimates?.statements.findLast(({ range }) => range.start.line <= line) ??
      estimates?.statements[0];
    const icon =
      estimates?.problem || statement?.isAbove
        ? 'warning'
        : statement?.label === ''
          ? 'sync~spin'
          : project
            ? 'database'
            : 'plug';
    item.text = `$(${icon}) ${labelText(statement?.label ? statement.label : 'BigQuery')}`;
    const whole = estimates?.total && estimates.statements.length > 1 && `Whole file: ${estimates.total}`;
    item.tooltip = project
      ? withQuotes(
          [estimates?.problem ?? statement?.detail, whole, `Estimated by dry runs in ${project}. Click for details.`]
            .filter(Boolean)
            .join('\n'),
        )
      : 'Connect to BigQuery to see costs and past runs';
    item.command = project ? ESTIMATE_COMMAND : 'bqopt.connect';
    item.show();
  };
  const sendVisible = (): void => {
    const uris = vscode.window.visibleTextEditors.flatMap(({ document }) => (isSql(document) ? document.uri.toString() : []));
    for (const uri of known.keys()) if (!uris.includes(uri)) known.delete(uri);
    void client.sendNotification(visibleChanged, { uris });
    draw();
  };

  return vscode.Disposable.from(
    item,
    onEachStart(client, sendVisible),
    client.onNotification(estimatesChanged, (estimates) => {
      known.set(estimates.uri, estimates);
      draw();
    }),
    connector.onDidChange(() => {
      if (!connector.isConnected) known.clear();
      draw();
    }),
    vscode.window.onDidChangeVisibleTextEditors(sendVisible),
    // VS Code opens a document again when its language changes.
    vscode.workspace.onDidOpenTextDocument(sendVisible),
    vscode.window.onDidChangeActiveTextEditor(draw),
    vscode.window.onDidChangeTextEditorSelection(draw),
  );
}
