import * as vscode from 'vscode';
import { reveal } from './documents';

/** As an untitled copy, so that a fix never writes into the installed extension. It opens beside the walkthrough. */
export async function openExample(extensionUri: vscode.Uri, name: string): Promise<void> {
  const content = new TextDecoder().decode(await vscode.workspace.fs.readFile(exampleUri(extensionUri, name)));
  const copy =
    vscode.workspace.textDocuments.find((document) => document.isUntitled && document.getText() === content) ??
    (await vscode.workspace.openTextDocument({ language: 'sql', content }));
  await reveal(copy, undefined, vscode.ViewColumn.Beside);
}

export function exampleUri(extensionUri: vscode.Uri, name: string): vscode.Uri {
  return vscode.Uri.joinPath(extensionUri, 'examples', name);
}
