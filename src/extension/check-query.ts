import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { checkQueryRequest } from '../protocol/requests';
import { tablePath, tablePathProblem } from '../format/table-path';
import { whileBusy } from './client';
import { openSql } from './documents';

export async function generateCheckQuery(client: LanguageClient): Promise<void> {
  const first = await askForTable(1, 'The table that the original query wrote.');
  const second = first && (await askForTable(2, 'The table that the script wrote.'));
  if (first && second)
    await openSql(await whileBusy('Reading the tables', client.sendRequest(checkQueryRequest, { first, second })));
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
