import type { Partitioning } from '../../catalog/metadata';
import { excerpt } from '../../format/figures';
import { levelsOf, outputAt, type Layer, type Level } from '../../rewrites/day-ranges/levels';
import { INGESTION_TIME, likelyTypeOf, namesOfPartitionColumn } from '../../semantics/filters/pruning';
import { selectsOf } from '../../semantics/readers';
import { nullingJoin } from '../../semantics/scope/conditions';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { quoteName } from '../../syntax/quoting';
import { contains } from '../../syntax/range';
import type { Query } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';

/** Each unit fits entirely inside every later unit. */
const UNITS = ['MICROSECOND', 'MILLISECOND', 'SECOND', 'MINUTE', 'HOUR', 'DAY', 'MONTH', 'QUARTER', 'YEAR'];

/** The `PARTITION BY` expression, or a note on why a view of a partitioned table has none. */
interface ViewPartitioning {
  partitionBy?: string;
  note?: string;
}

/** A materialized view can be partitioned like only one of its tables. This picks the largest table that allows it. */
export function partitioningOfView(semantics: Semantics, query: Query, writer: Writer): ViewPartitioning {
  const tables = semantics.inputs
    .filter(
      ({ kind, node, metadata }) =>
        kind === 'table' && metadata?.partitioning && contains(query, node) && !semantics.isUnused(node),
    )
    .sort((first, second) => (second.metadata?.bytes ?? 0) - (first.metadata?.bytes ?? 0));
  if (tables.length > 0 && semantics.all('set-operation').some((union) => contains(query, union)))
    return {
      note: 'The view is not partitioned. Add `PARTITION BY` if the tables of the UNION ALL have the same partitions and expiration.',
    };
  const outcomes = tables.flatMap((table) => {
    const partitioning = table.metadata?.partitioning;
    return partitioning ? alignedWith(semantics, query, writer, table, partitioning) : [];
  });
  return outcomes.find(({ partitionBy }) => partitionBy) ?? outcomes[0] ?? {};
}

function alignedWith(
  semantics: Semantics,
  query: Query,
  { sql }: Writer,
  table: Input,
  partitioning: Partitioning,
): ViewPartitioning {
  const { column, unit, range, lacksUnit } = partitioning;
  const keys = namesOfPartitionColumn(column).map((name) => name.toLowerCase());
  const [scope] = selectsOf(semantics, query.body);
  const isKept = (level: Level | undefined): boolean => !level || (!nullingJoin(level.input) && isKept(level.below?.level));
  const top = levelsOf(semantics)(table).find((level) => level.input.scope === scope && isKept(level));
  const names = [...(semantics.resolution.shapes.get(query)?.columns.flatMap(({ name }) => name?.value ?? []) ?? []), column];
  const [output] = names.flatMap((name) => {
    const source = top && outputAt(semantics, top, name.toLowerCase());
    return source && keys.includes(source.key) && source.layers.every((layer) => isFineEnough(layer, unit))
      ? { name, key: source.key }
      : [];
  });
  const type = unit === 'RANGE' ? 'INT64' : likelyTypeOf(semantics, table, output?.key ?? column);
  const unpartitioned = (advice: string): ViewPartitioning => ({
    note: `The view is not partitioned, so it is fully refreshed when a partition of ${semantics.nameOf(table)} expires. ${advice}`,
  });
  if (!output) {
    const isBare = !type || unit === 'RANGE' || (type === 'DATE' && unit === 'DAY') || INGESTION_TIME.includes(column);
    return unpartitioned(
      `To partition it, select ${excerpt(isBare ? column : `${type}_TRUNC(${column}, ${unit})`)}${top ? '' : ', and read that table first'}.`,
    );
  }
  const name = quoteName(output.name);
  if (unit === 'RANGE' && range?.every(Number.isSafeInteger))
    return { partitionBy: sql`RANGE_BUCKET(${name}, GENERATE_ARRAY(${range.join(', ')}))` };
  if (lacksUnit || !/^(DATE|DATETIME|TIMESTAMP)$/.test(type ?? '') || !UNITS.includes(unit))
    return unpartitioned(
      `The table metadata does not say how the table is partitioned, so add the table's own \`PARTITION BY\` on ${excerpt(output.name)}.`,
    );
  if (unit === 'DAY') return { partitionBy: type === 'DATE' ? name : sql`DATE(${name})` };
  return { partitionBy: `${type ?? ''}_TRUNC(${name}, ${unit})` };
}

/** BigQuery documents only truncation, with no time zone. */
function isFineEnough({ node }: Layer, unit: string): boolean {
  const [, part, zone] = node.kind === 'call' && /^(DATE|DATETIME|TIMESTAMP)_TRUNC$/.test(node.name) ? node.args : [];
  return part?.kind === 'keyword' && !zone && UNITS.slice(0, UNITS.indexOf(unit) + 1).includes(part.word);
}
