import { columnKeyOf, soleInputOf } from '../../semantics/joins/comparisons';
import { itemNamed, plainSelectOf } from '../../semantics/readers';
import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { tagsIn } from '../joins/templates';
import type { Bound } from './bounds';

/** The months in each date part that is made of them. */
export const MONTHS: Record<string, number | undefined> = { MONTH: 1, QUARTER: 3, YEAR: 12 };

/** Between the first days of months, `INTERVAL 3 MONTH` is a fixed count of boundaries. Other bounds stay as they are. */
export function inMonths(semantics: Semantics, bounds: Bound[]): Bound[] {
  const distances = bounds.flatMap((bound) => bound.distances);
  const isMonthly =
    distances.length > 0 &&
    distances.every(({ part }) => MONTHS[part ?? '']) &&
    bounds.every(
      ({ operands, counts, current, framed }) =>
        operands && !counts && [current, framed].every((value) => startsMonth(semantics, value)),
    );
  return isMonthly ? bounds.map((bound) => ({ ...bound, counts: { part: 'MONTH', text: 'MONTH' } })) : bounds;
}

/** Month to date lies within year to date, so a bound at the start of the year is then redundant. */
export function withoutLongerPeriods(bounds: Bound[]): Bound[] {
  const monthsOf = ({ operands, operator, distances, counts }: Bound): number =>
    (operands && operator === '>=' && distances.length === 0 && MONTHS[counts?.part ?? '']) || NaN;
  return bounds.filter((bound) => !bounds.some((other) => monthsOf(other) < monthsOf(bound)));
}

/** Whether a value is truncated to a month or more, here or in the queries that it comes from. */
function startsMonth(semantics: Semantics, expression: Expression): boolean {
  const value = unparenthesized(expression);
  if (value.kind === 'call') {
    const [, part, zone] = value.args;
    return /^DATE(TIME)?_TRUNC$/.test(value.name) && part?.kind === 'keyword' && part.word in MONTHS && !zone;
  }
  const input = soleInputOf(semantics, value);
  const select = input && plainSelectOf(semantics, input)?.node;
  const item = select && !semantics.isObscured(select) ? itemNamed(select, columnKeyOf(semantics, value)) : undefined;
  // Only in `WITH RECURSIVE` can a query read itself or a later one.
  const isEarlier = item !== undefined && input !== undefined && item.end < input.node.end;
  return isEarlier && tagsIn(semantics, item).length === 0 && startsMonth(semantics, item.expression);
}
