import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { counted, listed } from '../format/figures';
import { tuneRequest, tuningOfferRequest, tuningProgressed, tuningSizesRequest } from '../protocol/online';
import type { DocumentPlace } from '../protocol/requests';
import { resultOf, resultWithProgress, withCancellableProgress } from './client';
import type { Connector } from './connect';
import { documentAt, placeOfCursor } from './documents';
import type { Panels } from './panel';
import { currentPrices } from './settings';
import { confirmSpending } from './spending';
import { applyTunedSize } from './tuned-size';

const MAX_TRIALS = 8;

export async function tuneChunkSize(
  client: LanguageClient,
  panels: Panels,
  connector: Connector,
  given?: DocumentPlace | vscode.Uri,
): Promise<void> {
  const place = given && !(given instanceof vscode.Uri) ? given : placeOfCursor();
  const suggestion = place && resultOf(await client.sendRequest(tuningSizesRequest, place));
  const sizes = suggestion && (await connector.ensure()) && (await askForSizes(suggestion.sizes, suggestion.buckets));
  if (!place || !sizes) return;
  const offer = await resultWithProgress('Estimating the trials', (token) =>
    client.sendRequest(tuningOfferRequest, { ...place, sizes }, token),
  );
  if (!offer) return;

  const isConfirmed = await confirmSpending(offer, {
    question: `Run ${counted(sizes.length, 'billed trial')} in ${connector.connection?.project ?? ''}?`,
    details: [
      `Tuning copies the inputs once, then runs one chunk of each size (${listed(sizes.map(String))}). It stops at the first size that spills to disk, and writes only temporary tables.`,
    ],
    button: 'Run Trials',
  });
  if (!isConfirmed) return;

  const tuning = resultOf(
    await withCancellableProgress(client, 'Tuning the chunk size', tuningProgressed, (token) =>
      client.sendRequest(tuneRequest, offer, token),
    ),
  );
  if (!tuning) return;
  const script = { uri: place.uri, key: offer.key };
  panels.open('Chunk size', { kind: 'tuning', tuning, script, perTiB: currentPrices().perTiB });
  // If the user has closed the file, it is changed only when they press the panel's button.
  if (tuning.best !== undefined && documentAt(place)) await applyTunedSize(client, script, tuning.best, false);
}

async function askForSizes(suggested: number[], buckets: number): Promise<number[] | undefined> {
  const sizesIn = (text: string): number[] =>
    [
      ...new Set(
        text
          .trim()
          .split(/[\s,]+/)
          .map(Number),
      ),
    ].sort((first, second) => first - second);
  const areValid = (sizes: number[]): boolean =>
    sizes.length <= MAX_TRIALS && sizes.every((size) => Number.isInteger(size) && size >= 1 && size <= buckets);
  const text = await vscode.window.showInputBox({
    title: 'Tune chunk size',
    prompt: `Type the chunk sizes to try. Size 1 gives ${counted(buckets, 'chunk')}, and a larger size gives fewer. You will see the price before anything runs.`,
    value: suggested.join(', '),
    ignoreFocusOut: true,
    validateInput: (typed) =>
      areValid(sizesIn(typed)) ? undefined : `Type up to ${MAX_TRIALS} whole numbers from 1 to ${buckets}.`,
  });
  return text === undefined ? undefined : sizesIn(text);
}
