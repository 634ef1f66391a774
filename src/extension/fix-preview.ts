import path from 'node:path';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { NOT_COMPARED } from '../format/not-compared';
import { formEstimatesRequest } from '../protocol/online';
import type { PanelView, PreviewNotes } from '../protocol/panel';
import type { ProposedRewrite } from '../protocol/requests';
import { compareOnBigQuery } from './compare';
import type { Connector } from './connect';
import { DiffPreview } from './diff-preview';
import { inform } from './messages';
import type { Panels } from './panel';
import type { SettingsSync } from './settings';

interface ShownFix {
  rewrite: ProposedRewrite;
  notes: PreviewNotes;
  /** Absent once the user has closed it. */
  panel?: vscode.WebviewPanel;
  /** The bytes that comparing the rows needs, if the last comparison's limit was too low for that. */
  checkBytes?: number;
}

/** Shows a rewrite or a fix for review as a diff, with a panel beside it that says what it gains and assumes. */
export class FixPreview {
  readonly diff = new DiffPreview('fix');
  private shown?: ShownFix;

  constructor(
    private readonly client: LanguageClient,
    private readonly panels: Panels,
    private readonly connector: Connector,
    private readonly settings: SettingsSync,
  ) {
    connector.onDidChange(() => void (this.shown && this.estimate(this.shown)));
  }

  async show(rewrite: ProposedRewrite): Promise<void> {
    const { name, place, text, title, assumes, benefit, newFile } = rewrite;
    const shown: ShownFix = {
      rewrite,
      notes: { title, assumes, benefit, newFile, whyNotCompared: NOT_COMPARED[name], isComparing: false },
    };
    const end = (): void => {
      if (this.shown === shown) this.setShown(undefined);
      // The user paid for the comparison, so its result stays open after the preview.
      if (shown.notes.result) this.draw(shown);
      else shown.panel?.dispose();
    };
    if (!(await this.diff.open(place, text, end, newFile))) return;
    this.setShown(shown);
    shown.panel = this.panels.openBesideDiff(benefit ? 'Rewrite' : 'Fix', async ({ type }) => {
      if (type === 'ready') this.draw(shown);
      if (shown !== this.shown) return;
      // The plans of a comparison send messages of their own, which leave the preview open.
      if (type === 'compare') await this.compare();
      else if (type === 'apply' || type === 'discard') await this.diff.close(type === 'apply');
    });
    shown.panel.onDidDispose(() => (shown.panel = undefined));
    void this.estimate(shown);
  }

  async compare(): Promise<void> {
    const { shown } = this;
    if (!shown || !isComparable(shown)) {
      inform(
        shown?.notes.whyNotCompared ??
          'There is no rewrite to compare. Preview one first, from a quick fix or with “Rewrite Query”.',
      );
      return;
    }
    if (shown.notes.isComparing) return;
    this.draw(shown, { isComparing: true });
    try {
      const result = await compareOnBigQuery(this.client, this.connector, this.settings, shown.rewrite, shown.checkBytes);
      // The comparison may have asked for parameter values, which the dry runs need too.
      void this.estimate(shown);
      if (!result) return;
      shown.checkBytes = result.checkBytes ?? shown.checkBytes;
      this.draw(shown, { result });
      if (shown.panel) shown.panel.reveal(undefined, true);
      else this.panels.open(resultTitleOf(shown), { kind: 'rewrite-comparison', result });
    } finally {
      this.draw(shown, { isComparing: false });
    }
  }

  private setShown(shown: ShownFix | undefined): void {
    this.shown = shown;
    void vscode.commands.executeCommand('setContext', 'bqopt.isPreviewingRewrite', shown !== undefined && isComparable(shown));
  }

  /** Dry-runs the original and the rewrite. The diff is shown without waiting for this. */
  private async estimate(shown: ShownFix): Promise<void> {
    if (!shown.panel || !isComparable(shown)) return;
    if (!this.connector.isConnected) {
      this.draw(shown, { dryRuns: undefined });
      return;
    }
    this.draw(shown, { dryRuns: 'running' });
    this.draw(shown, { dryRuns: await this.client.sendRequest(formEstimatesRequest, shown.rewrite) });
  }

  private draw(shown: ShownFix, change: Partial<PreviewNotes> = {}): void {
    const notes = (shown.notes = { ...shown.notes, ...change });
    const { panel } = shown;
    const result = shown === this.shown ? undefined : notes.result;
    if (panel && result) panel.title = resultTitleOf(shown);
    const view: PanelView = result ? { kind: 'rewrite-comparison', result } : { kind: 'preview', notes };
    void panel?.webview.postMessage(view);
  }
}

function isComparable({ notes }: ShownFix): boolean {
  return notes.benefit !== undefined && notes.whyNotCompared === undefined;
}

function resultTitleOf({ rewrite }: ShownFix): string {
  return `Compared: ${path.basename(vscode.Uri.parse(rewrite.place.uri).path)}`;
}
