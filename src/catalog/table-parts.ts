import { rankedBy, sumOf } from '../format/collections';
import type { ColumnMetadata, Partitioning, TableMetadata } from './metadata';

const UNIT_BY_ID_LENGTH: Record<number, string | undefined> = { 4: 'YEAR', 6: 'MONTH', 8: 'DAY', 10: 'HOUR' };

/** What one saved table, or one row of an export, says about a table. */
export interface TablePart {
  /** It may lack the project, or the dataset too. */
  path: string[];
  type?: string;
  createdAt?: number;
  modifiedAt?: number;
  size?: Size;
  /** A function, so that DDL is parsed only for the tables that a query reads. */
  definition?: () => TableDefinition;
  /** True if a row of its file was skipped, so that the columns of its `definition` may not be all. */
  mayHaveMoreColumns?: boolean;
  /** One of the table's columns. An export of such rows is never known to be complete. */
  column?: ColumnRow;
  /** The collation of a column or nested field, with its lower-case path. The name is empty if there is no collation. */
  collation?: [path: string, name: string];
  /** A partition has a row for each tier of storage. */
  partition?: Size & { id?: string; tier?: string };
}

interface Size {
  rows?: number;
  bytes?: number;
  partitions?: number;
}

export interface TableDefinition {
  /** The complete list of columns. */
  columns?: ColumnMetadata[];
  /** The complete layout: if a key is missing, the table does not have that feature. */
  layout?: Pick<TableMetadata, 'partitioning' | 'clustering' | 'primaryKey' | 'viewQuery' | 'encryptionKey'>;
}

export interface ColumnRow {
  name: string;
  /** Undefined for a pseudo-column. */
  metadata?: ColumnMetadata;
  position?: number;
  isPartitioning: boolean;
  clusteringPosition?: number;
}

/** Merges the parts of one table. Each value comes from the newest part that has it, or without dates from the last. */
export function metadataOfParts(path: string[], given: TablePart[]): TableMetadata {
  const parts = newestFirst(given);
  const definitions = parts.flatMap(({ definition, modifiedAt, mayHaveMoreColumns }) =>
    definition ? { ...definition(), modifiedAt, mayHaveMoreColumns } : [],
  );
  const rows = parts.flatMap(({ column }) => column ?? []).toReversed();
  const { rows: rowCount, bytes, partitions } = sizeOfParts(parts);
  const ownLayout = definitions.find(({ layout }) => layout)?.layout;
  const layout = ownLayout ?? layoutOfRows(rows, parts);
  const type = parts.find((part) => part.type)?.type ?? 'TABLE';
  // A name with no dataset may be another table's.
  const isIdentified = path.length > 1;
  const columns = columnsOf(definitions, rows, new Map(parts.flatMap(({ collation }) => (collation ? [collation] : []))));
  return {
    path,
    // Rewrites take a `TABLE` with no partitioning to have none.
    type: type === 'TABLE' && !(ownLayout && isIdentified) ? 'TABLE_OR_VIEW' : type,
    ...columns,
    ...((columns.columns.length === 0 || !isIdentified) && { lacksColumns: true }),
    rows: rowCount,
    bytes,
    ...layout,
    partitioning: layout.partitioning && { ...layout.partitioning, count: partitions },
  };
}

export function sizeOfParts(parts: TablePart[]): Size {
  // A view and an external table always report 0 rows and 0 bytes.
  if (parts.some(({ type }) => type === 'VIEW' || type === 'EXTERNAL')) return {};
  const entries = parts.flatMap(({ partition }) => partition ?? []);
  const distinct = [...new Map(entries.map((each) => [[each.id, each.tier].join(), each])).values()];
  const sizes = [
    ...newestFirst(parts).flatMap(({ size }) => size ?? []),
    {
      rows: sumOf(distinct.map(({ rows }) => rows)),
      bytes: sumOf(distinct.map(({ bytes }) => bytes)),
      partitions: new Set(distinct.flatMap(({ id }) => id ?? [])).size || undefined,
    },
  ];
  const first = (key: keyof Size): number | undefined => sizes.find((size) => size[key] !== undefined)?.[key];
  return { rows: first('rows'), bytes: first('bytes'), partitions: first('partitions') };
}

