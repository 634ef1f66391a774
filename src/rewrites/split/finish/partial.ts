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
import { withLineBreaks } from './line-breaks';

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
  const partials = new Map<string, string>();
  const store: Store = (hint, value) => {
    const identity = value.map((piece) => (typeof piece === 'string' ? piece : block.identityOf(piece))).join(' ');
    const name = partials.get(identity) ?? collector.storeAs(writer.name(hint), value);
    partials.set(identity, name);
    return name;
  };
  for (const call of reductions.aggregates) collector.edits.push(replacing(call, mergeOf(semantics, call, store, writer)));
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
  const collection = collector.collection();
  const checksTypes = [...partials.keys()].some((value) => value.includes('.checked'));
  return {
    kind: 'partial',
    note: checksTypes
      ? '`STRUCT<checked …>` stops compiling if a summed value has changed its type. Then refresh the table metadata and split again.'
      : undefined,
    collection: {
      ...collection,
      editsOver: (source, edits) => withLineBreaks(block, reductions.aggregates, collection.editsOver(source, edits), writer),
    },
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

/** Stores a partial aggregate, once however many merges need it, and gives the name of its column. */
type Store = (hint: string, value: (string | Node)[]) => string;

/** The expression that merges what the chunks store for an aggregate. */
function mergeOf(semantics: Semantics, call: Call, store: Store, writer: Writer): string {
  const { sql } = writer;
  const [value = call] = call.args;
  const stored = (name: string): string => store(name, [`${writer.keyword(name)}(`, value, ')']);
  const type = isSum(call) ? sumTypeOf(semantics, call) : undefined;
  // No part of a sum of `IF(…, 1, 0)` is larger than the whole.
  const isCount = call.name === 'SUM' && (alternativesOf(value) ?? [value]).every(({ kind }) => kind === 'literal');
  const isWidened = type !== undefined && type !== 'FLOAT64' && !isCount;
  if (call.name !== 'AVG' && !isWidened) return `${writer.keyword(MERGED_BY[call.name] ?? '')}(${stored(call.name)})`;

  const partial = isWidened
    ? store('sum', [sql`SUM(CAST(`, ...checked(value, type, writer), sql` AS BIGNUMERIC))`])
    : stored('SUM');
  const total = sql`SUM(${partial})`;
  if (call.name === 'SUM') return sql`CAST(${total} AS ${writer.keyword(type ?? '')})`;
  const count = sql`NULLIF(SUM(${stored('COUNT')}), 0)`;
  if (type === 'NUMERIC') return sql`CAST(${total} / ${count} AS NUMERIC)`;
  return isWidened ? sql`(CAST(${total} AS FLOAT64) / ${count})` : `(${total} / ${count})`;
}

/**
 * A value in a form that compiles only while it has this type: were the metadata out of date, the merge's cast would round.
 * A struct's field takes no wider type than its own, and dividing turns an INT64, which NUMERIC would take, into a FLOAT64.
 */
function checked(value: Expression, type: string, writer: Writer): (string | Node)[] {
  if (value.kind === 'cast') return [value];
  const isOperand = ['path', 'call', 'parenthesized'].includes(value.kind);
  const field = type === 'INT64' ? [value] : isOperand ? [value, ' / 1'] : ['(', value, ') / 1'];
  return [writer.sql`STRUCT<${'checked'} ${writer.keyword(type)}>(`, ...field, ').checked'];
}
