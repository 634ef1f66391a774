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
