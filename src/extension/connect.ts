import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, unwatchFile, watchFile } from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { datasetProblem, locationProblem, projectProblem, type Connection } from '../format/connection';
import { plainText } from '../format/plain-text';
import { consentNow, isStillValid, type Consent } from '../protocol/consent';
import { connectionChanged, connectionFailed, connectRequest } from '../protocol/online';
import { onEachStart, resultWithProgress } from './client';
import { inform, warn } from './messages';
import { userSetting } from './settings';

const CONNECTION_KEY = 'connection';
const CONSENT_KEY = 'consent';
const TITLE = 'Connect to BigQuery';

/**
 * The workspace's connection to BigQuery, which is also the user's consent to send its SQL there. It is kept in VS Code's
 * own storage, so no file in the workspace can change it.
 */
export class Connector {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;
  /** The last answers, so that a failed attempt need not be typed again. */
  private draft?: Connection;
  private watched: string[] = [];
  private connectCount = 0;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly client: LanguageClient,
  ) {
    context.subscriptions.push(
      onEachStart(client, () => void this.sync()),
      { dispose: () => this.watch([]) },
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.sync()),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.sync()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration('bqopt.endpoint')) void this.sync();
      }),
      client.onNotification(connectionFailed, async ({ message }) => {
        const failed = this.connectCount;
        const choice = await vscode.window.showWarningMessage(plainText(message), 'Connect Again', 'Disconnect');
        if (choice === 'Connect Again') await this.connect();
        if (choice !== 'Disconnect') return;
        // An extension cannot close its notification, so this one may be about an earlier connection.
        if (!this.isConnected) inform('This workspace is already disconnected from BigQuery.');
        else if (failed !== this.connectCount)
          inform('You have connected again since that message, so the new connection was kept.');
        else await this.disconnect();
      }),
    );
  }

  get connection(): Connection | undefined {
    const saved = vscode.workspace.isTrusted ? this.context.workspaceState.get<Connection>(CONNECTION_KEY) : undefined;
    return saved && withEndpoint(saved);
  }

  get isConnected(): boolean {
    return this.connection !== undefined;
  }

  /** Asks the user to connect if the workspace is not connected. Returns true if it is connected afterwards. */
  async ensure(): Promise<boolean> {
    if (!this.isConnected || !isStillValid(this.consent)) await this.connect();
    return this.isConnected && isStillValid(this.consent);
  }

  async connect(): Promise<void> {
    if (!vscode.workspace.isTrusted) {
      warn('Trust this workspace to connect it to BigQuery.');
      return;
    }
    const chosen = await askForConnection(this.draft ?? this.connection);
    if (!chosen) return;
    this.draft = chosen;
    const isConnected = await resultWithProgress(`Connecting to ${chosen.project}`, (token) =>
      this.client.sendRequest(connectRequest, withEndpoint(chosen), token),
    );
    if (!isConnected) return;
    this.connectCount++;
    await this.context.workspaceState.update(CONSENT_KEY, consentNow(this.disconnectionFiles));
    await this.context.workspaceState.update(CONNECTION_KEY, chosen);
    await this.sync();
    vscode.window.setStatusBarMessage(`Connected to ${chosen.project}`, 5000);
  }

  /** Disconnects every window that has one of this workspace's folders open. */
  async disconnect(): Promise<void> {
    try {
      for (const file of this.disconnectionFiles) {
        mkdirSync(path.dirname(file), { recursive: true });
        appendFileSync(file, `${new Date().toISOString()}\n`);
      }
    } catch (error) {
      warn(
        `Other windows that have this folder open could not be disconnected. Disconnect them too. ${(error as Error).message}`,
      );
    }
    await this.forget();
    await this.sync();
    vscode.window.setStatusBarMessage('Disconnected from BigQuery', 5000);
  }

  /** These are in global storage, because each window gets its own workspace storage, even for the same folder. */
  private get disconnectionFiles(): string[] {
    const folders = vscode.workspace.workspaceFolders?.map(({ uri }) => uri.toString()) ?? [];
    return (folders.length > 0 ? folders : ['']).map((folder) =>
      path.join(this.context.globalStorageUri.fsPath, 'disconnections', createHash('sha256').update(folder).digest('hex')),
    );
  }

  /** The size of each of those files when the user connected. Without a saved size, the file must still be empty. */
  private get consent(): Consent {
    const saved = this.context.workspaceState.get<Consent>(CONSENT_KEY, {});
    return Object.fromEntries(this.disconnectionFiles.map((file) => [file, saved[file] ?? 0]));
  }

  private async forget(): Promise<void> {
    this.draft = this.connection ?? this.draft;
    await this.context.workspaceState.update(CONNECTION_KEY, undefined);
  }

  /** This poll only updates the display. The server checks the files itself before each call. */
  private watch(files: string[]): void {
    for (const file of this.watched) unwatchFile(file, this.checkConsent);
    for (const file of files) watchFile(file, { interval: 1000, persistent: false }, this.checkConsent);
    this.watched = files;
  }

  private readonly checkConsent = (): void => {
    if (!isStillValid(this.consent)) void this.sync();
  };

  private async sync(): Promise<void> {
    if (this.isConnected && !isStillValid(this.consent)) await this.forget();
    this.watch(this.isConnected ? this.disconnectionFiles : []);
    await this.client.sendNotification(connectionChanged, { connection: this.connection, consent: this.consent });
    await vscode.commands.executeCommand('setContext', 'bqopt.isConnected', this.isConnected);
    // The editor's own key for trust can stay unset after a remote window reloads.
    await vscode.commands.executeCommand('setContext', 'bqopt.isUntrusted', !vscode.workspace.isTrusted);
    this.changes.fire();
  }
}

