import { DAY_MS, HOUR_MS } from '../format/dates';
import { counted, formatDuration } from '../format/figures';
import type { History } from './history';
import type { Period } from './report';

const WEEK_DAYS = 7;

export interface Compared {
  before: Period;
  after: Period;
}

/**
 * Returns two periods of equal length that the jobs cover, with a note if the requested periods had to change. `longer` is a
 * fallback.
 */
export function periodsToCompare(
  history: History,
  span: Period,
  period?: Period,
  before?: Period,
): { compared?: Compared; longer?: Compared; note?: string } {
  const covered = coveredDaysOf(history, span);
  if (!before) {
    const { startMs, endMs } = overlapOf(covered, period ?? covered);
    const days = Math.floor(endMs / DAY_MS) - Math.ceil(startMs / DAY_MS);
    const lastDays = (count: number): Compared => lastTwo(Math.floor(endMs / DAY_MS) * DAY_MS, count * DAY_MS);
    const weeks = Math.floor(days / 2 / WEEK_DAYS);
    if (days >= 2)
      return {
        compared: lastDays(Math.min(WEEK_DAYS, Math.floor(days / 2))),
        longer: weeks > 1 ? lastDays(weeks * WEEK_DAYS) : undefined,
      };
    const part = overlapOf(span, period ?? span);
    const hours = Math.floor(lengthOf(part) / HOUR_MS / 2);
    return hours >= 1 ? { compared: lastTwo(part.endMs, hours * HOUR_MS) } : {};
  }
  const asked = period ?? { startMs: before.endMs, endMs: covered.endMs };
  const [earlier, later] = [overlapOf(before, covered), overlapOf(asked, covered)];
  const length = Math.min(lengthOf(earlier), lengthOf(later));
  if (length <= 0) return { note: 'The jobs do not cover both periods, so they are not compared.' };
  const endOf = ({ endMs }: Period): Period => ({ startMs: endMs - length, endMs });
  const isAsAsked = length === lengthOf(before) && length === lengthOf(asked);
  const words = length % DAY_MS === 0 ? counted(length / DAY_MS, 'day') : formatDuration(length);
  return {
    compared: { before: endOf(earlier), after: endOf(later) },
    note: isAsAsked
      ? undefined
      : `The two periods differ in length, or the jobs cover only part of one. The comparison uses ${words} of each.`,
  };
}

/** Extends the span to whole days, if the jobs on its first and last day start and end at about the usual times. */
function coveredDaysOf({ size, ledger }: History, span: Period): Period {
  const days = new Map<number, { first: number; last: number }>();
  for (let row = 1; row <= size; row++) {
    const time = ledger.timeOf(row);
    if (Number.isNaN(time)) continue;
    const day = Math.floor(time / DAY_MS);
    const clock = time - day * DAY_MS;
    const known = days.get(day);
    if (known) {
      known.first = Math.min(known.first, clock);
      known.last = Math.max(known.last, clock);
    } else days.set(day, { first: clock, last: clock });
  }
  if (days.size < 2) return span;
  const middle = Math.floor(days.size / 2);
  const usualFirst = Float64Array.from(days.values(), ({ first }) => first).sort()[days.size - 1 - middle] ?? 0;
  const usualLast = Float64Array.from(days.values(), ({ last }) => last).sort()[middle] ?? DAY_MS;
  const [first, last] = [span.startMs % DAY_MS, (span.endMs - 1) % DAY_MS];
  return {
    startMs: first <= usualFirst + HOUR_MS ? span.startMs - first : span.startMs,
    endMs: last >= usualLast - HOUR_MS ? span.endMs - 1 - last + DAY_MS : span.endMs,
  };
}

function lastTwo(endMs: number, length: number): Compared {
  return { before: { startMs: endMs - 2 * length, endMs: endMs - length }, after: { startMs: endMs - length, endMs } };
}

function overlapOf(one: Period, other: Period): Period {
  return { startMs: Math.max(one.startMs, other.startMs), endMs: Math.min(one.endMs, other.endMs) };
}

function lengthOf({ startMs, endMs }: Period): number {
  return endMs - startMs;
}
