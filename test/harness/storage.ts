import { DuckDBTypeId } from '@duckdb/node-api';

const TYPE_NAMES = {
  BIGINT: 'INT64',
  INTEGER: 'INT64',
  HUGEINT: 'INT64',
  VARCHAR: 'STRING',
  DOUBLE: 'FLOAT64',
  BOOLEAN: 'BOOL',
  BLOB: 'BYTES',
  '"NULL"': 'INT64',
};

/** A DuckDB column in the form of table metadata. */
export function columnMetadata(name, type) {
  if (type.typeId === DuckDBTypeId.LIST) return { ...columnMetadata(name, type.valueType), repeated: true };
  if (type.typeId === DuckDBTypeId.STRUCT) {
    return {
      name,
      type: 'STRUCT',
      repeated: false,
      fields: type.entryNames.map((field, index) => columnMetadata(field, type.entryTypes[index])),
    };
  }
  return {
    name,
    type: type.typeId === DuckDBTypeId.DECIMAL ? 'NUMERIC' : (TYPE_NAMES[String(type)] ?? String(type)),
    repeated: false,
    fields: [],
  };
}

/** A value as BigQuery stores or returns it: a NULL array becomes `[]`, and a NULL element is an error. */
export function stored(value, column, depth = 0) {
  if (column.repeated) {
    const element = `element${depth}`;
    const checked = `CASE WHEN ${element} IS NULL THEN error('Array cannot have a null element') ELSE ${stored(element, { ...column, repeated: false }, depth + 1)} END`;
    return `COALESCE(list_transform(${value}, lambda ${element}: ${checked}), [])`;
  }
  if (!holdsArray(column)) return value;
  const fields = column.fields.map((field) => `"${field.name}" := ${stored(`${value}."${field.name}"`, field, depth)}`);
  return `CASE WHEN ${value} IS NULL THEN NULL ELSE struct_pack(${fields.join(', ')}) END`;
}

function holdsArray({ repeated, fields }) {
  return repeated || fields.some(holdsArray);
}

/** `query` with its columns taken by position, stored as `columns` and named after them. */
export function storedQuery(query, columns) {
  const items = columns.map((column, index) => `${stored(`c${index}`, column)} AS "${column.name.replaceAll('"', '')}"`);
  return `SELECT ${items.join(', ')} FROM (${query}) AS written(${columns.map((_, index) => `c${index}`).join(', ')})`;
}
