import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { APPLY_EDIT_COMMAND, SPLIT_COMMAND } from '../protocol/requests';
import { generateCheckQuery } from './check-query';
import { startClient } from './client';
import { applyAt } from './documents';
import { compareJobs, openPlan, openPlanFromClipboard } from './open-plan';
import { PlanPanels } from './panel';
import { SplitPreview } from './preview';
import { splitJoin } from './split';

let client: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  client = await startClient(context);
  const panels = new PlanPanels(context.extensionUri, client);
  const preview = new SplitPreview();
  const commands = {
    [SPLIT_COMMAND]: splitJoin.bind(undefined, client, preview),
    [APPLY_EDIT_COMMAND]: applyAt,
    'bqopt.applySplit': () => preview.close(true),
    'bqopt.discardSplit': () => preview.close(false),
    'bqopt.generateCheckQuery': generateCheckQuery.bind(undefined, client),
    'bqopt.openPlan': openPlan.bind(undefined, client, panels),
    'bqopt.openPlanFromClipboard': openPlanFromClipboard.bind(undefined, client, panels),
    'bqopt.compareJobs': compareJobs.bind(undefined, client, panels),
  };
  context.subscriptions.push(
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(name, run)),
    vscode.workspace.registerTextDocumentContentProvider(SplitPreview.scheme, preview),
    vscode.window.registerWebviewPanelSerializer(PlanPanels.viewType, panels),
  );
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}
