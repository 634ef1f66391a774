import { BigQueryError } from '../problems';

const MOST_EXAMPLES = 10;
const EXAMPLE_LENGTH = 400;
/**
 * Applies to `ASINH` of the values, which makes it a relative tolerance for large numbers and an absolute one for small
 * numbers.
 */
const TOLERANCE = '1e-9';
/** Below this, rounding never turns one whole number into another, so ids and times in seconds must match exactly. */
const EXACT_BELOW = '1e13';
/** In a row's text every value but a number is quoted, and only a `FLOAT64` has a point or an exponent. */
const QUOTED = String.raw`"(?:\\.|[^"\\])*"|\x27(?:\\.|[^\x27\\])*\x27`;
const FLOAT = String.raw`-?\d+(?:\.\d+(?:e[-+]\d+)?|e[-+]\d+)`;

/** How the rows of two results compare, each counted as often as it occurs. */
export interface RowCheck {
  originalRows: number;
  rewriteRows: number;
  /** The numbers of rows that only the original has, and that only the rewrite has. Undefined if the rows were only counted. */
  missing?: number;
  extra?: number;
  /** How many of the original's rows match except for the last digits of a float. */
  close?: number;
  /** `surplus` is positive if the original has more copies of the row. */
  examples?: { row: string; surplus: number }[] | null;
}

/** The names of the two temporary tables. */
export interface ResultTables {
  original: string;
  rewrite: string;
}

function countsOf({ original, rewrite }: ResultTables): string {
  return `(SELECT COUNT(*) FROM ${original}) AS originalRows, (SELECT COUNT(*) FROM ${rewrite}) AS rewriteRows`;
}

/** Reads no column, and so bills nothing. */
export function rowCountSql(tables: ResultTables): string {
  return `SELECT TO_JSON_STRING(STRUCT(${countsOf(tables)}))`;
}

/**
 * Returns a query whose result is a `RowCheck` as JSON. Rows are compared by their literal text, which every type has, and in
 * which NULL equals NULL and NaN equals NaN. Rounding would separate two close floats on either side of a boundary. So with
 * `mayRound`, the unmatched rows are sorted by their floats, and close neighbours count as equal.
 */
export function rowCheckSql(tables: ResultTables, mayRound: boolean): string {
  const { original, rewrite } = tables;
  const isApart = mayRound
    ? `ABS(ASINH(own) - ASINH(other)) > ${TOLERANCE} OR (own != other AND own = TRUNC(own) AND other = TRUNC(other) AND ABS(own) < ${EXACT_BELOW})`
    : 'own != other';
  return `WITH unmatched AS (
  SELECT text, SUM(side) AS surplus
  FROM (
    SELECT FORMAT('%T', ${original}_row) AS text, 1 AS side FROM ${original} AS ${original}_row
    UNION ALL
    SELECT FORMAT('%T', ${rewrite}_row), -1 FROM ${rewrite} AS ${rewrite}_row
  )
  GROUP BY text
  HAVING surplus != 0
), parted AS (
  SELECT text, surplus, REGEXP_REPLACE(text, r'(${QUOTED})|${FLOAT}', r'\\1~') AS shape,
    ARRAY(
      SELECT CAST(digits AS FLOAT64)
      FROM UNNEST(REGEXP_EXTRACT_ALL(REGEXP_REPLACE(text, r'${QUOTED}', ''), r'${FLOAT}')) AS digits WITH OFFSET AS position
      ORDER BY position
    ) AS floats
  FROM unmatched
), placed AS (
  SELECT *, (SELECT SUM(ASINH(own) * SQRT(position + 2)) FROM UNNEST(floats) AS own WITH OFFSET AS position) AS place
  FROM parted
), neighbours AS (
  SELECT *, LAG(floats) OVER (PARTITION BY shape ORDER BY place, text) AS previous
  FROM placed
), gaps AS (
  SELECT *, EXISTS(
    SELECT 1
    FROM (SELECT own, previous[SAFE_OFFSET(position)] AS other FROM UNNEST(floats) AS own WITH OFFSET AS position)
    WHERE ${isApart}
  ) AS is_apart
  FROM neighbours
), numbered AS (
  SELECT text, surplus, shape, COUNTIF(is_apart) OVER (PARTITION BY shape ORDER BY place, text) AS number
  FROM gaps
), alike AS (
  SELECT SUM(surplus) AS net, LEAST(SUM(GREATEST(surplus, 0)), SUM(GREATEST(-surplus, 0))) AS paired,
    SUBSTR(IF(SUM(surplus) > 0, MIN(IF(surplus > 0, text, NULL)), MIN(IF(surplus < 0, text, NULL))), 1, ${EXAMPLE_LENGTH}) AS sample
  FROM numbered
  GROUP BY shape, number
)
SELECT TO_JSON_STRING(STRUCT(
  ${countsOf(tables)},
  IFNULL(SUM(GREATEST(net, 0)), 0) AS missing, IFNULL(SUM(GREATEST(-net, 0)), 0) AS extra, IFNULL(SUM(paired), 0) AS close,
  ARRAY_AGG(IF(net = 0, NULL, STRUCT(sample AS row, net AS surplus)) IGNORE NULLS ORDER BY sample LIMIT ${MOST_EXAMPLES}) AS examples
))
FROM alike`;
}

export function rowCheckFrom(cell: unknown): RowCheck {
  if (typeof cell !== 'string' || !cell.startsWith('{"originalRows":'))
    throw new BigQueryError('request', 'BigQuery returned no result for the query that compares the rows.');
  return JSON.parse(cell) as RowCheck;
}
