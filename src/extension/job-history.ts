import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { formatDay } from '../format/dates';
import { formatBytes } from '../format/figures';
import { projectName } from '../format/job-list';
import { labelText } from '../format/plain-text';
import { clearHistoryRequest, historyChanged, storageChanged, storedProjectsRequest } from '../protocol/jobs';
import { onEachStart, resultOf } from './client';
import { closeReports } from './cost-report';
import { examplesFolder } from './examples';
import { inform } from './messages';

const PROJECTS_KEY = 'historyProjects';

type ProjectItem = vscode.QuickPickItem & { project?: string };

/** Tells the server where past jobs are stored, and remembers which projects' jobs this workspace uses. */
export class JobHistory {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly client: LanguageClient,
  ) {
    context.subscriptions.push(
      onEachStart(client, () => this.sendStorage()),
      client.onNotification(historyChanged, async ({ projects, hasJobs }) => {
        await context.workspaceState.update(PROJECTS_KEY, projects);
        await vscode.commands.executeCommand('setContext', 'bqopt.hasJobs', hasJobs);
        this.changes.fire();
      }),
    );
  }

  /** Returns nothing if the user cancels, or if no jobs are stored. */
  async pickProject(): Promise<string | undefined> {
    const items = await this.storedProjects();
    if (items?.length === 0) inform('No jobs are stored yet. Open a cost report from exported files or from BigQuery first.');
    if (!items || items.length < 2) return items?.[0]?.project;
    return (await vscode.window.showQuickPick(items, { title: 'Cost report', placeHolder: 'Choose a project.' }))?.project;
  }

  async clear(): Promise<void> {
    const items = await this.storedProjects();
    if (!items) return;
    const all: ProjectItem = { label: 'All projects' };
    const chosen = items.length < 2 ? all : await vscode.window.showQuickPick([...items, all], { title: 'Clear job history' });
    if (!chosen) return;
    const { project } = chosen;
    const names = (project === undefined ? items : [chosen]).map(({ label }) => label).join(', ');
    const detail = `${names && `${names}\n\n`}This deletes the jobs and their SQL from this computer, for every workspace, and closes their cost reports. Your exported files and the jobs in BigQuery are not changed.`;
    if (!(await vscode.window.showWarningMessage('Clear the stored job history?', { modal: true, detail }, 'Clear History')))
      return;
    if (!resultOf(await this.client.sendRequest(clearHistoryRequest, { project }))) return;
    await closeReports(project === undefined ? [] : items.flatMap((item) => (item === chosen ? [] : (item.project ?? []))));
    inform('The job history was cleared.');
  }

  private async storedProjects(): Promise<ProjectItem[] | undefined> {
    return resultOf(await this.client.sendRequest(storedProjectsRequest, {}))?.map(({ project, bytes, savedMs }) => ({
      project,
      label: labelText(projectName(project)),
      description: `${formatBytes(bytes)}, saved ${formatDay(savedMs)}`,
    }));
  }

  /** The server loads the stored jobs only when a CodeLens, the list of jobs or a report needs them. */
  private sendStorage(): void {
    const { context } = this;
    const projects = context.workspaceState.get<string[]>(PROJECTS_KEY, []);
    const folder = vscode.Uri.joinPath(context.globalStorageUri, 'history').fsPath;
    void this.client.sendNotification(storageChanged, { folder, projects, examples: examplesFolder(context).fsPath });
    void vscode.commands.executeCommand('setContext', 'bqopt.hasJobs', projects.length > 0);
  }
}
