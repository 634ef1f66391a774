import { isMergeable } from '../../../semantics/functions';
import { groupKeysOf, itemOfKey, type Reductions } from '../../../semantics/grouping';
import { starsOf } from '../../../semantics/readers';
import { replacing } from '../../../syntax/edit';
import { quoteName } from '../../../syntax/quoting';
import { RangeSet } from '../../../syntax/range';
import type { Call, Expression, Node } from '../../../syntax/tree';
import { walk } from '../../../syntax/walk';
import type { Writer } from '../../../syntax/writer';
import { isSum, mergedAggregate, sumTypeOf, type PartialAggregate } from '../../aggregate-first/partials';
import type { Block } from '../analysis/block';
import { Collector } from './collector';
import type { Finish } from './finish';
import { withLineBreaks } from './line-breaks';

/**
 * Each chunk aggregates its own rows, and the user's query merges the results. Returns undefined if an aggregate cannot be
 * merged.
 */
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
  const isKey = new Set(keys);
  for (const { expression } of groupBy?.keys ?? []) {
    const key = itemOfKey(semantics, select, expression)?.expression ?? expression;
    if (isKey.has(key)) collector.replace(expression, collector.store(key));
  }
  if (groupBy?.all && keyNames.length > 0)
    collector.edits.push(replacing(groupBy, writer.selectList(sql`GROUP BY`, keyNames.map(quoteName))));
  const partials = new Map<string, string>();
  const merge = ({ hint, merger, ofRows: value }: PartialAggregate): string => {
    const identity = value.map((piece) => (typeof piece === 'string' ? piece : block.identityOf(piece))).join(' ');
    const name = partials.get(identity) ?? collector.storeAs(writer.name(hint), value);
    partials.set(identity, name);
    return `${writer.keyword(merger)}(${name})`;
  };
  for (const call of reductions.aggregates)
    collector.edits.push(replacing(call, mergedAggregate(writer, semantics.types, call, merge)));
  if (collector.names.length === 0) collector.storeAs(writer.name('count'), [sql`COUNT(*)`]);

  // If the query groups only by constants, a chunk with no rows must return no group.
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
      ? '`STRUCT<checked …>` fails to compile if the type of a summed value has changed. If that happens, refresh the table metadata and split again.'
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
  return (
    !isSum(call) || (sumTypeOf(semantics.types, call) !== undefined && (call.name === 'SUM' || semantics.isRepeatable(call)))
  );
}

/** The places where the keys appear outside aggregates. Returns undefined if any other column appears there. */
function occurrencesOf(block: Block, keys: Expression[], aggregates: Call[]): Expression[] | undefined {
  const { semantics, select, orderBy } = block;
  const signatures = new Set(keys.filter((key) => !block.semantics.hasRandom(key)).map((key) => semantics.signatureOf(key)));
  const kinds = new Set<Node['kind']>(['parenthesized', ...keys.map(({ kind }) => kind)]);
  const [keyNodes, calls] = [new Set<Node>(keys), new Set<Node>(aggregates)];
  const found: Expression[] = [];
  const clauses = [...select.items, select.having, select.qualify, ...select.windows, ...orderBy].flatMap((node) => node ?? []);
  for (const clause of clauses) {
    walk(clause, (node) => {
      if (calls.has(node)) return false;
      const isKey = keyNodes.has(node) || (kinds.has(node.kind) && signatures.has(semantics.signatureOf(node)));
      if (isKey && !semantics.usesIn(node).some(({ item }) => item)) found.push(node as Expression);
      return found.at(-1) !== node;
    });
  }
  const covered = new RangeSet([...found, ...aggregates]);
  const isLeftOver = clauses
    .flatMap((clause) => block.outwardUses(clause))
    .some(({ item, path }) => !item && !covered.contains(path));
  return isLeftOver ? undefined : found;
}
