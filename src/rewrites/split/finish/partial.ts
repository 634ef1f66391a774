import { alternativesOf, isMergeable, MERGED_BY } from '../../../semantics/functions';
import { groupKeysOf, itemOfKey, type Reductions } from '../../../semantics/grouping';
import { starsOf } from '../../../semantics/readers';
import type { Semantics } from '../../../semantics/semantics';
import { isUntyped } from '../../../semantics/types/supertype';
import { replacing } from '../../../syntax/edit';
import { quoteName } from '../../../syntax/quoting';
import { contains } from '../../../syntax/range';
import type { Call, Expression, Node } from '../../../syntax/tree';
import { walk } from '../../../syntax/walk';
import type { Writer } from '../../../syntax/writer';
import type { Block } from '../analysis/block';
import { Collector } from './collector';
import type { Finish } from './finish';

/** Each chunk aggregates its own rows, and the user's query merges those. Nothing, if some aggregate cannot merge. */
export function partialFinish(block: Block, reductions: Reductions, writer: Writer): Finish | undefined {
  const { semantics, select } = block;
  const { groupBy } = select;
  const { sql } = writer;
  if (!reductions.isGrouped || reductions.doubtful.length > 0 || groupBy?.hasSets || starsOf(block.select).length > 0)
    return undefined;
  if (!reductions.aggregates.every((call) => canMerge(block, call))) return undefined;
  const keys = groupKeysOf(semantics, select).filter((key) => !block.isConstant(key));
  const occurrences = occurrencesOf(block, keys, reductions.aggregates);
  if (!occurrences || keys.some((key) => key.kind === 'literal')) return undefined;

  const collector = new Collector(block, writer);
  for (const key of keys) collector.store(key);
  const keyNames = [...collector.names];
  for (const node of occurrences) collector.replace(node, collector.store(node));
  for (const { expression } of groupBy?.keys ?? []) {
    const key = itemOfKey(semantics, select, expression)?.expression ?? expression;
    if (keys.includes(key)) collector.replace(expression, collector.store(key));
  }
  if (groupBy?.all && keyNames.length > 0)
    collector.edits.push(replacing(groupBy, writer.selectList(sql`GROUP BY`, keyNames.map(quoteName))));
  const merges = new Map<string, string>();
  for (const call of reductions.aggregates) {
    const identity = block.identityOf(call);
    const merge = merges.get(identity) ?? storePartial(semantics, call, collector, writer);
    merges.set(identity, merge);
    collector.edits.push(replacing(call, merge));
  }
  if (collector.names.length === 0) collector.storeAs(writer.name('count'), [sql`COUNT(*)`]);

  // Grouped on constants alone, a chunk with no rows must give no group.
  const onConstants = groupBy && groupBy.keys.length > 0 ? sql`\nHAVING COUNT(*) > 0` : '';
  const grouping =
    keyNames.length > 0
      ? `\n${writer.selectList(
          sql`GROUP BY`,
          keyNames.map((_, index) => String(index + 1)),
        )}`
      : onConstants;
  return {
    kind: 'partial',
    collection: collector.collection(),
    loopNodes: collector.loopNodes,
    writeChunk: (edits) => collector.writeSelect(sql`SELECT`, edits) + grouping,
  };
}

function canMerge({ semantics }: Block, call: Call): boolean {
  if (!isMergeable(call) || semantics.usesIn(call).some(({ item }) => item)) return false;
  return !isSum(call) || (sumTypeOf(semantics, call) !== undefined && (call.name === 'SUM' || semantics.isRepeatable(call)));
}

export function isSum({ name }: Call): boolean {
  return name === 'SUM' || name === 'AVG';
}

/** A part of a sum can overflow where the whole does not, so it needs a wider type. A BIGNUMERIC has none. */
function sumTypeOf(semantics: Semantics, { args: [value] }: Call): string | undefined {
  const name = value && !isUntyped(value) ? semantics.types.of(value)?.name : undefined;
  return name === 'INT64' || name === 'NUMERIC' || name === 'FLOAT64' ? name : undefined;
}

/** Where the keys stand outside aggregates. Nothing, if a column stands there in some other form. */
function occurrencesOf(block: Block, keys: Expression[], aggregates: Call[]): Expression[] | undefined {
  const { semantics, select, orderBy } = block;
  const signatures = new Set(keys.filter((key) => !block.semantics.hasRandom(key)).map((key) => semantics.signatureOf(key)));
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
function storePartial(semantics: Semantics, call: Call, collector: Collector, writer: Writer): string {
  const { sql } = writer;
  const type = isSum(call) ? sumTypeOf(semantics, call) : undefined;
  // No part of a sum of `IF(…, 1, 0)` is larger than the whole.
  const isCount =
    call.name === 'SUM' && call.args.every((value) => (alternativesOf(value) ?? [value]).every(({ kind }) => kind === 'literal'));
  const isWidened = type !== undefined && type !== 'FLOAT64' && !isCount;
  if (call.name !== 'AVG' && !isWidened)
    return `${writer.keyword(MERGED_BY[call.name] ?? '')}(${collector.storeAs(writer.name(call.name), [call])})`;

  const partial = isWidened ? [sql`SUM(CAST(`, ...call.args, sql` AS BIGNUMERIC))`] : [sql`SUM(`, ...call.args, ')'];
  const total = sql`SUM(${collector.storeAs(writer.name('sum'), partial)})`;
  if (call.name === 'SUM') return sql`CAST(${total} AS ${writer.keyword(type ?? '')})`;
  const count = sql`NULLIF(SUM(${collector.storeAs(writer.name('count'), [sql`COUNT(`, ...call.args, ')'])}), 0)`;
  if (type === 'NUMERIC') return sql`CAST(${total} / ${count} AS NUMERIC)`;
  return isWidened ? sql`(CAST(${total} AS FLOAT64) / ${count})` : `(${total} / ${count})`;
}
