import { NUMBERS, type SqlType } from '../semantics/types/type';
import { isShort, type Writer } from '../syntax/writer';

/** A variable takes the type of its value, so the type need not be known. */
export function declaring({ sql }: Writer, name: string, value: string): string {
  return sql`DECLARE ${name} DEFAULT ${value}`;
}

/** A subquery for the least or the greatest of some values. `ahead` comes before its `SELECT`. */
export function extremeOf(
  writer: Writer,
  extreme: 'MIN' | 'MAX',
  { ahead = [], value, from, mayBeNaN: skipsNaN }: { ahead?: string[]; value: string; from: string; mayBeNaN: boolean },
): string {
  const { sql } = writer;
  // One NaN would be both extremes.
  const filter = skipsNaN ? [sql`WHERE ${value} = ${value}`] : [];
  return enclosed(writer, [...ahead, sql`SELECT ${writer.keyword(extreme)}(${value})`, sql`FROM ${from}`, ...filter]);
}

/** A subquery, on one line if that is short. */
export function enclosed(writer: Writer, clauses: string[]): string {
  return isShort(clauses.join(' ')) ? `(${clauses.join(' ')})` : writer.parenthesized(clauses.join('\n'));
}

/** Whether a value of type `own` may be NaN, given the type of the value that it is compared with. */
export function mayBeNaN(own: SqlType | undefined, other: SqlType | undefined): boolean {
  return own ? own.name === 'FLOAT64' : !other || NUMBERS.includes(other.name);
}
