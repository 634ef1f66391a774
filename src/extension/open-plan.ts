import path from 'node:path';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { JOB_ID_EXAMPLES, jobReferenceOf } from '../format/job-id';
import { labelText } from '../format/plain-text';
import { runRequest, type RunName } from '../protocol/jobs';
import { jobByIdRequest } from '../protocol/online';
import { compareRequest, planRequest } from '../protocol/requests';
import type { SavedJobs } from '../service/plans';
import { resultOf, resultWithProgress, withStatusBarProgress } from './client';
import type { Connector } from './connect';
import type { Panels } from './panel';

/** A menu passes the clicked file and all selected files. Without them, this opens the job in the editor, or asks for files. */
export async function openPlan(
  client: LanguageClient,
  panels: Panels,
  clicked?: vscode.Uri,
  selected?: unknown,
  column?: vscode.ViewColumn,
): Promise<void> {
  const active = vscode.window.activeTextEditor?.document;
  const looksLikeJob =
    active &&
    /^(jsonl?|plaintext)$/.test(active.languageId) &&
    /"(jobReference|statistics|job_stages|job_id)"\s*:/.test(active.getText());
  const uris =
    urisOf(clicked, selected) ??
    (looksLikeJob
      ? [active.uri]
      : await pickJobFiles("Choose a job's JSON file. For a script, also choose the files of its child jobs"));
  const [first] = uris;
  const view =
    first &&
    resultOf(await withStatusBarProgress('Reading the job', client.sendRequest(planRequest, { sources: uris.map(savedJobsAt) })));
  if (first && view) panels.open(`Plan: ${path.basename(first.path)}`, view, false, column);
}

export async function openPlanFromClipboard(client: LanguageClient, panels: Panels): Promise<void> {
  const sources = [{ name: 'The clipboard', text: await vscode.env.clipboard.readText() }];
  const view = resultOf(await withStatusBarProgress('Reading the job', client.sendRequest(planRequest, { sources })));
  if (view) panels.open('Plan: clipboard', view);
}

export async function compareJobs(
  client: LanguageClient,
  panels: Panels,
  clicked?: vscode.Uri,
  selected?: unknown,
): Promise<void> {
  const uris = urisOf(clicked, selected) ?? (await pickJobFiles('Choose the first job, or both jobs'));
  if (uris.length === 1) uris.push(...(await pickJobFiles('Choose the job to compare it with')));
  const view =
    uris.length > 1 &&
    resultOf(
      await withStatusBarProgress('Reading the jobs', client.sendRequest(compareRequest, { sources: uris.map(savedJobsAt) })),
    );
  if (view) panels.open('Two runs compared', view);
}

export function urisOf(clicked: vscode.Uri | undefined, selected: unknown): vscode.Uri[] | undefined {
  return Array.isArray(selected) && selected.length > 0 ? [...(selected as vscode.Uri[])] : clicked && [clicked];
}

export async function pickJobFiles(title: string): Promise<vscode.Uri[]> {
  return (
    (await vscode.window.showOpenDialog({
      title,
      canSelectMany: true,
      filters: { Jobs: ['json', 'jsonl', 'ndjson', 'csv', 'gz'], 'All files': ['*'] },
    })) ?? []
  );
}

/** Uses the editor's text if it has unsaved changes. */
function savedJobsAt(uri: vscode.Uri): SavedJobs {
  const document = vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri.toString());
  const name = path.basename(uri.path);
  return document && (document.isDirty || uri.scheme !== 'file')
    ? { name, text: document.getText() }
    : { name, path: uri.fsPath };
}

export async function openJob(client: LanguageClient, panels: Panels, connector: Connector): Promise<void> {
  if (!(await connector.ensure())) return;
  const typed = await vscode.window.showInputBox({
    title: 'Open a job',
    placeHolder: JOB_ID_EXAMPLES,
    ignoreFocusOut: true,
    validateInput: (text) => (text === '' || jobReferenceOf(text) ? undefined : 'Type a job ID, or paste a link to a job.'),
  });
  const reference = jobReferenceOf(typed ?? '');
  const view =
    reference && (await resultWithProgress('Fetching the job', (token) => client.sendRequest(jobByIdRequest, reference, token)));
  if (view) panels.open(`Plan: ${reference.id}`, view);
}

export async function showRun(client: LanguageClient, panels: Panels, run: RunName): Promise<void> {
  const view = await resultWithProgress('Opening the job', (token) => client.sendRequest(runRequest, run, token));
  if (view?.kind === 'jobs') panels.open(`Plan: ${labelText(view.jobs[0]?.id ?? 'job', 40)}`, view, true);
}
