import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { CONFIG_FILE } from '../format/config-file';
import { plainText } from '../format/plain-text';
import { turnOffRequest, type RuleToTurnOff } from '../protocol/requests';
import { resultOf } from './client';
import { showLine } from './documents';
import { warn } from './messages';

/** Opens the manual that is installed with the extension, so it needs no network. */
export async function showRule(extensionUri: vscode.Uri, rule: string): Promise<void> {
  const page = vscode.Uri.joinPath(extensionUri, 'docs', 'rules.md').with({ fragment: rule });
  // If an earlier manual page has the focus, each link would add another column, so that page is closed.
  const { tabGroups } = vscode.window;
  await tabGroups.close(
    tabGroups.activeTabGroup.tabs.filter(
      ({ input, label }) => input instanceof vscode.TabInputWebview && label.endsWith(' rules.md'),
    ),
  );
  await vscode.commands.executeCommand('markdown.showPreviewToSide', page);
}

/** Edits the nearest `bqopt.json`, or creates one at the top of the file's workspace folder. */
export async function turnOffRule(client: LanguageClient, { rule, uri, configFile }: RuleToTurnOff): Promise<void> {
  const document = vscode.Uri.parse(uri);
  const folder =
    document.scheme === 'file'
      ? (vscode.workspace.getWorkspaceFolder(document)?.uri ?? vscode.Uri.joinPath(document, '..'))
      : vscode.workspace.workspaceFolders?.[0]?.uri;
  const config = configFile ? vscode.Uri.file(configFile) : folder && vscode.Uri.joinPath(folder, CONFIG_FILE);
  if (!config) {
    warn('Open a folder first. The rule is turned off in a bqopt.json file in that folder.');
    return;
  }
  const name = vscode.workspace.asRelativePath(config);
  if (vscode.workspace.textDocuments.some((each) => each.isDirty && each.uri.fsPath === config.fsPath)) {
    warn(`${name} has unsaved changes. Save it, and try again.`);
    return;
  }
  if (!resultOf(await client.sendRequest(turnOffRequest, { rule, file: config.fsPath }))) return;
  void vscode.window.showInformationMessage(plainText(`Turned off ${rule} in ${name}.`), 'Open').then(async (choice) => {
    if (choice) await showLine(config.toString(), 1);
  });
}
