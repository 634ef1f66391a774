import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { labelText } from '../format/plain-text';
import { JOB_ORDERS, type JobOrder, type JobRow } from '../jobs/history/job-row';
import { jobRowsRequest, SHOW_RUN_COMMAND } from '../protocol/online';
import type { Connector } from './connect';

export const MORE_JOBS_COMMAND = 'bqopt.moreJobs';
const ICONS = { pending: 'clock', running: 'sync~spin', done: 'pass', failed: 'error', cancelled: 'circle-slash' };

type Entry = (JobRow & { isInGroup?: boolean }) | 'more';

/** The user's recent jobs, with the runs of one query under one row. */
export class JobTree implements vscode.TreeDataProvider<Entry> {
  private readonly changes = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changes.event;
  readonly view = vscode.window.createTreeView('bqopt.jobs', { treeDataProvider: this });
  private order: JobOrder = 'recent';
  private load?: 'first' | 'next' = 'first';
  private loading?: vscode.CancellationTokenSource;

  constructor(
    private readonly client: LanguageClient,
    connector: Connector,
  ) {
    connector.onDidChange(() => this.refresh('first'));
  }

  refresh(load?: 'first' | 'next'): void {
    this.loading?.cancel();
    this.load = load ?? this.load;
    this.changes.fire(undefined);
  }

  async sort(): Promise<void> {
    const items = Object.entries(JOB_ORDERS).map(([order, label]) => ({ label, order: order as JobOrder }));
    this.order = (await vscode.window.showQuickPick(items, { title: 'Sort jobs' }))?.order ?? this.order;
    this.refresh();
  }

  async getChildren(parent?: Entry): Promise<Entry[]> {
    if (parent) return parent === 'more' ? [] : parent.runs.map((run) => ({ ...run, isInGroup: true }));
    const { order, load } = this;
    const { token } = (this.loading = new vscode.CancellationTokenSource());
    const answer = await this.client.sendRequest(jobRowsRequest, { order, load }, token);
    if (token.isCancellationRequested) return [];
    this.view.description = JOB_ORDERS[order];
    this.view.message = answer.problem ?? (answer.result.rows.length === 0 ? 'You have no jobs in this project.' : undefined);
    if (answer.problem !== undefined) return [];
    this.load = undefined;
    return answer.result.hasMore ? [...answer.result.rows, 'more'] : answer.result.rows;
  }

  getTreeItem(entry: Entry): vscode.TreeItem {
    if (entry === 'more') {
      const command = { title: 'Load', command: MORE_JOBS_COMMAND };
      return Object.assign(new vscode.TreeItem('Load older jobs'), { iconPath: new vscode.ThemeIcon('ellipsis'), command });
    }
    const { key, title, figures, state, recent, runs, isInGroup } = entry;
    const when =
      recent === undefined
        ? key
        : new Date(recent).toLocaleString(vscode.env.language, { dateStyle: 'medium', timeStyle: 'short' });
    const isGroup = runs.length > 0;
    // SQL is long, so the figures come first.
    return Object.assign(new vscode.TreeItem(labelText(figures || when)), {
      id: `${isGroup ? 'group' : 'job'} ${key}`,
      description: labelText(isInGroup ? when : title),
      tooltip: [title, figures, isGroup ? `Last run ${when}` : `${when} · ${key}`].join('\n'),
      iconPath: new vscode.ThemeIcon(isGroup ? 'layers' : ICONS[state ?? 'done']),
      collapsibleState: isGroup ? vscode.TreeItemCollapsibleState.Collapsed : vscode.TreeItemCollapsibleState.None,
      command: isGroup ? undefined : { title: 'Open plan', command: SHOW_RUN_COMMAND, arguments: [{ key }] },
    });
  }
}
