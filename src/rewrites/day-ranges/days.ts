import { DAY_MS } from '../../format/dates';
import { quoteString } from '../../syntax/quoting';
import type { Writer } from '../../syntax/writer';

/** A number of days since 1970, or SQL that computes the day. The day of a timestamp is its day in UTC. */
export type Day = number | ComputedDay;

export interface ComputedDay {
  /** SQL for a DATE. NULL means that the day is unknown. */
  sql: string;
  /** The days that are still to be added. */
  shift: number;
  /** The day depends only on the current date, so it is not NULL and is far from the years 1 and 9999. */
  isNearNow: boolean;
}

/** An end of a range. To be safe, a low end is only ever moved down, and a high end up. */
export type End = 'low' | 'high';

const CENTURY = 36_500;
export const FIRST_DAY = Date.parse('0001-01-01') / DAY_MS;
export const LAST_DAY = Date.parse('9999-12-31') / DAY_MS;

export function otherEnd(end: End): End {
  return end === 'low' ? 'high' : 'low';
}

/** Returns undefined if the date does not exist. */
export function dayOf(year: number, month = 1, day = 1): number | undefined {
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  const exists = year >= 1 && date.getUTCFullYear() === year && date.getUTCMonth() === month - 1 && date.getUTCDate() === day;
  return exists && year <= 9999 ? date.getTime() / DAY_MS : undefined;
}

export function isoOf(day: number): string {
  return new Date(day * DAY_MS).toISOString().slice(0, 10);
}

export function shifted(day: Day, days: number): Day {
  return typeof day === 'number' ? day + days : { ...day, shift: day.shift + days };
}

export function widened(day: Day, end: End, days: number): Day {
  return shifted(day, end === 'low' ? -days : days);
}

/** Returns the last day, or a later day, of a month, quarter or year that begins on or before `day`. */
export function periodEnd(day: Day, months: number): Day {
  if (typeof day !== 'number' || day < FIRST_DAY || day > LAST_DAY) return shifted(day, Math.ceil(months * 30.5) - 1);
  const date = new Date(day * DAY_MS);
  date.setUTCMonth((Math.floor(date.getUTCMonth() / months) + 1) * months, 0);
  return date.getTime() / DAY_MS;
}

/** Whether the day cannot be NULL, even after its shift. */
export function isNeverNull({ isNearNow, shift }: ComputedDay): boolean {
  return isNearNow && Math.abs(shift) < CENTURY;
}

/** Returns SQL for a DATE. Outside the supported years it is NULL, and raises no error. */
export function dateSql(writer: Writer, day: Day): string {
  const { sql } = writer;
  if (typeof day === 'number')
    return day < FIRST_DAY || day > LAST_DAY ? sql`CAST(NULL AS DATE)` : sql`DATE ${quoteString(isoOf(day))}`;
  if (day.shift === 0) return day.sql;
  const name = writer.keyword(`${isNeverNull(day) ? '' : 'SAFE.'}DATE_${day.shift < 0 ? 'SUB' : 'ADD'}`);
  return sql`${name}(${day.sql}, INTERVAL ${Math.abs(day.shift)} DAY)`;
}

export function computed(sql: string, isNearNow = false): ComputedDay {
  return { sql, shift: 0, isNearNow };
}