function withEndpoint(connection: Connection): Connection {
  const endpoint = userSetting('endpoint');
  return { ...connection, endpoint: typeof endpoint === 'string' ? nonEmpty(endpoint) : undefined };
}

function nonEmpty(text: string | undefined): string | undefined {
  return text?.trim() === '' ? undefined : text?.trim();
}

async function askForConnection(last: Connection | undefined): Promise<Connection | undefined> {
  const login = await vscode.window.showQuickPick(
    [
      {
        label: 'My gcloud login',
        detail: 'The login that you created with: gcloud auth application-default login',
        usesKey: false,
      },
      { label: 'A key file…', detail: 'The JSON key of a service account', usesKey: true },
    ],
    {
      title: `${TITLE} (1/4)`,
      placeHolder: 'Choose how to log in. SQL that you view here is then sent for free dry runs.',
      ignoreFocusOut: true,
    },
  );
  const defaultUri = last?.keyFile ? vscode.Uri.file(last.keyFile) : undefined;
  const [key] =
    (login?.usesKey &&
      (await vscode.window.showOpenDialog({ title: 'Choose the key file', defaultUri, filters: { Keys: ['json'] } }))) ||
    [];
  if (!login || (login.usesKey && !key)) return undefined;

  const questions = [
    [
      'Type the ID of the Google Cloud project that runs your queries and pays for them.',
      last?.project ?? process.env.GOOGLE_CLOUD_PROJECT,
      projectProblem,
    ],
    [
      'Type the location, such as US or europe-west2. Leave this empty to use the location of the tables.',
      last?.location,
      locationProblem,
    ],
    ['Type the default dataset, for table names that have no dataset. You can leave this empty.', last?.dataset, datasetProblem],
  ] as const;
  const answers: (string | undefined)[] = [];
  for (const [prompt, value, problemOf] of questions) {
    const title = `${TITLE} (${answers.length + 2}/4)`;
    const text = await vscode.window.showInputBox({
      title,
      prompt,
      value,
      ignoreFocusOut: true,
      validateInput: (typed) => plainText(problemOf(typed.trim()) ?? ''),
    });
    if (text === undefined) return undefined;
    answers.push(nonEmpty(text));
  }
  const [project = '', location, dataset] = answers;
  return { project, location, dataset, keyFile: key?.fsPath };
}
