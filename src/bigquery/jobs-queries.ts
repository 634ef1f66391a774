import { formatPeriod } from '../format/dates';
import { counted } from '../format/figures';
import { quoteName, quoteString } from '../syntax/quoting';
import type { Period } from '../workload/report';

/** Which jobs to query. The default project is the one that runs the query. */
export interface JobsScope {
  project?: string;
  location?: string;
}

/** A period, or a number of days up to the time when the query runs. */
export type When = Period | number;

/** Plans are exported for this many queries by slot time, and as many again by bytes billed. */
const QUERIES_WITH_PLANS = 100;

/** Names are matched first and kept, so that only comments, strings and numbers are removed. */
const NAMES_AND_LITERALS = [
  '(`[^`]*`|[A-Za-z_][\\w-]*)',
  String.raw`--[^\n]*|#[^\n]*|/\*.*?\*/`,
  String.raw`\x27(?:\\.|[^\x27\\])*\x27|"(?:\\.|[^"\\])*"|\d+`,
].join('|');

/** A script, a cache hit and a failed job have no hash. */
const QUERY_KEY = String.raw`COALESCE(
      query_info.query_hashes.normalized_literals,
      CAST(FARM_FINGERPRINT(REGEXP_REPLACE(query, r'(?s)${NAMES_AND_LITERALS}', r'\1')) AS STRING),
      '')`;

const SPILLED_BYTES = '(SELECT SUM(stage.shuffle_output_bytes_spilled) FROM UNNEST(job_stages) AS stage)';

/** Labels that differ in each run are left out, because they would give each run its own row. */
const LABEL_OF_ONE_RUN = '(invocation|execution|run|request|trace|history)[_-]?(id|slug)$';

/** Returns a query with one row for each job. It has no RECORD or REPEATED column, because CSV cannot store those. */
export function exportQuery(scope: JobsScope, when: When): string {
  const isTop = (order: string): string => `ROW_NUMBER() OVER (PARTITION BY query_key ORDER BY ${order} DESC) = 1`;
  const withPlan = (column: string): string => `IF(has_plan, TO_JSON_STRING(${column}), NULL) AS ${column}`;
  return `${howToRun('The jobs', when)}
WITH jobs AS (
  SELECT
    job_id, project_id, parent_job_id, job_type, statement_type, state, user_email, reservation_id, cache_hit,
    creation_time, start_time, end_time, total_bytes_billed, total_bytes_processed, total_slot_ms,
    query, labels, referenced_tables, destination_table, error_result, job_stages, timeline, query_info,
    ${QUERY_KEY} AS query_key
  FROM ${viewOf(scope)}
  WHERE ${filterOf(when)}
),
-- Plans are large, so they are exported only for the worst and the last run of the most expensive queries.
runs AS (
  SELECT
    job_id,
    ${['total_slot_ms', 'total_bytes_billed', 'creation_time'].map(isTop).join('\n      OR ')} AS is_worst_or_last,
    SUM(total_slot_ms) OVER (PARTITION BY query_key) AS query_slot_ms,
    SUM(total_bytes_billed) OVER (PARTITION BY query_key) AS query_bytes,
    query_key
  FROM jobs
  WHERE ARRAY_LENGTH(job_stages) > 0
),
planned AS (
  SELECT DISTINCT job_id, TRUE AS has_plan
  FROM runs
  WHERE is_worst_or_last AND query_key IN (
${['query_slot_ms', 'query_bytes']
  .map((cost) => `    (SELECT query_key FROM runs GROUP BY query_key ORDER BY MAX(${cost}) DESC LIMIT ${QUERIES_WITH_PLANS})`)
  .join('\n    UNION ALL\n')}
  )
)
SELECT
  job_id, project_id, ${locationOf(scope)} AS location, parent_job_id,
  job_type, statement_type, state, user_email, reservation_id, cache_hit,
  UNIX_MILLIS(creation_time) AS creation_time, UNIX_MILLIS(start_time) AS start_time, UNIX_MILLIS(end_time) AS end_time,
  total_bytes_billed, total_bytes_processed, total_slot_ms,
  ${SPILLED_BYTES} AS spilled_bytes,
  query, query_info.query_hashes.normalized_literals AS query_hash,
  TO_JSON_STRING(labels) AS labels, TO_JSON_STRING(referenced_tables) AS referenced_tables,
  TO_JSON_STRING(destination_table) AS destination_table, TO_JSON_STRING(error_result) AS error_result,
  ${['job_stages', 'timeline', 'query_info'].map(withPlan).join(',\n  ')}
FROM jobs
LEFT JOIN planned USING (job_id)
`;
}

/**
 * Returns a query with one row for each day's runs of a query. Runs are summed only if they agree in everything that a report
 * groups by, so known and unknown figures are never mixed. A script's row has only what it billed beyond its statements.
 */
