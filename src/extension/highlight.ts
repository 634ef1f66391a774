import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import type { Highlight } from '../protocol/panel';
import { locateRequest } from '../protocol/requests';
import { isSql } from './client';
import { themeColor, decoration } from './decorations';
import { rangeOf } from './documents';

/** A longer operation, such as a join of a subquery, has the bar on all its lines and the background only on its first. */
const MAX_HIGHLIGHTED_LINES = 6;

/** Highlights the lines of the stage that is selected in a plan. It never moves the cursor, which would select a stage in turn. */
export class StageHighlight implements vscode.Disposable {
  private readonly bar = decoration({
    isWholeLine: true,
    borderWidth: '0 0 0 3px',
    borderStyle: 'solid',
    borderColor: themeColor('stageBorder'),
  });
  private readonly background = decoration({ backgroundColor: themeColor('stageBackground') });
  private readonly listeners: vscode.Disposable[];
  private current?: Highlight & { panel: vscode.WebviewPanel };
  private highlighted?: vscode.TextDocument;

  constructor(private readonly client: LanguageClient) {
    this.listeners = [
      vscode.window.onDidChangeVisibleTextEditors(() => this.current && this.draw(false)),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (document === this.highlighted && contentChanges.length > 0) this.decorate(undefined, []);
      }),
    ];
  }

  dispose(): void {
    for (const each of [...this.listeners, this.bar, this.background]) each.dispose();
  }

  /** Without places, this removes the highlight if it belongs to that panel. */
  async show(panel: vscode.WebviewPanel, highlight?: Highlight): Promise<void> {
    const next = highlight?.places.length ? { ...highlight, panel } : undefined;
    if (!next && this.current?.panel !== panel) return;
    this.current = next;
    await this.draw(next?.reveals === true);
  }

  private async draw(reveals: boolean): Promise<void> {
    const { current, client } = this;
    const documents = vscode.window.visibleTextEditors.map(({ document }) => document).filter(isSql);
    if (!current || documents.length === 0) {
      this.decorate(undefined, []);
      return;
    }
    const { sql, places } = current;
    const visible = documents.map(({ uri }) => uri.toString());
    let found = await client.sendRequest(locateRequest, { sql, places, visible });
    // A model may have some of a stage's operations in its macros.
    if (found.length === 0 && places.length > 1)
      found = await client.sendRequest(locateRequest, { sql, places: places.slice(0, 1), visible });
    if (this.current !== current) return;
    const document = documents.find(({ uri, version }) => uri.toString() === found[0]?.uri && version === found[0].version);
    this.decorate(document, document ? found.map(({ range }) => rangeOf(range)) : [], reveals);
  }

  private decorate(document: vscode.TextDocument | undefined, ranges: vscode.Range[], reveals = false): void {
    this.highlighted = document;
    for (const editor of vscode.window.visibleTextEditors) {
      const shown = editor.document === document ? ranges : [];
      const shortened = (range: vscode.Range): vscode.Range =>
        range.end.line - range.start.line < MAX_HIGHLIGHTED_LINES
          ? range
          : range.with({ end: editor.document.lineAt(range.start).range.end });
      editor.setDecorations(this.bar, shown);
      editor.setDecorations(this.background, shown.map(shortened));
      const start = reveals && shown[0]?.start;
      if (start) editor.revealRange(new vscode.Range(start, start), vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    }
  }
}
