import * as z from 'zod/mini';
import { UNKNOWN_TYPE, type ColumnMetadata } from '../../catalog/metadata';
import type { ColumnRow, TableDefinition, TablePart } from '../../catalog/table-parts';
import { once } from '../../format/collections';
import { excerpt } from '../../format/figures';
import { InputError } from '../../format/input-error';
import { optionalNumber, parseJsonValues, validated } from '../../format/json';
import { readScript } from '../../semantics/script';
import { textOf } from '../../syntax/range';
import { columnOfWrittenType, creationsIn, definitionBy } from '../repository/ddl';

const WHAT = 'a row of INFORMATION_SCHEMA about a table';
/** By `table_type`, or by the `type` of `__TABLES__`. */
const TYPES = new Map([
  ...['BASE TABLE', 'CLONE', '1'].map((name) => [name, 'TABLE'] as const),
  ['MATERIALIZED VIEW', 'MATERIALIZED_VIEW'],
  ['2', 'VIEW'],
  ['3', 'EXTERNAL'],
]);

const text = z.pipe(
  z.nullish(z.union([z.string(), z.number(), z.boolean()])),
  z.transform((value) => value?.toString().trim()),
);
/** A whole number with thousands separators. A single point is not accepted, because it may be a decimal point. */
const GROUPED_DIGITS = /^\d{1,3}(([,'\s]\d{3})+|(\.\d{3}){2,})$/;
const count = z.pipe(
  z.transform((value) => (typeof value === 'string' && GROUPED_DIGITS.test(value) ? value.replace(/\D/g, '') : value)),
  optionalNumber,
);
const columnRow = z.object({ column_name: z.string(), data_type: z.string(), collation_name: text });
const exportRow = z.object({
  table_catalog: text,
  project_id: text,
  table_schema: text,
  dataset_id: text,
  table_name: text,
  table_id: text,
  table_type: text,
  type: text,
  deleted: text,
  creation_time: text,
  last_modified_time: text,
  ddl: text,
  all_columns: text,
  total_rows: z.optional(count),
  row_count: z.optional(count),
  total_logical_bytes: z.optional(count),
  size_bytes: z.optional(count),
  total_partitions: z.optional(count),
  partition_id: text,
  storage_tier: text,
  column_name: text,
  field_path: text,
  data_type: text,
  collation_name: text,
  ordinal_position: optionalNumber,
  is_partitioning_column: text,
  clustering_ordinal_position: optionalNumber,
});
type Row = z.output<typeof exportRow>;

/** BigQuery's column names for one value, and a pattern for the names that people use instead. */
const ALIASES: { names: (keyof Row)[]; alias: RegExp; beside?: keyof Row }[] = [
  { names: ['table_schema', 'dataset_id', 'ddl'], alias: /dataset|schema/ },
  { names: ['total_rows', 'row_count'], alias: /(^|[\W_])(rows?|records?)([\W_]|$)/ },
  { names: ['total_logical_bytes', 'size_bytes'], alias: /bytes|size|(^|[\W_])[kmgt]i?b([\W_]|$)/ },
  { names: ['partition_id', 'total_partitions', 'column_name', 'ddl'], alias: /partition/ },
  { names: ['data_type'], alias: /^(?!table_).*type/, beside: 'column_name' },
  { names: ['is_partitioning_column'], alias: /partition/, beside: 'column_name' },
  { names: ['clustering_ordinal_position'], alias: /cluster/, beside: 'column_name' },
];

/** Warns about each column that looks like one of BigQuery's under another name. It is not read, because its unit may differ. */
export function renamedIn(rows: object[], file: string): string[] {
  const keys = new Set(rows.flatMap((row) => Object.keys(row).map((key) => key.toLowerCase())));
  return ALIASES.flatMap(({ names, alias, beside }) => {
    const isLacking = !names.some((name) => keys.has(name)) && (!beside || keys.has(beside));
    const other = isLacking && [...keys].find((key) => alias.test(key) && (beside ?? !(key in exportRow.shape)));
    return other
      ? `The column ${excerpt(other)} of ${file} is not read. Export BigQuery's \`${names[0] ?? ''}\` under that name.`
      : [];
  });
}

/** Reads rows of TABLES, COLUMNS, COLUMN_FIELD_PATHS, TABLE_STORAGE, PARTITIONS and `__TABLES__`, or of a join of them. */
export class ExportReader {
  private readonly types = new Map<string, ColumnMetadata>();

  /** Returns undefined for a table that has been deleted. */
  partOf(value: object, source: string): TablePart | undefined {
    const cells = Object.fromEntries(Object.entries(value).map(([key, cell]) => [key.toLowerCase(), cell === '' ? null : cell]));
    const row = validated(exportRow, cells, source, WHAT);
    if (row.deleted?.toLowerCase() === 'true') return undefined;
    const type = row.table_type ?? (row.table_id && row.type);
    const size = { rows: row.total_rows ?? row.row_count, bytes: row.total_logical_bytes ?? row.size_bytes };
    const { ddl, column_name: column, field_path: field = column } = row;
    const columns = row.all_columns === undefined ? undefined : this.allColumnsIn(row.all_columns, source);
    // Only PARTITIONS has either column, and some exports leave out a cell that is NULL.
    const isPartition = 'partition_id' in cells || 'storage_tier' in cells;
    return {
      path: pathOf(row, source),
      type: type && (TYPES.get(type) ?? type),
      createdAt: Number(row.creation_time) || Date.parse(row.creation_time ?? '') || undefined,
      modifiedAt: Number(row.last_modified_time) || undefined,
      ...(isPartition
        ? { partition: { ...size, id: row.partition_id, tier: row.storage_tier } }
        : { size: { ...size, partitions: row.total_partitions } }),
      ...((ddl ?? columns) && { definition: () => ({ ...(ddl && definitionIn(ddl)), ...(columns && { columns }) }) }),
      ...(column && field === column && { column: this.columnOf(column, row) }),
      ...(field && 'collation_name' in cells && { collation: [field.toLowerCase(), row.collation_name ?? ''] }),
    };
  }

  private columnOf(name: string, row: Row): ColumnRow {
    return {
      name,
      metadata: /^_(PARTITION|TABLE_|FILE_)/i.test(name) ? undefined : this.typed(name, row.data_type),
      position: row.ordinal_position,
      isPartitioning: row.is_partitioning_column === 'YES',
      clusteringPosition: row.clustering_ordinal_position,
    };
  }

  /** Reads the `all_columns` cell of `bqopt tables query`. Returns undefined unless every type can be read. */
  private allColumnsIn(json: string, source: string): ColumnMetadata[] | undefined {
    const rows = validated(z.array(columnRow), parseJsonValues(json, source)[0], source, WHAT);
    const columns = rows.map(({ column_name: name, data_type: type, collation_name: collation }) => {
      const column = this.typed(name, type);
      return column?.isCollationUnknown ? { ...column, collation, isCollationUnknown: false } : column;
    });
    return columns.every((column) => column !== undefined) ? columns : undefined;
  }

  /** A type's name need not show its collation. */
  private typed(name: string, type = ''): ColumnMetadata | undefined {
    const column = once(this.types, type, () => withUnknownCollation(columnOfWrittenType('', type)));
    return column.type === UNKNOWN_TYPE ? undefined : { ...column, name };
  }
}

function pathOf(row: Row, source: string): string[] {
  const [project, dataset] = [row.table_catalog ?? row.project_id, row.table_schema ?? row.dataset_id];
  const table = row.table_name ?? row.table_id;
  const created = row.ddl && !(project && dataset) ? /^CREATE [A-Z ]+`([^`]+)`/.exec(row.ddl)?.[1] : undefined;
  if (created) return created.split('.');
  if (!table) throw new InputError(`${source} does not name a table: it has neither \`tableReference\` nor \`table_name\`.`);
  return dataset ? [...(project?.split('.') ?? []), dataset, table] : [table];
}

