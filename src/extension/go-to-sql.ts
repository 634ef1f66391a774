import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import type { PanelMessage } from '../protocol/panel';
import { locateRequest, REWRITE_COMMAND, SPLIT_COMMAND, type DocumentPlace } from '../protocol/requests';
import { withStatusBarProgress } from './client';
import { documentAt, loadOpenFiles, openSql, rangeOf, reveal } from './documents';
import { inform } from './messages';

const ACTIONS = {
  showSql: { command: undefined, question: 'This stage could come from any of these places. Choose one to show.' },
  split: { command: SPLIT_COMMAND, question: 'The plan does not say which join is the cause. Choose the one to split.' },
  rewrite: { command: REWRITE_COMMAND, question: 'The plan does not say which join is the cause. Choose the one to rewrite.' },
};

/** Selects a stage's SQL in an open file that has the job's statement, or else in a new editor with the job's SQL. */
export async function goToSql(client: LanguageClient, message: Extract<PanelMessage, { areCertain: boolean }>): Promise<void> {
  const { type, sql, places, areCertain, isSkewed } = message;
  const { command, question } = ACTIONS[type];
  const locate = (): Promise<DocumentPlace[]> => {
    const editors = [vscode.window.activeTextEditor ?? [], vscode.window.visibleTextEditors].flat();
    const visible = editors.map(({ document }) => document.uri.toString());
    return withStatusBarProgress('Finding the SQL', client.sendRequest(locateRequest, { sql, places, visible }));
  };
  await loadOpenFiles();
  let found = await locate();
  if (found.length === 0) {
    await openSql(sql);
    found = await locate();
  }
  const document = found[0] && documentAt(found[0]);
  if (!document) {
    inform(`This is the job's SQL. Look at line ${places[0]?.line ?? 1}.`);
    return;
  }
  const chosen = found.length === 1 || (areCertain && !command) ? found : await pick(document, found, question);
  const [first] = chosen;
  if (!first) return;
  await reveal(document, rangeOf(first.range));
  const editor = vscode.window.activeTextEditor;
  if (chosen.length > 1 && editor?.document === document)
    editor.selections = chosen.map(({ range }) => rangeOf(range)).map(({ start, end }) => new vscode.Selection(start, end));
  const range = { start: first.range.start, end: first.range.start };
  if (command) await vscode.commands.executeCommand(command, { ...first, range, isSkewed });
}

async function pick(document: vscode.TextDocument, places: DocumentPlace[], placeHolder: string): Promise<DocumentPlace[]> {
  const items = places.map((place) => ({
    label: `Line ${place.range.start.line + 1}`,
    description: document.getText(rangeOf(place.range)).slice(0, 200).replace(/\s+/g, ' '),
    place,
  }));
  const item = await vscode.window.showQuickPick(items, { placeHolder, matchOnDescription: true });
  return item ? [item.place] : [];
}
