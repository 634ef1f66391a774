import path from 'node:path';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { PARAMETER_EXAMPLES, queryParameter } from '../format/parameter-values';
import { plainText } from '../format/plain-text';
import { estimateRequest, parametersRequest } from '../protocol/online';
import type { PanelView } from '../protocol/panel';
import { isSql, resultWithProgress } from './client';
import type { Connector } from './connect';
import { findDocument } from './documents';
import { inform, warn } from './messages';
import type { Panels } from './panel';
import { sourceOf } from './report-source';
import type { SettingsSync } from './settings';

/** A CodeLens passes an object, a menu passes a `Uri`, and the Command Palette passes nothing. */
type CommandArgument = { uri: string; missing?: string[] } | vscode.Uri | undefined;

export async function showEstimate(
  client: LanguageClient,
  panels: Panels,
  connector: Connector,
  settings: SettingsSync,
  given: CommandArgument,
): Promise<void> {
  const uri = uriOf(given);
  const document = uri && (await findDocument(vscode.Uri.parse(uri)));
  const view = document && (await estimateView(client, connector, settings, document));
  if (view) panels.open(`Estimate: ${path.basename(document.fileName)}`, view, true);
}

export async function estimateView(
  client: LanguageClient,
  connector: Connector,
  settings: SettingsSync,
  document: vscode.TextDocument,
): Promise<PanelView | undefined> {
  if (!(await connector.ensure())) return undefined;
  const uri = document.uri.toString();
  await askForMissingValues(client, settings, uri);
  const source = sourceOf(document);
  const view = await resultWithProgress('Estimating the cost', (token) => client.sendRequest(estimateRequest, { uri }, token));
  return view && { ...view, ...source };
}

export async function setParameters(client: LanguageClient, settings: SettingsSync, given: CommandArgument): Promise<void> {
  const uri = uriOf(given);
  if (!uri) return;
  const names =
    (given && 'missing' in given ? given.missing : undefined) ?? (await client.sendRequest(parametersRequest, { uri }));
  if (names.length === 0) inform('This file has no query parameters, such as @day.');
  await askForValues(settings, names);
}

function uriOf(given: CommandArgument): string | undefined {
  if (given && !(given instanceof vscode.Uri)) return given.uri;
  const document = vscode.window.activeTextEditor?.document;
  if (document && isSql(document)) return document.uri.toString();
  warn('Open a SQL file first.');
  return undefined;
}

export async function askForMissingValues(client: LanguageClient, settings: SettingsSync, uri: string): Promise<void> {
  const names = await client.sendRequest(parametersRequest, { uri });
  await askForValues(
    settings,
    names.filter((name) => !Object.hasOwn(settings.current.parameters, name)),
  );
}

async function askForValues(settings: SettingsSync, names: string[]): Promise<void> {
  for (const name of names) {
    const { parameters } = settings.current;
    const value = await vscode.window.showInputBox({
      title: `Value of @${name}`,
      prompt: `Type a value, such as ${PARAMETER_EXAMPLES}. It is remembered for this workspace.`,
      value: Object.hasOwn(parameters, name) ? parameters[name] : undefined,
      ignoreFocusOut: true,
      validateInput: (text) => describeValue(name, text),
    });
    if (value === undefined) return;
    await settings.remember({ [name]: value });
  }
}

/** The type is inferred from the value, so the user is shown which type it is. */
function describeValue(name: string, text: string): vscode.InputBoxValidationMessage | undefined {
  try {
    const { type, arrayType } = queryParameter(name, text).parameterType;
    const message = `This value has the type ${arrayType ? `ARRAY<${arrayType.type}>` : type}.`;
    return text === '' ? undefined : { message, severity: vscode.InputBoxValidationSeverity.Info };
  } catch (error) {
    return { message: plainText((error as Error).message), severity: vscode.InputBoxValidationSeverity.Error };
  }
}
