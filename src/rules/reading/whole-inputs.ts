import { levelsOf } from '../../rewrites/day-ranges/levels';
import { wildcardNameOf } from '../../semantics/filters/suffixes';
import { keepsRows } from '../../semantics/grouping';
import { hasIncrementalFilter } from '../../semantics/models/merges';
import { isMicrobatch } from '../../semantics/models/own-model';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { OWN_MODEL } from '../../syntax/template/model';
import { findAll } from '../../syntax/walk';
import { mayBeTime } from '../analysis/column-names';
import { isLarge } from '../analysis/sizes';
import { tagsAround, tagsIn } from '../../rewrites/joins/templates';
import { readsTime } from './query-keys';

/**
 * Whether an incremental run groups or ranks all rows of a table before it joins them to the new rows. Groups by a date do not
 * count, because a later filter on that date may still reach the table.
 */
export function isReducedWhole(outer: Semantics, semantics: Semantics, table: Input): boolean {
  const { node, scope, index } = table;
  if (node.kind !== 'table' || table.kind !== 'table' || node.name.model === OWN_MODEL || index > 0) return false;
  if (!isLarge(semantics, table) || isMicrobatch(semantics) || !hasIncrementalFilter(outer) || wildcardNameOf(table))
    return false;
  const [own] = levelsOf(semantics)(table);
  // The query that reduces the rows, after any that only pass them on.
  let level = own;
  const isOpen = ({ scope: each }: Input): boolean =>
    each.inputs.length === 1 &&
    tagsIn(semantics, each.node).length + tagsAround(semantics, each.node).length === 0 &&
    conditionsOf(each).every(
      ({ node: term }) =>
        findAll(term, 'subquery').length + findAll(term, 'template').length === 0 && !readsTime(semantics, term),
    );
  while (isOpen(level.input) && keepsRows(semantics, level.input.scope) && level.above.length === 1 && level.above[0])
    level = level.above[0];
  const { node: select } = level.input.scope;
  if (select.kind !== 'select' || !isOpen(level.input) || !(select.groupBy ?? select.qualify) || scope.node.kind !== 'select')
    return false;
  const isByTime = [
    ...(select.groupBy ? select.items : []),
    ...semantics.multiRowCallsOf(select).flatMap(({ over }) => over?.partitionBy ?? []),
  ].some(
    (part) =>
      !semantics.multiRowCallsOf(select).some((call) => !call.over && part.start <= call.start && call.end <= part.end) &&
      semantics.columnsIn(part).some(({ name }) => mayBeTime(name.key)),
  );
  return !isByTime && level.above.length > 0;
}
