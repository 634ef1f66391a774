import { GIB } from '../../format/figures';
import { quoteName } from '../../syntax/quoting';

export const TIME_TYPES = ['DATE', 'DATETIME', 'TIMESTAMP'];
/** A BOOL can be clustered by too, but has too few values to be worth it. */
export const CLUSTER_TYPES = [...TIME_TYPES, 'STRING', 'INT64', 'NUMERIC', 'BIGNUMERIC'];
/** A smaller table would have daily partitions of under 1 GB, if it contains three years. */
export const DAILY_FROM = 1024 * GIB;
/** A smaller table costs a few cents to read whole. */
export const WORTH_A_LAYOUT = 10 * GIB;
export const MOST_CLUSTER_COLUMNS = 4;

/** What follows `PARTITION BY` for a table of this size. */
export function partitionOf(column: string, type: string, bytes: number): string {
  const name = quoteName(column);
  if (bytes < DAILY_FROM) return `${type}_TRUNC(${name}, MONTH)`;
  return type === 'DATE' ? name : `DATE(${name})`;
}
