/** Synthetic SQL that grows in one way each. */

export const times = <Item>(count: number, write: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => write(index));

export function statements(count: number): string {
  const statement = (index: number): string => `-- Report ${index}
INSERT INTO mart.report_${index} (region, total)
WITH recent AS (SELECT customer_number, total FROM shop.orders_${index} WHERE day >= '2026-01-01' ORDER BY day)
SELECT c.region, SUM(r.total) AS total
FROM recent AS r JOIN shop.customers AS c ON c.id = r.customer_number
WHERE c.kind IN ('a', 'b') GROUP BY c.region;
`;
  return times(count, statement).join('\n');
}

/** One statement of ten lines for each CTE. Every ten CTEs are a chain, and the last join has a finding. */
export function longQuery(count: number, tableOf = (name: string) => `shop.${name}`, filter = (term: string) => term): string {
  const cte = (index: number): string => `step_${index} AS (
  SELECT
    r.customer_id,
    SUM(r.total) AS total,
    MAX(c.region) AS region
  FROM ${index % 10 === 0 ? `shop.orders_${index}` : `step_${index - 1}`} AS r
  LEFT JOIN ${tableOf(`customers_${index}`)} AS c ON c.id = r.customer_id
  WHERE ${index % 10 === 0 ? filter(`r.total > ${index}`) : `r.total > ${index}`}
  GROUP BY r.customer_id
)`;
  const ends = times(Math.ceil(count / 10), (index) => `SELECT total FROM step_${Math.min(count - 1, index * 10 + 9)}`);
  return `WITH ${times(count, cte).join(',\n')}
SELECT r.total, c.id FROM (${ends.join(' UNION ALL ')}) AS r JOIN shop.customers AS c ON r.total < c.budget`;
}

/** The same as a dbt model. Its `{% else %}` branches name columns, so it is read twice. */
export function longModel(count: number): string {
  const filter = (term: string): string => `{% if is_incremental() %} ${term} {% else %} r.total IS NOT NULL {% endif %}`;
  return `{{ config(materialized='incremental') }}\n${longQuery(count, (name) => `{{ ref('${name}') }}`, filter)}`;
}

export function wideQuery(count: number): string {
  const items = times(count, (index) => `  r.c${index} AS value_${index}`);
  return `SELECT\n${items.join(',\n')}\nFROM shop.orders_0 AS r JOIN shop.orders_1 AS c ON r.c0 < c.c0`;
}

/** Each with the count that is grown tenfold. */
export const SHAPES: Record<string, [write: (count: number) => string, count: number]> = {
  statements: [statements, 300],
  'statements that share tables and variables': [
    (count) =>
      `${times(count, (index) => `DECLARE v${index} INT64;`).join('\n')}\n${times(count, (index) => `CREATE TABLE d.t${index + 1} AS SELECT x FROM d.t${index} WHERE x > v${index};\nDROP TABLE d.t${index};`).join('\n')}`,
    500,
  ],
  'UNION ALL branches': [
    (count) => times(count, (index) => `SELECT *, ${index} AS n FROM d.t${index} WHERE x > 0`).join('\nUNION ALL\n'),
    1000,
  ],
  'IN list': [(count) => `SELECT x FROM d.t WHERE x IN (${times(count, String).join(', ')})`, 10_000],
  'CTE chain': [
    (count) =>
      `WITH c0 AS (SELECT k, x FROM \`d.t_*\` ORDER BY x),\n${times(count, (index) => `c${index + 1} AS (SELECT a.k, a.x FROM c${index} a JOIN d.u b ON a.k = b.k WHERE a.x > ${index})`).join(',\n')}\nSELECT x FROM c${count}`,
    500,
  ],
  joins: [
    (count) =>
      `SELECT t0.x FROM d.t t0\n${times(count, (index) => `JOIN d.t${index} t${index + 1} ON t${index + 1}.k = t${index}.k`).join('\n')}`,
    300,
  ],
};
