import { nameOfItem, termsOf, unparenthesized } from '../../../syntax/predicates';
import { textOf } from '../../../syntax/range';
import type { Call, Expression } from '../../../syntax/tree';
import type { Block } from '../analysis/block';
import type { Reductions } from '../../../semantics/grouping';
import { boundsOnOutput } from '../../../semantics/filters/certain';

/** A filter that keeps only the first rows of each window partition. */
export interface RankLimit {
  call: Call;
  operator: '<' | '<=';
  limit: Expression;
}

/** How many rows each chunk must keep for the block's `LIMIT` and `OFFSET`, if that can be written. */
export function limitPerChunk({ semantics, limit }: Block): string | undefined {
  if (!limit) return undefined;
  const [count = '', offset = ''] = [limit.count, limit.offset ?? limit.count].map((node) => textOf(semantics.script.text, node));
  if (!limit.offset) return count;
  const total = /^\d+$/.test(count + offset) ? BigInt(count) + BigInt(offset) : undefined;
  // A `LIMIT` is an INT64.
  return total !== undefined && total < 2n ** 63n ? String(total) : undefined;
}

/** A row among the first k of its partition is among the first k in its chunk, so each chunk can drop the rest. */
export function rankLimitOf(block: Block, { windows, isGrouped }: Reductions): RankLimit | undefined {
  const { semantics, select } = block;
  const [call] = windows;
  if (!call || isGrouped || !['ROW_NUMBER', 'RANK'].includes(call.name)) return undefined;
  const isRank = (node: Expression): boolean =>
    semantics.signatureOf(semantics.useOf(node)?.item?.expression ?? node) === semantics.signatureOf(call);
  if (!windows.every(isRank) || [call, ...select.windows].some((node) => block.semantics.hasRandom(node))) return undefined;

  const rankNames = select.items.filter(({ expression }) => isRank(expression)).map((item) => nameOfItem(item)?.key);
  const outer = boundsOnOutput(semantics, select).filter(
    ({ bound, column, owner }) => owner.certain && bound.through.length === 0 && rankNames.includes(column.key),
  );
  const limits = [
    ...termsOf(select.qualify, 'AND').map((test) => upperLimit(test, isRank)),
    ...outer.map(({ bound }) => upperLimit(bound.node, (operand) => operand === bound.use.path)),
  ];
  const found = limits.find(Boolean);
  return found && { call, ...found };
}

function upperLimit(test: Expression, isRank: (operand: Expression) => boolean): Omit<RankLimit, 'call'> | undefined {
  const inner = unparenthesized(test);
  if (inner.kind !== 'binary') return undefined;
  const isFlipped = isRank(inner.right);
  const [rank, limit] = isFlipped ? [inner.right, inner.left] : [inner.left, inner.right];
  if (!isRank(rank) || (limit.kind !== 'literal' && limit.kind !== 'parameter')) return undefined;
  if (inner.operator === (isFlipped ? '>' : '<')) return { operator: '<', limit };
  return inner.operator === '=' || inner.operator === (isFlipped ? '>=' : '<=') ? { operator: '<=', limit } : undefined;
}
