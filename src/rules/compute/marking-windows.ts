import { groupKeysOf, windowChainOf } from '../../semantics/grouping';
import { columnKeyOf } from '../../semantics/joins/comparisons';
import type { NameUse } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Call, Expression, Select } from '../../syntax/tree';

/** The aggregates that return the value of the picked row if all other rows are NULL. */
const TAKES_VALUE = /^(MAX|MIN|ANY_VALUE)$/;

/**
 * Returns the windows of a `SELECT` if each only picks a partition's first or last row for an outer `GROUP BY` on the same
 * keys.
 */
export function markingWindowsOf(semantics: Semantics, { node: select }: SelectScope): Call[] {
  const calls = semantics.foldsOf(select);
  const query = calls[0]?.over && !select.qualify && !select.distinct ? semantics.parentOf(select) : undefined;
  const [reader, another] = query?.kind === 'query' ? semantics.readersOf(query) : [];
  const outer = reader?.scope.node;
  if (!reader || another || outer?.kind !== 'select' || !outer.groupBy || reader.scope.inputs.length > 1 || outer.where)
    return [];
  const groups = namesOf(semantics, groupKeysOf(semantics, outer));
  const marks = (call: Call): boolean => {
    const item = semantics.parentOf(call);
    if (!call.over || item?.kind !== 'item' || !item.alias) return false;
    const chain = windowChainOf(select, call.over);
    const isExtreme = /^(MIN|MAX)$/.test(call.name) && chain.every(({ orderBy }) => orderBy.length === 0);
    const keys = namesOf(
      semantics,
      chain.flatMap(({ partitionBy }) => partitionBy),
    );
    const uses = semantics.usesOfColumn(reader, item.alias.key);
    return (
      (isExtreme || call.name === 'ROW_NUMBER') &&
      keys === groups &&
      uses.length > 0 &&
      uses.every((use) => picksBy(semantics, outer, use, call))
    );
  };
  return groups !== undefined && calls.every(marks) ? calls : [];
}

function namesOf(semantics: Semantics, keys: Expression[]): string | undefined {
  const names = keys.map((key) => columnKeyOf(semantics, key));
  return names.includes(undefined) ? undefined : names.sort().join();
}

/** Whether a use is `rank = 1` or `time = last_time`, inside one of the `TAKES_VALUE` aggregates. */
function picksBy(semantics: Semantics, select: Select, { path }: NameUse, window: Call): boolean {
  const [test, ...outward] = semantics.ancestorsOf(path);
  if (test?.kind !== 'binary' || test.operator !== '=') return false;
  const other = test.left === path ? test.right : test.left;
  const [value] = window.args;
  const key = columnKeyOf(semantics, other);
  const isMark = value ? key !== undefined && key === columnKeyOf(semantics, value) : semantics.textOf(other) === '1';
  return (
    isMark && outward.some((node) => node.kind === 'call' && TAKES_VALUE.test(node.name) && semantics.holderOf(node) === select)
  );
}
