import { hasTemplate } from '../../sql/lexer';
import { contains } from '../../sql/range';
import { survivesFailing, type Condition } from '../../sql/scope/conditions';
import type { Input } from '../../sql/scope/model';
import type { Select } from '../../sql/tree';
import type { Subject } from './subject';
import { windowChainOf } from './windows';

/**
 * Whether a condition is in the `ON` of a left join that surely keeps the input's rows. Any later test of the other
 * side could make the join an inner one, so there must be none.
 */
export function onlyDecidesMatch(subject: Subject, input: Input, { join }: Condition): boolean {
  const { node, joins, filters } = input.scope;
  if (node.kind !== 'select' || node.having || node.qualify || !survivesFailing(input, join)) return false;
  const query = subject.outerQueryOf(node);
  return (
    query?.pipes.length === 0 &&
    subject.parentOf(query) === subject.node &&
    !subject.isDefinition &&
    joins.every((each) => each.node.type === 'LEFT') &&
    filters.every((filter) => [...subject.ownersIn(filter)].every((owner) => owner === input))
  );
}

/**
 * Whether a window needs the rows that `reader` filters out by one of `keys`, as it is not partitioned by them. BigQuery
 * drops a window whose value nothing uses, so only one in `QUALIFY`, or one that the reader tests, counts.
 */
export function isBehindWindow(subject: Subject, select: Select, keys: string[], reader: Input): boolean {
  return subject.foldsOf(select).some((call) => {
    if (!call.over) return false;
    const item = subject.parentOf(call);
    const alias = item?.kind === 'item' && subject.parentOf(item) === select ? item.alias : undefined;
    const isUsed =
      (select.qualify !== undefined && contains(select.qualify, call)) ||
      (alias !== undefined &&
        reader.scope.filters.some((filter) => subject.usesIn(filter).some(({ name }) => name.key === alias.key)));
    const windows = isUsed ? windowChainOf(select, call.over) : [];
    const partitionKeys = windows.flatMap(({ partitionBy }) => partitionBy);
    return (
      isUsed &&
      !windows.some((window) => hasTemplate(subject.textOf(window))) &&
      !partitionKeys.some((key) => subject.usesIn(key).some(({ kind, name }) => kind === 'alias' || keys.includes(name.key)))
    );
  });
}
