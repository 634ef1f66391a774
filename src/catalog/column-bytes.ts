import type { ColumnMetadata, TableMetadata } from './metadata';

const FIXED_WIDTHS: Record<string, number | undefined> = {
  BOOL: 1,
  INT64: 8,
  FLOAT64: 8,
  DATE: 8,
  DATETIME: 8,
  TIME: 8,
  TIMESTAMP: 8,
  NUMERIC: 16,
  INTERVAL: 16,
  RANGE: 16,
  BIGNUMERIC: 32,
};

/**
 * Estimates the bytes of the columns in use, because table metadata has no size for a column. A column of fixed width is
 * counted exactly, and the others share the rest. `pathsOf` returns the fields in use under a lower-case column name: `[[]]`
 * for the whole column, and `[]` for none of it.
 */
export function bytesOfColumns(metadata: TableMetadata, pathsOf: (key: string) => string[][]): number | undefined {
  if (metadata.bytes === undefined || metadata.columns.length === 0) return undefined;
  // The size includes columns that are not listed here, so it cannot be divided among them.
  if (metadata.beneath ?? metadata.origin?.columns().areAll === false) return metadata.bytes;
  const { bytes, rows = 0 } = metadata;
  const all = metadata.columns.flatMap((column) => leavesOf(column, [[]]));
  const used = metadata.columns.flatMap((column) => leavesOf(column, pathsOf(column.name.toLowerCase())));
  const fixedBytes = (widths: (number | undefined)[]): number =>
    rows * widths.reduce<number>((total, width) => total + (width ?? 0), 0);
  const variable = (widths: (number | undefined)[]): number => widths.filter((width) => width === undefined).length;
  // NULLs take no room, so the fixed widths can add up to more than the table.
  const scale = variable(all) === 0 || fixedBytes(all) > bytes ? bytes / Math.max(1, fixedBytes(all)) : 1;
  if (metadata.rows === undefined) return (bytes * used.length) / Math.max(1, all.length);
  return fixedBytes(used) * scale + ((bytes - fixedBytes(all) * scale) * variable(used)) / Math.max(1, variable(all));
}

/** Returns the width of each value under a column that `paths` reach. A width that varies is undefined. */
function leavesOf({ type, repeated, fields }: ColumnMetadata, paths: string[][]): (number | undefined)[] {
  if (paths.length === 0) return [];
  if (fields.length === 0) return [repeated ? undefined : FIXED_WIDTHS[type]];
  const leaves = fields.flatMap((field) =>
    leavesOf(
      field,
      paths
        .filter(([first]) => first === undefined || first.toLowerCase() === field.name.toLowerCase())
        .map((path) => path.slice(1)),
    ),
  );
  return repeated ? leaves.map(() => undefined) : leaves;
}
