import type { Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { MOMENTS } from '../../semantics/types/type';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { numberIn } from '../joins/band';
import { differenceIn } from '../joins/orders';
import { askTypes } from '../joins/scale';
import type { Match } from './match';
import type { Roles } from './roles';
import { areSame, MAX_DEPTH } from './time';

/**
 * Returns how a value changes from one candidate to a nearer one: 1 if it never falls, -1 if it never rises, 0 if it is
 * constant, and otherwise NaN. The search for sites passes no `types`, and then every type is assumed to be suitable.
 */
export function trendOf(semantics: Semantics, roles: Roles, match: Match, root: Expression, types?: Types): number {
  const hasType = (part: Expression, names: RegExp): boolean =>
    !types || names.test(types.of(part)?.name ?? askTypes(semantics, types, [part]));
  const trendAt = (part: Expression | undefined, depth: number): number => {
    if (!part || depth > MAX_DEPTH) return NaN;
    const value = unparenthesized(part);
    const trend = (inner: Expression | undefined): number => trendAt(inner, depth + 1);
    const sum = (first: number, second: number): number => (first * second === 0 ? first + second : NaN);
    if (areSame(semantics, value, match.rank)) return match.isLatest ? 1 : -1;
    if (roles.isFixed(value)) return 0;
    if (value.kind === 'binary' && /^[-+]$/.test(value.operator)) {
      const result = sum(trend(value.left), (value.operator === '+' ? 1 : -1) * trend(value.right));
      const added = unparenthesized(value.right);
      if (added.kind === 'interval') return isOfOneLength(added) ? result : NaN;
      // Infinity minus infinity is NaN.
      return Number.isNaN(result) || numberIn(semantics, added) !== undefined || hasType(match.rank, /^(?!FLOAT64|INTERVAL)/)
        ? result
        : NaN;
    }
    const isCast = value.kind === 'cast' && !value.safe && !value.timeZone;
    const [first, second, third] = value.kind === 'call' ? value.args : isCast ? [value.operand] : [];
    const name = isCast ? value.type.name : value.kind === 'call' && !/^safe\W/i.test(semantics.textOf(value)) ? value.name : '';
    if (name === 'ABS') return first && isAge(semantics, match, first) ? -Math.abs(trend(first)) : NaN;
    if (/^(DATE|DATETIME|TIMESTAMP)_DIFF$/.test(name)) return sum(trend(first), -trend(second));
    if (/^(DATE|DATETIME|TIMESTAMP)_(ADD|SUB)$/.test(name))
      return second && isOfOneLength(second) && trend(second) === 0 ? trend(first) : NaN;
    if (/^((DATE|DATETIME|TIMESTAMP)_TRUNC|UNIX_\w+)$/.test(name)) return third ? NaN : trend(first);
    // A string is not sorted as the date that it spells, and a time zone's clock can go back.
    const result = MOMENTS.includes(name) && !second ? trend(first) : NaN;
    return first && !Number.isNaN(result) && hasType(first, /^(DATE|DATETIME|TIMESTAMP)$/) ? result : NaN;
  };
  return trendAt(root, 0);
}

/** Whether a value is the difference of the two compared times, which has one sign for all candidates. */
export function isAge(semantics: Semantics, { time }: Match, value: Expression): boolean {
  const { from, to } = differenceIn(value) ?? {};
  return [time.row, time.candidate].every((own) => [from, to].some((operand) => operand && areSame(semantics, operand, own)));
}

/**
 * Adding months does not keep the order: one month after late on 30 January is later than one month after early on 31 January.
 */
function isOfOneLength(interval: Expression): boolean {
  return interval.kind === 'interval' && /^((MICRO|MILLI)?SECOND|MINUTE|HOUR|DAY|WEEK)$/.test(interval.part);
}
