import { shapeOfSelect, starsOf } from '../../../semantics/readers';
import { hasDistinctNames, isReservedName } from '../../../semantics/storage';
import { coerces } from '../../../semantics/types/supertype';
import { replacing } from '../../../syntax/edit';
import { nameOfItem } from '../../../syntax/predicates';
import { quoteName } from '../../../syntax/quoting';
import type { Item } from '../../../syntax/tree';
import type { Writer } from '../../../syntax/writer';
import type { Block } from '../analysis/block';
import { isWholeQuery } from '../analysis/place';
import { Flow } from '../arrays/flow';
import { arrayLossesOfExpression } from '../arrays/losses';
import { nestedArraysOf } from '../arrays/nested';
import { starArrayLosses } from '../arrays/star-columns';
import type { Finish } from './finish';
import { limitPerChunk } from './top';

/** Each chunk runs the user's own `SELECT`. Returns undefined if a table cannot store its output unchanged. */
export function verbatimFinish(block: Block, namesGoToTable: boolean, writer: Writer): Finish | undefined {
  const { semantics, select, orderBy, limit } = block;
  const { sql } = writer;
  const hasStorableNames = namesGoToTable || hasDistinctNames(shapeOfSelect(semantics, select));
  if (select.valueTable || select.items.some((item) => isReservedName(nameOfItem(item)?.key ?? ''))) return undefined;
  const isDirect = isWholeQuery(block) && !select.distinct && orderBy.length === 0 && !limit;
  if (isDirect && (hasStorableNames || semantics.node.kind !== 'query-statement')) {
    return { kind: 'rows', loopNodes: [select], writeChunk: (edits) => writer.copy(select, edits) };
  }

  const hasStar = starsOf(block.select).length > 0;
  const items = select.items.flatMap((item) => (item.expression.kind === 'star' ? item.expression.replace : item));
  const literals = items.filter(({ expression }) => coerces(expression));
  const isPlainLiteral = ({ expression }: Item): boolean => expression.kind === 'literal' || expression.kind === 'parameter';
  const ordersByOutput = orderBy.every(
    ({ expression }) => expression.kind === 'literal' || semantics.useOf(expression)?.kind === 'alias',
  );
  if (!hasStorableNames || !ordersByOutput || (literals.length > 0 && (hasStar || !literals.every(isPlainLiteral))))
    return undefined;

  const stored = items.flatMap((item) => {
    const name = literals.includes(item) ? undefined : nameOfItem(item);
    return name ? { name, expression: item.expression, flow: new Flow(semantics).fromOutput(select, name.key) } : [];
  });
  if (stored.some(({ expression, flow }) => nestedArraysOf(semantics, { expressions: [expression], flow }).length > 0))
    return undefined;
  const arrayLosses = stored.flatMap(({ name, expression, flow }) =>
    arrayLossesOfExpression(semantics, name.value, expression, flow),
  );
  const chunkLimit = limitPerChunk(block);
  const sortedRange = { start: select.start, end: (orderBy.at(-1) ?? select).end };
  return {
    kind: chunkLimit ? 'top-n' : select.distinct ? 'distinct' : 'rows',
    loopNodes: [select],
    writeChunk: (edits) =>
      chunkLimit ? sql`${writer.copy(sortedRange, edits)}\nLIMIT ${chunkLimit}` : writer.copy(select, edits),
    collection: {
      arrayLosses: [...arrayLosses, ...starArrayLosses(block)],
      editsOver(source, edits) {
        const column = (item: Item): string =>
          literals.includes(item) ? writer.copy(item, edits) : quoteName(nameOfItem(item)?.value ?? '');
        const list = writer.selectList(select.distinct ? sql`SELECT DISTINCT` : sql`SELECT`, hasStar ? ['*'] : items.map(column));
        return [replacing(select, sql`${list}\nFROM ${source}`)];
      },
    },
  };
}
