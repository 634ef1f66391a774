import { quoteName, quoteString } from '../../../syntax/quoting';
import { comment, exceptList, isShort, replaceList, type Writer } from '../../../syntax/writer';

export const NULL_ARRAY_ERROR = 'Cannot store a NULL array. Select it by name, or supply table metadata.';

/** A column that a table would alter: it stores a NULL array as `[]`, and rejects a NULL element. */
export interface ArrayLoss {
  column: string;
  /** True if the column is known to be an array that may contain NULLs. If false, it may have any type. */
  hasNullElements: boolean;
  /** It is grouped on, and may be a view's struct with a NULL array inside. */
  mayNestNull?: boolean;
}

export interface Guard extends ArrayLoss {
  /** The name of the added column that records whether the value was NULL. */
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

/** Makes a query safe to store: adds the flags, and wraps each array element that may be NULL in a struct. */
export function withArrayGuards(writer: Writer, query: string, guards: Guard[]): string {
  const { sql } = writer;
  if (guards.length === 0) return query;
  const boxed = guards
    .filter(({ hasNullElements }) => hasNullElements)
    .map(({ column }) => sql`${box(writer, quoteName(column))} AS ${quoteName(column)}`);
  const star = `*${replaceList(writer, boxed)}`;
  const flags = guards.map(({ column, flag }) => sql`${quoteName(column)} IS NULL AS ${flag}`);
  const why =
    boxed.length > 0
      ? 'stores a NULL array as [] and rejects NULL elements. These flag columns and structs keep'
      : 'stores a NULL array as []. An added flag column keeps';
  const rows = sql`${comment(`A table ${why} the NULLs.`)}\n${writer.selectList(sql`SELECT`, [star, ...flags])}\nFROM ${writer.parenthesized(query)}`;
  const nested = guards
    .flatMap(({ column, mayNestNull }) => (mayNestNull ? quoteName(column) : []))
    .map((column) => [sql`TYPEOF(${column}) LIKE ${"'%STRUCT%ARRAY%'"}`, sql`TO_JSON_STRING(${column}) LIKE '%:null%'`])
    .map((tests) => tests.join(isShort(tests.join(' AND ')) ? sql` AND ` : sql`\nAND `));
  const stop = writer.list(sql`WHERE IF`, [nested.join(sql`\nOR `), sql`ERROR(${quoteString(NULL_ARRAY_ERROR)})`, sql`TRUE`]);
  return nested.length > 0
    ? `${rows}\n${comment('A table would store a NULL array inside a struct as [], so stop if there may be one.')}\n${stop}`
    : rows;
}

/** Reads a stored table back: drops the `hidden` columns and the flags, and restores the NULLs. */
export function restored(writer: Writer, table: string, guards: Guard[], hidden: string[] = [], where = ''): string {
  const { sql } = writer;
  const except = [...hidden, ...guards.map(({ flag }) => flag)];
  if (except.length === 0) return table;
  const values = guards.map((guard) => restoredValue(writer, guard, sql` AS ${quoteName(guard.column)}`));
  const star = sql`SELECT *${exceptList(writer, except)}`;
  const replace = values.length > 0 ? `\n${writer.indent(writer.list(sql`REPLACE `, values))}` : '';
  return writer.parenthesized(sql`${star}${replace}\nFROM ${table}${where && sql`\nWHERE ${where}`}`);
}

export function restoredValue(writer: Writer, { column, flag, hasNullElements }: Guard, alias = ''): string {
  const value = hasNullElements ? unbox(writer, quoteName(column)) : quoteName(column);
  return writer.list(writer.sql`IF`, [flag, writer.sql`NULL`, value], alias);
}

/** A struct of a NULL is not itself NULL, so a table takes it. */
function box(writer: Writer, array: string): string {
  const { sql } = writer;
  const position = writer.alias('position');
  const struct = writer.list(sql`STRUCT`, [
    sql`${array}[ORDINAL(${position})] AS ${'element'}`,
    sql`${position} AS ${'position'}`,
  ]);
  return sql`ARRAY${writer.parenthesized(sql`SELECT ${struct}\nFROM UNNEST(GENERATE_ARRAY(1, ARRAY_LENGTH(${array}))) AS ${position}`)}`;
}

function unbox(writer: Writer, array: string): string {
  const { sql } = writer;
  const boxed = writer.alias('box');
  return sql`ARRAY${writer.parenthesized(sql`SELECT ${`${boxed}.element`} FROM UNNEST(${array}) AS ${boxed}\nORDER BY ${`${boxed}.position`}`)}`;
}
