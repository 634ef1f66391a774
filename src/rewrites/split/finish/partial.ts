import { contains } from '../../../syntax/range';
import type { Call, Expression, Node } from '../../../syntax/tree';
import { walk } from '../../../syntax/walk';
import type { Block } from '../analysis/block';
import { groupKeysOf, itemOfKey, type Reductions } from '../analysis/reductions';
import { starsOf } from '../arrays/star-columns';
import { riskOfExpression } from '../arrays/values';
import { replacing } from '../../../syntax/edit';
import { quoteName } from '../../../syntax/fragment';
import type { Writer } from '../write/writer';
import { Collector } from './collector';
import type { Finish } from './finish';

/** The aggregate that merges the partial results of each. `AVG` needs two, and is handled apart. */
const MERGED_BY: Record<string, string | undefined> = {
  SUM: 'SUM',
  COUNT: 'SUM',
  COUNTIF: 'SUM',
  MIN: 'MIN',
  MAX: 'MAX',
  LOGICAL_AND: 'LOGICAL_AND',
  LOGICAL_OR: 'LOGICAL_OR',
};

/** Each chunk aggregates its own rows, and the user's query merges those. Nothing, if some aggregate cannot merge. */
export function partialFinish(block: Block, reductions: Reductions, writer: Writer): Finish | undefined {
  const { semantics, select } = block;
  const { groupBy } = select;
  const { sql } = writer;
  if (!reductions.isGrouped || reductions.doubtful.length > 0 || groupBy?.hasSets || starsOf(block).length > 0) return undefined;
  if (!reductions.aggregates.every((call) => canMerge(block, call))) return undefined;
  const keys = groupKeysOf(semantics, select, reductions).filter((key) => !block.isConstant(key));
  const occurrences = occurrencesOf(block, keys, reductions.aggregates);
  if (!occurrences || keys.some((key) => key.kind === 'literal')) return undefined;

  const collector = new Collector(block, writer);
  for (const key of keys) {
    const name = collector.store(key);
    if (riskOfExpression(semantics, key) === 'real') collector.arrayLosses.push({ column: name, hasNullElements: false });
  }
  const keyNames = [...collector.names];
  for (const node of occurrences) collector.replace(node, collector.store(node));
  for (const { expression } of groupBy?.keys ?? []) {
    const key = itemOfKey(semantics, select, expression)?.expression ?? expression;
    if (keys.includes(key)) collector.replace(expression, collector.store(key));
  }
  if (groupBy?.all && keyNames.length > 0)
    collector.edits.push(replacing(groupBy, sql`GROUP BY ${keyNames.map(quoteName).join(', ')}`));
  const merges = new Map<string, string>();
  for (const call of reductions.aggregates) {
    const identity = block.identityOf(call);
    const merge = merges.get(identity) ?? storePartial(call, collector, writer);
    merges.set(identity, merge);
    collector.edits.push(replacing(call, merge));
  }
  if (collector.names.length === 0) collector.storeAs(writer.name('count'), [sql`COUNT(*)`]);

  // Grouped on constants alone, a chunk with no rows must give no group.
  const onConstants = groupBy && groupBy.keys.length > 0 ? sql`\nHAVING COUNT(*) > 0` : '';
  const grouping = keyNames.length > 0 ? sql`\nGROUP BY ${keyNames.map((_, index) => index + 1).join(', ')}` : onConstants;
  return {
    kind: 'partial',
    collection: collector.collection(),
    loopNodes: collector.loopNodes,
    writeChunk: (edits) => collector.writeSelect(sql`SELECT`, edits) + grouping,
  };
}

function canMerge(block: Block, call: Call): boolean {
  const isMergeable = call.name in MERGED_BY || (call.name === 'AVG' && !block.hasRandom(call));
  return (
    isMergeable && call.modifiers.length === 0 && call.args.length === 1 && !block.semantics.usesIn(call).some(({ item }) => item)
  );
}

/** Where the keys stand outside aggregates. Nothing, if a column stands there in some other form. */
function occurrencesOf(block: Block, keys: Expression[], aggregates: Call[]): Expression[] | undefined {
  const { semantics, select, orderBy } = block;
  const signatures = new Set(keys.filter((key) => !block.hasRandom(key)).map((key) => semantics.signatureOf(key)));
  const kinds = new Set<Node['kind']>(['parenthesized', ...keys.map(({ kind }) => kind)]);
  const found: Expression[] = [];
  const clauses = [...select.items, select.having, select.qualify, ...select.windows, ...orderBy].flatMap((node) => node ?? []);
  for (const clause of clauses) {
    walk(clause, (node) => {
      if (aggregates.includes(node as Call)) return false;
      const isKey = keys.includes(node as Expression) || (kinds.has(node.kind) && signatures.has(semantics.signatureOf(node)));
      if (isKey && !semantics.usesIn(node).some(({ item }) => item)) found.push(node as Expression);
      return found.at(-1) !== node;
    });
  }
  const isLeftOver = clauses
    .flatMap((clause) => block.outwardUses(clause))
    .some(({ item, path }) => !item && ![...found, ...aggregates].some((node) => contains(node, path)));
  return isLeftOver ? undefined : found;
}

/** Gives the expression that merges what it stores. */
function storePartial(call: Call, collector: Collector, writer: Writer): string {
  const { sql } = writer;
  const merge = MERGED_BY[call.name];
  if (merge) return `${writer.keyword(merge)}(${collector.storeAs(writer.name(call.name), [call])})`;
  // Dividing by one gives the sum the type that AVG has, and keeps a sum of large integers from overflowing.
  const sum = collector.storeAs(writer.name('sum'), [sql`SUM((`, ...call.args, ') / 1)']);
  const count = collector.storeAs(writer.name('count'), [sql`COUNT(`, ...call.args, ')']);
  return sql`(SUM(${sum}) / NULLIF(SUM(${count}), 0))`;
}