export function summaryQuery(scope: JobsScope, when: When): string {
  const beyondChildren = (figure: string): string =>
    `CASE
        WHEN children.count IS NULL THEN ${figure}
        WHEN ${figure} IS NULL THEN IF(children.${figure}_count = children.count, 0, NULL)
        ELSE GREATEST(${figure} - IFNULL(children.${figure}_sum, 0), 0)
      END AS ${figure}`;
  const sums = ['total_bytes_billed', 'total_bytes_processed', 'total_slot_ms'];
  return String.raw`${howToRun('Daily sums of the jobs', when)}
WITH jobs AS (
  SELECT
    job_id, project_id, parent_job_id, job_type, statement_type, state, user_email, reservation_id, cache_hit,
    creation_time, start_time, end_time, total_bytes_billed, total_bytes_processed, total_slot_ms,
    query, query_info.query_hashes.normalized_literals AS query_hash, error_result,
    ${SPILLED_BYTES} AS spilled_bytes,
    ${QUERY_KEY} AS query_key,
    REGEXP_EXTRACT(query, r'"node_id":\s*"([^"]+)"') AS dbt_node,
    TO_JSON_STRING(ARRAY(
      SELECT label FROM UNNEST(labels) AS label
      WHERE NOT REGEXP_CONTAINS(label.key, r'${LABEL_OF_ONE_RUN}') ORDER BY label.key)) AS labels,
    -- Results and temporary tables are in hidden datasets, and have a new name in each run.
    TO_JSON_STRING(ARRAY(
      SELECT t FROM UNNEST(referenced_tables) AS t
      WHERE NOT STARTS_WITH(t.dataset_id, '_') ORDER BY t.project_id, t.dataset_id, t.table_id)) AS referenced_tables,
    IF(STARTS_WITH(destination_table.dataset_id, '_'), NULL, TO_JSON_STRING(destination_table)) AS destination_table
  FROM ${viewOf(scope)}
  WHERE ${filterOf(when)}
),
children AS (
  SELECT
    parent_job_id AS parent, COUNT(*) AS count, MIN(job_id) AS first_id, MAX(reservation_id) AS reservation,
    ${sums.map((figure) => `SUM(${figure}) AS ${figure}_sum, COUNT(${figure}) AS ${figure}_count`).join(',\n    ')}
  FROM jobs
  WHERE parent_job_id IS NOT NULL
  GROUP BY parent_job_id
),
-- A script that began before the period has no row, so one of its statements counts as the job.
stand_ins AS (
  SELECT first_id FROM children LEFT JOIN jobs ON job_id = parent WHERE job_id IS NULL
),
counted_once AS (
  SELECT
    jobs.* REPLACE (
      IF(stand_ins.first_id IS NULL, parent_job_id, NULL) AS parent_job_id,
      IFNULL(reservation_id, children.reservation) AS reservation_id,
      ${sums.map(beyondChildren).join(',\n      ')}),
    children.count AS num_child_jobs
  FROM jobs
  LEFT JOIN children ON children.parent = job_id
  LEFT JOIN stand_ins ON stand_ins.first_id = job_id
),
summed AS (
  SELECT
    job_type, statement_type, state, user_email, reservation_id, cache_hit, labels, referenced_tables, destination_table,
    COUNT(*) AS runs, UNIX_MILLIS(MIN(job.creation_time)) AS first_creation_time,
    SUM(num_child_jobs) AS num_child_jobs, SUM(spilled_bytes) AS spilled_bytes,
    ${sums.map((figure) => `SUM(${figure}) AS ${figure}`).join(',\n    ')},
    ARRAY_AGG(
      STRUCT(job_id, project_id, parent_job_id, creation_time, start_time, end_time, query, query_hash, error_result)
      ORDER BY creation_time DESC LIMIT 1
    )[OFFSET(0)] AS latest
  FROM counted_once AS job
  GROUP BY
    DATE(job.creation_time), job.query_key, job.dbt_node,
    job_type, statement_type, state, user_email, reservation_id, cache_hit, labels, referenced_tables, destination_table,
    job.error_result.reason, REGEXP_CONTAINS(job.error_result.message, r'(?i)timed? ?out'),
    job.parent_job_id IS NULL, job.num_child_jobs IS NULL,
    ${sums.map((figure) => `SIGN(job.${figure})`).join(', ')}
)
SELECT
  summed.* EXCEPT (latest),
  latest.job_id, latest.project_id, ${locationOf(scope)} AS location, latest.parent_job_id, latest.query, latest.query_hash,
  UNIX_MILLIS(latest.creation_time) AS creation_time, UNIX_MILLIS(latest.start_time) AS start_time,
  UNIX_MILLIS(latest.end_time) AS end_time, TO_JSON_STRING(latest.error_result) AS error_result
FROM summed
`;
}

/** `INFORMATION_SCHEMA.JOBS` covers one location, by default US. */
export function regionOf({ location = '' }: JobsScope): string {
  return /^(us|eu|)$/i.test(location) ? location.toUpperCase() || 'US' : location.toLowerCase();
}

function howToRun(subject: string, when: When): string {
  const period = typeof when === 'number' ? `the last ${counted(when, 'day')}` : formatPeriod(when);
  return `/* ${subject} of ${period}, for bqopt workload.
   This query is billed like any other, and needs the roles BigQuery Resource Viewer and BigQuery Job User.
   In the console: run it, then save the results as JSON or CSV.
   With bq, which stops at 100 rows without --max_rows:
     bq query --use_legacy_sql=false --format=json --max_rows=100000000 < this-query.sql > jobs.json
   Then: bqopt workload jobs.json */`;
}

function filterOf(when: When): string {
  if (typeof when === 'number') return `creation_time >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL ${when} DAY)`;
  const time = (ms: number): string => `TIMESTAMP '${new Date(ms).toISOString()}'`;
  return `creation_time >= ${time(when.startMs)} AND creation_time < ${time(when.endMs)}`;
}

function locationOf(scope: JobsScope): string {
  return quoteString(regionOf(scope));
}

function viewOf(scope: JobsScope): string {
  const names = [scope.project ?? [], `region-${regionOf(scope).toLowerCase()}`].flat();
  return `${names.map(quoteName).join('.')}.INFORMATION_SCHEMA.JOBS`;
}
