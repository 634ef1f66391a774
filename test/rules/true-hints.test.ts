// A hint must be true, and its advice must keep the result.
import assert from 'node:assert/strict';
import { readScript } from '../../src/semantics/script';
import { findingsOf } from '../../src/service/findings';
import { eachWithRepository } from '../repository/repository';
import { check, SHOP } from './marks';

const messagesOf = (findings, rule) => findings.flatMap((finding) => (finding.rule === rule ? finding.message : [])).join('\n');
const messageIn = (rule, sql, catalog) => messagesOf(findingsOf(readScript(sql, catalog)), rule);

/** Each case is the SQL and what its message must match, or only the SQL if there must be no finding. */
function says(rule, cases, catalog) {
  describe(`The message of ${rule}`, () => {
    for (const [sql, expected = /^$/] of cases) it(sql, () => assert.match(messageIn(rule, sql, catalog), expected));
  });
}

check('not-in-subquery', [
  "SELECT CASE WHEN k NOT IN (SELECT k FROM u) THEN 'other' ELSE k END AS k FROM t",
  'SELECT (a AND k NOT IN (SELECT k FROM u)) AS is_new FROM t',
  'SELECT COUNTIF(k NOT IN (SELECT k FROM u)) FROM t',
  'SELECT k FROM t WHERE a OR (k «NOT IN» (SELECT k FROM u))',
]);

const WIDE = Array.from({ length: 15 }, (_, n) => `t.c${n}`).join(', ');
says('late-deduplication', [
  [
    `SELECT DISTINCT ${WIDE}, u.x FROM t LEFT JOIN u ON u.k = t.k`,
    /If all its duplicates come from `u`, join only the distinct rows/,
  ],
  [
    `SELECT DISTINCT ${WIDE}, u.x FROM t, UNNEST(t.tags) AS tag LEFT JOIN u ON u.k = t.k`,
    /every element of `t.tags`.*above 0\.$/,
  ],
  [`SELECT DISTINCT ${WIDE}, tag, u.x FROM t, UNNEST(t.tags) AS tag LEFT JOIN u ON u.k = t.k`, /come from `u`/],
  [`SELECT DISTINCT ${WIDE}, u.id FROM t LEFT JOIN u ON u.k = t.k`],
  ['SELECT DISTINCT * FROM (SELECT t.a, u.x FROM t LEFT JOIN u ON u.k = t.k)'],
]);

const unusedJoinTo = (input) => `WITH j AS (SELECT t.n, u.k FROM t LEFT JOIN ${input} AS u ON u.k = t.k) SELECT SUM(n) FROM j`;
says('unused-join', [
  [unusedJoinTo('(SELECT DISTINCT k, city FROM u)')],
  [unusedJoinTo('(SELECT DISTINCT k FROM u)'), /Remove the join\.( This is a hint|$)/],
  [unusedJoinTo('u'), /Remove the join, unless it duplicates rows on purpose\./],
]);

const RANKED = 'WITH r AS (SELECT DISTINCT e.order_id, e.who, ROW_NUMBER() OVER (PARTITION BY e.who ORDER BY e.ts) AS rn FROM e)';
const countedOver = (key) =>
  `SELECT t.k, COUNT(*) OVER (PARTITION BY t.${key}) AS n FROM t JOIN (SELECT DISTINCT k, page FROM u) AS f USING (k)`;
says('multiplying-join', [
  [`${RANKED} SELECT DISTINCT r.who, u.x FROM r LEFT JOIN u ON u.who = r.who WHERE r.rn = 1`],
  [countedOver('k')],
  [countedOver('region'), /also has a row for each `page`/],
]);

says('needless-distinct', [
  ['SELECT * FROM (SELECT DISTINCT a, b FROM t) GROUP BY 1'],
  ['SELECT * FROM (SELECT DISTINCT a, b FROM t) GROUP BY 1, 2', /removes duplicates too/],
]);

const activeUsers = (keys, window = 'u.day BETWEEN DATE_SUB(d.day, INTERVAL 29 DAY) AND d.day') => `
  WITH u AS (SELECT ${keys} FROM events GROUP BY ${keys})
  SELECT d.day, d.country, COUNT(DISTINCT u.user_id) AS active
  FROM (SELECT DISTINCT day, country FROM events) AS d JOIN u ON u.country = d.country AND ${window} GROUP BY 1, 2`;
