import type { Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { literalIn } from '../../semantics/types/supertype';
import type { Writer } from '../../syntax/writer';
import { numberIn, unitOf } from '../joins/band';
import { askTypes, positionOf, scaleOf, type Scale } from '../joins/scale';
import { refuse } from '../refusal';
import type { Bound } from './bounds';
import { MONTHS } from './months';

/** The minimum and maximum of a row's position minus the current row's position. */
interface Offsets {
  low: number;
  high: number;
}

/** A `RANGE` window frame. A period is the text of a date part. Its position is the number of its boundaries since 1970. */
export interface Frame extends Offsets {
  /** The period that the offsets count. Without one they count the smallest steps of the scale. */
  counts?: string;
  /** The period that the frame stays within. */
  within?: string;
}

/** A NUMERIC has nine decimal places, and BigQuery takes only whole numbers as offsets. */
const NUMERIC_STEPS = 1e9;

/**
 * Returns a scale that gives each value its own position, so `NUMBER` here means NUMERIC. Throws a `TypeQuestion` if a type is
 * unknown.
 */
export function exactScaleOf(semantics: Semantics, types: Types, bounds: Bound[]): Scale {
  const values = bounds.flatMap(({ current, framed, operands }) => [
    current,
    framed,
    ...(operands ? [operands.current, operands.framed] : []),
  ]);
  const scale = scaleOf(semantics, types, values);
  if (scale.name === 'BYTES') refuse('unsupported-type', 'A `RANGE` window frame cannot be ordered by BYTES values.');
  const countsTime = bounds.some(({ counts }) => /SECOND|MINUTE|HOUR/.test(counts?.part ?? ''));
  if (scale.name !== 'NUMBER') return scale.name === 'DATE' && countsTime ? { ...scale, name: 'DATETIME' } : scale;
  if (values.some((value) => !types.of(value))) askTypes(semantics, types, values);
  const inexact = values.find((value) => !/^(INT64|NUMERIC)$/.test(types.of(value)?.name ?? ''));
  if (inexact)
    refuse(
      'unsupported-type',
      `${semantics.quote(inexact)} is a ${types.of(inexact)?.name}, and a \`RANGE\` window frame would round it differently than the join does.`,
    );
  return scale;
}

/** The SQL never fails at run time, and does not compile if the value's type does not fit the scale. */
export function exactPositionOf(writer: Writer, scale: Scale, value: string, period?: string): string {
  const { sql } = writer;
  if (period) return sql`DATETIME_DIFF(${value}, DATETIME '1970-01-01', ${period})`;
  if (scale.name !== 'NUMBER') return positionOf(writer, scale, value);
  return sql`${scale.isTold ? sql`STRUCT<${'checked'} NUMERIC>(${value}).checked` : value} * BIGNUMERIC '1e9'`;
}

/** Returns frames that do not overlap, and together contain the rows that pass all the bounds. */
export function framesOf(semantics: Semantics, scale: Scale, bounds: Bound[]): Frame[] {
  const stepsIn = ({ counts, term }: Bound): [number, number] =>
    unitOf({ amount: term, sign: 1, part: counts?.part, isRounded: true }, scale) ?? [1, 1];
  // For dates and datetimes, a `_DIFF` function counts boundaries, so its reach depends on the row's position within its
  // period.
  const coarse = bounds.filter(
    (bound) => bound.counts && stepsIn(bound)[1] > 1 && (scale.name !== 'TIMESTAMP' || bound.operands),
  );
  const fine = common(
    bounds
      .filter((bound) => !coarse.includes(bound))
      .map((bound) => {
        const offsets = offsetsOf(semantics, scale, bound);
        return bound.counts ? inSteps(offsets, stepsIn(bound), 'truncated') : offsets;
      }),
  );
  const [first] = coarse;
  const unfixed = (): never =>
    refuse(
      'query-shape',
      `${semantics.quote((first as Bound).term)} counts calendar boundaries, so the range has no fixed length for a \`RANGE\` window frame.`,
    );
  if (!first) return nonEmpty([fine]);
  const period = first.counts?.text.toUpperCase();
  if (scale.name === 'TIMESTAMP' || coarse.some(({ counts }) => counts?.text.toUpperCase() !== period)) unfixed();

  const periods = common(coarse.map((bound) => offsetsOf(semantics, scale, bound)));
  const reach = inSteps(periods, stepsIn(first), 'boundaries');
  const [low, high] = [fine.low <= reach.low ? -Infinity : fine.low, fine.high >= reach.high ? Infinity : fine.high];
  if (low === -Infinity && high === Infinity) return nonEmpty([{ ...periods, counts: period }]);
  if (![-Infinity, 0, 1].includes(low) || ![Infinity, 0, -1].includes(high)) unfixed();
  // The whole periods before or after the row's own, and the part of its own.
  return nonEmpty([
    ...(low === -Infinity ? [{ low: periods.low, high: Math.min(periods.high, -1), counts: period }] : []),
    ...(high === Infinity ? [{ low: Math.max(periods.low, 1), high: periods.high, counts: period }] : []),
    ...(periods.low <= 0 && periods.high >= 0 ? [{ low, high, within: period }] : []),
  ]);
}

function nonEmpty(frames: Frame[]): Frame[] {
  const filled = frames.filter(({ low, high }) => low <= high);
  if (filled.length === 0) refuse('query-shape', 'The range ends before it starts, so no rows match.');
  if (filled.some(({ low, high }) => [low, high].some((offset) => Number.isFinite(offset) && !Number.isSafeInteger(offset))))
    refuse('query-shape', 'The range is too long to be counted exactly.');
  return filled;
}

function common(all: Offsets[]): Offsets {
  return { low: Math.max(...all.map(({ low }) => low)), high: Math.min(...all.map(({ high }) => high)) };
}

/** Returns the offsets in the date parts that the bound counts, or else in the scale's steps. */
function offsetsOf(semantics: Semantics, scale: Scale, { term, operator, distances, counts }: Bound): Offsets {
  const lengths = distances.map((distance) => {
    const amount =
      numberIn(semantics, distance.amount) ??
      refuse(
        'query-shape',
        `A \`RANGE\` window frame needs a literal number, and ${semantics.quote(distance.amount)} is not one.`,
      );
    const periods = counts?.part === 'MONTH' ? MONTHS[distance.part ?? ''] : 1;
    const [least, most] = (counts ? [periods, periods] : unitOf(distance, scale)) ?? [];
    if (least === undefined || least !== most)
      refuse(
        'query-shape',
        `${semantics.quote(term)} spans months or years, whose lengths vary, but a \`RANGE\` window frame needs a fixed length.`,
      );
    const length = distance.sign * amount * least;
    const steps = scale.name === 'NUMBER' ? Number((length * NUMERIC_STEPS).toPrecision(15)) : length;
    // `0.1 * 3` is a float a little over 0.3, where the literal is that NUMERIC.
    const isDecimal = Number.isInteger(steps) && (Number.isInteger(amount) || literalIn(distance.amount) !== undefined);
    if (scale.name === 'NUMBER' ? !isDecimal || Math.abs(steps) >= 1e14 : Math.abs(steps) >= 2 ** 52)
      refuse(
        'query-shape',
        `${semantics.quote(distance.amount)} is too large, or has too many decimal places, to be counted exactly.`,
      );
    return steps;
  });
  const total = lengths.reduce((sum, length) => sum + length, 0);
  return {
    low: operator === '>' ? Math.floor(total) + 1 : operator.startsWith('<') ? -Infinity : Math.ceil(total),
    high: operator === '<' ? Math.ceil(total) - 1 : operator.startsWith('>') ? Infinity : Math.floor(total),
  };
}

/**
 * Converts counts of a date part to steps. The result is exact for a truncated count, and an upper limit for a count of
 * boundaries.
 */
function inSteps({ low, high }: Offsets, [least, most]: [number, number], counting: 'truncated' | 'boundaries'): Offsets {
  const farthest = (count: number): number =>
    count >= 0 ? (count + 1) * most - 1 : counting === 'truncated' ? count * least : (count + 1) * least - 1;
  return { low: -farthest(-low), high: farthest(high) };
}

/** `BETWEEN 3 PRECEDING AND CURRENT ROW`. */
export function extentOf({ sql }: Writer, { low, high }: Offsets): string {
  const edge = (offset: number): string => {
    const length = Number.isFinite(offset) ? Math.abs(offset) : sql`UNBOUNDED`;
    return offset === 0 ? sql`CURRENT ROW` : offset < 0 ? sql`${length} PRECEDING` : sql`${length} FOLLOWING`;
  };
  return sql`BETWEEN ${edge(low)} AND ${edge(high)}`;
}
