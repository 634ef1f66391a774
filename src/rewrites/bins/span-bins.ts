import type { Writer } from '../../syntax/writer';
import type { Additions } from '../joins/join-edits';
import { opposite, SIDES, type Side } from '../joins/pairing';
import { selectFrom, type SecondRead } from '../joins/second-read';
import type { Positions } from './positions';

/** One side's spans. */
export interface Spans extends Positions {
  /** What its positions count, where they stay within the years 1 to 9999. */
  unit?: 'day' | 'microsecond';
  /** Where to find the widths in use, and how the ends are written there. Without it, every width is tried. */
  read?: Pick<SecondRead, 'from' | 'filters'> & Positions;
}

export interface Bins extends Required<Omit<Additions, 'note'>> {
  /** How the ends can be written once these joins are made. */
  ends: Record<Side, Positions>;
}

/** A span's ends, and the joins and columns that they need. */
interface Named extends Positions {
  joins: string[];
  columns: string[];
}

/** A longer position is computed once, under a name. */
const SHORT = 32;

/**
 * A span takes the power of 16 nearest to its length as its width, so it lies in a few bins, however long it is. A point
 * is tried at each width in use. Of two spans, the one that starts later is the point.
 */
export function spanBins(writer: Writer, spans: Record<Side, Spans>): Bins {
  const point = SIDES.find((side) => spans[side].isPoint);
  if (!point) return overlapBins(writer, spans);
  const { sql } = writer;
  const side = opposite(point);
  const span = named(writer, spans[side], '');
  const [tried, width, bin] = [writer.name('tried'), writer.name('width'), writer.name('bin')];
  return {
    left: [],
    right: [],
    [point]: [widthsOf(writer, spans[side], tried, '')],
    [side]: [...span.joins, unnested(writer, widthOf(writer, span, spans[side].unit), width), binsOf(writer, span, width, bin)],
    conditions: [`${width} = ${tried}`, sql`${bin} = DIV(${spans[point].low}, ${tried})`],
    columns: [tried, ...span.columns, width, bin],
    ends: { ...spans, [side]: span },
  };
}

/** Each row is a span once, where `tried` is 0, and a point at the other side's widths. The sign of a width tells whose it is. */
function overlapBins(writer: Writer, spans: Record<Side, Spans>): Bins {
  const { sql } = writer;
  const binned = (side: Side): Named & { width: string; bin: string } => {
    const span = named(writer, spans[side], side);
    const [tried, width, bin] = [writer.name(`${side} tried`), writer.name(`${side} width`), writer.name(`${side} bin`)];
    const own = widthOf(writer, span, spans[side].unit);
    const widths = side === 'left' ? [own, `-${tried}`] : [`-(${own})`, tried];
    const joins = [
      ...span.joins,
      widthsOf(writer, spans[opposite(side)], tried, opposite(side)),
      writer.list(sql`CROSS JOIN UNNEST([IF`, [`${tried} = 0`, ...widths], sql`]) AS ${width}`),
      binsOf(writer, { ...span, high: sql`IF(${tried} = 0, ${span.high}, ${span.low})` }, sql`ABS(${width})`, bin),
    ];
    return { ...span, joins, width, bin, columns: [...span.columns, tried, width, bin] };
  };
  const [left, right] = [binned('left'), binned('right')];
  return {
    left: left.joins,
    right: right.joins,
    conditions: [
      `${left.width} = ${right.width}`,
      `${left.bin} = ${right.bin}`,
      `(${left.width} > 0) = (${left.low} <= ${right.low})`,
    ],
    columns: [...left.columns, ...right.columns],
    ends: { left, right },
  };
}

function named(writer: Writer, span: Positions, side: Side | ''): Named {
  const { sql } = writer;
  if (Math.max(span.low.length, span.high.length) <= SHORT) return { ...span, joins: [], columns: [] };
  const [low, high] = [writer.alias(`${side} low`), writer.alias(`${side} high`)];
  const join = writer.list(sql`CROSS JOIN UNNEST([STRUCT`, [sql`${span.low} AS ${low}`, sql`${span.high} AS ${high}`], '])');
  return { low, high, isPoint: false, joins: [join], columns: [low, high] };
}

function unnested(writer: Writer, elements: string, name: string): string {
  return writer.sql`CROSS JOIN UNNEST([\n${writer.indent(elements)}\n]) AS ${name}`;
}

/** The largest exponent of 16 for a width. The years 1 to 9999 have about 16 to the power of 5.45 days. */
function widestOf(unit: Spans['unit']): number {
  return unit === 'day' ? 5 : 15;
}

function widthOf({ sql }: Writer, { low, high }: Positions, unit: Spans['unit']): string {
  const length = unit ? `${high} - ${low}` : sql`IFNULL(SAFE_SUBTRACT(${high}, ${low}), 1 << 62)`;
  const power = sql`CAST(LOG(GREATEST(${length}, 1), 16) AS INT64)`;
  return `1 << 4 * ${unit ? power : sql`LEAST(${power}, ${widestOf(unit)})`}`;
}

function binsOf(writer: Writer, { low, high }: Positions, width: string, bin: string): string {
  const { sql } = writer;
  return writer.list(
    sql`CROSS JOIN UNNEST(GENERATE_ARRAY`,
    [sql`DIV(${low}, ${width})`, sql`DIV(${high}, ${width})`],
    sql`) AS ${bin}`,
  );
}

/** Writes a join to the list of bin widths. For one `side` of an overlap, the list includes 0. */
function widthsOf(writer: Writer, { read, unit }: Spans, name: string, side: Side | ''): string {
  const { sql } = writer;
  if (!read) {
    const powers = Array.from({ length: widestOf(unit) }, (_, power) => `1 << ${4 * (power + 1)}`);
    const lines = [[...(side ? [0] : []), 1, ...powers.slice(0, 7)], powers.slice(7)].filter(({ length }) => length > 0);
    return unnested(writer, lines.map((line) => line.join(', ')).join(',\n'), name);
  }
  const span = named(writer, read, side);
  const from = [read.from, ...span.joins].join('\n');
  const query = selectFrom(writer, sql`SELECT DISTINCT`, [sql`${widthOf(writer, span, unit)} AS ${name}`], { ...read, from });
  return sql`CROSS JOIN ${writer.parenthesized(side ? sql`${query}\nUNION ALL SELECT 0` : query)}`;
}
