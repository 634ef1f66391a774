import type { Catalog, ColumnMetadata } from '../catalog/metadata';
import { quoteName } from '../syntax/fragment';

/** A query that gives no rows when two tables hold the same rows the same number of times. */
export function checkQuery(first: string, second: string, catalog: Catalog): string {
  const columns = (catalog.table(first.split('.')) ?? catalog.table(second.split('.')))?.columns ?? [];
  const replaced = columns
    .filter(holdsGeography)
    .map((column) => `${comparable(quoteName(column.name), column, 1)} AS ${quoteName(column.name)}`);
  const rowsOf = (table: string, counts: string): string => {
    const source = replaced.length > 0 ? `(SELECT * REPLACE (${replaced.join(', ')}) FROM \`${table}\`)` : `\`${table}\``;
    return `  SELECT TO_JSON_STRING(bqopt_row) AS row_json, ${counts}\n  FROM ${source} AS bqopt_row`;
  };
  return `-- No rows: both tables hold the same rows, each the same number of times.
-- Otherwise: up to 100 rows that differ, and how often each table has them.
-- It reads both tables whole. Floating-point sums can differ in their last digits.
SELECT row_json, SUM(first_count) AS in_first, SUM(second_count) AS in_second
FROM (
${rowsOf(first, '1 AS first_count, 0 AS second_count')}
  UNION ALL
${rowsOf(second, '0, 1')}
)
GROUP BY row_json
HAVING in_first != in_second
LIMIT 100;
`;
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
