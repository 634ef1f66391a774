import type { FullScan } from '../../semantics/filters/pruning';
import type { Semantics } from '../../semantics/semantics';
import type { Saving, Work } from '../rule';
import { savingUpTo } from './columns-read';
import { isRebuilt } from './table-scale';

export function harmOf(semantics: Semantics, { input, isFilterRequired }: FullScan): string {
  return isFilterRequired
    ? `BigQuery rejects the query, as ${semantics.describe(input)} requires a filter that prunes`
    : `BigQuery reads every partition of ${semantics.describe(input)}`;
}

/**
 * A table's partitions speak for its size, unless it is built with few rows. A query that BigQuery rejects matters at any size.
 * Reading a table whole needs other evidence where both it and its reader are rebuilt by every run.
 */
export function workOf(semantics: Semantics, { input, isFilterRequired }: FullScan): Work | undefined {
  const isRoutine =
    semantics.context.model !== undefined && semantics.context.model !== 'incremental' && isRebuilt(semantics, input);
  return isFilterRequired ? undefined : { measure: 'reads', inputs: [input], mattersUnlessSmall: !isRoutine };
}

/** Where BigQuery rejects the query, nothing is billed and the size is beside the point. */
export function savingOf(semantics: Semantics, { input, isFilterRequired }: FullScan): Saving | undefined {
  return isFilterRequired ? undefined : savingUpTo(semantics, [input]);
}
