import { withoutPrefix } from '../../syntax/generated';
import { quoteName } from '../../syntax/quoting';
import type { Writer } from '../../syntax/writer';
import { selectFrom, type SecondRead } from '../joins/second-read';
import { inUnionWith, partitionKeyOf } from '../joins/stacking';
import { extentOf, type Frame } from './frames';
import type { Column, Key } from './keys';

/** The query that replaces the framed input. It has a row for each key and position whose frame is not empty. */
export interface WindowedInput {
  framed: Pick<SecondRead, 'from' | 'filters'>;
  /** The other side, unless the framed rows have all its keys and positions. */
  current?: Pick<SecondRead, 'from' | 'filters'>;
  keys: Key[];
  /** The position columns, by the period that each counts. The finest has the key undefined. */
  positions: Map<string | undefined, Column>;
  /** Whether the only position is the user's own value, which may not be a number. */
  isOrdinal: boolean;
  mayBeNaN: boolean;
  totals: Total[];
  /** The count that is 0 or NULL for an empty frame. Undefined if every frame contains its own row. */
  rows?: string;
}

export interface Total {
  name: string;
  /** The aggregate for the rows of one position. */
  text: string;
  merger: string;
  /** At most two frames. With none, the total is that of the position itself. */
  frames: Frame[];
}

export function windowedQuery(writer: Writer, input: WindowedInput): string {
  const { sql } = writer;
  const { framed, current, keys, positions, totals, rows } = input;
  const columns = [...keys, ...positions.values()];
  const numbers = columns.map((_, index) => index + 1).join(', ');
  const windows = new Map<string, string>();
  const parts = totals
    .filter(({ name }) => !keys.some(({ column }) => column && quoteName(column) === name.toLowerCase()))
    .map((total) => ({ ...total, own: writer.name(`own ${withoutPrefix(total.name)}`) }));
  const items = parts.map(({ name, own, merger, frames }) => {
    // After the union with the other side, a position may have several rows.
    const value = current ? `${writer.keyword(merger)}(${own})` : own;
    const [first = value, second] = frames.map((frame) => {
      const window = windowOf(writer, input, frame);
      windows.set(window, windows.get(window) ?? writer.name('span'));
      return sql`${writer.keyword(merger)}(${value}) OVER ${windows.get(window) ?? ''}`;
    });
    const both =
      merger === 'SUM'
        ? `${first} + ${second}`
        : `${writer.keyword(/MIN|AND/.test(merger) ? 'LEAST' : 'GREATEST')}(${first}, ${second})`;
    return sql`${second ? writer.list(sql`COALESCE`, [both, first, second]) : first} AS ${name}`;
  });

  const named = (text: string, name: string): string => (text.replace(/^\w+\./, '') === name ? text : sql`${text} AS ${name}`);
  const grouped = [
    ...columns.map(({ name, framed: value, types }) => named(inUnionWith(writer, value, types[0], types), name)),
    ...parts.map(({ text, own }) => named(text, own)),
  ];
  const asked = [
    ...columns.map(({ current: value, types }) => inUnionWith(writer, value, types[1], types)),
    ...parts.map(() => sql`NULL`),
  ];
  const stack = [
    sql`${selectFrom(writer, sql`SELECT`, grouped, framed)}\nGROUP BY ${numbers}`,
    ...(current ? [selectFrom(writer, sql`SELECT`, asked, current)] : []),
  ];
  // NULL and NaN match nothing, and would be in each frame that reaches back to the start.
  const filters = columns.map((column) =>
    input.mayBeNaN && column === positions.get(undefined) ? `${column.name} = ${column.name}` : sql`${column.name} IS NOT NULL`,
  );
  const definitions = [...windows].map(([window, name]) => sql`${name} AS ${writer.parenthesized(window)}`);
  return [
    selectFrom(writer, sql`SELECT`, [...columns.map(({ name }) => name), ...items], {
      from: writer.parenthesized(stack.join(sql`\nUNION ALL\n`)),
      filters,
    }),
    ...(current ? [sql`GROUP BY ${numbers}`] : []),
    ...(rows ? [sql`QUALIFY ${rows} > 0`] : []),
    ...(definitions.length > 0 ? [sql`WINDOW ${definitions.join(', ')}`] : []),
  ].join('\n');
}

function windowOf(writer: Writer, { keys, positions, isOrdinal }: WindowedInput, frame: Frame): string {
  const { sql } = writer;
  const nameOf = (period?: string): string => positions.get(period)?.name ?? '';
  const partition = [
    ...keys.map(({ name, types }) => partitionKeyOf(writer, name, types)),
    ...(frame.within ? [nameOf(frame.within)] : []),
  ];
  // Each position has one row, so the row before is the position before.
  const unit = isOrdinal && frame.low !== 0 && frame.high !== 0 ? sql`ROWS` : sql`RANGE`;
  return [
    ...(partition.length > 0 ? [sql`PARTITION BY ${partition.join(', ')}`] : []),
    sql`ORDER BY ${nameOf(frame.counts)}`,
    `${unit} ${extentOf(writer, frame)}`,
  ].join('\n');
}
