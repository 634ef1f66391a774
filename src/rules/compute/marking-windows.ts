import { firstRowRankOf } from '../../rewrites/joins/repeats';
import { isFixedIn, wholeWindowOf } from '../../rewrites/one-row/collapsed';
import { isConstant } from '../../semantics/constants';
import { groupKeysOf, windowChainOf } from '../../semantics/grouping';
import { columnKeyOf, lastNamesIn } from '../../semantics/joins/comparisons';
import { itemNamedBy, resultUseOf, starsOf } from '../../semantics/readers';
import type { NameUse } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { rankKeptAtOne, termsOf } from '../../syntax/predicates';
import type { Call, Expression, Select } from '../../syntax/tree';
import { hasFinerRowsThan, isKeyOfMany, isLastingKey, isNamedAfterKey, isPersonKey, mayBeTime } from '../analysis/column-names';
import { largestTableOf } from '../analysis/sizes';
import { isNameOfEvents, isNameWithoutHistory, tableNameOf } from '../analysis/table-names';

/** The aggregates that return the value of the picked row if all other rows are NULL. */
const TAKES_VALUE = /^(MAX|MIN|ANY_VALUE)$/;

/**
 * Returns the windows of a `SELECT` if each only picks a partition's first or last row for an outer `GROUP BY` on the same
 * keys.
 */
