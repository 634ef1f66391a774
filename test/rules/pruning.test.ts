import assert from 'node:assert/strict';
import { catalogOf } from '../../src/catalog/metadata';
import { RULES } from '../../src/rules';
import { readScript } from '../../src/semantics/script';
import { findingsOf } from '../../src/service/findings';
import { check, SHOP } from './marks';

const table = (name, type, column = 't', unit = 'DAY') => ({
  path: ['p', 'd', name],
  type: 'TABLE',
  columns: Object.entries({ id: 'INT64', t: type, event_date: 'DATE', first_seen: 'DATE' }).map(([name, type]) => ({
    name,
    type,
    repeated: false,
    fields: [],
  })),
  partitioning: { column, unit, isFilterRequired: false },
});
const catalog = catalogOf([
  table('ts', 'TIMESTAMP'),
  table('dt', 'DATETIME'),
  table('day', 'DATE'),
  table('years', 'DATE', 't', 'YEAR'),
]);
const from = (name, tests) => tests.map((test) => `SELECT id FROM d.${name} WHERE ${test}`);
const asModel = (materialized) => ({ levels: {}, isDashboard: false, model: { materialized } });

check(
  'unprunable-filter',
  [
    ...from('dt', [
      '«DATETIME_TRUNC(t, DAY)» IN (CURRENT_DATE())',
      "CAST(«TIMESTAMP_TRUNC(t, DAY)» AS DATE) >= '2026-07-01'",
      "DATE(«DATE_ADD(t, INTERVAL 1 DAY)») >= '2026-07-01'",
      "«TIMESTAMP(t)» >= '2026-07-01'",
      '«EXTRACT(YEAR FROM t)» = 2026',
      "DATE_TRUNC(DATE(t), MONTH) = '2026-07-01'",
      "CAST(t AS DATETIME) >= '2026-07-01'",
      'DATETIME_DIFF(CURRENT_DATETIME(), t, DAY) < 3',
    ]),
    ...from('ts', [
      "DATE(«DATETIME(t, 'Asia/Tokyo')») = '2026-07-01'",
      "NOT («CAST(t AS DATETIME)» < '2026-07-01')",
      "STARTS_WITH(«CAST(t AS STRING)», '2026-07')",
      "«CAST(FORMAT_TIMESTAMP('%Y%m%d', t) AS INT64)» = 20260701",
      'EXTRACT(YEAR FROM t) = 2026 AND «EXTRACT(MONTH FROM t)» = 7',
      't < CURRENT_TIMESTAMP() AND «UNIX_SECONDS(t)» > 1700000000',
      "t < '2026-08-01' AND FORMAT_TIMESTAMP('%Y-%m', t) <= '2026-07'",
      'EXTRACT(YEAR FROM t) = 2026 AND EXTRACT(DAYOFWEEK FROM t) = 7',
      "t >= '2026-07-01' AND CAST(t AS DATETIME) >= '2026-07-01'",
      "CAST(TIMESTAMP_TRUNC(t, DAY) AS DATE) >= '2026-07-01'",
      "DATE(TIMESTAMP_ADD(t, INTERVAL 1 DAY), 'Asia/Tokyo') = '2026-07-01'",
      "NOT (t < '2026-07-01' OR id = 1)",
      "NOT («t < '2026-07-01' AND id = 1»)",
    ]),
    ...from('day', ["«CAST(t AS TIMESTAMP)» >= '2026-07-01'", "«TIMESTAMP_TRUNC(t, DAY)» >= '2026-07-01'"]),
    ...from('years', ['EXTRACT(YEAR FROM t) = 2026 AND EXTRACT(MONTH FROM t) = 7']),
    "WITH a AS (SELECT id, DATETIME(t) AS local FROM d.ts) SELECT id FROM a WHERE «local >= '2026-07-01'»",
    "WITH a AS (SELECT id, DATE(t) AS day FROM d.ts) SELECT id FROM a WHERE day >= '2026-07-01'",
    "WITH a AS (SELECT id, t, DATETIME(t) AS local FROM d.ts) SELECT id FROM a WHERE local >= '2026-07-01' AND t >= '2026-06-30'",
    "CREATE VIEW d.v AS SELECT * FROM d.ts WHERE «DATETIME(t)» >= '2026-07-01'",
    "CREATE VIEW d.v AS SELECT id FROM «d.ts» WHERE event_date >= '2026-07-01'",
    "CREATE VIEW d.v AS SELECT id FROM d.ts WHERE first_seen >= '2026-07-01'",
    "SELECT id FROM d.ts WHERE event_date >= '2026-07-01'",
    'SELECT a.id FROM d.ts AS a LEFT JOIN d.other AS b ON a.t = b.t',
  ],
  { catalog },
);

const suffixTests = (mark, tests) =>
  tests.map((test) => `SELECT name FROM ${mark ? '«`d.e_*`»' : '`d.e_*`'} WHERE ${test.replaceAll('#', '_TABLE_SUFFIX')}`);

