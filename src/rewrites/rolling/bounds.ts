import { comparisonsIn, MIRRORED } from '../../semantics/joins/comparisons';
import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { shiftedIn } from '../joins/band';
import type { Distance } from '../joins/limits';
import { differenceIn } from '../joins/orders';
import { opposite, sourceOf, type Pairing, type Side } from '../joins/pairing';

/** Two values: one from the current row, and one from the rows in its window frame. */
export interface Axis {
  current: Expression;
  framed: Expression;
}

/** A comparison in an exact normal form: `framed - current`, then the operator, then the sum of the distances. */
export interface Bound extends Axis {
  term: Expression;
  operator: string;
  distances: Distance[];
  /** The date part that a `_DIFF` function counts, and its text, as in `WEEK(MONDAY)`. */
  counts?: { part: string; text: string };
  /** The operands with their offsets, if the two are compared directly. */
  operands?: Axis;
}

/** Returns the bounds that together mean the same as a term. The list is empty if the term says anything else. */
export function boundsIn(semantics: Semantics, pairing: Pairing, side: Side, term: Expression): Bound[] {
  const sourceIn = (node: Expression): ReturnType<typeof sourceOf> => sourceOf(semantics, pairing, node);
  const isAxis = (framed: Expression, current: Expression): boolean =>
    sourceIn(framed) === side && sourceIn(current) === opposite(side);

  const direct = (framed: Expression, operator: string, current: Expression): Bound[] => {
    if (!isAxis(framed, current)) return [];
    const [from, to] = [shiftedIn(semantics, framed), shiftedIn(semantics, current)];
    const distances = [...to.shifts, ...from.shifts.map(negated)];
    return [{ term, operator, distances, framed: from.base, current: to.base, operands: { framed, current } }];
  };
  const apart = (difference: Expression, operator: string, limit: Expression): Bound[] => {
    const isAbsolute = difference.kind === 'call' && difference.name === 'ABS' && operator.startsWith('<');
    const inner = unparenthesized((isAbsolute && difference.args[0]) || difference);
    const found = differenceIn(inner);
    if (!found || sourceIn(limit) !== 'constant') return [];
    const { from, to, part } = found;
    const isTurned = isAxis(to, from);
    if (!isTurned && !isAxis(from, to)) return [];
    const [amount, unit] = limit.kind === 'interval' ? [limit.operand, limit.part] : [limit, part];
    const distance: Distance = { amount, sign: 1, part: unit, isRounded: false };
    const counts = part && inner.kind === 'call' ? { part, text: semantics.textOf(inner.args[2] ?? inner) } : undefined;
    const axis = { term, counts, framed: isTurned ? to : from, current: isTurned ? from : to };
    const straight = { ...axis, operator, distances: [distance] };
    const turned = { ...axis, operator: MIRRORED[operator] ?? operator, distances: [negated(distance)] };
    return isAbsolute ? [straight, turned] : [isTurned ? turned : straight];
  };

  const found = comparisonsIn({ node: term }).map(({ operator, first, second }) => {
    const [left, right, mirrored] = [unparenthesized(first), unparenthesized(second), MIRRORED[operator] ?? operator];
    return [direct, apart].flatMap((read) => [...read(left, operator, right), ...read(right, mirrored, left)]);
  });
  return found.every(({ length }) => length > 0) ? found.flat() : [];
}

function negated(distance: Distance): Distance {
  return { ...distance, sign: distance.sign === 1 ? -1 : 1 };
}

/**
 * Returns the bounds if they all compare the same pair of values. `b.day >= DATE_TRUNC(a.day, MONTH)` beside `b.day <= a.day`
 * counts too, because it means that no month boundary lies between the two days.
 */
export function onOneAxis(semantics: Semantics, bounds: Bound[]): Bound[] | undefined {
  const areAligned = (all: Bound[]): boolean =>
    new Set(all.map(({ current, framed }) => `${semantics.signatureOf(current)}\n${semantics.signatureOf(framed)}`)).size === 1;
  const untruncated = (bound: Bound): Bound => {
    const { current: call, operator, distances } = bound;
    const [value, part, zone] = call.kind === 'call' && /^DATE(TIME)?_TRUNC$/.test(call.name) ? call.args : [];
    if (!value || part?.kind !== 'keyword' || zone || operator !== '>=' || distances.length > 0) return bound;
    return { ...bound, current: unparenthesized(value), counts: { part: part.word, text: semantics.textOf(part) } };
  };
  return [bounds, bounds.map(untruncated)].find(areAligned);
}
