import path from 'node:path';
import * as vscode from 'vscode';
import type { DocumentPlace, NewFile } from '../protocol/requests';
import { applyAt, documentAt, PREVIEW_SCHEME_PREFIX, rangeOf, reveal, TEXT_CHANGED } from './documents';
import { warn } from './messages';

interface Proposal {
  uri: vscode.Uri;
  place: DocumentPlace;
  replacement: string;
  newFile?: NewFile;
  before: string;
  after: string;
  /** The column that shows the document, under the diff. */
  column?: vscode.ViewColumn;
  onEnd?: (isApplied: boolean) => void;
}

/** Shows a split or a fix as a diff. The file changes only when the user applies it. */
export class DiffPreview implements vscode.TextDocumentContentProvider {
  readonly scheme: string;
  private proposal?: Proposal;
  private count = 0;

  constructor(private readonly kind: 'split' | 'fix') {
    this.scheme = PREVIEW_SCHEME_PREFIX + kind;
    // A diff that VS Code restored after a reload has lost its proposal, so its Apply button would do nothing.
    void this.closeDiff();
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return uri.query === this.proposal?.uri.query ? this.proposal.after : '';
  }

  /** `onEnd` is called when the diff is applied, discarded, replaced or closed. Returns false if the document has changed. */
  async open(place: DocumentPlace, replacement: string, onEnd: Proposal['onEnd'], newFile?: NewFile): Promise<boolean> {
    await this.closeDiff();
    const document = documentAt(place);
    // The file may have changed while a list or a menu was open. The range would then cover other text.
    if (document?.version !== place.version) {
      warn(TEXT_CHANGED);
      return false;
    }
    const range = rangeOf(place.range);
    const before = document.getText();
    const name = path.basename(document.fileName);
    const uri = vscode.Uri.from({ scheme: this.scheme, path: `/${name}`, query: String(++this.count) });
    const after = before.slice(0, document.offsetAt(range.start)) + replacement + before.slice(document.offsetAt(range.end));
    const proposal: Proposal = (this.proposal = { uri, place, replacement, newFile, before, after, onEnd });

    await vscode.languages.setTextDocumentLanguage(await vscode.workspace.openTextDocument(uri), document.languageId);
    proposal.column = (await reveal(document)).viewColumn;
    await vscode.commands.executeCommand('vscode.diff', document.uri, uri, `${name} ↔ ${this.kind}`, {
      preview: false,
      // Any later column would scroll the new text's left edge out of view.
      selection: new vscode.Range(range.start.line, 0, range.start.line, 0),
    });
    const listener = vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
      if (proposal === this.proposal && (closed.length === 0 || this.tabs.length > 0)) return;
      listener.dispose();
      end(proposal, false);
    });
    return true;
  }

  async close(apply: boolean): Promise<void> {
    const { proposal } = this;
    const document = proposal && documentAt(proposal.place);
    // Closing the panel can move the focus, so it closes first. The focus must end in the document, where Undo works.
    if (proposal) end(proposal, apply);
    // Versions start again when a file is reopened, so the text itself is compared.
    if (proposal && apply)
      await applyAt(
        { ...proposal.place, version: document?.getText() === proposal.before ? document.version : -1 },
        proposal.replacement,
        proposal.newFile,
      );
    if (proposal && document) {
      const { start } = rangeOf(proposal.place.range);
      await reveal(document, new vscode.Range(start, start), proposal.column);
    }
    await this.closeDiff();
  }

  private async closeDiff(): Promise<void> {
    this.proposal = undefined;
    await vscode.window.tabGroups.close(this.tabs);
  }

  private get tabs(): vscode.Tab[] {
    const all = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    return all.filter(({ input }) => input instanceof vscode.TabInputTextDiff && input.modified.scheme === this.scheme);
  }
}

function end(proposal: Proposal, isApplied: boolean): void {
  const { onEnd } = proposal;
  proposal.onEnd = undefined;
  onEnd?.(isApplied);
}
