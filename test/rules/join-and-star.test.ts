import assert from 'node:assert/strict';
import { catalogOf } from '../../src/catalog/metadata';
import { findingsOf } from '../../src/service/findings';
import { readScript } from '../../src/semantics/script';
import { check } from './marks';

check('expensive-join', [
  'SELECT 1 FROM d.t a «INNER JOIN d.t b ON ST_DISTANCE(a.g, b.g) <= 5000»',
  'SELECT 1 FROM a «CROSS JOIN b»',
  'SELECT 1 FROM (SELECT a.x, a.y, b.z FROM a, «b») WHERE x = y AND z = 1',
  'WITH pairs AS (SELECT * FROM a, «b») SELECT 1 FROM pairs JOIN c ON a_key = c.k WHERE a_key < b_key',
  'SELECT 1 FROM a «JOIN b ON a.k = COALESCE(b.k, a.k)»',
  'SELECT 1 FROM a «JOIN b ON ST_DWITHIN(a.g, b.g, a.radius)»',
  'SELECT 1 FROM a «JOIN b ON a.t > b.t» WHERE a.day = (SELECT MAX(day) FROM c)',
  'SELECT 1 FROM a «JOIN b ON a.k = b.k OR (b.k IS NULL AND b.z IS NOT NULL)»',
  'SELECT 1 FROM a «CROSS JOIN» (SELECT DISTINCT user_id FROM b)',
  'SELECT 1 FROM a, «b» WHERE a.x = 1 AND b.x = 1',
  'SELECT 1 FROM a «LEFT JOIN b ON a.t BETWEEN b.since AND b.until»',
  'SELECT 1 FROM a «JOIN b ON a.x = b.x OR a.y = b.y»',
  'SELECT 1 FROM a «JOIN b ON NOT a.x = b.x»',
  'SELECT 1 FROM a «JOIN b ON a.x = a.y AND TRUE»',
  'SELECT 1 FROM a «LEFT JOIN b ON ST_DWITHIN(a.g, b.g, 5)»',
  'SELECT 1 FROM a JOIN b USING (k) «JOIN c ON c.x > b.x»',
  'SELECT 1 FROM a, «b», c WHERE a.k = c.k',
  'SELECT 1 FROM a «JOIN b ON a.x < b.x» LEFT JOIN c ON c.k = a.k AND c.j = b.j',
  'WITH u AS (SELECT x FROM t) SELECT 1 FROM u «JOIN» (SELECT y FROM t) ON x < y',
  'CREATE VIEW v AS SELECT (SELECT 1 FROM a «JOIN b ON a.x < b.x»)',
  'FROM a |> WHERE x > 0 |> «JOIN b ON a.x < b.x»',
  "SELECT 1 FROM {{ ref('a') }} a «JOIN {{ ref('b') }} b ON a.x < b.x»",

  'SELECT 1 FROM a JOIN b ON (a.k = b.k) AND a.x < b.x',
  'SELECT 1 FROM a JOIN b ON LOWER(b.k) = TRIM(a.k)',
  'SELECT 1 FROM a FULL JOIN b USING (k)',
  'SELECT 1 FROM (SELECT a.k AS one, b.k AS other FROM a, b) WHERE one = other',
  'WITH pairs AS (SELECT * FROM a, b) SELECT 1 FROM pairs WHERE a_key = b_key',
  'SELECT 1 FROM a JOIN b ON a_key = b_key',
  'SELECT 1 FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k',
  'SELECT 1 FROM a JOIN b ON a.k = b.k OR (a.k IS NULL AND b.k IS NULL)',
  'SELECT 1 FROM a, b WHERE (a.k = b.k AND a.x = 1) OR (b.k = a.k AND a.x = 2)',
  'SELECT 1 FROM a, b, c WHERE a.k = c.k AND b.k = c.k',
  'SELECT 1 FROM a JOIN b ON ST_DWITHIN(a.g, b.g, 5000)',
  'SELECT 1 FROM a CROSS JOIN UNNEST(a.tags) tag, a.items LEFT JOIN a.more',
  'SELECT 1 FROM a, UNNEST(a.keys) AS k JOIN b ON k = b.k',
  'SELECT 1 FROM a CROSS JOIN (SELECT MAX(x) FROM b)',
  'SELECT 1 FROM a CROSS JOIN (SELECT x FROM b ORDER BY y LIMIT 1)',
  'WITH settings AS (SELECT 1 AS x UNION ALL SELECT 2), same AS (SELECT * FROM settings) SELECT 1 FROM same, a',
  'SELECT 1 FROM a JOIN (SELECT day FROM UNNEST(GENERATE_DATE_ARRAY(@from, @to)) day) ON day > a.day',
  'SELECT 1 FROM a CROSS JOIN (SELECT 1 AS day) d LEFT JOIN b ON b.day = d.day AND b.k = a.k',
  'SELECT 1 FROM a LEFT JOIN b ON FALSE',
  'CREATE TEMP TABLE top AS SELECT MAX(x) AS x FROM a; SELECT 1 FROM a, top',
  'SELECT 1 FROM a, (SELECT DISTINCT PERCENTILE_CONT(x, 0.5) OVER () FROM b)',
  'SELECT 1 FROM a, (SELECT x FROM b QUALIFY ROW_NUMBER() OVER (ORDER BY x) = 1)',
  'SELECT 1 FROM a, (SELECT DISTINCT activity_week FROM b)',
  '«#legacySQL»\nSELECT 1 FROM a, b',
  'SELECT 1 FROM a JOIN b ON {{ condition }}',
  'UPDATE t SET x = 1 FROM a, b WHERE t.k = a.k AND t.j = b.j',
  'FROM a |> CROSS JOIN b |> WHERE a.k = b.k',
]);

