import type { FullScan } from '../../semantics/filters/pruning';
import type { Semantics } from '../../semantics/semantics';
import type { Saving, Work } from '../rule';
import { savingUpTo } from './columns-read';
import { isRebuilt } from './table-scale';

export function effectOfScan(semantics: Semantics, { input, isFilterRequired }: FullScan): string {
  const { shownBy } = input.metadata?.partitioning ?? {};
  const evidence = shownBy ? `, which is partitioned by ingestion time according to a filter in ${shownBy}` : '';
  return isFilterRequired
    ? `BigQuery rejects the query, because ${semantics.describe(input)} requires a partition filter`
    : `BigQuery reads every partition of ${semantics.describe(input)}${evidence}`;
}

/**
 * A partitioned table counts as large unless it is built with few rows. If every run rebuilds both the table and its reader,
 * other evidence is needed. A query that BigQuery rejects matters at any size.
 */
export function workOf(semantics: Semantics, { input, isFilterRequired }: FullScan): Work | undefined {
  const isRoutine =
    semantics.context.model !== undefined && semantics.context.model !== 'incremental' && isRebuilt(semantics, input);
  return isFilterRequired ? undefined : { measure: 'reads', inputs: [input], mattersUnlessSmall: !isRoutine };
}

/** Returns undefined if BigQuery rejects the query, because nothing is billed then. */
export function savingOf(semantics: Semantics, { input, isFilterRequired }: FullScan): Saving | undefined {
  return isFilterRequired ? undefined : savingUpTo(semantics, [input]);
}
