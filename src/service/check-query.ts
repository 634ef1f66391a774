import type { Catalog, ColumnMetadata, TableMetadata } from '../catalog/metadata';
import { quoteName } from '../syntax/quoting';

/** Writes a query that returns no rows if two tables contain the same rows, each the same number of times. */
export function checkQuery(first: string, second: string, catalog: Catalog): string {
  const [ofFirst, ofSecond] = [first, second].map((table) => catalog.table(table.split('.')));
  const hint = `-- If a table requires a partition filter, add this after its alias bqopt_row: WHERE ${everyPartition('c')}
-- Replace c with the partitioning column or _PARTITIONTIME. With table metadata, the filter is added for you.
`;
  const isKnown = (metadata?: TableMetadata): boolean => metadata !== undefined && !/VIEW|EXTERNAL/.test(metadata.type);
  return `-- Returns no rows if both tables contain the same rows, each the same number of times.
-- Otherwise it returns up to 100 rows that differ, and how often each table contains them.
-- It scans both tables in full. Floating-point sums can differ in their last digits.
${isKnown(ofFirst) && isKnown(ofSecond) ? '' : hint}SELECT row_json, SUM(first_count) AS in_first, SUM(second_count) AS in_second
FROM (
  SELECT TO_JSON_STRING(bqopt_row) AS row_json, 1 AS first_count, 0 AS second_count
  FROM ${rowsOf(first, ofFirst, ofSecond)}
  UNION ALL
  SELECT TO_JSON_STRING(bqopt_row) AS row_json, 0, 1
  FROM ${rowsOf(second, ofSecond, ofFirst)}
)
GROUP BY row_json
HAVING in_first != in_second
LIMIT 100;
`;
}

/** A new table often has no metadata, so it is assumed to have the other table's columns, but not its pseudocolumn. */
function rowsOf(table: string, own: TableMetadata | undefined, other: TableMetadata | undefined): string {
  const { columns = [], partitioning } = own ?? other ?? {};
  const needsFilter = partitioning?.isFilterRequired && (own ?? partitioning.column !== '_PARTITIONTIME');
  const filter = needsFilter ? ` WHERE ${everyPartition(quoteName(partitioning.column))}` : '';
  const replaced = columns
    .filter(containsGeography)
    .map((column) => `${comparable(quoteName(column.name), column, 1)} AS ${quoteName(column.name)}`);
  return replaced.length > 0
    ? `(SELECT * REPLACE (${replaced.join(', ')}) FROM \`${table}\`${filter}) AS bqopt_row`
    : `\`${table}\` AS bqopt_row${filter}`;
}

/** A required partition filter only has to use the partitioning column alone. This filter keeps every row, for any type. */
function everyPartition(column: string): string {
  return `${column} IS NULL OR ${column} IS NOT NULL`;
}

function containsGeography({ type, fields }: ColumnMetadata): boolean {
  return type === 'GEOGRAPHY' || fields.some(containsGeography);
}

/** BigQuery documents no JSON form for GEOGRAPHY, so a geography that the metadata shows is compared as bytes. */
function comparable(value: string, column: ColumnMetadata, depth: number): string {
  if (!containsGeography(column)) return value;
  if (column.repeated) {
    const [element, position] = [`bqopt_element_${depth}`, `bqopt_position_${depth}`];
    return `ARRAY(SELECT ${comparable(element, { ...column, repeated: false }, depth + 1)} FROM UNNEST(${value}) AS ${element} WITH OFFSET AS ${position} ORDER BY ${position})`;
  }
  if (column.type === 'GEOGRAPHY') return `ST_ASBINARY(${value})`;
  const fields = column.fields.map(
    (field) => `${comparable(`${value}.${quoteName(field.name)}`, field, depth)} AS ${quoteName(field.name)}`,
  );
  return `IF(${value} IS NULL, NULL, STRUCT(${fields.join(', ')}))`;
}
