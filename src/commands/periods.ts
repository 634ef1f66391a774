import type { Listing } from '../bigquery/period-jobs';
import { DAY_MS } from '../format/dates';
import { InputError } from '../format/input-error';
import type { Period } from '../workload/report';
import type { Spelling } from './caller';

export const DATE_PROBLEM = 'Use a date such as 2026-06-01, or a time such as 2026-06-01T09:30.';
export const DEFAULT_DAYS = 30;
/** BigQuery does not keep older jobs. */
export const MOST_DAYS = 180;

export interface Periods {
  period: Partial<Period>;
  /** The earlier period to compare with. */
  before?: Period;
}

/** In milliseconds since 1970. */
export interface Dates {
  from?: number;
  to?: number;
  compareFrom?: number;
  compareTo?: number;
}

/** Parses a date or a time, in UTC unless it has a time zone. */
export function startOf(text: string): number | undefined {
  const [, day = '', time = '00:00', zone = 'Z'] = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const ms = Date.parse(`${day}T${time}${zone}`);
  // The 31st of a shorter month parses too.
  return Number.isNaN(ms) || !new Date(day).toISOString().startsWith(day) ? undefined : ms;
}

/** Like `startOf`, but a date includes its whole day. */
export function endOf(text: string): number | undefined {
  const start = startOf(text);
  return start === undefined ? undefined : start + (text.includes(':') ? 0 : DAY_MS);
}

export function periodsOf({ from, to, compareFrom, compareTo = from }: Dates, { option }: Spelling): Periods {
  if ((from ?? -Infinity) >= (to ?? Infinity)) throw new InputError(`${option('to')} is before ${option('from')}.`);
  const period = { startMs: from, endMs: to };
  if (compareFrom === undefined && compareTo === from) return { period };
  if (from === undefined || compareFrom === undefined || compareTo === undefined)
    throw new InputError(`To compare two periods, give both ${option('from')} and ${option('compareFrom')}.`);
  if (compareFrom >= compareTo || compareTo > from)
    throw new InputError(`The period to compare with must start and end before ${option('from')}.`);
  return { period, before: { startMs: compareFrom, endMs: compareTo } };
}

/** What to list from BigQuery: from the start of the earlier period to the end of the later. */
export function spanOf(days: number | undefined, { period: bounds, before }: Periods, { option }: Spelling): Period {
  if (days !== undefined && bounds.startMs !== undefined)
    throw new InputError(`Give ${option('days')} or ${option('from')}, not both.`);
  const endMs = Math.min(bounds.endMs ?? Infinity, Date.now());
  const { startMs = endMs - (days ?? DEFAULT_DAYS) * DAY_MS } = bounds;
  if (startMs >= endMs) throw new InputError(`${option('from')} is in the future.`);
  return { startMs: before?.startMs ?? startMs, endMs };
}

/** Returns the periods that a listing of `span` covers. The listing may have stopped early. */
export function periodsListed(
  { period, notes }: Listing,
  span: Period,
  asked: Periods,
): Periods & { notes: string[]; isWhole: boolean } {
  const isWhole = period.startMs === span.startMs;
  const startMs = Math.max(period.startMs, asked.period.startMs ?? -Infinity);
  // Against a period that was read in part, everything would seem to have grown.
  return { period: { ...period, startMs }, before: isWhole ? asked.before : undefined, notes, isWhole };
}
