import * as z from 'zod/mini';
import { InputError } from '../format/input-error';
import { optionalNumber, validated } from '../format/json';
import type { ColumnMetadata, Partitioning, TableMetadata } from './metadata';
import { metadataOfParts, type TablePart } from './table-parts';

const OLD_TYPE_NAMES: Record<string, string | undefined> = {
  INTEGER: 'INT64',
  FLOAT: 'FLOAT64',
  BOOLEAN: 'BOOL',
  RECORD: 'STRUCT',
};

const MOST_LEVELS = 100;

const field = z.object({
  name: z.string(),
  type: z.string(),
  mode: z.nullish(z.string()),
  collation: z.nullish(z.string()),
  rangeElementType: z.nullish(z.object({ type: z.string() })),
  get fields() {
    return z.nullish(z.array(field));
  },
});
const table = z.object({
  tableReference: z.object({ projectId: z.string(), datasetId: z.string(), tableId: z.string() }),
  type: z.nullish(z.string()),
  creationTime: optionalNumber,
  lastModifiedTime: optionalNumber,
  schema: z.nullish(z.object({ fields: z.nullish(z.array(field)) })),
  numRows: optionalNumber,
  numBytes: optionalNumber,
  numPartitions: optionalNumber,
  timePartitioning: z.nullish(
    z.object({ type: z.nullish(z.string()), field: z.nullish(z.string()), requirePartitionFilter: z.nullish(z.boolean()) }),
  ),
  rangePartitioning: z.nullish(
    z.object({
      field: z.string(),
      range: z.nullish(z.object({ start: optionalNumber, end: optionalNumber, interval: optionalNumber })),
    }),
  ),
  requirePartitionFilter: z.nullish(z.boolean()),
  clustering: z.nullish(z.object({ fields: z.array(z.string()) })),
  tableConstraints: z.nullish(z.object({ primaryKey: z.nullish(z.object({ columns: z.nullish(z.array(z.string())) })) })),
  view: z.nullish(z.object({ query: z.nullish(z.string()) })),
  encryptionConfiguration: z.nullish(z.object({ kmsKeyName: z.nullish(z.string()) })),
});

/** The fields of the API's table resource that are used here. Descriptions, labels and URLs are left out. */
export type TableResource = z.output<typeof table>;

export function tableResourceFrom(value: unknown, source: string): TableResource {
  requireShallow((value as { schema?: { fields?: unknown } } | null | undefined)?.schema?.fields, source);
  return validated(table, value, source, 'a table as `bq show --format=json` prints it');
}

export function tableMetadataFrom(value: unknown, source: string): TableMetadata {
  const part = partOfResource(tableResourceFrom(value, source));
  return metadataOfParts(part.path, [part]);
}

export function schemaColumnsFrom(fields: unknown, source: string): ColumnMetadata[] {
  requireShallow(fields, source);
  return validated(z.array(field), fields, source, 'a schema as `bq show --schema` prints it').map(columnMetadata);
}

/** Thousands of levels would overflow the stack, here or wherever the columns are used. */
function requireShallow(fields: unknown, source: string, depth = 0): void {
  if (!Array.isArray(fields)) return;
  if (depth > MOST_LEVELS)
    throw new InputError(`${source} nests records more than ${MOST_LEVELS} levels deep, and BigQuery allows only 15.`);
  for (const each of fields as ({ fields?: unknown } | null)[]) requireShallow(each?.fields, source, depth + 1);
}

export function partOfResource(read: TableResource): TablePart {
  const { projectId, datasetId, tableId } = read.tableReference;
  return {
    path: [...projectId.split('.'), datasetId, tableId],
    type: read.type ?? 'TABLE',
    createdAt: read.creationTime,
    modifiedAt: read.lastModifiedTime,
    size: { rows: read.numRows, bytes: read.numBytes, partitions: read.numPartitions },
    definition: () => ({
      columns: read.schema?.fields?.map(columnMetadata),
      layout: {
        viewQuery: read.view?.query ?? undefined,
        encryptionKey: read.encryptionConfiguration?.kmsKeyName ?? undefined,
        partitioning: partitioningOf(read),
        clustering: read.clustering?.fields,
        primaryKey: read.tableConstraints?.primaryKey?.columns ?? undefined,
      },
    }),
  };
}

function partitioningOf(read: TableResource): Partitioning | undefined {
  const { timePartitioning: time, rangePartitioning: range } = read;
  if (!time && !range) return undefined;
  return {
    column: range?.field ?? time?.field ?? '_PARTITIONTIME',
    unit: range ? 'RANGE' : (time?.type ?? 'DAY'),
    ...(range?.range && { range: [range.range.start, range.range.end, range.range.interval].map(Number) }),
    isFilterRequired: read.requirePartitionFilter ?? time?.requirePartitionFilter ?? false,
  };
}

function columnMetadata({ name, type, mode, collation, rangeElementType, fields }: z.output<typeof field>): ColumnMetadata {
  const upperType = type.toUpperCase();
  return {
    name,
    type: OLD_TYPE_NAMES[upperType] ?? upperType,
    repeated: mode === 'REPEATED',
    collation: collation ?? undefined,
    ...(rangeElementType && { elementType: rangeElementType.type.toUpperCase() }),
    fields: (fields ?? []).map(columnMetadata),
  };
}
