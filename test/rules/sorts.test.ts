import assert from 'node:assert/strict';
import { catalogOf } from '../../src/catalog/metadata';
import { readScript } from '../../src/semantics/script';
import { findingsOf } from '../../src/service/findings';
import { check, SHOP } from './marks';

const KEEP_MOST = [
  'page IS NOT NULL',
  "page != '/' AND customer_id > 0",
  "page NOT IN ('a', 'b')",
  "NOT STARTS_WITH(page, '/admin')",
  "page = '/' OR page NOT LIKE '/a%'",
  "clicked_at >= '2020-01-01'",
  "DATE(clicked_at) BETWEEN '2021-01-01' AND '2021-06-30'",
  'clicked_at < CURRENT_TIMESTAMP()',
  'TRUE',
];
const MAY_KEEP_FEW = [
  'page IS NULL',
  "page != '/' AND customer_id = 7",
  'customer_id > 39999000',
  'NOT page IS NOT NULL',
  'clicked_at > TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 1 HOUR)',
  "DATE(clicked_at) = '2021-01-01'",
  'clicked_at > @since',
  'customer_id IN (SELECT id FROM shop.outages)',
  '{{ filter }}',
];

check(
  'large-sort',
  [
    ...KEEP_MOST.map((filter) => `SELECT page FROM shop.clicks WHERE ${filter} «ORDER BY page»`),
    ...MAY_KEEP_FEW.map((filter) => `SELECT page FROM shop.clicks WHERE ${filter} ORDER BY page`),
    'WITH k AS (SELECT * FROM shop.clicks WHERE customer_id = 7) SELECT page FROM k ORDER BY page',
    'SELECT page FROM shop.clicks TABLESAMPLE SYSTEM (0.001 PERCENT) ORDER BY page',
    'SELECT id FROM shop.subscriptions WHERE starts_on > CURRENT_DATE() - 30 ORDER BY id',
    'SELECT x FROM t WHERE y = 1 «ORDER BY x LIMIT 1 OFFSET 80000000»',
    'SELECT AVG(x) FROM (SELECT x FROM t «order by x limit @n offset 80000000»)',
    'SELECT page FROM shop.clicks «ORDER BY page LIMIT 900000000»',
    'SELECT page FROM shop.pages ORDER BY page LIMIT 900000000',
    'SELECT page FROM shop.clicks ORDER BY page LIMIT 100 OFFSET 5000',
    'SELECT page FROM shop.clicks ORDER BY page LIMIT @n OFFSET @skipped',
    '(SELECT page FROM shop.clicks «ORDER BY page»)',
    "EXPORT DATA OPTIONS (uri = 'x') AS SELECT page FROM shop.clicks «ORDER BY page»",
  ],
  { catalog: SHOP },
);

check(
  'whole-table-window',
  [
    ...KEEP_MOST.map((filter) => `SELECT «RANK() OVER (ORDER BY page)» FROM shop.clicks WHERE ${filter}`),
    ...MAY_KEEP_FEW.map((filter) => `SELECT RANK() OVER (ORDER BY page) FROM shop.clicks WHERE ${filter}`),
    "SELECT «RANK() OVER (PARTITION BY one ORDER BY page)» FROM (SELECT page, 'x' AS one FROM shop.clicks)",
  ],
  { catalog: SHOP },
);

describe('With no count of rows', () => {
  const laidOut = (name, layout) => ({ path: ['d', name], type: 'TABLE', columns: [], lacksColumns: true, ...layout });
  const partitioning = { column: 'day', unit: 'DAY', isFilterRequired: false };
  const catalog = catalogOf([laidOut('plain'), laidOut('daily', { partitioning })]);
  const lastDays = (days) => `_TABLE_SUFFIX >= FORMAT_DATE('%Y%m%d', DATE_SUB(CURRENT_DATE(), INTERVAL ${days} DAY))`;
  check(
    'large-sort',
    [
      "SELECT x FROM `d.visits_*` WHERE _TABLE_SUFFIX BETWEEN '20240101' AND '20240630' «ORDER BY x»",
      `SELECT x FROM \`d.visits_*\` WHERE ${lastDays(90)} «ORDER BY x»`,
      'SELECT x FROM d.daily «ORDER BY x»',
      "SELECT x FROM t WHERE _PARTITIONDATE >= '2022-01-01' «ORDER BY x»",
      "SELECT x FROM `d.visits_*` WHERE _TABLE_SUFFIX BETWEEN '20240101' AND '20240103' ORDER BY x",
      `SELECT x FROM \`d.visits_*\` WHERE ${lastDays(2)} ORDER BY x`,
      'SELECT x FROM `d.visits_20240101*` ORDER BY x',
      'SELECT x FROM d.daily WHERE day = @day ORDER BY x',
      'SELECT x FROM d.plain ORDER BY x',
    ],
    { catalog },
  );
  check(
    'whole-table-window',
    [
      'SELECT «ROW_NUMBER() OVER ()» FROM d.daily',
      'SELECT ROW_NUMBER() OVER () FROM d.plain',
      "{{ config(materialized='incremental', incremental_strategy='microbatch') }} SELECT ROW_NUMBER() OVER () FROM d.daily",
    ],
    { catalog },
  );
});

