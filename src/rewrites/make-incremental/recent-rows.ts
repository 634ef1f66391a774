import { excerpt } from '../../format/figures';
import { lineageOf } from '../../semantics/run-dependent-values';
import type { Semantics } from '../../semantics/semantics';
import { inserting, type Edit } from '../../syntax/edit';
import { quoteName } from '../../syntax/quoting';
import type { Query } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';
import { refuse } from '../refusal';
import type { Rebuild } from './rebuild';

/** Late data is mostly a few days late. */
const LATE_DAYS = 3;
/** A row that is dated by the start of its week or month keeps changing until that period ends. */
const PERIODS: [RegExp, number][] = [
  [/(\b|_)(ISO)?(YEAR|QUARTER)(\b|_)/i, Infinity],
  [/(\b|_)(MONTH|LAST_DAY)(\b|_)|-01['"]/i, 31],
  [/(\b|_)(ISO)?WEEK(\b|_)/i, 7],
];

/** The rows that each later run builds again. */
export interface RecentRows extends Rebuild {
  column: string;
  /** Whether the column is surely a `DATE`. It may otherwise be a `DATETIME` or a `TIMESTAMP`. */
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

export function firstDayOf({ sql }: Writer, { days }: RecentRows): string {
  return sql`DATE_SUB(CURRENT_DATE(), INTERVAL ${days} DAY)`;
}

export function testOf({ sql }: Writer, { column, isDate }: RecentRows, firstDay: string, alias?: string): string {
  const name = `${alias ? `${alias}.` : ''}${quoteName(column)}`;
  return `${isDate ? name : sql`DATE(${name})`} >= ${firstDay}`;
}

/**
 * Puts a filter after the whole query, so that a recent row keeps its value even if a window or a join needs older rows for
 * it. BigQuery pushes the filter down to the tables when that returns the same rows.
 */
export function editsFiltering(semantics: Semantics, writer: Writer, query: Query, where: string): Edit[] {
  const { body, end } = query;
  const margin = writer.marginAt(body.start);
  const isBareCte = /^select \* from \w+$/i.test(semantics.wordsIn({ start: body.start, end }).join(' '));
  return isBareCte
    ? [inserting(end, `\n${margin}${where}`)]
    : [inserting(body.start, writer.sql`SELECT * FROM (\n${margin}`), inserting(end, `\n${margin})\n${margin}${where}`)];
}
