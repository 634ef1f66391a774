import { datasetNamed } from '../format/connection';
import { quoteName } from '../syntax/quoting';

/**
 * Writes SQL whose result `--tables` reads. It returns one row for each table, so a result that is cut short never has only part
 * of a table. Without datasets, it covers a project's region.
 */
export function tablesQuery(datasets: string[], project: string | undefined, location = 'US'): string {
  const scopeOf = (...parts: (string | undefined)[]): string => parts.flatMap((part) => (part ? quoteName(part) : [])).join('.');
  const scopes = datasets.map((name) => datasetNamed(name, project ?? '')).map((each) => scopeOf(each.projectId, each.datasetId));
  const region = scopeOf(project, `region-${location.toLowerCase()}`);
  const selects =
    scopes.length > 0
      ? [...new Set(scopes)].map((scope) =>
          selectFrom(
            scope,
            `SELECT dataset_id AS table_schema, table_id AS table_name, row_count AS total_rows,
    size_bytes AS total_logical_bytes, CAST(NULL AS INT64) AS total_partitions
  FROM ${scope}.__TABLES__`,
          ),
        )
      : [
          selectFrom(
            region,
            `SELECT table_schema, table_name, total_rows, total_logical_bytes, total_partitions
  FROM ${region}.INFORMATION_SCHEMA.TABLE_STORAGE
  WHERE NOT deleted`,
          ),
        ];
  return `/* Table metadata for bqopt. Save the result as JSON or CSV, and name the file in --tables.
   With bq, pass --max_rows=1000000, because bq stops at 100 rows.${scopes.length > 1 ? ' The datasets must be in one location.' : ''} */
${selects.join('\nUNION ALL\n')}
`;
}

/** Only the newest date shard gets its DDL. Columns are added for views and clones, because their DDL lists none. */
function selectFrom(scope: string, sizes: string): string {
  return String.raw`SELECT
  t.table_catalog, table_schema, table_name, t.table_type, UNIX_MILLIS(t.creation_time) AS creation_time,
  s.total_rows, s.total_logical_bytes, s.total_partitions,
  IF(ROW_NUMBER() OVER (
    PARTITION BY table_schema, REGEXP_REPLACE(table_name, r'\d{8,}$', '*') ORDER BY t.creation_time DESC
  ) = 1, t.ddl, NULL) AS ddl,
  IF(t.table_type = 'BASE TABLE', NULL, c.all_columns) AS all_columns
FROM ${scope}.INFORMATION_SCHEMA.TABLES AS t
LEFT JOIN (
  ${sizes}
) AS s USING (table_schema, table_name)
LEFT JOIN (
  SELECT table_schema, table_name,
    TO_JSON_STRING(ARRAY_AGG(STRUCT(column_name, data_type, collation_name) ORDER BY ordinal_position)) AS all_columns
  FROM ${scope}.INFORMATION_SCHEMA.COLUMNS
  WHERE is_hidden = 'NO'
  GROUP BY table_schema, table_name
) AS c USING (table_schema, table_name)`;
}