check('select-star', [
  'SELECT «*» FROM d.t',
  'SELECT * EXCEPT (n) FROM (SELECT «*», ROW_NUMBER() OVER (PARTITION BY k) AS n FROM t) WHERE n = 1',
  'CREATE OR REPLACE TABLE d.t AS SELECT «*» FROM d.t WHERE k > 0',
  'SELECT COUNT(*) FROM (SELECT DISTINCT «*» FROM t)',
  'FROM t |> WHERE x > 1 |> SELECT «*»',
  'SELECT «*» FROM t WHERE day = CURRENT_DATE() LIMIT 10',
  'SELECT «a.*», b.x FROM a JOIN b USING (k)',
  'SELECT «* REPLACE (1 AS x)» FROM t',
  'CREATE TABLE d.copy AS (SELECT «*» FROM d.t WHERE k > 0)',
  'INSERT d.copy SELECT «*» FROM d.t UNION ALL SELECT «*» FROM d.u',
  'WITH u AS (SELECT «*» FROM d.t) SELECT * FROM (SELECT * FROM u)',
  "EXPORT DATA OPTIONS (uri = 'x') AS SELECT «*» FROM d.t WHERE k > 0",

  'SELECT COUNT(*) FROM t',
  'SELECT x FROM a WHERE EXISTS (SELECT * FROM b)',
  'SELECT x FROM (SELECT * FROM t)',
  'WITH u AS (SELECT * FROM t) SELECT x FROM u',
  'WITH u AS (SELECT x FROM t) SELECT * FROM u',
  'CREATE VIEW v AS SELECT * FROM t',
  'SELECT * EXCEPT (payload) FROM t',
  'SELECT t.address.* FROM t',
  'SELECT * FROM UNNEST([1, 2])',
  'SELECT * FROM t LIMIT 0',
  'CREATE TABLE d.empty AS SELECT * FROM t WHERE 1 = 0',
  'SELECT * FROM d.INFORMATION_SCHEMA.TABLES',
  'CREATE TEMP TABLE t AS SELECT 1 AS x; SELECT * FROM t',
  'SELECT * FROM t |> SELECT x',
]);

describe('With table metadata', () => {
  const catalog = catalogOf([{ path: ['p', 'd', 'countries'], type: 'TABLE', columns: [], rows: 250, bytes: 2048 }]);
  it('a small table makes no join expensive, and a star says how much it reads', () => {
    const findings = findingsOf(readScript('SELECT c.* FROM d.a CROSS JOIN d.countries c', catalog));
    assert.deepEqual(
      findings.map(({ message }) => message),
      [
        '`*` reads and bills every column of `d.countries` (2 KiB in all). Name the columns that you need. That saves up to 2 KiB (under $0.01) per run.',
      ],
    );
  });
});

describe('A star over many tables', () => {
  it('names only the first few', () => {
    const joins = Array.from({ length: 30 }, (_, index) => `JOIN d.t${index} USING (k)`);
    const findings = findingsOf(readScript(`SELECT * FROM d.t ${joins.join(' ')}`));
    assert.match(findings.find(({ rule }) => rule === 'select-star').message, /`d\.t3` and 26 more/);
  });
});