const totalsSince = (key) =>
  `SELECT a.who, a.month, SUM(b.amount) AS total FROM shop.plans AS a JOIN shop.payments AS b ON b.${key} = a.who AND b.month <= a.month GROUP BY 1, 2`;
says('expensive-join', [
  [activeUsers('day, country, user_id')],
  [activeUsers('day, country, user_id, page'), /distinct-days/],
  [totalsSince('id')],
  [totalsSince('who'), /rolling-window/],
]);

const joinedSince = (start, more = '') =>
  `SELECT t.n, u.x FROM app.t JOIN app.u ON u.day = t.day WHERE t.day >= '${start}'${more}`;
says('unshared-date-filter', [
  [joinedSince('2026-01-01'), /^`app.u` is joined on `day`/],
  [joinedSince('1900-01-01')],
  [joinedSince('1970-01-01')],
  [joinedSince('2026-01-01', " AND u.created_date >= '2026-01-01'")],
]);

check('select-star', [
  'CREATE TABLE backup.t AS (SELECT * FROM app.t)',
  'CREATE TABLE app.recent AS SELECT «*» FROM app.t WHERE k > 0',
  'CREATE TEMP TABLE own AS SELECT «*» FROM app.t',
]);

const MERGED = "{{ config(materialized='incremental', unique_key='k') }}";
const TABLE = "{{ config(materialized='table') }}";
const byMonth = (month) =>
  `${TABLE} WITH g AS (SELECT month, day, SUM(n) AS n FROM app.events GROUP BY 1, 2) SELECT ${month} AS plan_month, n FROM g`;
says('full-rebuild', [
  [`${MERGED} SELECT k, x FROM app.events`, /Add a filter for incremental runs\.$/],
  [
    `${MERGED} SELECT k, MIN(ts) AS ts FROM app.events GROUP BY k`,
    /only the keys that have new rows, and include their older rows/,
  ],
  [byMonth('month'), /partition it by `plan_month`/],
  [byMonth('COALESCE(month, EXTRACT(MONTH FROM day))')],
]);

says(
  'unprunable-filter',
  [['SELECT id FROM shop.orders WHERE ordered_at IS NOT NULL', /If the query needs only some partitions, add/]],
  SHOP,
);

describe('A hint in a project', () => {
  const { write, read } = eachWithRepository();
  const message = async (rule, source, sql) => {
    write({ 'dbt_project.yml': 'name: acme', 'models/stock_events.sql': source });
    return messagesOf((await read(sql, 'models/own.sql')).lint(), rule);
  };

  for (const [filter, expected] of [
    ['TRUE', /from the whole history of/],
    ["day >= '2024-01-01'", /from the whole history of/],
    ['day >= DATE_SUB(CURRENT_DATE(), INTERVAL 90 DAY)', /from the last 90 days of/],
    ['day >= DATE_SUB(CURRENT_DATE(), INTERVAL 7 DAY)', /^$/],
  ])
    it(`names the period of a view that filters with ${filter}`, async () => {
      const view = `{{ config(materialized='view') }} SELECT day, n FROM raw.events WHERE ${filter}`;
      const sql = `${TABLE} SELECT day, SUM(n) AS n FROM {{ ref('stock_events') }} GROUP BY day`;
      assert.match(await message('full-rebuild', view, sql), expected);
    });

  for (const [table, expected] of [
    ['stock_events', /^$/],
    ['other_events', /^A subquery does not prune/],
  ])
    it(`knows whether ${table} is a model without partitions`, async () => {
      const sql = `SELECT n FROM app.${table} WHERE day = (SELECT MAX(day) FROM app.${table})`;
      assert.match(await message('subquery-partition-filter', `${TABLE} SELECT day, n FROM raw.stock`, sql), expected);
    });

  it('does not tell a query that may need all rows to filter them', async () => {
    const users = "{{ config(materialized='incremental', partition_by={'field': 'day'}) }} SELECT * FROM raw.stock";
    const sql = `${MERGED} SELECT t.k, s.x FROM raw.t JOIN {{ ref('stock_events') }} AS s ON s.k = t.k`;
    assert.match(
      await message('missing-partition-filter', users, sql),
      /If the query needs only some partitions, filter on `day`/,
    );
  });
});
