import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { listed } from '../format/figures';
import { labelText } from '../format/plain-text';
import { REVIEW_COMMAND, rewritesRequest, SPLIT_COMMAND, type EditorRewrite, type RewritePlace } from '../protocol/requests';
import { resultOf, withStatusBarProgress } from './client';
import { placeOf, placeOfCursor } from './documents';
import { inform } from './messages';

const MAX_REASONS = 3;

/** Previews a rewrite at a place, or at the cursor. Without a name, the user picks one of those that apply. */
export async function rewriteQuery(client: LanguageClient, given?: RewritePlace | vscode.Uri): Promise<void> {
  const place: RewritePlace | undefined = given && !(given instanceof vscode.Uri) ? given : placeOfCursor();
  const found = place && resultOf(await withStatusBarProgress('Reading the query', client.sendRequest(rewritesRequest, place)));
  if (!place || !found) return;
  const { offers, reasons } = found;
  const why = reasons.slice(0, MAX_REASONS).join(' ') || 'There is no join, filter or repeated read here that can be rewritten.';
  if (offers.length === 0) {
    inform(`No rewrite applies. ${why}`);
    return;
  }
  const rewrite = place.name === undefined ? await pick(offers, why) : offers[0];
  if (!rewrite) return;

  const { name, site } = rewrite;
  if ('text' in rewrite) await vscode.commands.executeCommand(REVIEW_COMMAND, rewrite);
  else if (!rewrite.question) await vscode.commands.executeCommand(SPLIT_COMMAND, { ...site, isSkewed: place.isSkewed });
  else {
    const types = await askForTypes(rewrite.title, rewrite.question);
    if (types) await rewriteQuery(client, { ...site, name, types: { ...place.types, ...types } });
  }
}

/** Previews the rewrite of a finding on a line, which counts from 1. */
export async function rewriteLine(
  client: LanguageClient,
  document: vscode.TextDocument,
  line: number,
  name: string,
): Promise<void> {
  const { range } = document.lineAt(Math.min(line, document.lineCount) - 1);
  await rewriteQuery(client, { ...placeOf(document, range), name });
}

/** Asks once for all the columns. They are compared with each other, so they have the same type. */
export async function askForTypes(
  title: string,
  { columns, choices }: { columns: string[]; choices: string[] },
): Promise<Record<string, string> | undefined> {
  const type = await vscode.window.showQuickPick(choices, {
    title,
    placeHolder: `What is the type of ${listed(columns.map((column) => labelText(column, 40)))}? A wrong type only gives an error.`,
    ignoreFocusOut: true,
  });
  return type ? Object.fromEntries(columns.map((column) => [column, type])) : undefined;
}

async function pick(offers: EditorRewrite[], whyNoRewrite: string): Promise<EditorRewrite | undefined> {
  const isOnlySplit = offers.every(({ name }) => name === 'split');
  const items = offers.map((offer) => {
    const { name, title, site, assumes, benefit } = offer;
    const detail =
      name === 'split'
        ? 'Runs the join in smaller chunks that fit in memory. This costs more.'
        : (benefit?.whyNoGain ?? [benefit?.why ?? [], ...assumes].flat().join(' '));
    const note = benefit?.whyNoGain ? ', not recommended' : assumes.length > 0 ? ', check its assumptions' : '';
    return {
      offer,
      label: labelText(title),
      description: `line ${site.range.start.line + 1}${note}`,
      detail: labelText(detail, 300),
    };
  });
  // This is a notification, because the list would cut off a long line.
  if (isOnlySplit) inform(`No rewrite makes this join cheaper. ${whyNoRewrite}`);
  return (
    await vscode.window.showQuickPick(items, {
      title: 'Rewrite query',
      placeHolder: 'Choose a rewrite to preview. The best one is first.',
    })
  )?.offer;
}
