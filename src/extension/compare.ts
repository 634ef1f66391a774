import type { LanguageClient } from 'vscode-languageclient/node';
import type { RewriteComparison } from '../bigquery/compare/result';
import { formatBytes } from '../format/figures';
import { comparisonOfferRequest, comparisonProgressed, runComparisonRequest } from '../protocol/online';
import type { ProposedRewrite } from '../protocol/requests';
import { resultOf, resultWithProgress, withCancellableProgress } from './client';
import type { Connector } from './connect';
import { askForMissingValues } from './estimate';
import type { SettingsSync } from './settings';
import { confirmSpending } from './spending';

/** Runs a rewrite and its original, once the user has agreed to the price. `checkBytes` is from an earlier comparison. */
export async function compareOnBigQuery(
  client: LanguageClient,
  connector: Connector,
  settings: SettingsSync,
  rewrite: ProposedRewrite,
  checkBytes?: number,
): Promise<RewriteComparison | undefined> {
  if (!(await connector.ensure())) return undefined;
  await askForMissingValues(client, settings, rewrite.place.uri);
  const offer = await resultWithProgress('Estimating the comparison', (token) =>
    client.sendRequest(comparisonOfferRequest, { ...rewrite, checkBytes }, token),
  );
  if (!offer) return undefined;

  const { original, caveats } = offer;
  const project = connector.connection?.project ?? '';
  const steps =
    'rejection' in original
      ? [
          `BigQuery rejects the original, so no rows can be compared: ${original.rejection}`,
          'The rewrite writes its result to a temporary table.',
        ]
      : [
          'The rewrite runs first and then the original. Each writes to a temporary table, and may run for up to an hour. Then their rows are compared.',
          `A dry run cannot tell how large a result is, so the estimate includes ${formatBytes(offer.checkBytes)} for comparing the rows.`,
        ];
  const isConfirmed = await confirmSpending(offer, {
    question: `Run ${'rejection' in original ? 'the rewrite alone' : 'both queries'}, billed to ${project}?`,
    details: [`${steps.join(' ')} None of your tables is changed.`, ...caveats],
    button: 'Run Comparison',
  });
  if (!isConfirmed) return undefined;
  return resultOf(
    await withCancellableProgress(client, 'Comparing on BigQuery', comparisonProgressed, (token) =>
      client.sendRequest(runComparisonRequest, offer, token),
    ),
  );
}
