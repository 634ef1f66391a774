import { alternativesOf, MERGED_BY } from '../../semantics/functions';
import type { Types } from '../../semantics/types/inference';
import { isUntyped, literalIn } from '../../semantics/types/supertype';
import type { Call, Expression, Node } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';

/** Generated text, and the user's own expressions. */
export type Pieces = (string | Node)[];

/** An aggregate over some of the rows, from which the aggregate over all rows can be computed. An average needs two. */
export interface PartialAggregate {
  /** For the name of its column. */
  hint: string;
  /** The aggregate that merges it. Only a `SUM` depends on how often a row repeats. */
  merger: string;
  /** Whether it is 0 over no rows, where its merge gives NULL. */
  isCount: boolean;
  ofRows: Pieces;
  /** Its value for a single row, in a form that can be used as an operand. */
  ofRow: Pieces;
}

export function isSum({ name }: Call): boolean {
  return name === 'SUM' || name === 'AVG';
}

/** A part of a sum can overflow where the whole does not, so it needs a wider type. A BIGNUMERIC has none. */
export function sumTypeOf(types: Types, { args: [value] }: Call): string | undefined {
  const name = value && !isUntyped(value) ? types.of(value)?.name : undefined;
  return name === 'INT64' || name === 'NUMERIC' || name === 'FLOAT64' ? name : undefined;
}

/**
 * An aggregate that `isMergeable`, from its partial aggregates, with its own type. `merge` stores one and gives its merge.
 * A sum with no `sumTypeOf` is not widened. `text` stands for the argument in `ofRows`.
 */
export function mergedAggregate(
  writer: Writer,
  types: Types,
  call: Call,
  merge: (partial: PartialAggregate) => string,
  text?: string,
): string {
  const { sql } = writer;
  const [value = call] = call.args;
  const argument = text ?? value;
  const operand = /^(path|call|cast|case|literal|parenthesized)$/.test(value.kind) ? [value] : ['(', value, ')'];
  const merged = (name: string, measure: Pieces = [argument], ofRow: Pieces = operand): string =>
    merge({
      hint: name.toLowerCase(),
      merger: MERGED_BY[name] ?? name,
      isCount: name.startsWith('COUNT'),
      ofRows: [`${writer.keyword(name)}(`, ...measure, ')'],
      ofRow,
    });
  const count = (): string =>
    merged('COUNT', [argument], value.kind === 'star' ? ['1'] : [sql`IF(`, ...operand, sql` IS NULL, 0, 1)`]);
  if (call.name === 'COUNT') return count();
  if (call.name === 'COUNTIF') return merged(call.name, [argument], [sql`IF(`, value, ', 1, 0)']);
  if (!isSum(call)) return merged(call.name);

  const type = sumTypeOf(types, call);
  // No part of a sum of `IF(…, 1, 0)` is larger than the whole.
  const isTally = call.name === 'SUM' && (alternativesOf(value) ?? [value]).every(({ kind }) => kind === 'literal');
  const isWidened = type !== undefined && type !== 'FLOAT64' && !isTally;
  const widened = (measure: string | Node): Pieces => [
    sql`CAST(`,
    ...checked(value, measure, type ?? '', writer),
    sql` AS BIGNUMERIC)`,
  ];
  // `SUM` takes a bare NULL for an INT64, and `*` rejects it.
  const single = literalIn(value)?.type === 'NULL' ? [sql`CAST(`, value, sql` AS INT64)`] : operand;
  const total = isWidened ? merged('SUM', widened(argument), widened(value)) : merged('SUM', [argument], single);
  if (call.name === 'SUM') return isWidened ? sql`CAST(${total} AS ${writer.keyword(type)})` : total;
  const divisor = sql`NULLIF(${count()}, 0)`;
  if (type === 'NUMERIC') return sql`CAST(${total} / ${divisor} AS NUMERIC)`;
  return isWidened ? sql`(CAST(${total} AS FLOAT64) / ${divisor})` : `(${total} / ${divisor})`;
}

/**
 * Writes a value in a form that compiles only if it has this type. With outdated metadata, the merge's cast would otherwise
 * round it. A struct field rejects a wider type, and dividing turns an INT64, which NUMERIC would accept, into a FLOAT64.
 */
function checked({ kind }: Expression, value: string | Node, type: string, writer: Writer): Pieces {
  if (kind === 'cast') return [value];
  const isOperand = ['path', 'call', 'parenthesized'].includes(kind);
  const field = type === 'INT64' ? [value] : isOperand ? [value, ' / 1'] : ['(', value, ') / 1'];
  return [writer.sql`STRUCT<${'checked'} ${writer.keyword(type)}>(`, ...field, ').checked'];
}
