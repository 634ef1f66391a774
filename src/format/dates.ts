import { lazily } from './collections';

export const HOUR_MS = 3_600_000;
export const DAY_MS = 86_400_000;

/** Times are in UTC, like BigQuery's billing, so that a report reads the same wherever it is opened. */
function inUtc(options: Intl.DateTimeFormatOptions): () => Intl.DateTimeFormat {
  return lazily(() => new Intl.DateTimeFormat('en-US', { timeZone: 'UTC', ...options }));
}

const DAY = { month: 'short', day: 'numeric' } as const;
const days = inUtc(DAY);
const dates = inUtc({ ...DAY, year: 'numeric' });
const moments = inUtc({ ...DAY, hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });

/** Such as "Sep 14". */
export function formatDay(timeMs: number): string {
  return days().format(timeMs);
}

/** Such as "Sep 14, 06:30". */
export function formatMoment(timeMs: number): string {
  return moments().format(timeMs);
}

/** Such as "Sep 14, 2026, 06:30 UTC". */
export function formatInstant(timeMs: number): string {
  return `${dates().format(timeMs)}, ${new Date(timeMs).toISOString().slice(11, 16)} UTC`;
}

/** Such as "Sep 1 – 30, 2026". The end is exclusive. */
export function formatPeriod({ startMs, endMs }: { startMs: number; endMs: number }): string {
  return withPlainSpaces(dates().formatRange(startMs, Math.max(startMs, endMs - 1)));
}

/** Such as "Sep 14, 06:30 – 07:10". */
export function formatMoments({ startMs, endMs }: { startMs: number; endMs: number }): string {
  return withPlainSpaces(moments().formatRange(startMs, Math.max(startMs, endMs)));
}

/** Formats one of two compared periods. A short period is shown with its hours, because both may be in the same day. */
export function formatCompared(period: { startMs: number; endMs: number }): string {
  const isByHours = period.endMs - period.startMs < 3 * DAY_MS && (period.startMs % DAY_MS !== 0 || period.endMs % DAY_MS !== 0);
  return isByHours ? formatMoments(period) : formatPeriod(period);
}

/** Versions of Intl differ in the spaces that they put around a dash. */
function withPlainSpaces(text: string): string {
  return text.replace(/\s/g, ' ');
}