/** BigQuery wrote this DDL, so it can be trusted. The DDL of a clone or a snapshot has no columns or layout. */
function definitionIn(ddl: string): TableDefinition {
  const [creation] = creationsIn(ddl);
  if (creation?.type === 'VIEW') {
    const [view] = readScript(ddl).statements;
    return view?.kind === 'create-view' && view.query ? { layout: { viewQuery: textOf(ddl, view.query) } } : {};
  }
  const { layout, primaryKey, columns: list, listsSome } = (creation && definitionBy(creation, '')) ?? {};
  const columns = listsSome ? undefined : list?.();
  // Truncated DDL may still parse, so it must be rejected here.
  if (!layout || !ddl.endsWith(';') || (!layout.partitioning && /^PARTITION BY/m.test(ddl))) return {};
  const { partitioning, clustering } = layout;
  return {
    columns: /\bDEFAULT\s+COLLATE\b/i.test(ddl) ? columns?.map(withUnknownCollation) : columns,
    layout: {
      partitioning: partitioning?.column === '_PARTITIONDATE' ? { ...partitioning, column: '_PARTITIONTIME' } : partitioning,
      clustering,
      primaryKey,
      encryptionKey: /\bkms_key_name\s*=\s*["']([^"']+)/.exec(ddl)?.[1],
    },
  };
}

function withUnknownCollation(column: ColumnMetadata): ColumnMetadata {
  return column.type === 'STRING' && !column.collation
    ? { ...column, isCollationUnknown: true }
    : { ...column, fields: column.fields.map(withUnknownCollation) };
}
