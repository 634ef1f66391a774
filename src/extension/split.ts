import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { splitCheckRequest } from '../protocol/online';
import { splitChoicesRequest, splitRequest, type DocumentPlace } from '../protocol/requests';
import type { SplitOptions } from '../rewrites/split/options';
import { resultOf, withStatusBarProgress } from './client';
import type { Connector } from './connect';
import { openSql, placeOfCursor } from './documents';
import { reportDryRun, type SplitPreview } from './split-preview';
import { askForSplitOptions } from './split-questions';

interface JoinPlace extends DocumentPlace {
  /** Whether a past run showed a very frequent key, which a split by key would leave in one chunk. */
  isSkewed?: boolean;
}

/** Splits the join at a place, or at the cursor. Given `options`, it asks no questions. */
export async function splitJoin(
  client: LanguageClient,
  preview: SplitPreview,
  connector: Connector,
  given?: JoinPlace | vscode.Uri,
  options?: SplitOptions,
): Promise<void> {
  const place: JoinPlace | undefined = given && !(given instanceof vscode.Uri) ? given : placeOfCursor();
  if (!place) return;
  const choices = resultOf(await withStatusBarProgress('Reading the join', client.sendRequest(splitChoicesRequest, place)));
  if (!choices) return;
  const join = { ...place, range: choices.range };
  const bytesBilledWith = async (tried: SplitOptions): Promise<number | undefined> => {
    const answer = await client.sendRequest(splitRequest, { ...join, options: tried });
    return answer.problem === undefined ? (answer.result.summary.figures.bytesAfter ?? undefined) : undefined;
  };
  const chosen = options ?? (await askForSplitOptions(choices, place.isSkewed, bytesBilledWith));
  if (!chosen) return;
  const request = { ...join, options: chosen };
  const split = resultOf(await withStatusBarProgress('Splitting the join', client.sendRequest(splitRequest, request)));
  if (!split) return;
  const dryRun = connector.isConnected ? client.sendRequest(splitCheckRequest, request) : undefined;
  if ('edit' in split) await preview.show({ ...place, range: split.edit.range }, split.edit.newText, split.summary, dryRun);
  else {
    await openSql(split.newFile);
    void dryRun?.then(reportDryRun);
  }
}
