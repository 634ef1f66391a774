import * as vscode from 'vscode';
import {
  DidChangeWatchedFilesNotification,
  FileChangeType,
  LanguageClient,
  State,
  TransportKind,
  type Disposable,
  type NotificationType,
} from 'vscode-languageclient/node';
import { plainText } from '../format/plain-text';
import { warningRaised, type Answer, type ProgressStep } from '../protocol/requests';
import { WATCHED_FILES } from '../protocol/settings';
import { warn } from './messages';

const LANGUAGES = ['sql', 'sql-bigquery', 'bigquery', 'bqsql', 'jinja-sql', 'sqlx'];
const NOT_SEARCHED = /(^|\/)(\.|(node_modules|__pycache__)\/)/;
const CANCELLABLE = { location: vscode.ProgressLocation.Notification, cancellable: true };

/** Analysis runs in a process of its own, so that a huge file never freezes the editor. */
export function createClient(context: vscode.ExtensionContext): LanguageClient {
  const server = { module: context.asAbsolutePath('dist/server.js'), transport: TransportKind.ipc };
  const documentSelector = LANGUAGES.flatMap((language) => ['file', 'untitled'].map((scheme) => ({ language, scheme })));
  const fileEvents = vscode.workspace.createFileSystemWatcher(WATCHED_FILES);
  const client = new LanguageClient('bqopt', 'BigQuery Optimizer', server, { documentSelector, synchronize: { fileEvents } });
  // When a folder is moved or deleted, VS Code reports only the folder. The files in it may describe tables.
  const paths = vscode.workspace.createFileSystemWatcher('**', false, true);
  const notifyIfFolder = async (uri: vscode.Uri, type: FileChangeType): Promise<void> => {
    if (NOT_SEARCHED.test(vscode.workspace.asRelativePath(uri, false))) return;
    // A name with a dot can be a folder, such as `project.dataset`. A deleted path may have been a file or a folder.
    const found = await Promise.resolve(vscode.workspace.fs.stat(uri)).catch(() => undefined);
    if (found?.type !== vscode.FileType.File && client.isRunning())
      await client.sendNotification(DidChangeWatchedFilesNotification.type, { changes: [{ uri: uri.toString(), type }] });
  };
  paths.onDidCreate((uri) => notifyIfFolder(uri, FileChangeType.Created));
  paths.onDidDelete((uri) => notifyIfFolder(uri, FileChangeType.Deleted));
  context.subscriptions.push(
    fileEvents,
    paths,
    client.onNotification(warningRaised, ({ message }) => warn(message)),
  );
  return client;
}

/** Calls `listener` at the first start and after each crash, because a restarted server has lost all its state. */
export function onEachStart(client: LanguageClient, listener: () => void): Disposable {
  return client.onDidChangeState(({ newState }) => {
    if (newState === State.Running) listener();
  });
}

export function isSql({ languageId, uri }: vscode.TextDocument): boolean {
  return LANGUAGES.includes(languageId) && (uri.scheme === 'file' || uri.scheme === 'untitled');
}

/** The result of a call to BigQuery, with progress that the user can cancel. */
export async function resultWithProgress<Result>(
  title: string,
  request: (token: vscode.CancellationToken) => Promise<Answer<Result>>,
): Promise<Result | undefined> {
  return vscode.window.withProgress({ title, ...CANCELLABLE }, async (_, token) => {
    const result = resultOf(await request(token));
    return token.isCancellationRequested ? undefined : result;
  });
}

/** For work that reports its steps, and whose result is used even if the user cancels it. */
export async function withCancellableProgress<Result>(
  client: LanguageClient,
  title: string,
  steps: NotificationType<ProgressStep>,
  request: (token: vscode.CancellationToken) => Promise<Result>,
): Promise<Result> {
  return vscode.window.withProgress({ title, ...CANCELLABLE }, (progress, token) => {
    const listener = client.onNotification(steps, (step) => progress.report({ ...step, message: plainText(step.message) }));
    return request(token).finally(() => void listener.dispose());
  });
}

/** For local work, which is usually quick. The status bar shows the title only if it takes a while. */
export async function withStatusBarProgress<Result>(title: string, work: Promise<Result>): Promise<Result> {
  return vscode.window.withProgress({ title, location: vscode.ProgressLocation.Window }, () => work);
}

/** Returns the result, or shows the problem to the user and returns nothing. */
export function resultOf<Result>(answer: Answer<Result>): Result | undefined {
  if (answer.problem === undefined) return answer.result;
  if (answer.problem !== '') warn(answer.problem);
  return undefined;
}
