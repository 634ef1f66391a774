import path from 'node:path';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import type { ProxySetting } from '../format/connection';
import type { ParameterValues } from '../format/parameter-values';
import { parseBytes } from '../format/figures';
import { PULLED_TABLES_FOLDER } from '../format/table-files';
import { settingsChanged, type EditorSettings } from '../protocol/requests';
import { commonSettings } from '../protocol/settings';
import { onEachStart } from './client';

const PARAMETERS_KEY = 'parameters';

/** Keeps the server's copy of the settings, the saved table metadata and the query parameters current. */
export class SettingsFeed {
  private watchers: vscode.FileSystemWatcher[] = [];
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly client: LanguageClient,
  ) {
    context.subscriptions.push(
      onEachStart(client, () => this.follow()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.follow()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration('bqopt') || change.affectsConfiguration('http')) this.follow();
      }),
      this,
    );
  }

  get current(): EditorSettings {
    const settings = vscode.workspace.getConfiguration('bqopt');
    const folders = vscode.workspace.workspaceFolders?.map(({ name, uri }) => ({ name, path: uri.fsPath })) ?? [];
    return {
      ...commonSettings((name) => settings.get(name), folders),
      estimatesAsYouType: userSetting('estimateAsYouType') !== false,
      warnAboveBytes: parseBytes(String(settings.get<string | number>('warnAbove'))),
      parameters: this.context.workspaceState.get(PARAMETERS_KEY, {}),
      proxy: editorProxy(),
    };
  }

  /** Where table metadata is saved, or would be. */
  get tablesFolder(): string | undefined {
    const { tablesFolder, root } = this.current;
    return tablesFolder ?? (root && path.join(root, PULLED_TABLES_FOLDER));
  }

  async remember(parameters: ParameterValues): Promise<void> {
    await this.context.workspaceState.update(PARAMETERS_KEY, { ...this.current.parameters, ...parameters });
    await this.send();
  }

  private send(): Promise<void> {
    return this.client.sendNotification(settingsChanged, this.current);
  }

  /** Has the server read the table metadata, now and after each change. */
  follow(): void {
    const { tablesFolder } = this;
    this.dispose();
    // The first sees a file or a folder of that name come and go, and the second what is in the folder.
    const patterns = tablesFolder
      ? [
          new vscode.RelativePattern(path.dirname(tablesFolder), path.basename(tablesFolder)),
          new vscode.RelativePattern(tablesFolder, '**'),
        ]
      : [];
    this.watchers = patterns.map((pattern) => vscode.workspace.createFileSystemWatcher(pattern));
    // Saving many tables at once is one change.
    const sendSoon = (): void => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => void this.send(), 300);
    };
    for (const event of this.watchers.flatMap((each) => [each.onDidChange, each.onDidCreate, each.onDidDelete])) event(sendSoon);
    void this.send();
  }

  dispose(): void {
    for (const watcher of this.watchers) watcher.dispose();
  }
}

/** The editor applies its proxy to extensions, but not to a server that one starts. */
function editorProxy(): ProxySetting | undefined {
  const [url, exceptions, support] = ['proxy', 'noProxy', 'proxySupport'].map((name) => userSetting(name, 'http'));
  if (typeof url !== 'string' || url.trim() === '' || support === 'off') return undefined;
  return { url: url.trim(), exceptions: Array.isArray(exceptions) ? exceptions.map(String) : [] };
}

/** A setting as the user gave it, whatever a workspace says. */
export function userSetting(name: string, section = 'bqopt'): unknown {
  return vscode.workspace.getConfiguration(section).inspect(name)?.globalValue;
}
