// Follows a query's rows to the step that removes their duplicates. The answers decide findings, and prove nothing for a rewrite.
import { hiddenSqlIn } from '../../rewrites/joins/owners';
import { isBlindToRepeats, isNamedByTemplate } from '../../rewrites/joins/repeats';
import { columnsAtOne } from '../../rewrites/joins/sizes';
import { topWindowOf } from '../../semantics/grouping';
import { itemNamedBy, resultUseOf, shapeOfSelect, starsOf } from '../../semantics/readers';
import { isSelect, type SelectScope, type Semantics } from '../../semantics/semantics';

const MOST_STEPS = 5;
const LOAD_TIME =
  /_(airbyte|sdc|daton)_|(extracted|emitted|ingested|loaded|synced|batched)_at|(load|ingest(ion)?)_(time|ts|date)/i;

/** Whether a query returns the same rows however often its input repeats one: by `DISTINCT`, `GROUP BY` or `ROW_NUMBER() = 1`. */
export function removesDuplicates(semantics: Semantics, { node: select }: SelectScope): boolean {
  const multiRowCalls = semantics.multiRowCallsOf(select);
  // BigQuery rejects a `*` that has more columns than the `GROUP BY`, so such a query is unfinished.
  const { groupBy } = select;
  const isOfStar =
    groupBy && !groupBy.all && multiRowCalls.length === 0 && select.items.length === 1 && starsOf(select).length > 0;
  if (isOfStar && shapeOfSelect(semantics, select).columns.length > groupBy.keys.length) return false;
  if (semantics.isAggregated(select)) return multiRowCalls.every((call) => call.over ?? isBlindToRepeats(call));
  const [rank, another] = multiRowCalls;
  if (!rank) return select.distinct;
  if (another || rank.name !== 'ROW_NUMBER') return false;
  const name = itemNamedBy(semantics, rank)?.alias?.key ?? '';
  if (select.qualify)
    return topWindowOf(semantics, select) !== undefined || columnsAtOne(semantics, select.qualify).includes(name);
  const { readers } = resultUseOf(semantics, select);
  return (
    readers.length > 0 &&
    readers.every(({ scope }) => scope.filters.some((filter) => columnsAtOne(semantics, filter).includes(name)))
  );
}

/** Returns the later query that removes duplicates from a query's rows, if only select lists, filters and unions are in between. */
export function laterDeduplicationOf(semantics: Semantics, scope: SelectScope, steps = MOST_STEPS): SelectScope | undefined {
  const { readers, isUntraced, isLimited } = resultUseOf(semantics, scope.node);
  const [reader, another] = readers;
  if (!reader || another || isUntraced || isLimited || steps === 0) return undefined;
  const next = reader.scope;
  if (!isSelect(next) || next.inputs.length > 1) return undefined;
  const passesRows = semantics.multiRowCallsOf(next.node).length === 0;
  const found = removesDuplicates(semantics, next)
    ? next
    : passesRows
      ? laterDeduplicationOf(semantics, next, steps - 1)
      : undefined;
  return found && !isNamedByTemplate(semantics, reader) && !hiddenSqlIn(semantics, next) ? found : undefined;
}

/** Whether a statement ranks rows by the time when a loader, such as Airbyte or Stitch, added each version of them. */
export function ranksLoadedVersions(semantics: Semantics): boolean {
  const sortKeys = semantics.all('call').flatMap(({ name, over }) => (name === 'ROW_NUMBER' && over?.orderBy[0]) || []);
  return sortKeys.some((key) => key.descending && LOAD_TIME.test(semantics.textOf(key)));
}
