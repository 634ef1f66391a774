import { UNKNOWN_TYPE, type Catalog, type ColumnMetadata } from '../catalog/metadata';
import type { SqlType } from './types/type';
import { buildingIn } from './views';

/** Returns the columns that the last statement of a text produces. `areAll` is false if there may be more. */
export function columnsBuiltBy(sql: string, catalog: Catalog): { columns: ColumnMetadata[]; areAll: boolean } | undefined {
  const { semantics, query, names } = buildingIn(sql, { ...catalog, believes: 'all' }) ?? {};
  const shape = query && semantics?.resolution.shapes.get(query);
  if (!semantics || !shape || shape.isValueTable || (names && shape.unknownRuns > 0)) return undefined;
  const columns = shape.columns.flatMap((column, index) => {
    const name = names?.[index] ?? column.name?.value;
    return name === undefined ? [] : columnOfType(name, semantics.types.ofShapeColumn(column));
  });
  // A loop or a branch of a template may write more.
  const isSteered = semantics.script.tags.some(({ start }) => query.start < start && start < query.end);
  return { columns, areAll: shape.unknownRuns === 0 && columns.length === shape.columns.length && !isSteered };
}

export function columnOfType(name: string, type: SqlType | undefined): ColumnMetadata {
  const repeated = type?.name === 'ARRAY';
  const own = repeated ? type.element : type;
  const fields = (own?.fields ?? []).map((field) => columnOfType(field.name ?? '', field.type));
  return { name, type: own?.name ?? UNKNOWN_TYPE, repeated, fields, ...(own?.collation && { collation: own.collation }) };
}
