import * as vscode from 'vscode';
import { openSql } from './documents';

/** As an untitled copy, so that a fix never writes into the installed extension. It opens beside the walkthrough. */
export async function openExample(extensionUri: vscode.Uri, name: string): Promise<void> {
  const content = new TextDecoder().decode(await vscode.workspace.fs.readFile(exampleUri(extensionUri, name)));
  await openSql(content, vscode.ViewColumn.Beside);
}

export function exampleUri(extensionUri: vscode.Uri, name: string): vscode.Uri {
  return vscode.Uri.joinPath(extensionUri, 'examples', name);
}
