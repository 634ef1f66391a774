import { contains } from '../../syntax/range';
import type { Select } from '../../syntax/tree';
import { windowChainOf } from '../grouping';
import { survivesFailing, type Condition } from '../scope/conditions';
import type { Input } from '../scope/model';
import type { Semantics } from '../semantics';

/**
 * Whether a condition is in the `ON` of a left join that certainly keeps the input's rows. Any later test of the other
 * side could make the join an inner one, so there must be none.
 */
export function onlyDecidesMatch(semantics: Semantics, input: Input, { join }: Condition): boolean {
  const { node, joins, filters } = input.scope;
  if (node.kind !== 'select' || node.having || node.qualify || !survivesFailing(input, join)) return false;
  const query = semantics.outerQueryOf(node);
  return (
    query?.pipes.length === 0 &&
    semantics.parentOf(query) === semantics.node &&
    !semantics.isDefinition &&
    joins.every((each) => each.node.type === 'LEFT') &&
    filters.every((filter) => [...semantics.ownersIn(filter)].every((owner) => owner === input))
  );
}

/**
 * Whether a window needs the rows that `reader` filters out by one of `keys`, because it is not partitioned by them. BigQuery
 * drops an unused window, so a window counts only if it is in `QUALIFY` or the reader tests it.
 */
export function isBehindWindow(semantics: Semantics, select: Select, keys: string[], reader: Input): boolean {
  return semantics.multiRowCallsOf(select).some((call) => {
    if (!call.over) return false;
    const item = semantics.parentOf(call);
    const alias = item?.kind === 'item' && semantics.parentOf(item) === select ? item.alias : undefined;
    const isUsed =
      (select.qualify !== undefined && contains(select.qualify, call)) ||
      (alias !== undefined &&
        reader.scope.filters.some((filter) => semantics.usesIn(filter).some(({ name }) => name.key === alias.key)));
    const windows = isUsed ? windowChainOf(select, call.over) : [];
    const partitionKeys = windows.flatMap(({ partitionBy }) => partitionBy);
    return (
      isUsed &&
      !windows.some((window) => semantics.hasTemplateIn(window)) &&
      !partitionKeys.some((key) => semantics.usesIn(key).some(({ kind, name }) => kind === 'alias' || keys.includes(name.key)))
    );
  });
}