export function markingWindowsOf(semantics: Semantics, { node: select }: SelectScope): Call[] {
  const calls = semantics.multiRowCallsOf(select);
  const query = calls[0]?.over && !select.qualify && !select.distinct ? semantics.parentOf(select) : undefined;
  const [reader, another] = query?.kind === 'query' ? semantics.readersOf(query) : [];
  const outer = reader?.scope.node;
  if (!reader || another || outer?.kind !== 'select' || !outer.groupBy || reader.scope.inputs.length > 1) return [];
  const groupNames = groupKeysOf(semantics, outer).map((key) => columnKeyOf(semantics, key));
  // A filter on the keys keeps or drops whole partitions.
  if (outer.where && !semantics.columnsIn(outer.where).every(({ name }) => groupNames.includes(name.key))) return [];
  const groups = joinedNames(groupNames);
  const marks = (call: Call): boolean => {
    const item = semantics.parentOf(call);
    if (!call.over || item?.kind !== 'item' || !item.alias) return false;
    const chain = windowChainOf(select, call.over);
    const isExtreme = /^(MIN|MAX)$/.test(call.name) && chain.every(({ orderBy }) => orderBy.length === 0);
    const keys = joinedNames(chain.flatMap(({ partitionBy }) => partitionBy).map((key) => outputNameOf(semantics, select, key)));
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

/** Returns the windows of a grouped `SELECT` that are partitioned by all of its keys, so that each partition is one row. */
export function oneRowWindowsOf(semantics: Semantics, { node: select }: SelectScope): Call[] {
  const windows = select.groupBy && !select.groupBy.hasSets ? semantics.multiRowCallsOf(select).filter(({ over }) => over) : [];
  if (windows.length === 0 || semantics.isObscured(select)) return [];
  const keys = groupKeysOf(semantics, select).filter((key) => !isConstant(semantics, key));
  return windows.filter((call) => {
    const partition = partitionOf(semantics, select, call);
    return keys.length > 0 && keys.every((key) => key.kind !== 'template' && partition.includes(semantics.signatureOf(key)));
  });
}

/** Returns the totals of whole partitions in a `SELECT`, if a `ROW_NUMBER` over the same partitions then keeps one row of each. */
export function totalsBesideRankOf(semantics: Semantics, scope: SelectScope): Call[] {
  const select = scope.node;
  const calls = semantics.multiRowCallsOf(select);
  const rank = calls.length > 1 ? calls.find(({ name }) => name === 'ROW_NUMBER') : undefined;
  const totals = calls.filter((call) => rank && call.over && wholeWindowOf(semantics, select, call)?.kind === 'total');
  if (!rank || totals.length < calls.length - 1 || semantics.isAggregated(select)) return [];
  const [keys, otherKeys] = new Set(calls.map((call) => partitionOf(semantics, select, call).sort().join()));
  const name = itemNamedBy(semantics, rank)?.alias?.key;
  const keepsFirst = (filter: Expression | undefined): boolean =>
    termsOf(filter, 'AND')
      .flatMap((term) => rankKeptAtOne(semantics.script.text, term) ?? [])
      .some((tested) => tested === rank || (name !== undefined && semantics.useOf(tested)?.name.key === name));
  const { readers } = resultUseOf(semantics, select);
  const isReduced =
    keepsFirst(select.qualify) || (readers.length > 0 && readers.every((reader) => reader.scope.filters.some(keepsFirst)));
  return keys && otherKeys === undefined && isReduced ? totals : [];
}

/** Returns the windows of a `SELECT` that has only them and their keys, if its one reader is `SELECT * … GROUP BY ALL`. */
export function windowsUnderGroupByAllOf(semantics: Semantics, { node: select }: SelectScope): Call[] {
  const calls = semantics.multiRowCallsOf(select);
  const over = calls[0]?.over;
  if (!over || select.qualify || select.distinct || semantics.isAggregated(select)) return [];
  const { readers, isOperand } = resultUseOf(semantics, select);
  const outer = readers.length === 1 && !isOperand && readers[0]?.scope.inputs.length === 1 ? readers[0].scope.node : undefined;
  if (outer?.kind !== 'select' || !outer.groupBy?.all || starsOf(outer).length < outer.items.length) return [];
  const partitionBy = windowChainOf(select, over).flatMap((window) => window.partitionBy);
  const isOneRow =
    new Set(calls.map((call) => partitionOf(semantics, select, call).sort().join())).size === 1 &&
    calls.every((call) => wholeWindowOf(semantics, select, call)) &&
    partitionBy.every((key) =>
      select.items.some(({ expression }) => semantics.signatureOf(expression) === semantics.signatureOf(key)),
    ) &&
    select.items.every(({ expression }) => isFixedIn(semantics, { partitionBy }, expression));
  return partitionBy.length > 0 && isOneRow ? calls : [];
}

/** Returns the windows of a `SELECT DISTINCT` that has only totals by different keys, and those keys. */
export function totalsUnderDistinctOf(semantics: Semantics, { node: select }: SelectScope): Call[] {
  const calls = select.distinct && !select.qualify && !semantics.isAggregated(select) ? semantics.multiRowCallsOf(select) : [];
  const addsUp = (call: Call): boolean =>
    /^(COUNT|COUNTIF|SUM|MIN|MAX)$/.test(call.name) &&
    call.modifiers.length === 0 &&
    wholeWindowOf(semantics, select, call) !== undefined;
  if (calls.length < 2 || !calls.every(addsUp) || semantics.isObscured(select)) return [];
  const partitions = calls.map((call) => partitionOf(semantics, select, call).sort());
  const partitionBy = calls.flatMap(({ over }) => over?.partitionBy ?? []);
  const selected = select.items.map(({ expression }) => semantics.signatureOf(expression));
  const isOneRow =
    partitions.flat().every((key) => selected.includes(key)) &&
    select.items.every(({ expression }) => isFixedIn(semantics, { partitionBy }, expression));
  return isOneRow && new Set(partitions.map(String)).size > 1 ? calls : [];
}

/** Returns a `ROW_NUMBER` that keeps the first or last event of each person, product or session. */
export function rankOfEventsOf(semantics: Semantics, { node: select, inputs }: SelectScope): Call | undefined {
  const [rank, another] = semantics.multiRowCallsOf(select);
  const { partitionBy = [], orderBy = [] } = (rank?.name === 'ROW_NUMBER' && !another && !select.groupBy && rank.over) || {};
  const keys = partitionBy.flatMap((key) => lastNamesIn(semantics, key));
  const order = orderBy[0] ? lastNamesIn(semantics, orderBy[0].expression) : [];
  // A time among the keys leaves only the duplicates of one row in a partition.
  const isOfMany = keys.some(isKeyOfMany) && keys.every((key) => isKeyOfMany(key) || /(^|_)(key|name|type)$/.test(key));
  // An aggregate cannot sort by `NULLS FIRST` or `NULLS LAST`.
  if (!isOfMany || !order.some(mayBeTime) || orderBy.some(({ nulls }) => nulls)) return undefined;
  const name = tableNameOf(largestTableOf(semantics, inputs.slice(0, 1)));
  const isOfEvents = keys.every((key) => isLastingKey(key) || !isKeyOfMany(key))
    ? isNameOfEvents(name) && !isNameWithoutHistory(name) && !isNamedAfterKey(name, keys)
    : keys.every((key) => isPersonKey(key) || /(session|visit)_?(id|key)$/.test(key)) &&
      /event|hit|view/i.test(name) &&
      hasFinerRowsThan(name, keys);
  return isOfEvents && firstRowRankOf(semantics, select) ? rank : undefined;
}

function partitionOf(semantics: Semantics, select: Select, { over }: Call): string[] {
  const keys = (over ? windowChainOf(select, over) : []).flatMap(({ partitionBy }) => partitionBy);
  return keys.map((key) => semantics.signatureOf(semantics.useOf(key)?.item?.expression ?? key));
}

/** The name under which a `SELECT` returns a value. */
function outputNameOf(semantics: Semantics, select: Select, value: Expression): string | undefined {
  const item = select.items.find(({ expression }) => semantics.signatureOf(expression) === semantics.signatureOf(value));
  return item?.alias?.key ?? columnKeyOf(semantics, value);
}

function joinedNames(names: (string | undefined)[]): string | undefined {
  return names.includes(undefined) ? undefined : names.toSorted().join();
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