check('unfiltered-wildcard', [
  ...suffixTests(true, [
    "NOT STARTS_WITH(#, 'intraday')",
    "# NOT LIKE '%intraday%'",
    "# not like 'intraday%' and # not like 'fresh%'",
    "NOT (# LIKE 'intraday%' OR # LIKE 'fresh%')",
    "# != '20260101'",
    "# NOT IN ('20260101', '20260102')",
    "CONTAINS_SUBSTR(#, 'intraday') IS FALSE",
    "REGEXP_CONTAINS(#, 'intraday') = FALSE",
    "REGEXP_CONTAINS(#, r'^\\d{8}$')",
    "REGEXP_CONTAINS(#, '^[0-9]+$')",
    "# LIKE '2%'",
    "# LIKE '________'",
    'LENGTH(#) = 8',
    'SAFE_CAST(# AS INT64) IS NOT NULL',
    "STRPOS(#, 'intraday') = 0",
    "# BETWEEN '0' AND '9'",
    "# < 'intraday'",
    "# >= '20260101' OR # NOT LIKE 'intraday%'",
  ]),
  ...suffixTests(false, [
    "# BETWEEN '{3}' AND '{4}'",
    "# LIKE 'intraday%'",
    "STARTS_WITH(#, '2026')",
    "# LIKE '202601__'",
    "REGEXP_CONTAINS(#, r'^2026\\d{4}')",
    "NOT REGEXP_CONTAINS(#, r'^\\d+$')",
    "# NOT LIKE 'intraday%' AND # >= '20260101'",
    "NOT (# < '20260101')",
    "# >= 'intraday'",
    "# = '1'",
    "# IN ('a', 'b')",
    '# = @day',
    "# LIKE '{{ month }}%'",
    "PARSE_DATE('%Y%m%d', #) > CURRENT_DATE() - 7",
    "# BETWEEN '01' AND '10'",
    "# BETWEEN '0' AND '1'",
  ]),
  "SELECT name FROM «{{ ref('e_*') }}»",
  "SELECT name FROM «{{ source('ga', 'events') }}» WHERE _TABLE_SUFFIX NOT LIKE 'intraday%'",
  "SELECT name FROM «`d.e_2026*`» WHERE event_date = '20260301'",
  "SELECT name FROM `d.e_202603*` WHERE event_date = '20260301'",
  'SELECT name FROM «`d.e_*`» UNION ALL SELECT title FROM `d.e_*`',
  'CREATE VIEW d.v AS SELECT name FROM `d.e_*`',
  "CREATE VIEW d.v AS SELECT name, _TABLE_SUFFIX AS shard FROM «`d.e_*`» WHERE event_date >= '20260301'",
]);

check(
  'whole-history',
  [
    ...from('ts', [
      '«DATE(t) <= @run_date»',
      "«'{{ ds }}' >= DATE(t)» AND id > 0",
      '«t < CURRENT_TIMESTAMP()»',
      "t < '2020-01-01'",
      't < TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 400 DAY)',
      'DATE(t) <= @run_date AND DATE(t) > @run_date - 7',
      'TIMESTAMP_DIFF(@run_time, t, DAY) <= @run_date',
    ]),
    'DELETE d.ts WHERE DATE(t) < @run_date',
    'SELECT a.id FROM d.ts AS a JOIN d.other USING (t) WHERE DATE(t) <= @run_date',
    "SELECT name FROM `d.e_*` WHERE «_TABLE_SUFFIX <= '{{ ds_nodash }}'»",
    "SELECT id FROM d.unknown WHERE «DATE(block_timestamp) <= '{{ ds }}'»",
    "SELECT id FROM d.unknown WHERE DATE(block_timestamp) <= '{{ ds }}' AND loaded = '{{ ds }}'",
    "SELECT id FROM d.unknown WHERE valid_from <= '{{ ds }}'",
  ],
  { catalog },
);

const incremental = (from, test) =>
  `config { type: "incremental" }\nSELECT id FROM ${from} \${when(incremental(), \`WHERE ${test}\`)}`;
check('unprunable-filter', [incremental('d.dt', '«DATETIME_TRUNC(t, DAY)» >= CURRENT_DATE()')], { catalog });
check('unfiltered-wildcard', [
  incremental('«${ref("e_*")}»', "event_date >= '20260301'"),
  incremental('${ref("e_*")}', "_TABLE_SUFFIX >= '20260301'"),
]);

check('select-star', ['SELECT * FROM `{{ dataset }}.{{ table }}`', 'SELECT «*» FROM `{{ dataset }}.orders`']);

describe('The body of a view that is kept as a bare query', () => {
  const every = Object.fromEntries(RULES.filter(({ appliesTo }) => !appliesTo).map(({ name }) => [name, 'info']));
  const rulesIn = (sql, settings) => findingsOf(readScript(sql, SHOP), settings).map(({ rule }) => rule);
  const queries = RULES.flatMap(({ doc }) => (/^(SELECT|WITH)[^;]*$/.test(doc.example) ? doc.example : []));

  for (const [title, levels] of Object.entries({ 'by default': {}, 'with every rule named': every }))
    it(`has the findings of CREATE VIEW, ${title}`, () => {
      for (const sql of queries)
        assert.deepEqual(rulesIn(sql, { ...asModel('view'), levels }), rulesIn(`CREATE VIEW d.v AS ${sql}`, { levels }), sql);
    });

  it('is no other statement in a folder of views', () => {
    assert.deepEqual(rulesIn('CREATE TABLE d.t AS SELECT * FROM shop.orders', asModel('view')), [
      'select-star',
      'missing-partition-filter',
    ]);
  });
});

check('subquery-partition-filter', [
  'WITH base AS (SELECT id, seen_at FROM d.t) SELECT * FROM base WHERE seen_at > «(SELECT MAX(seen_at) FROM d.done)»',
  "WITH base AS (SELECT id, seen_at FROM d.t WHERE seen_at > '2026-01-01') SELECT * FROM base WHERE seen_at > (SELECT MAX(seen_at) FROM d.done)",
  'WITH base AS (SELECT id, MAX(t) AS seen_at FROM d.t GROUP BY id) SELECT * FROM base WHERE seen_at > (SELECT MAX(seen_at) FROM d.done)',
]);
