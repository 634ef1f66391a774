import { excerpt } from '../../format/figures';
import { lineageOf } from '../../semantics/run-dependent-values';
import type { Semantics } from '../../semantics/semantics';
import { inserting, type Edit } from '../../syntax/edit';
import { quoteName } from '../../syntax/quoting';
import type { Query } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';
import { refuse } from '../refusal';
import { enclosed } from '../variables';
import type { Rebuild } from './rebuild';

/** Late data is mostly a few days late. */
const LATE_DAYS = 3;
/** A row that is dated by the start of its week or month keeps changing until that period ends. */
const PERIODS: [RegExp, number][] = [
  [/(\b|_)(ISO)?(YEAR|QUARTER)(\b|_)|%Y-01-01/i, Infinity],
  [/(\b|_)(MONTH|LAST_DAY)(\b|_)|((?<!\d{4}-\d\d)-01|%Y-?%m)['"]/i, 31],
  [/(\b|_)(ISO)?WEEK(\b|_)/i, 7],
];

/** The variable for the first day that a run rebuilds. A column with the same name would hide it. */
export const FIRST_DAY = 'first_rebuilt_day';

/** The rows that each later run builds again. */
export interface RecentRows extends Rebuild {
  column: string;
  /** Whether the column is certainly a `DATE`. It may otherwise be a `DATETIME` or a `TIMESTAMP`. */
  isDate: boolean;
  /** The column's type, if the model has no partitions yet and will be partitioned by the column. */
  newType?: string;
  days: number;
}

export function daysToRebuild(semantics: Semantics, query: Query, column: string): number {
  const texts = [column, ...lineageOf(semantics, query, column.toLowerCase()).map((value) => semantics.textOf(value))];
  const [, period = 0] = PERIODS.find(([pattern]) => texts.some((text) => pattern.test(text))) ?? [];
  if (period === Infinity)
    refuse(
      'query-shape',
      `${excerpt(column)} may be a quarter or a year, so its rows can keep changing for much longer than a few days.`,
    );
  return LATE_DAYS + period;
}

/**
 * Counts back from the table's last day, and not from today, so that a run also builds the days that earlier runs missed. An
 * empty table has no last day, and gets all rows.
 */
export function firstDayOf({ sql }: Writer, { days }: RecentRows, lastDay: string): string {
  return sql`IFNULL(DATE_SUB(${lastDay}, INTERVAL ${days} DAY), DATE ${"'0001-01-01'"})`;
}

/** A subquery for the first day to rebuild. Its filter skips future dates, and is the partition filter that a table may require. */
export function firstDayIn(writer: Writer, rows: RecentRows, table: string, alias: string): string {
  const { sql } = writer;
  const day = dayOf(writer, rows, `${alias}.${quoteName(rows.column)}`);
  return enclosed(writer, [
    sql`SELECT ${firstDayOf(writer, rows, sql`MAX(${day})`)}`,
    sql`FROM ${table} AS ${alias}`,
    sql`WHERE ${day} <= CURRENT_DATE()`,
  ]);
}

export function dayOf({ sql }: Writer, { isDate }: RecentRows, value: string): string {
  return isDate ? value : sql`DATE(${value})`;
}

export function testOf(writer: Writer, rows: RecentRows, firstDay: string, alias?: string): string {
  return `${dayOf(writer, rows, `${alias ? `${alias}.` : ''}${quoteName(rows.column)}`)} >= ${firstDay}`;
}

/**
 * Puts a filter after the whole query, so that a recent row keeps its value even if a window or a join needs older rows for
 * it. BigQuery pushes the filter down to the tables when that returns the same rows.
 */
export function editsFiltering(semantics: Semantics, writer: Writer, { query, column }: RecentRows, where: string): Edit[] {
  const { body, end } = query;
  const margin = writer.marginAt(body.start);
  const [, cte] = /^select \* from (\w+)$/i.exec(semantics.wordsIn({ start: body.start, end }).join(' ')) ?? [];
  // The name of a CTE hides a column with the same name.
  const isBareCte = cte !== undefined && cte.toLowerCase() !== column.toLowerCase();
  return isBareCte
    ? [inserting(end, `\n${margin}${where}`)]
    : [inserting(body.start, writer.sql`SELECT * FROM (\n${margin}`), inserting(end, `\n${margin})\n${margin}${where}`)];
}
