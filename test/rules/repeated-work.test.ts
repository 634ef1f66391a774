import { check } from './marks';

const totals = (name, table, filter = 'TRUE') => `${name} AS (SELECT k, COUNT(*) AS n FROM ${table} WHERE ${filter} GROUP BY k)`;
const apart = (first, second) =>
  `WITH ${first}, ${second} SELECT 1 FROM u WHERE k IN (SELECT k FROM a) OR j IN (SELECT n FROM b)`;
const joined = (first, second) => `WITH ${first}, ${second} SELECT 1 FROM u LEFT JOIN a USING (k) LEFT JOIN b USING (k)`;
const pair = (table, key) => `SELECT t.v FROM ${table} AS t JOIN d.u AS u ON u.k = t.${key}`;
const grouped = (key, table = 'd.t') => `(SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM ${table} GROUP BY ${key}))`;

check('repeated-scan', [
  apart(totals('a', 'd.t', 'x'), totals('b', '«d.t»', 'y')),
  apart(totals('a', 'd.t'), totals('b', 'd.other')),
  apart(totals('a', 'd.t', "day = '2026-01-01'"), totals('b', 'd.t', "day = '2026-01-02'")),
  // The second needs the result of the first.
  apart(totals('a', 'd.t'), totals('b', 'd.t', 'k IN (SELECT k FROM a)')),
  joined(totals('a', 'd.t', 'day >= CURRENT_DATE() - 7'), totals('b', '«d.t»', 'day >= CURRENT_DATE() - 30')),
  joined(totals('a', 'd.t', 'day >= CURRENT_DATE() - 7'), totals('b', 'd.t', 'day < CURRENT_DATE() - 7')),
  joined("a AS (SELECT k, v FROM d.t WHERE s = 'a')", "b AS (SELECT k, w FROM «d.t» WHERE s = 'b')"),
  joined("a AS (SELECT DISTINCT k FROM d.t WHERE s = 'a')", "b AS (SELECT DISTINCT k FROM «d.t» WHERE s = 'b')"),
  `${pair('d.t', 'k')} UNION DISTINCT ${pair('«d.t»', 'k')} JOIN d.v USING (j)`,
  `${pair('d.t', 'k')} UNION DISTINCT ${pair('d.t', 'j')}`,
  'SELECT (SELECT MIN(v) FROM d.t WHERE t.k = u.k), (SELECT MAX(v) FROM «d.t» WHERE t.k = u.k) FROM d.u',
  `SELECT ${grouped('a')}, ${grouped('b', '«d.t»')}, ${grouped('c')}, ${grouped('e')}`,
  `SELECT ${grouped('a')}, ${grouped('b')}, ${grouped('c')}`,
]);

check('late-deduplication', [
  'SELECT «DISTINCT» t.*, u.name FROM d.t LEFT JOIN d.u ON u.k = t.k',
  'SELECT DISTINCT t.k, u.name FROM d.t LEFT JOIN d.u ON u.k = t.k',
  'SELECT DISTINCT t.*, u.n FROM d.t LEFT JOIN (SELECT k, COUNT(*) AS n FROM d.u GROUP BY k) AS u ON u.k = t.k',
  'SELECT DISTINCT * FROM d.t',
  'SELECT t.id FROM d.t «JOIN d.u ON u.k = t.k» QUALIFY ROW_NUMBER() OVER (PARTITION BY t.id ORDER BY u.ts DESC) = 1',
  'SELECT t.id FROM d.t JOIN d.u ON u.k = t.k QUALIFY ROW_NUMBER() OVER (PARTITION BY t.id ORDER BY t.ts DESC) = 1',
  'SELECT t.id FROM d.t JOIN d.u ON u.k = t.k AND u.ts < t.ts QUALIFY ROW_NUMBER() OVER (PARTITION BY t.id ORDER BY u.ts) = 1',
]);

const RECENT = "s.day >= '2026-01-01'";
check('unshared-date-filter', [
  `SELECT c.cost FROM d.sales AS s LEFT JOIN «d.costs» AS c ON c.day = s.day WHERE ${RECENT}`,
  `WITH c AS (SELECT DATE(ts) AS day, SUM(v) AS v FROM «d.costs» GROUP BY 1) SELECT v FROM d.sales AS s JOIN c USING (day) WHERE ${RECENT}`,
  `SELECT c.cost FROM d.sales AS s LEFT JOIN d.costs AS c ON c.day = s.day AND c.day >= '2026-01-01' WHERE ${RECENT}`,
  `SELECT c.cost FROM d.sales AS s LEFT JOIN d.costs AS c ON c.id = s.id WHERE ${RECENT}`,
  `SELECT c.week FROM d.sales AS s LEFT JOIN d.calendar AS c ON c.day = s.day WHERE ${RECENT}`,
  'SELECT c.cost FROM d.sales AS s LEFT JOIN d.costs AS c ON c.id = s.id WHERE s.id > 5',
  // The running total needs the earlier days.
  `WITH c AS (SELECT day, SUM(v) OVER (ORDER BY day) AS v FROM d.costs) SELECT v FROM d.sales AS s JOIN c USING (day) WHERE ${RECENT}`,
]);

const NEW_ROWS = '{% if is_incremental() %} WHERE e.ts > (SELECT MAX(ts) FROM {{ this }}) {% endif %}';
const incremental = (cte, filter = NEW_ROWS) =>
  `{{ config(materialized='incremental') }} WITH o AS (${cte}) SELECT e.id, o.v FROM d.events AS e LEFT JOIN o USING (k) ${filter}`;
check('unbounded-input', [
  incremental('SELECT k, MAX(ts) AS v FROM «d.orders» GROUP BY k'),
  incremental('SELECT k, v FROM «d.orders» QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts) = 1'),
  incremental('SELECT k, SUM(v) AS v FROM d.orders WHERE day > CURRENT_DATE() - 3 GROUP BY k'),
  incremental('SELECT k, SUM(v) AS v FROM d.orders {% if is_incremental() %} WHERE k > 5 {% endif %} GROUP BY k'),
  incremental('SELECT k, v FROM d.orders'),
  incremental('SELECT k, SUM(v) AS v FROM d.orders GROUP BY k', ''),
]);

check('full-rebuild', [
  "{{ config(«materialized='incremental'», unique_key='k') }} SELECT k, SUM(v) AS v FROM d.t GROUP BY k",
  "{{ config(materialized='incremental', unique_key='k') }} SELECT k, v FROM d.t WHERE day > '{{ var('since') }}'",
]);

const lookups = (keys) => [...keys].map((key) => `LEFT JOIN UNNEST(params) AS ${key} ON ${key}.key = '${key}'`).join(' ');
check('repeated-unnest', [
  `SELECT a.v FROM t ${lookups('abcde').replace('params', '«$&»')}`,
  `SELECT a.v FROM t ${lookups('abcd')}`,
]);

check('windowable-self-join', [
  'SELECT t.v, m.c FROM d.t «JOIN» (SELECT id, v + 1 AS c FROM d.t) AS m USING (id)',
  'SELECT t.v, m.w FROM d.t JOIN (SELECT id, v AS w FROM d.t) AS m USING (id)',
  "SELECT t.v, m.c FROM d.t JOIN (SELECT k, v + 1 AS c FROM d.t WHERE s = 'x') AS m USING (k)",
  'SELECT b.v, c.v FROM d.t AS a «LEFT JOIN d.t AS b ON b.n = a.n + 1» LEFT JOIN d.t AS c ON c.n = a.n + 2',
]);
