import path from 'node:path';
import * as vscode from 'vscode';
import { LanguageClient, State, TransportKind } from 'vscode-languageclient/node';
import { plainText } from '../format/plain-text';
import { DEFAULT_PRICES } from '../format/prices';
import { settingsChanged, type Answer, type Settings } from '../protocol/requests';

const LANGUAGES = ['sql', 'sql-bigquery', 'bigquery', 'bqsql', 'jinja-sql', 'sqlx'];

/** Analysis runs in a process of its own, so that a huge file never freezes the editor. */
export async function startClient(context: vscode.ExtensionContext): Promise<LanguageClient> {
  const server = { module: context.asAbsolutePath('dist/server.js'), transport: TransportKind.ipc };
  const documentSelector = LANGUAGES.flatMap((language) => ['file', 'untitled'].map((scheme) => ({ language, scheme })));
  const client = new LanguageClient('bqopt', 'BigQuery Optimizer', server, { documentSelector });

  let watcher: vscode.FileSystemWatcher | undefined;
  let timer: NodeJS.Timeout | undefined;
  const send = (): void => void client.sendNotification(settingsChanged, readSettings());
  // Saving many tables at once is one change.
  const sendSoon = (): void => {
    clearTimeout(timer);
    timer = setTimeout(send, 300);
  };
  const follow = (): void => {
    const { tablesFolder } = readSettings();
    watcher?.dispose();
    watcher = tablesFolder
      ? vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(tablesFolder, '**/*.json'))
      : undefined;
    for (const event of watcher ? [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete] : []) event(sendSoon);
    send();
  };
  context.subscriptions.push(
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Running) follow();
    }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration('bqopt')) follow();
    }),
    { dispose: () => watcher?.dispose() as unknown },
  );
  await client.start();
  return client;
}

/** The result, or nothing once the user has been told why there is none. */
export function resultOf<Result>(answer: Answer<Result>): Result | undefined {
  if (answer.problem === undefined) return answer.result;
  void vscode.window.showWarningMessage(plainText(answer.problem));
  return undefined;
}

function readSettings(): Settings {
  const settings = vscode.workspace.getConfiguration('bqopt');
  const price = (name: string, fallback: number): number => {
    const value = settings.get(name);
    return typeof value === 'number' && value >= 0 ? value : fallback;
  };
  const tables = settings.get<string>('tables');
  const root = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  return {
    prices: {
      perTiB: price('pricePerTiB', DEFAULT_PRICES.perTiB),
      perSlotHour: price('pricePerSlotHour', DEFAULT_PRICES.perSlotHour),
    },
    tablesFolder: tables && (root ?? path.isAbsolute(tables)) ? path.resolve(root ?? '', tables) : undefined,
  };
}
