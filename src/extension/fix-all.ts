import * as vscode from 'vscode';
import { placeOfCursor, rangeOf } from './documents';
import { inform } from './messages';

/** VS Code's own command for a source action names the action's kind when there is none, which reads as a fault. */
export async function applySafeFixes(): Promise<void> {
  const place = placeOfCursor();
  if (!place) return;
  const [action] = await vscode.commands.executeCommand<vscode.CodeAction[]>(
    'vscode.executeCodeActionProvider',
    vscode.Uri.parse(place.uri),
    rangeOf(place.range),
    'source.fixAll.bqopt',
  );
  if (action?.command)
    await vscode.commands.executeCommand(action.command.command, ...((action.command.arguments ?? []) as unknown[]));
  else inform('Nothing in this file has a safe fix.');
}
