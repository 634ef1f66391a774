import { quoteName } from '../../../syntax/fragment';
import type { Writer } from '../write/writer';

/** A column that a table would alter: it stores a NULL array as `[]`, and rejects a NULL element. */
export interface ArrayLoss {
  column: string;
  /** It is surely an array, and may hold NULLs. Otherwise it may be of any type. */
  hasNullElements: boolean;
}

export interface Guard extends ArrayLoss {
  /** The column beside it that says whether it was NULL. */
  flag: string;
}

export function guardsFor(writer: Writer, arrayLosses: ArrayLoss[]): Guard[] {
  const byColumn = new Map(
    arrayLosses
      .toSorted((first, second) => Number(first.hasNullElements) - Number(second.hasNullElements))
      .map((loss) => [loss.column.toLowerCase(), loss]),
  );
  return [...byColumn.values()].map((loss) => ({ ...loss, flag: writer.name(`${loss.column}_is_null`) }));
}

/** A query made safe to store: with its flags, and each element that may be NULL inside a struct. */
export function guarded(writer: Writer, query: string, guards: Guard[]): string {
  const { sql } = writer;
  if (guards.length === 0) return query;
  const boxed = guards
    .filter(({ hasNullElements }) => hasNullElements)
    .map(({ column }) => sql`${box(writer, quoteName(column))} AS ${quoteName(column)}`);
  const star = boxed.length > 0 ? sql`* REPLACE (${boxed.join(', ')})` : '*';
  const flags = guards.map(({ column, flag }) => sql`${quoteName(column)} IS NULL AS ${flag}`);
  return sql`${writer.selectList(sql`SELECT`, [star, ...flags])}\nFROM ${writer.parenthesized(query)}`;
}

/** A table as it was before it was stored: without `hidden` columns and flags, and with its NULLs back. */
export function restored(writer: Writer, table: string, guards: Guard[], hidden: string[] = [], where = ''): string {
  const { sql } = writer;
  const except = [...hidden, ...guards.map(({ flag }) => flag)];
  if (except.length === 0) return table;
  const values = guards.map(({ column, flag, hasNullElements }) => {
    const value = hasNullElements ? unbox(writer, quoteName(column)) : quoteName(column);
    return sql`IF(${flag}, NULL, ${value}) AS ${quoteName(column)}`;
  });
  const replace = values.length > 0 ? sql` REPLACE (${values.join(', ')})` : '';
  return sql`(SELECT * EXCEPT (${except.join(', ')})${replace} FROM ${table}${where && sql` WHERE ${where}`})`;
}

/** A struct of a NULL is not itself NULL, so a table takes it. */
function box(writer: Writer, array: string): string {
  const { sql } = writer;
  const position = writer.name('position');
  const positions = sql`UNNEST(GENERATE_ARRAY(1, ARRAY_LENGTH(${array}))) AS ${position}`;
  return sql`ARRAY(SELECT STRUCT(${array}[ORDINAL(${position})] AS ${'element'}, ${position} AS ${'position'}) FROM ${positions})`;
}

function unbox(writer: Writer, array: string): string {
  const { sql } = writer;
  const boxed = writer.name('box');
  return sql`ARRAY(SELECT ${`${boxed}.element`} FROM UNNEST(${array}) AS ${boxed} ORDER BY ${`${boxed}.position`})`;
}
