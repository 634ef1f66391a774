import { CLOCK_FUNCTIONS } from '../semantics/functions';
import { neighboursIn } from '../semantics/neighbours';
import { isTemporary } from '../semantics/script';
import type { Semantics } from '../semantics/semantics';
import { tableKeyOf } from '../semantics/units';
import { contains, type Range } from '../syntax/range';
import type { Table } from '../syntax/tree';

function clocksIn(semantics: Semantics, range: Range): Range[] {
  return [
    ...semantics.all('call').filter((call) => CLOCK_FUNCTIONS.has(call.name) && contains(range, call)),
    ...semantics.usesIn(range).flatMap(({ kind, path }) => (kind === 'clock' ? path : [])),
  ];
}

export function readsClock(semantics: Semantics, range: Range): boolean {
  return clocksIn(semantics, range).length > 0;
}

/**
 * One statement sees the current time and all tables at one moment. Returns the assumptions needed if some parts run in an
 * earlier statement: the `moved` parts only there, and the `copied` parts in both. A transaction needs none.
 */
export function assumedOfMoments(semantics: Semantics, moved: Range[], copied: Range[] = []): string[] {
  const { script, node } = semantics;
  if (neighboursIn(script).isInTransaction(node)) return [];
  const isEarly = (part: Range): boolean => [...moved, ...copied].some((range) => contains(range, part));
  const isLate = (part: Range): boolean => !moved.some((range) => contains(range, part));
  const clocks = clocksIn(semantics, node);
  const tables = semantics.inputs.flatMap(({ kind, node: table }): Table[] =>
    kind === 'table' && table.kind === 'table' && !isTemporary(script, table.name) ? [table] : [],
  );
  const late = new Set(tables.filter(isLate).map(({ name }) => tableKeyOf(name)));
  const shared = tables.find((table) => isEarly(table) && late.has(tableKeyOf(table.name)));
  return [
    ...(shared
      ? [`Nothing else writes to ${semantics.quote(shared.name)} while the script runs, because two statements now read it.`]
      : []),
    ...(clocks.some(isEarly) && clocks.some(isLate)
      ? ['It does not matter that two statements now read the current time, a few seconds apart.']
      : []),
  ];
}
