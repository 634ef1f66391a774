import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { tunedEditRequest } from '../protocol/online';
import type { TriedScript } from '../protocol/panel';
import { isSql } from './client';
import { applyAt, findDocument, reveal } from './documents';
import { inform, warn } from './messages';

/** Writes a tuned chunk size into the script that was tuned, and never into another script. */
export async function applyTunedSize(
  client: LanguageClient,
  { uri, key }: TriedScript,
  size: number,
  showsLine = true,
): Promise<void> {
  const original = await findDocument(vscode.Uri.parse(uri));
  // A file that is gone may have been renamed, or saved for the first time.
  for (const document of original ? [original] : vscode.workspace.textDocuments.filter(isSql)) {
    const [text, { version }] = [document.getText(), document];
    const { edit } = await client.sendRequest(tunedEditRequest, { text, key, size });
    if (!edit) continue;
    const range = new vscode.Range(document.positionAt(edit.start), document.positionAt(edit.end));
    if (text.slice(edit.start, edit.end) !== edit.text)
      await applyAt({ uri: document.uri.toString(), version, range }, edit.text);
    else if (showsLine) inform(`The chunk size is already ${size}.`);
    if (showsLine) await reveal(document, new vscode.Range(range.start, range.start));
    return;
  }
  warn(
    original
      ? `The script has changed since the trials, so its chunk size was not set to ${size}. Undo that change, or tune it again.`
      : 'The file that was tuned no longer exists. Open the file that has the script now, and try again.',
  );
}
