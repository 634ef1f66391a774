import type { Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { differenceIn } from '../joins/orders';
import { askTypes } from '../joins/scale';
import { refuse } from '../refusal';
import type { Picker, SortKey } from './picks';
import type { Roles } from './roles';
import { areDatesOrTimes, comparesAsSorted, comparisonsIn, isMadeFrom, type Comparison } from './time';
import { isAge, trendOf } from './trend';

/** Two compared values: one from the row, and one from a candidate (a row of the other side that it may match). */
export type Compared = Record<'row' | 'candidate', Expression>;

/** A comparison that limits a row's candidates to those before or after its time, with an order that puts the nearest first. */
export interface Match {
  comparison: Comparison;
  time: Compared;
  /** True for the latest candidate up to the row's time, and false for the next candidate from that time on. */
  isLatest: boolean;
  /** The candidate's value whose maximum or minimum is needed. */
  rank: Expression;
  /** The user's sort key, if it is a distance from the row's time. */
  distance?: Expression;
}

/** Returns the first sort key that differs between the candidates of one row. */
export function decidingKeyOf(roles: Roles, { order }: Pick<Picker, 'order'>): SortKey | undefined {
  return order.find(({ expression }) => !roles.isFixed(expression));
}

/** Returns the first comparison in `terms` whose time determines the picker's order. */
export function matchOf(
  semantics: Semantics,
  roles: Roles,
  terms: Expression[],
  picker: Pick<Picker, 'order'>,
): Match | undefined {
  const { expression, descending } = decidingKeyOf(roles, picker) ?? {};
  if (!expression) return undefined;
  for (const comparison of terms.flatMap(comparisonsIn)) {
    const isLatest = roles.of(comparison.small) === 'candidate';
    const [candidate, row] = isLatest ? [comparison.small, comparison.large] : [comparison.large, comparison.small];
    if (roles.of(candidate) !== 'candidate' || roles.of(row) !== 'row') continue;
    const found = { comparison, time: { row, candidate }, isLatest, rank: candidate };
    if (isMadeFrom(semantics, candidate, expression, false) || isMadeFrom(semantics, expression, candidate, true)) {
      if (descending === isLatest) return { ...found, rank: expression };
    } else if (trendOf(semantics, roles, found, expression) === (descending ? 1 : -1)) return { ...found, distance: expression };
  }
  return undefined;
}

export function equalitiesIn(roles: Roles, terms: Expression[]): (Compared & { term: Expression })[] {
  return terms.flatMap((term) => {
    const test = unparenthesized(term);
    if (test.kind !== 'binary' || test.operator !== '=') return [];
    const [row, candidate] = roles.of(test.left) === 'row' ? [test.left, test.right] : [test.right, test.left];
    return roles.of(row) === 'row' && roles.of(candidate) === 'candidate' ? { term, row, candidate } : [];
  });
}

/**
 * Returns the limits that a term puts on a candidate's age. If any candidate passes them, the nearest does. Returns undefined
 * if the term tests anything else.
 */
export function ageLimitsIn(
  semantics: Semantics,
  roles: Roles,
  types: Types,
  match: Match,
  term: Expression,
): Comparison[] | undefined {
  const { comparison } = match;
  const all = comparisonsIn(term);
  const limits = all.filter(({ small, large }) => small !== comparison.small || large !== comparison.large);
  const favoursNearest = ({ small, large }: Comparison, known: Types | undefined): boolean => {
    const [low, high] = [small, large].map((value) => trendOf(semantics, roles, match, value, known)) as [number, number];
    return low * high === 0 && high >= low;
  };
  // Try without types first, so that the user is not asked for a type that cannot help.
  if (all.length === 0 || ![undefined, types].every((known) => limits.every((limit) => favoursNearest(limit, known))))
    return undefined;
  for (const limit of limits) requirePlainOrder(semantics, roles, types, limit);
  return limits;
}

function requirePlainOrder(semantics: Semantics, roles: Roles, types: Types, { term, small, large, operands }: Comparison): void {
  const [own, other] = roles.isFixed(small) ? [large, small] : [small, large];
  const isSorted = comparesAsSorted(semantics, types, own, other);
  // One float among the three operands of a `BETWEEN` rounds the other two.
  const isWidened =
    operands.length > 2 &&
    !areDatesOrTimes(types, operands) &&
    !operands.some((value) => /_DIFF$/.test(value.kind === 'call' ? value.name : ''));
  if (isSorted && !isWidened) return;
  const names = operands.map((value) => types.of(value)?.name ?? askTypes(semantics, types, operands));
  if (!isSorted || (names.includes('FLOAT64') && types.of(own)?.name !== 'FLOAT64'))
    refuse(
      'unsupported-type',
      `${semantics.quote(term)} compares ${semantics.quote(own)} with a different type or collation than the sort uses.`,
    );
}

/** Returns the assumptions under which an order by distance puts only the nearest candidate first. */
export function assumedOfDistance(semantics: Semantics, roles: Roles, types: Types, match: Match, tiesMatter: boolean): string[] {
  const { distance, rank, time } = match;
  if (!distance) return [];
  if (Number.isNaN(trendOf(semantics, roles, match, distance, types)))
    refuse(
      'unsupported-type',
      `Sorting by ${semantics.quote(distance)} may not give the same order as sorting by ${semantics.quote(rank)}.`,
    );
  const [age = distance] = distance.kind === 'call' && distance.name === 'ABS' ? distance.args : [];
  const { part } = differenceIn(age) ?? {};
  const areAll = (names: RegExp): boolean => [time.row, rank].every((value) => names.test(types.of(value)?.name ?? ''));
  const isUnrounded = part ? part === 'MICROSECOND' || (part === 'DAY' && areAll(/^DATE$/)) : areAll(/^(?!FLOAT64)./);
  const isExact = isUnrounded && isAge(semantics, match, age);
  return tiesMatter && !isExact
    ? [
        `Among the matches of one row, different values of ${semantics.quote(rank)} never have the same ${semantics.quote(distance)}. Otherwise only the match that is nearest in time is kept.`,
      ]
    : [];
}
