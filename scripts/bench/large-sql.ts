// Synthetic SQL for every command. Each shape has a join to split, and grows in one way.
import { statements, times } from './shapes';

const NEAR = 'FROM shop.visits AS v\nJOIN shop.stores AS s ON v.spot < s.spot';
const list = (count: number, write: (index: number) => string, separator = ',\n'): string => times(count, write).join(separator);

/** One table and `count` more, each with a column in the result. */
function joined(
  count: number,
  join: (alias: string, before: string) => string,
  column = (alias: string) => `${alias}.amount`,
): string {
  const joins = list(count, (index) => join(`p${index + 1}`, `p${index}`), '\n');
  return `SELECT\n${list(count, (index) => `  ${column(`p${index + 1}`)} AS amount_${index + 1}`)}\nFROM shop.p0 AS p0\n${joins}`;
}

/** CTEs of which each reads the one before it, and a join of the last. */
function steps(count: number, step: (before: string) => string): string {
  const ctes = list(count, (index) => `step_${index + 1} AS (${step(`step_${index}`)})`);
  return `WITH step_0 AS (SELECT id, spot FROM shop.visits),\n${ctes}\nSELECT v.spot, s.id FROM step_${count} AS v\nJOIN shop.stores AS s ON v.id < s.id`;
}

/** Each with the smaller of the two sizes that it is measured at. */
export const LARGE_SQL: Record<string, [write: (count: number) => string, count: number]> = {
  'joins on one key': [(count) => joined(count, (own) => `JOIN shop.${own} AS ${own} ON ${own}.id = p0.id`), 100],
  'left joins in a chain': [
    (count) => joined(count, (own, before) => `LEFT JOIN shop.${own} AS ${own} ON ${own}.id = ${before}.id`),
    100,
  ],
  'full joins with USING': [(count) => joined(count, (own) => `FULL JOIN shop.${own} AS ${own} USING (id)`), 100],
  'joins with unqualified columns': [
    (count) =>
      joined(
        count,
        (own) => `JOIN shop.${own} AS ${own} ON ${own}.id = p0.id`,
        (own) => `${own}_amount`,
      ),
    100,
  ],
  'joins on a range': [
    (count) => joined(count, (own) => `JOIN shop.${own} AS ${own} ON p0.spot BETWEEN ${own}.low AND ${own}.high`),
    50,
  ],
  columns: [(count) => `SELECT\n${list(count, (index) => `  v.c${index} AS n${index}`)}\n${NEAR}`, 500],
  'sums of unknown type': [
    (count) =>
      `SELECT v.id,\n${list(count, (index) => `  SUM(v.c${index} * s.c${index}) AS n${index}`)}\n${NEAR} AND v.id = s.id\nGROUP BY v.id`,
    200,
  ],
  conditions: [
    (count) => `SELECT v.id, s.name\n${NEAR}\nWHERE ${list(count, (index) => `v.c${index} > ${index}`, '\n  AND ')}`,
    500,
  ],
  'terms of one sum': [(count) => `SELECT ${list(count, (index) => `v.c${index}`, '\n  + ')} AS total\n${NEAR}`, 2000],
  'UNION ALL branches': [(count) => list(count, (index) => `SELECT v.id, s.name, ${index} AS n\n${NEAR}`, '\nUNION ALL\n'), 100],
  'CTEs in a chain': [(count) => steps(count, (before) => `SELECT * FROM ${before}`), 200],
  'CTEs that each add a column': [
    (count) => steps(count, (before) => `SELECT *, spot + 1 AS ${before}_spot FROM ${before}`),
    200,
  ],
  'CTEs that are each read twice': [
    (count) => steps(count, (before) => `SELECT id, a.spot + b.spot AS spot FROM ${before} AS a JOIN ${before} AS b USING (id)`),
    30,
  ],
  'totals of one table, joined': [
    (count) =>
      `WITH ${list(count, (index) => `t${index} AS (SELECT id, SUM(spot) AS n${index} FROM shop.visits WHERE kind = ${index} GROUP BY id)`)}
SELECT s.id, ${list(count, (index) => `t${index}.n${index}`)}
FROM shop.stores AS s\n${list(count, (index) => `LEFT JOIN t${index} ON t${index}.id = s.id`, '\n')}`,
    80,
  ],
  'structs that double': [
    (count) => steps(count, (before) => `SELECT id, STRUCT(spot AS a, spot AS b) AS spot FROM ${before}`),
    30,
  ],
  statements: [(count) => `${statements(count)}\nSELECT v.id, s.name\n${NEAR}`, 100],
  'silenced findings': [
    (count) =>
      `${list(count, (index) => `SELECT * FROM shop.p${index}; -- bqopt-ignore select-star`, '\n')}\nSELECT v.id, s.name\n${NEAR}`,
    1000,
  ],
};
