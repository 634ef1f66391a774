import type { Semantics } from '../../semantics/semantics';
import type { Writer } from '../../syntax/writer';
import { leadOf, numberIn, unitOf } from '../joins/band';
import type { SafeText } from '../joins/safe-text';
import { positionOf, type Scale } from '../joins/scale';
import { refuse } from '../refusal';
import type { End, Span } from './ranges';

/** What the pieces of one rewrite are written with. */
export interface Tools {
  semantics: Semantics;
  writer: Writer;
  safe: SafeText;
  scale: Scale;
}

/** A span as INT64 expressions. Where one is NULL, the row matches nothing. */
export interface Positions {
  low: string;
  high: string;
  isPoint: boolean;
}

const LARGEST = 2n ** 63n - 1n;
const MICROSECONDS: [bigint, bigint] = [-62135596800000000n, 253402300799999999n];
/** The positions of the years 1 and 9999. */
const EXTREMES: Partial<Record<Scale['name'], [bigint, bigint]>> = {
  DATE: [-719162n, 2932896n],
  DATETIME: MICROSECONDS,
  TIMESTAMP: MICROSECONDS,
};

/** `scales` are those of the low and the high end, where they differ. */
export function positionsOf(tools: Tools, { low, high, isPoint }: Span, scales = [tools.scale, tools.scale]): Positions {
  const [forLow = tools, forHigh = tools] = scales.map((scale) => ({ ...tools, scale }));
  if (!isPoint) return { low: endAt(forLow, low, -1), high: endAt(forHigh, high, 1), isPoint };
  const { writer, scale, safe } = tools;
  const position = positionOf(writer, scale, safe.of(low.node, scale.name));
  // A span with no ends at all takes in even a NULL.
  const text = low.facesOpenEnd && high.facesOpenEnd ? writer.sql`IFNULL(${position}, 0)` : position;
  return { low: text, high: text, isPoint };
}

/** Adds `steps` to a position, stopping at the limits of INT64. No date or time comes near those limits. */
export function moved({ writer: { sql }, scale }: Tools, position: string, steps: number): string {
  if (steps === 0) return position;
  const room = LARGEST - BigInt(Math.abs(steps));
  const held =
    scale.name !== 'INT64'
      ? position
      : steps > 0
        ? sql`LEAST(${position}, ${String(room)})`
        : sql`GREATEST(${position}, ${String(-room - 1n)})`;
  return `${held} ${steps > 0 ? '+' : '-'} ${Math.abs(steps)}`;
}

/** Writes the position of one end of a span. `direction` is -1 for the low end and 1 for the high end. */
function endAt(tools: Tools, { node, bound, reach, isOpen, facesOpenEnd, others, openIf }: End, direction: 1 | -1): string {
  const { semantics, writer, safe, scale } = tools;
  const { sql } = writer;
  const value = bound ? `${writer.keyword(bound)}(${safe.of(node)})` : safe.of(node, scale.name);
  const position = positionOf(writer, scale, value);
  const [least, most] = (EXTREMES[scale.name] ?? [-LARGEST - 1n, LARGEST]).map(String) as [string, string];
  const [nearest, farthest] = direction === 1 ? [least, most] : [most, least];
  if (others.length > 0) {
    const all = [node, ...others].map((each) => sql`IFNULL(${positionOf(writer, scale, safe.of(each, scale.name))}, ${nearest})`);
    return writer.list(direction === 1 ? sql`GREATEST` : sql`LEAST`, all);
  }
  const closed = isOpen || facesOpenEnd ? sql`IFNULL(${position}, ${farthest})` : position;
  if (openIf.length > 0)
    return sql`IF(${openIf.map((condition) => safe.ofTerm(condition)).join(sql` OR `)}, ${farthest}, ${closed})`;
  if (!reach) return closed;

  const steps = scale.name === 'NUMBER' ? NaN : leadOf(semantics, [reach], scale);
  if (!Number.isNaN(steps)) return steps === 0 ? position : `(${moved(tools, position, direction * steps)})`;
  const [, unit] =
    unitOf(reach, scale) ??
    refuse('unsupported-type', `${semantics.quote(reach.amount)} is not a distance that can be used as the width of a bin.`);
  const isDuration = !reach.part && scale.name !== 'INT64' && scale.name !== 'NUMBER';
  if (isDuration || semantics.types.of(reach.amount)?.name === 'STRING')
    refuse(
      'unsupported-type',
      `${semantics.quote(reach.amount)} is an interval of unknown length. Compare a \`_DIFF\` function with a number.`,
    );
  const amount = safe.of(reach.amount, 'NUMBER');
  // As a float, a little longer than rounding could make it, and never negative. What overflows reaches to the end.
  const count = sql`GREATEST(IEEE_DIVIDE(${amount}, ${reach.sign * 0.999}), 0)`;
  const add = direction === 1 ? sql`SAFE_ADD` : sql`SAFE_SUBTRACT`;
  const reached =
    scale.name === 'NUMBER'
      ? positionOf(writer, scale, sql`${add}(${value}, SAFE_ADD(${count}, ABS(IEEE_DIVIDE(${value}, 1e14)) + ${'1e-9'}))`)
      : sql`${add}(${position}, SAFE_CAST(SAFE_MULTIPLY(${count} + 2, ${unit}) AS INT64))`;
  const absent = [value, ...(numberIn(semantics, reach.amount) === undefined ? [amount] : [])].map(
    (text) => sql`${text} IS NULL`,
  );
  return sql`IF(${absent.join(sql` OR `)}, NULL, IFNULL(${reached}, ${farthest}))`;
}
