import { CLOCK_FUNCTIONS } from '../../../semantics/functions';
import { itemOfKey, type Reductions } from '../../../semantics/grouping';
import { starsOf } from '../../../semantics/readers';
import { isQualified } from '../../../semantics/statement-index';
import { quoteName } from '../../../syntax/quoting';
import { contains } from '../../../syntax/range';
import type { Node, OrderItem } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import type { Writer } from '../../../syntax/writer';
import { refuse } from '../../refusal';
import type { Block } from '../analysis/block';
import { Collector } from './collector';
import type { Finish, FinishKind } from './finish';
import { Lifter } from './lifter';
import { storeStars } from './stars';
import { limitPerChunk, rankLimitOf } from './top';

/** Each chunk stores the joined values that the rest of the block needs, and drops rows early if that is safe. */
export function liftedFinish(block: Block, reductions: Reductions, namesGoToTable: boolean, writer: Writer): Finish {
  const { select, orderBy } = block;
  const { isGrouped, windows } = reductions;
  if (isGrouped && starsOf(block.select).length > 0)
    refuse('column-names', '`*` in a grouped query hides which columns are grouped. List the columns.');
  if (select.groupBy?.hasSets) refuseKeySpelledTwice(block);
  const collector = new Collector(block, writer);
  const stars = storeStars(block, collector, namesGoToTable, writer);
  const lifter = new Lifter(block, reductions, collector, stars.outputNames);

  // Under GROUP BY or QUALIFY, an item is computed only for the rows that are left.
  const keepsItems = isGrouped || select.qualify !== undefined;
  for (const { expression } of select.items.flatMap((item) =>
    item.expression.kind === 'star' ? item.expression.replace : item,
  )) {
    if (keepsItems) lifter.liftColumns(expression);
    else lifter.liftWhole(expression);
  }
  for (const clause of [select.groupBy, select.having, select.qualify, ...select.windows]) if (clause) lifter.liftColumns(clause);
  for (const key of orderBy) {
    if (keepsItems || select.distinct) lifter.liftColumns(key, select.distinct && !keepsItems);
    else lifter.liftWhole(key.expression);
  }

  const { sql } = writer;
  const collection = collector.collection(stars.finalEdits);
  const isRowByRow = !isGrouped && windows.length === 0;
  const isDistinct = isRowByRow && select.distinct && stars.areExact;
  const thinning = isRowByRow ? topRows(block, collector, isDistinct, writer) : topRanks(block, reductions, collector, writer);
  const plainKind: FinishKind = isDistinct ? 'distinct' : isRowByRow && !select.distinct ? 'rows' : 'general';
  return {
    kind: thinning ? (isRowByRow ? 'top-n' : 'top-k') : plainKind,
    collection,
    loopNodes: collector.loopNodes,
    writeChunk(edits) {
      const rows = collector.writeSelect(isDistinct ? sql`SELECT DISTINCT` : sql`SELECT`, edits);
      return thinning ? sql`SELECT * FROM ${writer.parenthesized(rows)}\n${thinning}` : rows;
    },
  };
}

/** After `USING (k)`, `k` and `a.k` are stored as one column, and a grouping set might have rolled up only one of them. */
function refuseKeySpelledTwice({ semantics, scope, select }: Block): void {
  const uses = [...select.items, select.groupBy ?? []].flat().flatMap((clause) => semantics.usesIn(clause));
  for (const { name } of scope.joins.flatMap(({ using }) => using)) {
    const spellings = new Set(uses.filter((use) => use.kind === 'column' && use.name.key === name.key).map(isQualified));
    if (spellings.size > 1)
      refuse(
        'ambiguous-name',
        `With grouping sets, write the \`USING\` column ${semantics.quote(name)} the same way everywhere: always with a table alias, or never.`,
      );
  }
}

/** The `ORDER BY … LIMIT` of a chunk, over its stored columns. */
function topRows(block: Block, collector: Collector, isDistinct: boolean, writer: Writer): string | undefined {
  const { semantics, select, orderBy } = block;
  const limit = limitPerChunk(block);
  const keyOf = (key: OrderItem): string | undefined => {
    const item = itemOfKey(semantics, select, key.expression);
    if (!item)
      return key.expression.kind !== 'literal' && readsOnlyStored(block, key, collector)
        ? writer.copy(key, collector.edits)
        : undefined;
    const name = collector.nameOf(item.expression);
    return name && quoteName(name) + writer.copy({ start: key.expression.end, end: key.end });
  };
  const keys = orderBy.map(keyOf);
  if (!limit || keys.includes(undefined) || select.distinct !== isDistinct) return undefined;
  return keys.length > 0 ? writer.sql`ORDER BY ${keys.join(', ')}\nLIMIT ${limit}` : writer.sql`LIMIT ${limit}`;
}

/** The `QUALIFY` of a chunk, over its stored columns. */
function topRanks(block: Block, reductions: Reductions, collector: Collector, writer: Writer): string | undefined {
  const rank = rankLimitOf(block, reductions);
  const { windows } = block.select;
  if (!rank || ![rank.call, ...windows].every((node) => readsOnlyStored(block, node, collector))) return undefined;
  const definitions = windows.map((window) =>
    writer.copy({ start: window.name?.start ?? window.start, end: window.end }, collector.edits),
  );
  const qualify = writer.sql`QUALIFY ${writer.copy(rank.call, collector.edits)} ${rank.operator} ${writer.copy(rank.limit)}`;
  return definitions.length > 0 ? writer.sql`${qualify}\nWINDOW ${definitions.join(', ')}` : qualify;
}

/** Whether an edited node needs only stored columns, and no alias, CTE or current time of the final statement. */
function readsOnlyStored({ semantics }: Block, node: Node, collector: Collector): boolean {
  const isLeft = (part: Node): boolean => !collector.edits.some((edit) => contains(edit, part));
  const namesAreStored = semantics.usesIn(node).every(({ kind, item, name, path }) => {
    return item ? collector.nameOf(item.expression)?.toLowerCase() === name.key : kind !== 'clock' || !isLeft(path);
  });
  const clocks = findAll(node, 'call').filter(({ name }) => CLOCK_FUNCTIONS.has(name));
  return namesAreStored && ![...findAll(node, 'subquery'), ...clocks].some(isLeft);
}
