import { check } from './marks';

const QUERY = 'AS SELECT k FROM d.t';
const [UNUSED, SILENT] = [`CREATE TEMP TABLE «x» ${QUERY}`, `CREATE TEMP TABLE x ${QUERY}`];
const RESULT = 'SELECT k FROM d.u';
const DAILY = 'AS SELECT day, k, SUM(v) AS v FROM d.t GROUP BY 1, 2';
const RECENT = "SELECT k FROM x WHERE day >= '2026-01-01'";

check('unused-temp-table', [
  `${UNUSED}; ${RESULT}`,
  `${UNUSED}; SELECT k AS x FROM d.u; DROP TABLE x`,
  `${UNUSED}; CREATE MODEL d.m AS SELECT k FROM d.u; ${RESULT}`,
  `CALL d.p(); ${UNUSED}; ${RESULT}`,
  `CREATE PROCEDURE d.p() BEGIN ${UNUSED}; INSERT d.v ${RESULT}; END`,
  `CREATE PROCEDURE d.p() BEGIN ${SILENT}; END; ${RESULT}`,
  `${RESULT}; ${SILENT}`,
  `LOOP INSERT d.v SELECT k FROM x; ${SILENT}; END LOOP; ${RESULT}`,
  `CREATE TEMP TABLE x AS SELECT IF(k < 0, ERROR('negative'), k) AS k FROM d.t; ${RESULT}`,
  ...[
    'SELECT k FROM _SESSION.x',
    'IF EXISTS (SELECT 1 FROM x) THEN SELECT 1; END IF',
    'ASSERT (SELECT COUNT(*) FROM x) > 0',
    'DECLARE n DEFAULT (SELECT MAX(k) FROM x)',
    'CREATE TABLE d.y COPY x',
    "EXPORT DATA OPTIONS (uri = 'gs://b/*', format = 'CSV') AS SELECT k FROM x",
    'SELECT k FROM ML.PREDICT(MODEL d.m, TABLE x)',
    'CREATE MODEL d.m AS SELECT k FROM x',
    'CALL d.p()',
    'EXECUTE IMMEDIATE @sql',
    'SELECT k FROM {{ name }}',
    'SELECT k FROM `{name}`',
    'SELECT k FROM d.u WHERE {condition}',
    'SELECT @@row_count',
  ].map((use) => `${SILENT}; ${use}; ${RESULT}`),

  `CREATE TEMP TABLE «x» ${DAILY}; ${RECENT}; ${RECENT} AND k > 0`,
  `CREATE TEMP TABLE s AS SELECT * FROM d.t WHERE day >= "2026-01-01"; CREATE TEMP TABLE x ${DAILY.replace('d.t', 's')}; ${RECENT}`,
  `CREATE TEMP TABLE «x» AS (SELECT day, k FROM d.t); ${RECENT}`,
  ...[
    `${RECENT}; SELECT k FROM x`,
    `${RECENT}; ${RECENT.replace('2026', '2025')}`,
    `${RECENT} OR k = 1`,
    'DECLARE since DATE; SELECT k FROM x WHERE day >= since',
    "SELECT x.k FROM x LEFT JOIN d.u AS u ON x.day >= '2026-01-01'",
  ].map((rest) => `CREATE TEMP TABLE x ${DAILY}; ${rest}`),
  ...[
    'SELECT day, SUM(k) OVER (ORDER BY day) AS k FROM d.t',
    'SELECT MAX(day) AS day, k FROM d.t GROUP BY k',
    'SELECT day, k FROM d.t LIMIT 5000',
    "SELECT day, k FROM d.t WHERE day >= '2026-01-01'",
  ].map((query) => `CREATE TEMP TABLE x AS ${query}; ${RECENT}`),
]);

const joined = (name, table, flag) =>
  `CREATE TEMP TABLE ${name} AS SELECT s.k, SUM(o.v) AS v FROM s JOIN ${table} AS a ON a.k = s.k JOIN d.receipts AS o USING (receipt_id) WHERE s.${flag} GROUP BY 1`;
const SEEN = 'CREATE TEMP TABLE s AS SELECT * FROM d.seen';
const PERIODS =
  "SELECT 'now' AS period, COUNT(*) AS n FROM s WHERE day BETWEEN '2026-01-01' AND '2026-01-07' UNION ALL SELECT 'before', COUNT(*) FROM s WHERE day BETWEEN '2025-01-01' AND '2025-01-07'";

check('repeated-scan', [
  `${SEEN}; ${joined('one', 'd.touches', 'is_new')}; ${joined('two', '«d.touches»', 'is_valid')}`,
  `${SEEN}; ${joined('one', 'd.touches', 'is_new')}; ${joined('two', 'd.others', 'is_valid')}`,
  `${SEEN}; ${joined('one', 'd.countries', 'is_new')}; ${joined('two', 'd.countries', 'is_valid')}`,
  `${SEEN}; ${PERIODS.replace(/FROM s(?!.*UNION)/, 'FROM «s»')}`,
  `${SEEN.replace(' AS', ' PARTITION BY day AS')}; ${PERIODS}`,
]);
