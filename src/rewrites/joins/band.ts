import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { shiftIn, type Distance, type Limit } from './limits';
import type { Side } from './pairing';
import type { Scale } from './scale';

/** Two limits that keep one value of each side within a distance that the SQL spells out. */
export interface Band extends Record<Side, Expression> {
  limits: [Limit, Limit];
  /** By side, the distances that add up to the most by which its value can exceed the other's. */
  leads: Record<Side, Distance[]>;
  /** What is compared as written, with its offsets, which can widen the type. */
  compared: Expression[];
}

const DAY = 86_400e6;
/** The least and the most microseconds in each date part. */
const PARTS: Record<string, [number, number] | undefined> = {
  MICROSECOND: [1, 1],
  MILLISECOND: [1e3, 1e3],
  SECOND: [1e6, 1e6],
  MINUTE: [60e6, 60e6],
  HOUR: [3600e6, 3600e6],
  DAY: [DAY, DAY],
  WEEK: [7 * DAY, 7 * DAY],
  ISOWEEK: [7 * DAY, 7 * DAY],
  MONTH: [28 * DAY, 31 * DAY],
  QUARTER: [84 * DAY, 93 * DAY],
  // Compared with another interval, a year is 360 days.
  YEAR: [360 * DAY, 366 * DAY],
  ISOYEAR: [364 * DAY, 371 * DAY],
};

/** `first` has its small value on the left, and `second` on the right. */
export function bandOf(semantics: Semantics, first: Limit, second: Limit): Band | undefined {
  const compared = [first.small, first.large, second.small, second.large];
  if (compared.some(({ isOpen }) => isOpen)) return undefined;
  const [leftLow, rightHigh, rightLow, leftHigh] = compared.map(({ node }) => shiftedIn(semantics, node)) as [
    Shifted,
    Shifted,
    Shifted,
    Shifted,
  ];
  const isSame = (one: Shifted, other: Shifted): boolean => semantics.signatureOf(one.base) === semantics.signatureOf(other.base);
  const leadOf = ({ distance }: Limit, small: Shifted, large: Shifted): Distance[] => [
    ...(distance ? [distance] : []),
    ...large.shifts,
    ...small.shifts.map((shift): Distance => ({ ...shift, sign: shift.sign === 1 ? -1 : 1 })),
  ];
  const leads = { left: leadOf(first, leftLow, rightHigh), right: leadOf(second, rightLow, leftHigh) };
  const isSpelledOut = [...leads.left, ...leads.right].every(
    (each) => numberIn(semantics, each.amount) !== undefined && PARTS[each.part ?? 'DAY'],
  );
  if (!isSame(leftLow, leftHigh) || !isSame(rightLow, rightHigh) || !isSpelledOut) return undefined;
  return { left: leftLow.base, right: rightLow.base, limits: [first, second], leads, compared: compared.map(({ node }) => node) };
}

interface Shifted {
  base: Expression;
  shifts: Distance[];
}

/** A value without the constants that are added to it. */
export function shiftedIn(semantics: Semantics, value: Expression): Shifted {
  const shifts: Distance[] = [];
  for (let base = unparenthesized(value); ;) {
    const shift = [shiftIn(base), shiftIn(base, true)].find(
      (each) => each && numberIn(semantics, each.distance.amount) !== undefined,
    );
    if (!shift) return { base, shifts };
    shifts.push(shift.distance);
    base = shift.base;
  }
}

/** Past this depth of operators a constant is unknown, and the stack is safe. */
const MAX_DEPTH = 200;

/** A constant of literals, such as `60 * 60`, or the `'6'` of `INTERVAL '6' HOUR`. */
export function numberIn(semantics: Semantics, expression: Expression, depth = 0): number | undefined {
  if (depth > MAX_DEPTH) return undefined;
  const inner = unparenthesized(expression);
  const valueOf = (operand: Expression): number => numberIn(semantics, operand, depth + 1) ?? NaN;
  let value = NaN;
  if (inner.kind === 'literal') {
    const text = semantics.textOf(inner);
    const isCount = inner.type === 'STRING' && semantics.parentOf(inner)?.kind === 'interval';
    const quoted = isCount || inner.type.endsWith('NUMERIC') ? /['"](-?[\d.]+)['"]$/.exec(text)?.[1] : undefined;
    value = Number(inner.type === 'INT64' || inner.type === 'FLOAT64' ? text : quoted);
  } else if (inner.kind === 'unary' && inner.operator === '-') value = -valueOf(inner.operand);
  else if (inner.kind === 'binary' && inner.operator === '*') value = valueOf(inner.left) * valueOf(inner.right);
  else if (inner.kind === 'binary' && inner.operator === '/') value = valueOf(inner.left) / valueOf(inner.right);
  else if (inner.kind === 'binary' && /^[-+]$/.test(inner.operator)) {
    // Only whole numbers add up the same here and in every SQL type.
    const [first = NaN, second = NaN] = [inner.left, inner.right].map(valueOf).filter(Number.isInteger);
    value = inner.operator === '+' ? first + second : first - second;
  }
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : undefined;
}

/** The least and the most positions in one unit of a distance. Returns undefined for a date part with no length. */
export function unitOf({ part }: Distance, { name }: Scale): [number, number] | undefined {
  if (name === 'INT64' || name === 'NUMBER') return part ? undefined : [1, 1];
  const lengths = name === 'BYTES' ? undefined : PARTS[part ?? 'DAY'];
  return lengths && name === 'DATE' ? [lengths[0] / DAY, lengths[1] / DAY] : lengths;
}

/**
 * The most by which one side's value can exceed the other's: in positions, or for `NUMBER` in the values' own units, give
 * or take their rounding. NaN where that is too large to be exact.
 */
export function leadOf(semantics: Semantics, distances: Distance[], scale: Scale): number {
  const lengths = distances.map((distance) => {
    const [least, most] = unitOf(distance, scale) ?? [NaN, NaN];
    const amount = distance.sign * (numberIn(semantics, distance.amount) ?? NaN);
    const count = distance.isRounded ? Math.floor(amount) + 1 : amount;
    const length = count * (count < 0 ? least : most);
    // What is rounded away is less than one whole part.
    return scale.name === 'NUMBER' ? length : Math.ceil(length) - (distance.isRounded ? 1 : 0);
  });
  return lengths.every((length) => Math.abs(length) <= 2 ** 50) ? lengths.reduce((total, length) => total + length, 0) + 0 : NaN;
}
