import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { checkQueryRequest } from '../protocol/requests';
import { tablePath, tablePathProblem } from '../format/table-path';
import { withStatusBarProgress } from './client';
import { openSql } from './documents';

export async function generateCheckQuery(client: LanguageClient): Promise<void> {
  const first = await askForTable(1, 'Type the name of the table that the original query wrote.');
  const second =
    first &&
    (await askForTable(2, 'Type the name of the table to compare it with, such as the one that the split script wrote.'));
  if (first && second)
    await openSql(await withStatusBarProgress('Reading the tables', client.sendRequest(checkQueryRequest, { first, second })));
}

async function askForTable(step: number, prompt: string): Promise<string | undefined> {
  const title = `Generate a check query (${step}/2)`;
  return tablePath(
    (await vscode.window.showInputBox({
      title,
      prompt,
      placeHolder: 'dataset.table',
      ignoreFocusOut: true,
      validateInput: tablePathProblem,
    })) ?? '',
  );
}