const BY_KEY = 'OVER (PARTITION BY k ORDER BY t)';
const MEDIAN = 'PERCENTILE_CONT(x, 0.5) OVER (PARTITION BY k, j)';
check('collapsed-window', [
  'SELECT f, MAX(IF(n = 1, x, NULL)) FROM (SELECT k AS f, x, «ROW_NUMBER() OVER (PARTITION BY k ORDER BY t)» AS n FROM d.hits) WHERE f > 0 GROUP BY f',
  'SELECT k, MAX(IF(n = 1, x, NULL)) FROM (SELECT k, x, ROW_NUMBER() OVER (PARTITION BY k ORDER BY t) AS n FROM d.hits) WHERE x > 0 GROUP BY k',
  'WITH w AS (SELECT k, «MAX(t) OVER (PARTITION BY k)» AS t FROM d.hits) SELECT DISTINCT p.name, w.t FROM d.p JOIN w USING (k)',
  'WITH w AS (SELECT k, MAX(t) OVER (PARTITION BY k) AS t FROM d.hits) SELECT COUNT(*), w.t FROM d.p JOIN w USING (k) GROUP BY 2',
  'WITH w AS (SELECT k, x, MAX(t) OVER (PARTITION BY k) AS t FROM d.hits) SELECT DISTINCT x, w.t FROM d.p JOIN w USING (k)',
  `SELECT DISTINCT k, «FIRST_VALUE(x) ${BY_KEY}» AS x, FIRST_VALUE(y) ${BY_KEY} AS y FROM t`,
  `SELECT k, x FROM (SELECT k, «FIRST_VALUE(x) ${BY_KEY}» AS x FROM t) GROUP BY k, x`,
  `WITH m AS (SELECT *, «${MEDIAN}» AS median FROM t) SELECT k, j, name, median, AVG(x) FROM m GROUP BY ALL`,
  `SELECT k, j, ANY_VALUE(median) FROM (SELECT k, j, «${MEDIAN}» AS median FROM t) GROUP BY 1, 2`,
  'SELECT DISTINCT {{ key }} AS id, k, j, day, «MAX(x) OVER (PARTITION BY k, j)» AS top FROM t',
  `SELECT k, FIRST_VALUE(x) ${BY_KEY} AS x FROM t`,
  `SELECT DISTINCT k, FIRST_VALUE(x) ${BY_KEY} AS x FROM t QUALIFY t = 1`,
  `SELECT DISTINCT k, page, FIRST_VALUE(x) ${BY_KEY} AS x FROM t`,
  `SELECT DISTINCT k, SUM(x) ${BY_KEY} AS so_far FROM t`,
  'SELECT DISTINCT *, SUM(x) OVER (PARTITION BY k) AS total FROM t',
  'SELECT k, SUM(x / total) FROM (SELECT k, x, SUM(x) OVER (PARTITION BY k) AS total FROM t) GROUP BY k',
  'SELECT k, MIN(x) FROM (SELECT k, x, t, MAX(t) OVER (PARTITION BY k) AS last FROM t) WHERE t = last GROUP BY k',
  `SELECT x, COUNT(*) FROM (SELECT k, FIRST_VALUE(x) ${BY_KEY} AS x FROM t) GROUP BY x`,
  'SELECT DISTINCT k, SUM(x) OVER (PARTITION BY k) FROM UNNEST(@pairs)',
]);

describe('A chain of CTEs', () => {
  const chain = (length, step, mark) =>
    `WITH s0 AS (SELECT k FROM t), ${Array.from({ length }, (_, n) => `${n + 1 === mark ? `«s${mark}»` : `s${n + 1}`} AS (${step(`s${n}`)})`).join(', ')} SELECT k FROM s${length}`;
  const twice = (last) => `SELECT k FROM ${last} UNION ALL SELECT k FROM ${last}`;
  check('cte-expansion', [
    chain(10, twice, 5),
    chain(12, (last) => `SELECT k FROM ${last} WHERE k IN (SELECT k FROM ${last})`, 6),
    `CREATE VIEW v AS ${chain(10, twice, 5).replace('FROM t', 'FROM UNNEST([1]) AS k')}`,
    chain(8, twice),
    chain(10, twice).replace(/s10$/, 's2'),
    chain(12, (last) => `SELECT k FROM ${last} JOIN t USING (k)`),
    chain(12, (last) => `SELECT k FROM ${last} UNION ALL SELECT k FROM s${Number(last.slice(1)) + 1}`).replace(
      'WITH',
      'WITH RECURSIVE',
    ),
  ]);

  it('is counted where it doubles a thousand times', () =>
    assert.match(
      findingsOf(readScript(chain(1100, twice))).find(({ rule }) => rule === 'cte-expansion').message,
      /over 1T reads/,
    ));
});
