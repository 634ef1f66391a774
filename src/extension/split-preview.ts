import type * as vscode from 'vscode';
import type { SplitCheck } from '../bigquery/split-check';
import type { SplitNotes } from '../protocol/panel';
import type { Answer, DocumentPlace } from '../protocol/requests';
import type { Summary } from '../rewrites/split/summary';
import { DiffPreview } from './diff-preview';
import { inform, warn } from './messages';
import type { Panels } from './panel';

/** Shows a split as a diff, with a panel beside it that says how it runs and what it costs. Both close together. */
export class SplitPreview {
  readonly diff = new DiffPreview('split');

  constructor(private readonly panels: Panels) {}

  /** `dryRun` is the pending dry run of the script, if the workspace is connected. The preview does not wait for it. */
  async show(
    place: DocumentPlace,
    script: string,
    { work, price }: Summary,
    dryRun?: Promise<Answer<SplitCheck>>,
  ): Promise<void> {
    const notes: SplitNotes = { work, price, dryRun: dryRun && 'running' };
    const state: { panel?: vscode.WebviewPanel; isDiscarded?: boolean } = {};
    const onEnd = (isApplied: boolean): void => {
      state.isDiscarded = !isApplied;
      state.panel?.dispose();
    };
    if (!(await this.diff.open(place, script, onEnd))) return;
    const draw = (): void => void state.panel?.webview.postMessage({ kind: 'split-preview', notes });
    state.panel = this.panels.openBesideDiff('Split', ({ type }) => {
      if (type === 'ready') draw();
      else if (type === 'apply' || type === 'discard') void this.diff.close(type === 'apply');
    });
    state.panel.onDidDispose(() => (state.panel = undefined));
    void dryRun?.then((answer) => {
      notes.dryRun = checkIn(answer);
      if (state.panel) draw();
      else if (!state.isDiscarded) reportDryRun(answer);
    });
  }
}

/** For a script that has no preview, or that the user applied before BigQuery answered. */
export function reportDryRun(answer: Answer<SplitCheck>): void {
  const check = checkIn(answer);
  if (check) (check.isAccepted ? inform : warn)(check.message);
}

/** Returns nothing if the dry run was cancelled. */
function checkIn(answer: Answer<SplitCheck>): SplitCheck | undefined {
  if (answer.problem === undefined) return answer.result;
  return answer.problem === '' ? undefined : { isAccepted: false, message: `The split could not be dry-run. ${answer.problem}` };
}
