import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { splitCheckRequest } from '../protocol/online';
import { splitChoicesRequest, splitRequest, type DocumentPlace, type EditorSplitChoices } from '../protocol/requests';

import { tablePathProblem } from '../format/table-path';
import { chunksProblem, DEFAULT_CHUNKS } from '../format/chunks';
import type { SplitOptions } from '../rewrites/split/options';
import { resultOf, whileBusy } from './client';
import type { Connector } from './connect';
import { openSql, placeOfCursor } from './documents';
import type { Preview } from './preview';

interface JoinPlace extends DocumentPlace {
  /** Whether a past run showed a hot key, which a split by key would leave in one chunk. */
  isSkewed?: boolean;
}

/** Splits the join at a place, or at the cursor. Given `options`, it asks no questions. */
export async function splitJoin(
  client: LanguageClient,
  preview: Preview,
  connector: Connector,
  given?: JoinPlace | vscode.Uri,
  options?: SplitOptions,
): Promise<void> {
  const place: JoinPlace | undefined = given && !(given instanceof vscode.Uri) ? given : placeOfCursor();
  if (!place) return;
  const choices = resultOf(await whileBusy('Reading the join', client.sendRequest(splitChoicesRequest, place)));
  const chosen = choices && (options ?? (await ask(choices, place.isSkewed)));
  if (!choices || !chosen) return;
  const request = { ...place, range: choices.range, options: chosen };
  const split = resultOf(await whileBusy('Splitting the join', client.sendRequest(splitRequest, request)));
  if (!split) return;
  const checking = connector.isConnected ? client.sendRequest(splitCheckRequest, request) : undefined;
  if ('newFile' in split) await openSql(split.newFile);
  else
    await preview.show(
      { ...place, range: split.edit.range },
      split.edit.newText,
      [split.summary.work[0], split.summary.price[0]].join(' '),
    );
  if (checking) void preview.showCheck(checking);
}

/** Enter takes the default at every step, and Escape gives up. */
async function ask(
  { takesDestination, isByKey, canBeByKey, inputs, advice }: EditorSplitChoices,
  isSkewed = advice?.isSkewed,
): Promise<SplitOptions | undefined> {
  const ways: (vscode.QuickPickItem & Pick<SplitOptions, 'bucket' | 'strategy'>)[] = [
    ...(canBeByKey
      ? [
          {
            strategy: 'key' as const,
            label: 'By key',
            detail: 'Each input is read a fixed number of times. A hot key stays in one chunk.',
          },
        ]
      : []),
    ...inputs.map((bucket) => ({
      label: `By rows of ${bucket}`,
      detail: 'The other inputs are read again for each chunk.',
      bucket,
    })),
  ];
  if (canBeByKey && (isSkewed === true || !isByKey)) ways.push(...ways.splice(0, 1));
  const steps = 1 + Number(takesDestination) + Number(ways.length > 1);
  let step = 0;
  const next = (): { title: string; ignoreFocusOut: true } => ({
    title: steps > 1 ? `Split join (${++step}/${steps})` : 'Split join',
    ignoreFocusOut: true,
  });

  const destination = takesDestination
    ? await vscode.window.showInputBox({
        ...next(),
        prompt: 'A new table for the result. Leave it empty to return the rows.',
        placeHolder: 'dataset.table',
        validateInput: (text) => (text.trim() === '' ? undefined : tablePathProblem(text)),
      })
    : '';
  if (destination === undefined) return undefined;
  const chunks = await vscode.window.showInputBox({
    ...next(),
    prompt: `How many chunks? Use the fewest that do not spill.${advice ? ` The last run suggests ${advice.chunks}.` : ''}`,
    value: String(advice?.chunks ?? DEFAULT_CHUNKS),
    validateInput: (text) => chunksProblem(Number(text)),
  });
  if (chunks === undefined) return undefined;
  const way =
    ways.length > 1
      ? await vscode.window.showQuickPick(ways, { ...next(), placeHolder: 'How should the join be cut?' })
      : { bucket: undefined, strategy: undefined };
  return (
    way && { destination: destination.trim() || undefined, chunks: Number(chunks), bucket: way.bucket, strategy: way.strategy }
  );
}
