import { nameOfItem, unparenthesized } from '../../../syntax/predicates';
import type { Shape } from '../../../semantics/scope/model';
import type { Expression, Item } from '../../../syntax/tree';
import type { Block } from '../analysis/block';
import { isWholeQuery } from '../analysis/place';
import { shapeOfSelect } from '../analysis/readers';

import { Flow } from '../arrays/flow';
import { starArrayLosses, starsOf } from '../arrays/star-columns';
import { arrayLossesOfExpression } from '../arrays/losses';
import { isReservedName, namingProblem } from '../stage/columns';
import { replacing } from '../../../syntax/edit';
import { quoteName } from '../../../syntax/fragment';
import type { Writer } from '../write/writer';
import type { Finish } from './finish';
import { limitPerChunk } from './top';

/** Each chunk runs the user's own `SELECT`. Nothing, if a table cannot stand in for its output. */
export function verbatimFinish(block: Block, namesGoToTable: boolean, writer: Writer): Finish | undefined {
  const { semantics, select, orderBy, limit } = block;
  const { sql } = writer;
  const hasStorableNames = namesGoToTable || hasDistinctNames(shapeOfSelect(semantics, select));
  if (select.valueTable || select.items.some((item) => isReservedName(nameOfItem(item)?.key ?? ''))) return undefined;
  const isDirect = isWholeQuery(block) && !select.distinct && orderBy.length === 0 && !limit;
  if (isDirect && (hasStorableNames || semantics.node.kind !== 'query-statement')) {
    return { kind: 'rows', loopNodes: [select], writeChunk: (edits) => writer.copy(select, edits) };
  }

  const hasStar = starsOf(block).length > 0;
  const items = select.items.flatMap((item) => (item.expression.kind === 'star' ? item.expression.replace : item));
  const literals = items.filter(({ expression }) => coerces(expression));
  const isPlainLiteral = ({ expression }: Item): boolean => expression.kind === 'literal' || expression.kind === 'parameter';
  const ordersByOutput = orderBy.every(
    ({ expression }) => expression.kind === 'literal' || semantics.useOf(expression)?.kind === 'alias',
  );
  if (!hasStorableNames || !ordersByOutput || (literals.length > 0 && (hasStar || !literals.every(isPlainLiteral))))
    return undefined;

  const arrayLosses = items.flatMap((item) => {
    const name = literals.includes(item) ? undefined : nameOfItem(item);
    return name
      ? arrayLossesOfExpression(semantics, name.value, item.expression, new Flow(semantics).fromOutput(select, name.key))
      : [];
  });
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

/** Whether every column surely has a name of its own. The columns of one table do. */
export function hasDistinctNames(shape: Shape): boolean {
  return shape.unknownRuns === 0 ? !namingProblem(shape) : shape.unknownRuns === 1 && shape.columns.length === 0;
}

/** Whether an expression takes its type from where it goes, as `NULL` does. Once stored, it no longer would. */
export function coerces(expression: Expression): boolean {
  const inner = unparenthesized(expression);
  if (inner.kind === 'unary') return coerces(inner.operand);
  if (inner.kind === 'struct') return !inner.type && inner.fields.some((field) => coerces(field.expression));
  if (inner.kind === 'array') return !inner.type && inner.elements.every(coerces);
  return inner.kind === 'literal' || inner.kind === 'parameter';
}
