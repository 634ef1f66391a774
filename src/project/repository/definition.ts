import path from 'node:path';
import { UNKNOWN_TYPE, type Catalog, type ColumnMetadata, type TableMetadata } from '../../catalog/metadata';
import { columnsBuiltBy } from '../../semantics/built-columns';
import { inheritanceOf } from '../../semantics/views';
import { fromRoot } from '../model-project';

export type Layout = Pick<TableMetadata, 'partitioning' | 'clustering'>;

/** What one file of the repository says about a table. A missing key is unknown. */
export interface Definition extends Pick<TableMetadata, 'rows' | 'bytes' | 'primaryKey'> {
  /** An absolute path, or one relative to the repository's root. */
  file: string;
  path: string[];
  /** `TABLE`, `VIEW` and so on. */
  type?: string;
  /** Whether it is a model that its tool stores as a table before any reader runs. */
  isSurelyTable?: boolean;
  layout?: Layout;
  /** Reads the columns that it lists. */
  columns?: () => ColumnMetadata[] | undefined;
  /** Whether that list may leave some out, as documentation does. */
  listsSome?: boolean;
  /** Reads the SQL whose last statement produces the table's rows. */
  sql?: () => string | undefined;
  /** The table that it is a copy of. */
  original?: (catalog: Catalog) => TableMetadata | undefined;
}

interface Columns {
  columns: ColumnMetadata[];
  areAll: boolean;
  file?: string;
}

const NO_COLUMNS: Columns = { columns: [], areAll: false };
/** How long a chain of queries is followed to find a table's columns. */
const MOST_DEPTH = 40;

let depth = 0;

/** Each value comes from the first definition that has it. `catalog` has the tables that their SQL reads. */
export function metadataFrom(given: Definition[], catalog: Catalog, root: string): TableMetadata {
  const definitions = given.map((each) => ({
    ...each,
    file: path.isAbsolute(each.file) ? fromRoot(root, each.file) : each.file,
  }));
  const first = <Key extends keyof Definition>(key: Key): Definition[Key] | undefined =>
    definitions.find((each) => each[key] !== undefined)?.[key];
  const [type, original] = [first('type'), first('original')?.(catalog)];
  const viewSql = type === 'VIEW' ? first('sql')?.() : undefined;
  const partitioned = definitions.find(({ layout }) => layout?.partitioning);
  const facts =
    type === 'VIEW'
      ? inheritanceOf(viewSql ?? '', catalog)
      : {
          partitioning: partitioned?.layout?.partitioning ?? original?.partitioning,
          clustering: definitions.find(({ layout }) => layout?.clustering)?.layout?.clustering ?? original?.clustering,
          rows: first('rows'),
          bytes: first('bytes'),
          primaryKey: first('primaryKey'),
        };

  let known: Columns | undefined;
  const columns = (): Columns => {
    if (known || depth >= MOST_DEPTH) return known ?? NO_COLUMNS;
    // A query that reads its own table finds no columns there.
    known = NO_COLUMNS;
    depth++;
    try {
      return (known = columnsIn(definitions, catalog));
    } finally {
      depth--;
    }
  };
  return {
    path: definitions.reduce<string[]>((longest, each) => (each.path.length > longest.length ? each.path : longest), []),
    type: first('isSurelyTable') ? 'TABLE' : 'TABLE_OR_VIEW',
    lacksColumns: true,
    get columns() {
      return columns().columns;
    },
    ...facts,
    origin: {
      files: [...new Set(definitions.map(({ file }) => file))],
      type,
      columns,
      sql: first('sql'),
    },
  };
}

/**
 * A complete list is used if there is one. Otherwise the names come from the query, and a partial list fills in missing types.
 */
function columnsIn(definitions: Definition[], catalog: Catalog): Columns {
  for (const { file, columns: read, listsSome, original } of definitions) {
    const copied = original?.(catalog);
    const columns = copied?.columns ?? (listsSome ? undefined : read?.());
    if (columns?.length) return { columns, file, areAll: copied?.origin?.columns().areAll ?? true };
  }
  const builder = definitions.find(({ sql }) => sql);
  const built = columnsBuiltBy(builder?.sql?.() ?? '', catalog) ?? NO_COLUMNS;
  const documenter = definitions.find(({ listsSome }) => listsSome);
  const byName = new Map(built.columns.map((column) => [column.name.toLowerCase(), column]));
  for (const column of documenter?.columns?.() ?? []) {
    const own = byName.get(column.name.toLowerCase());
    if (own ? own.type === UNKNOWN_TYPE : !built.areAll) byName.set(column.name.toLowerCase(), column);
  }
  return { columns: [...byName.values()], areAll: built.areAll, file: (built.columns.length > 0 ? builder : documenter)?.file };
}