function newestFirst(parts: TablePart[]): TablePart[] {
  return rankedBy(parts.toReversed(), ({ modifiedAt }) => modifiedAt);
}

/** If two parts disagree and no date says which is right, only the columns that they agree on are kept. */
function columnsOf(
  definitions: (TableDefinition & Pick<TablePart, 'modifiedAt' | 'mayHaveMoreColumns'>)[],
  rows: ColumnRow[],
  collations: Map<string, string>,
): Pick<TableMetadata, 'columns' | 'mayHaveMoreColumns'> {
  const wholes = definitions.filter(({ columns }) => columns?.length);
  const newest = wholes[0]?.modifiedAt;
  const current = wholes.filter(({ modifiedAt = newest }) => modifiedAt === newest);
  const lists = current.map(({ columns = [] }) => columns);
  const some = rankedBy(rows, ({ position = Infinity }) => -position).flatMap(({ metadata }) => metadata ?? []);
  const [whole, ...others] = lists.map((list) => new Map(list.map((column) => [keyOf(column), column])));
  const candidates = whole ?? new Map(some.map((column) => [keyOf(column), collated(column, collations)]));
  const disputed = new Set(
    [...lists.flat(), ...some].flatMap((column) => (agree(column, candidates.get(keyOf(column))) ? [] : keyOf(column))),
  );
  const columns = [...candidates].flatMap(([key, column]) =>
    disputed.has(key) || others.some((list) => !list.has(key)) ? [] : column,
  );
  const isWhole =
    !current.some(({ mayHaveMoreColumns }) => mayHaveMoreColumns) &&
    whole?.size === columns.length &&
    disputed.size === 0 &&
    new Set(lists.map((list) => list.map(keyOf).join())).size === 1;
  return { columns, ...(!isWhole && columns.length > 0 && { mayHaveMoreColumns: true }) };
}

function keyOf({ name }: ColumnMetadata): string {
  return name.toLowerCase();
}

function agree(first: ColumnMetadata, second: ColumnMetadata | undefined): boolean {
  return (
    second !== undefined &&
    keyOf(first) === keyOf(second) &&
    first.type === second.type &&
    first.repeated === second.repeated &&
    ([first, second].some((each) => each.isCollationUnknown) || (first.collation ?? '') === (second.collation ?? '')) &&
    first.fields.length === second.fields.length &&
    first.fields.every((field, index) => agree(field, second.fields[index]))
  );
}

function collated(column: ColumnMetadata, collations: Map<string, string>, path = keyOf(column)): ColumnMetadata {
  const { isCollationUnknown, ...known } = column;
  const collation = isCollationUnknown ? collations.get(path) : undefined;
  if (collation !== undefined) return { ...known, ...(collation && { collation }) };
  return { ...column, fields: column.fields.map((field) => collated(field, collations, `${path}.${keyOf(field)}`)) };
}

function layoutOfRows(rows: ColumnRow[], parts: TablePart[]): NonNullable<TableDefinition['layout']> {
  const key = rows.find(({ isPartitioning }) => isPartitioning);
  const id = parts.find(({ partition }) => /^\d+$/.test(partition?.id ?? ''))?.partition?.id ?? '';
  const unit = key?.metadata?.type === 'INT64' ? 'RANGE' : UNIT_BY_ID_LENGTH[id.length];
  const partitioning: Partitioning | undefined = key && {
    column: key.metadata ? key.name : '_PARTITIONTIME',
    unit: unit ?? 'DAY',
    lacksUnit: unit === undefined,
    isFilterRequired: false,
  };
  const names = [1, 2, 3, 4].map((position) => rows.find(({ clusteringPosition }) => clusteringPosition === position)?.name);
  const clustering = names.filter((name, index): name is string => !names.slice(0, index + 1).includes(undefined));
  return { partitioning, clustering: clustering.length > 0 ? clustering : undefined };
}
