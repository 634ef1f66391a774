import { columnOf, described, fieldOf } from './types';
import { rowText } from './values';

/** Without its project or `_SESSION`. A wildcard's `*` becomes `_`: a test creates that table whole. */
export function tableName(names) {
  const parts = names.flatMap((name) => name.split('.')).slice(-2);
  return parts
    .filter((part, index) => index > 0 || part.toUpperCase() !== '_SESSION')
    .map((part) => part.replace(/\W/g, '_'))
    .join('.');
}

/** Only a temporary table or function has no dataset. */
export function isTemporary(name) {
  return !name.includes('.');
}

/**
 * What outlasts a script, by `tableName`. A table is `{ columns, rows, layout, options }`, and a view has its `query`
 * in place of rows. Neither is ever changed in place, so a copy of the maps is a snapshot.
 */
export class Dataset {
  constructor(tables = [], functions = []) {
    this.tables = new Map(tables);
    this.functions = new Map(functions);
  }

  copy() {
    return new Dataset(this.tables, this.functions);
  }

  /** `fields` are as in BigQuery's API. */
  addTable(name, fields, rows = []) {
    this.tables.set(tableName([name]), { columns: fields.map(columnOf), rows, layout: {}, options: {} });
    return this;
  }

  /** Every table, but no view, with its rows sorted. */
  snapshot() {
    const tables = [...this.tables].filter(([, { query }]) => !query);
    return Object.fromEntries(tables.map(([name, table]) => [name, contentOf(table)]));
  }

  /** Every table and view, as `bq show --format=json` prints it. */
  resources(projectId = 'p') {
    return [...this.tables].map(([name, { columns, query }]) => {
      const [datasetId, tableId] = name.split('.');
      return {
        tableReference: { projectId, datasetId, tableId },
        type: query ? 'VIEW' : 'TABLE',
        schema: { fields: columns.filter(({ isPseudoColumn }) => !isPseudoColumn).map(fieldOf) },
        view: query && { query: query.text },
      };
    });
  }
}

const contents = new WeakMap();

function contentOf(table) {
  const { columns, rows, layout, options } = table;
  if (!contents.has(table))
    contents.set(table, { columns: described(columns), rows: rows.map((row) => rowText(row, columns)).sort(), layout, options });
  return contents.get(table);
}
