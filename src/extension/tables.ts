import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { datasetNameProblem } from '../format/connection';
import { plainText } from '../format/plain-text';
import { pullProgressed, pullRequest } from '../protocol/online';
import { tablesQueryRequest } from '../protocol/requests';
import { resultOf, withCancellableProgress } from './client';
import type { Connector } from './connect';
import { openSql } from './documents';
import { warn } from './messages';
import type { SettingsSync } from './settings';

/** `suggested` are the datasets for which the workspace check had no metadata. */
export async function pullTables(
  client: LanguageClient,
  connector: Connector,
  settings: SettingsSync,
  suggested: string[] = [],
): Promise<void> {
  const folder = settings.tablesFolder;
  if (!folder) warn('Open a folder first. The table metadata is saved in that folder.');
  if (!folder || !(await connector.ensure())) return;
  const prompt = `Reading their metadata is free. It is saved in ${vscode.workspace.asRelativePath(folder)}.`;
  const datasets = await askForDatasets('Pull Table Metadata', prompt, suggested.join(' ') || connector.connection?.dataset);
  if (!datasets) return;
  const answer = await withCancellableProgress(client, 'Pulling table metadata', pullProgressed, (token) =>
    client.sendRequest(pullRequest, { datasets, folder }, token),
  );
  // A pull that is cancelled may have saved some datasets.
  settings.watchAndSend();
  const { saved = [], failures = [] } = resultOf(answer) ?? {};
  for (const line of saved) client.info(line, undefined, false);
  for (const line of failures) client.warn(line, undefined, false);
  const lines = [...failures, ...saved].map((line) => line.replace(folder, () => vscode.workspace.asRelativePath(folder)));
  if (lines.length === 0) return;
  const show = failures.length > 0 ? vscode.window.showWarningMessage : vscode.window.showInformationMessage;
  const text = lines.slice(0, 2).join(' ') + (lines.length > 2 ? ` And ${lines.length - 2} more.` : '');
  void show(plainText(text), 'Show Details').then((choice) => choice && client.outputChannel.show());
}

export async function showTablesQuery(client: LanguageClient, settings: SettingsSync): Promise<void> {
  const folder = vscode.workspace.asRelativePath(settings.tablesFolder ?? 'the folder that bqopt.tables names');
  const datasets = await askForDatasets(
    'Write a Query for Table Metadata',
    `Run the query in the BigQuery console, and save its result in ${folder}.`,
  );
  const sql = datasets && resultOf(await client.sendRequest(tablesQueryRequest, { datasets }));
  if (sql) await openSql(sql);
}

async function askForDatasets(title: string, prompt: string, value?: string): Promise<string[] | undefined> {
  const namesIn = (text: string): string[] => text.match(/[^\s,]+/g) ?? [''];
  const text = await vscode.window.showInputBox({
    title,
    prompt: plainText(`Type one or more datasets, separated by spaces. ${prompt}`),
    placeHolder: 'sales other-project.web',
    value,
    ignoreFocusOut: true,
    validateInput: (typed) => namesIn(typed).map(datasetNameProblem).find(Boolean),
  });
  return text === undefined ? undefined : namesIn(text);
}
