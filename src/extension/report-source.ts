import { createHash } from 'node:crypto';
import path from 'node:path';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import type { ReportSource, SourceState } from '../protocol/panel';
import { readinessRequest } from '../protocol/requests';
import { findDocument, placeOf } from './documents';

/** What a report must remember of its file, to tell later whether it is out of date. */
export function sourceOf(document: vscode.TextDocument, cursor = new vscode.Position(0, 0)): ReportSource {
  return { uri: document.uri.toString(), textHash: hashOf(document.getText()), offset: document.offsetAt(cursor) };
}

/** Tells a panel whether the file of its report still has the text and the table metadata that the report was made from. */
export class SourceWatcher implements vscode.Disposable {
  /** Where the report's statement is now. It moves with the edits before it. */
  offset: number;
  private readonly listeners: vscode.Disposable[];
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly client: LanguageClient,
    readonly source: ReportSource,
    private readonly onState: (state: SourceState) => void,
  ) {
    const uri = vscode.Uri.parse(source.uri);
    const isSource = (document: vscode.TextDocument): boolean => document.uri.toString() === source.uri;
    this.offset = source.offset ?? 0;
    this.listeners = [
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (!isSource(document)) return;
        for (const { rangeOffset, rangeLength, text } of contentChanges)
          if (rangeOffset + rangeLength <= this.offset) this.offset += text.length - rangeLength;
        this.checkSoon();
      }),
      vscode.workspace.onDidCloseTextDocument((document) => isSource(document) && this.checkSoon()),
    ];
    if (uri.scheme === 'file') {
      // The name is not used as the pattern, because it may contain glob characters.
      const files = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(path.dirname(uri.fsPath), '*'));
      for (const event of [files.onDidChange, files.onDidCreate, files.onDidDelete])
        event(({ fsPath }) => fsPath === uri.fsPath && this.checkSoon());
      this.listeners.push(files);
    }
    this.checkSoon();
  }

  dispose(): void {
    clearTimeout(this.timer);
    for (const listener of this.listeners) listener.dispose();
  }

  /** Waits for a pause, so that typing does not hash the file at every key. */
  checkSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.state().then(this.onState), 200);
  }

  private async state(): Promise<SourceState> {
    const uri = vscode.Uri.parse(this.source.uri);
    const document = await findDocument(uri);
    // VS Code keeps the document of a deleted file for a while.
    const exists = uri.scheme !== 'file' || (await vscode.workspace.fs.stat(uri).then(Boolean, () => false));
    if (!document || !exists) return 'missing';
    const { textHash, resultHash, offset = 0 } = this.source;
    if (hashOf(document.getText()) !== textHash) return 'changed';
    const cursor = document.positionAt(offset);
    const place = placeOf(document, new vscode.Range(cursor, cursor));
    const now = resultHash ? await this.client.sendRequest(readinessRequest, place).catch(() => undefined) : undefined;
    return now && 'result' in now && hashOf(JSON.stringify(now.result)) !== resultHash ? 'metadata-changed' : 'current';
  }
}

export function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}
