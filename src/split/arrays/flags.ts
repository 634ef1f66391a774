import { quoteName } from '../write/fragment';
import type { Writer } from '../write/writer';

/** A table stores a NULL array as `[]`. A flag beside the column remembers which it was, whatever the column's type. */
export interface NullFlag {
  column: string;
  flag: string;
}

export function nullFlag(writer: Writer, column: string): NullFlag {
  return { column, flag: writer.name(`${column}_is_null`) };
}

export function flagItem({ sql }: Writer, { column, flag }: NullFlag, qualifier = ''): string {
  return sql`${qualifier + quoteName(column)} IS NULL AS ${flag}`;
}

/** A table as it was before it was stored: without `hidden` columns and flags, and with its NULLs back. */
export function restored({ sql }: Writer, table: string, flags: NullFlag[], hidden: string[] = [], where = ''): string {
  const except = [...hidden, ...flags.map(({ flag }) => flag)];
  if (except.length === 0) return table;
  const nulls = flags.map(({ column, flag }) => sql`IF(${flag}, NULL, ${quoteName(column)}) AS ${quoteName(column)}`);
  const replace = nulls.length > 0 ? sql` REPLACE (${nulls.join(', ')})` : '';
  return sql`(SELECT * EXCEPT (${except.join(', ')})${replace} FROM ${table}${where && sql` WHERE ${where}`})`;
}
