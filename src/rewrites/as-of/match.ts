import type { Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { differenceIn } from '../joins/orders';
import { askTypes } from '../joins/scale';
import { refuse } from '../refusal';
import type { Picker, SortKey } from './picks';
import type { Roles } from './roles';
import { areMoments, comparesAsSorted, comparisonsIn, isMadeFrom, type Comparison } from './time';
import { isAge, trendOf } from './trend';

/** A value of the row, and the candidate's that it is compared with. */
export type Compared = Record<'row' | 'candidate', Expression>;

/** A comparison that leaves a row the candidates on one side of its time, and an order that puts the nearest first. */
export interface Match {
  comparison: Comparison;
  time: Compared;
  /** The latest at or before the row's time, or else the next at or after it. */
  isLatest: boolean;
  /** The candidate's value, of which the greatest or least is wanted. */
  rank: Expression;
  /** The user's sort key, where that is a distance from the row's time. */
  distance?: Expression;
}

/** The first key that tells one row's candidates apart. */
export function decidingKeyOf(roles: Roles, { order }: Pick<Picker, 'order'>): SortKey | undefined {
  return order.find(({ expression }) => !roles.isFixed(expression));
}

/** The first comparison among some terms that an order follows. */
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

/** The limits on a candidate's age that a term sets, which the nearest passes if any does. Nothing if it tests more than that. */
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
  // No type is asked for while no answer would help.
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
    !areMoments(types, operands) &&
    !operands.some((value) => /_DIFF$/.test(value.kind === 'call' ? value.name : ''));
  if (isSorted && !isWidened) return;
  const names = operands.map((value) => types.of(value)?.name ?? askTypes(semantics, types, operands));
  if (!isSorted || (names.includes('FLOAT64') && types.of(own)?.name !== 'FLOAT64'))
    refuse(
      'unsupported-type',
      `${semantics.quote(term)} compares ${semantics.quote(own)} with a different type or collation than the sort uses.`,
    );
}

/** What must hold for the nearest candidate to come first, alone, in an order by distance. */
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
