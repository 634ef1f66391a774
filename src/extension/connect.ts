import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, unwatchFile, watchFile } from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { datasetProblem, locationProblem, projectProblem, type Connection } from '../format/connection';
import { plainText } from '../format/plain-text';
import { consentNow, stillHolds, type Consent } from '../protocol/consent';
import { connectionChanged, connectionFailed, connectRequest } from '../protocol/online';
import { onEachStart, resultWithProgress } from './client';
import { warn } from './messages';
import { userSetting } from './settings';

const CONNECTION_KEY = 'connection';
const CONSENT_KEY = 'consent';
const TITLE = 'Connect to BigQuery';

/**
 * The user's consent to send this workspace's SQL, and where to. It is kept in the editor's own storage, where no file
 * of a workspace can reach it.
 */
export class Connector {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;
  /** The last answers, so that a failed attempt need not be typed again. */
  private draft?: Connection;
  private watched: string[] = [];

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly client: LanguageClient,
  ) {
    context.subscriptions.push(
      onEachStart(client, () => void this.resume()),
      { dispose: () => this.watch([]) },
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.resume()),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.resume()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration('bqopt.endpoint')) void this.resume();
      }),
      client.onNotification(connectionFailed, async ({ message }) => {
        const choice = await vscode.window.showWarningMessage(plainText(message), 'Connect again', 'Disconnect');
        if (choice) await (choice === 'Disconnect' ? this.disconnect() : this.connect());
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

  /** For a command that needs BigQuery. */
  async ensure(): Promise<boolean> {
    if (!this.isConnected || !stillHolds(this.consent)) await this.connect();
    return this.isConnected && stillHolds(this.consent);
  }

  async connect(): Promise<void> {
    if (!vscode.workspace.isTrusted) {
      warn('Trust this workspace to connect it to BigQuery.');
      return;
    }
    const chosen = await ask(this.draft ?? this.connection);
    if (!chosen) return;
    this.draft = chosen;
    const isConnected = await resultWithProgress(`Connecting to ${chosen.project}`, (token) =>
      this.client.sendRequest(connectRequest, withEndpoint(chosen), token),
    );
    if (!isConnected) return;
    await this.context.workspaceState.update(CONSENT_KEY, consentNow(this.disconnectionFiles));
    await this.context.workspaceState.update(CONNECTION_KEY, chosen);
    await this.resume();
    vscode.window.setStatusBarMessage(`Connected to ${chosen.project}`, 5000);
  }

  /** In every window on one of these folders. */
  async disconnect(): Promise<void> {
    try {
      for (const file of this.disconnectionFiles) {
        mkdirSync(path.dirname(file), { recursive: true });
        appendFileSync(file, `${new Date().toISOString()}\n`);
      }
    } catch (error) {
      warn(`Disconnect any other window on this folder too, as it could not be told. ${(error as Error).message}`);
    }
    await this.forget();
    await this.resume();
  }

  /** In the extension's global storage, since a second window gets another folder for its workspace's. */
  private get disconnectionFiles(): string[] {
    const folders = vscode.workspace.workspaceFolders?.map(({ uri }) => uri.toString()) ?? [];
    return (folders.length > 0 ? folders : ['']).map((folder) =>
      path.join(this.context.globalStorageUri.fsPath, 'disconnections', createHash('sha256').update(folder).digest('hex')),
    );
  }

  /** A folder with no size on record must never have been disconnected. */
  private get consent(): Consent {
    const saved = this.context.workspaceState.get<Consent>(CONSENT_KEY, {});
    return Object.fromEntries(this.disconnectionFiles.map((file) => [file, saved[file] ?? 0]));
  }

  private async forget(): Promise<void> {
    this.draft = this.connection ?? this.draft;
    await this.context.workspaceState.update(CONNECTION_KEY, undefined);
  }

  /** Only the display waits for this poll. The server looks for itself before each call. */
  private watch(files: string[]): void {
    for (const file of this.watched) unwatchFile(file, this.checkConsent);
    for (const file of files) watchFile(file, { interval: 1000, persistent: false }, this.checkConsent);
    this.watched = files;
  }

  private readonly checkConsent = (): void => {
    if (!stillHolds(this.consent)) void this.resume();
  };

  private async resume(): Promise<void> {
    if (this.isConnected && !stillHolds(this.consent)) await this.forget();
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

async function ask(last: Connection | undefined): Promise<Connection | undefined> {
  const login = await vscode.window.showQuickPick(
    [
      { label: 'My gcloud login', detail: 'From `gcloud auth application-default login`', usesKey: false },
      { label: 'A key file…', detail: "A service account's key, as JSON", usesKey: true },
    ],
    {
      title: `${TITLE} (1/4)`,
      placeHolder: 'The SQL that you view in this workspace will be sent for free dry runs',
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
    ['The project that runs and pays for queries.', last?.project ?? process.env.GOOGLE_CLOUD_PROJECT, projectProblem],
    [
      'The location, such as US or europe-west2. Leave it empty for BigQuery to go by the tables.',
      last?.location,
      locationProblem,
    ],
    ['The dataset of tables that are named without one. It may be empty.', last?.dataset, datasetProblem],
  ] as const;
  const answers: (string | undefined)[] = [];
  for (const [prompt, value, problemOf] of questions) {
    const title = `${TITLE} (${answers.length + 2}/4)`;
    const text = await vscode.window.showInputBox({
      title,
      prompt,
      value,
      ignoreFocusOut: true,
      validateInput: (typed) => problemOf(typed.trim()),
    });
    if (text === undefined) return undefined;
    answers.push(nonEmpty(text));
  }
  const [project = '', location, dataset] = answers;
  return { project, location, dataset, keyFile: key?.fsPath };
}
