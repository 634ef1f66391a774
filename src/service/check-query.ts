import type { Catalog, ColumnMetadata, TableMetadata } from '../catalog/metadata';
import { quoteName } from '../syntax/quoting';

/** A query that gives no rows when two tables hold the same rows the same number of times. */
export function checkQuery(first: string, second: string, catalog: Catalog): string {
  const [ofFirst, ofSecond] = [first, second].map((table) => catalog.table(table.split('.')));
  const hint = `-- If a table requires a partition filter, add after its bqopt_row: WHERE ${everyPartition('c')}
-- Put its partitioning column, or _PARTITIONTIME, for c. With table metadata, that is written for you.
`;
  const isKnown = (metadata?: TableMetadata): boolean => metadata !== undefined && !/VIEW|EXTERNAL/.test(metadata.type);
  return `-- No rows: both tables hold the same rows, each the same number of times.
-- Otherwise: up to 100 rows that differ, and how often each table has them.
-- It reads both tables whole. Floating-point sums can differ in their last digits.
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

/** A table without metadata, as a new one often is, has the other's columns if it is the same. It may lack a pseudocolumn. */
function rowsOf(table: string, own: TableMetadata | undefined, other: TableMetadata | undefined): string {
  const { columns = [], partitioning } = own ?? other ?? {};
  const needsFilter = partitioning?.isFilterRequired && (own ?? partitioning.column !== '_PARTITIONTIME');
  const filter = needsFilter ? ` WHERE ${everyPartition(quoteName(partitioning.column))}` : '';
  const replaced = columns
    .filter(holdsGeography)
    .map((column) => `${comparable(quoteName(column.name), column, 1)} AS ${quoteName(column.name)}`);
  return replaced.length > 0
    ? `(SELECT * REPLACE (${replaced.join(', ')}) FROM \`${table}\`${filter}) AS bqopt_row`
    : `\`${table}\` AS bqopt_row${filter}`;
}

/** BigQuery asks only for a predicate on the partitioning column alone. This one drops no row, whatever the column's type. */
function everyPartition(column: string): string {
  return `${column} IS NULL OR ${column} IS NOT NULL`;
}

function holdsGeography({ type, fields }: ColumnMetadata): boolean {
  return type === 'GEOGRAPHY' || fields.some(holdsGeography);
}

/** The documentation gives no JSON form for a geography, so where metadata shows one it is compared as its bytes. */
function comparable(value: string, column: ColumnMetadata, depth: number): string {
  if (!holdsGeography(column)) return value;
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
