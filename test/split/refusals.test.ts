import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { split } from '../harness/compare';

const NEAR = 'FROM d.a a JOIN d.b b ON a.x < b.y';
const QUERY = `SELECT a.id ${NEAR}`;
const encrypted = { table: (path) => ({ path, type: 'TABLE', columns: [], encryptionKey: 'projects/p/keys/k' }) };

const CASES = [
  ['no-join', 'SELECT 1 FROM d.a', /no join/],
  ['unread-statement', `${QUERY} WHERE`, /Expected an expression/],
  ['unread-statement', 'SELECT a.id FROM d.a a JOIN d.b b', /needs `ON` or `USING`/],
  ['unread-statement', `SELECT 1 +\n\n${QUERY}`, /no `;` ends it/],
  ['ambiguous-name', `SELECT a.address.*, b.y ${NEAR} ORDER BY city`, /unclear whether `city`/],
  ['column-names', 'SELECT c.*, b.y FROM APPENDS(TABLE d.a) c JOIN d.b b ON c.x < b.y', /_CHANGE_TYPE/],
  ['null-array', 'SELECT r.items IS NULL FROM (SELECT b AS r FROM d.a a LEFT JOIN d.b b ON a.k = b.k)', /`r.items` may be/],
  ['null-array', 'SELECT TO_JSON_STRING(r) FROM (SELECT b AS r FROM d.a a LEFT JOIN d.b b ON a.k = b.k)', /`b` may be/],
  ['no-rows', `${QUERY} LIMIT 0`, /LIMIT 0/],
  ['view', `CREATE MATERIALIZED VIEW d.v AS ${QUERY}`, /view/],
  ['function-body', `CREATE TABLE FUNCTION d.f() AS ${QUERY}`, /function body/],
  ['statement-kind', `DECLARE n DEFAULT (${QUERY})`, /DECLARE/],
  ['statement-kind', `IF EXISTS (${QUERY}) THEN SELECT 1; END IF`, /condition of `IF`/],
  ['statement-kind', `UPDATE d.t SET x = 1 ${NEAR} WHERE TRUE`, /FROM` of a `SELECT/],
  ['pipe-syntax', 'FROM d.a |> JOIN d.b ON a.x < b.y', /pipe syntax/],
  ['correlated-subquery', `SELECT (${QUERY} WHERE a.k = c.k) FROM d.c c`, /runs for each outer row/],
  ['correlated-subquery', `SELECT 1 FROM d.c WHERE EXISTS (${QUERY} WHERE a.k = z)`, /`z` could be a column of the outer/],
  [
    'recursive-cte',
    'WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r JOIN d.c ON n < z) SELECT * FROM r',
    /recursive CTE/,
  ],
  ['recursive-cte', 'WITH RECURSIVE r AS (SELECT 1 AS n) SELECT r.n FROM r, d.c', /recursive CTE/],
  ['if-not-exists', `CREATE TABLE IF NOT EXISTS d.t AS ${QUERY}`, /IF NOT EXISTS/],
  ['positional-parameter', `${QUERY} WHERE a.k = ?`, /positional parameter/],
  ['open-transaction', `BEGIN TRANSACTION; INSERT d.t ${QUERY}; COMMIT`, /open transaction/],
  ['open-transaction', `BEGIN TRANSACTION; IF x THEN ROLLBACK; END IF; ${QUERY}`, /open transaction/],
  ['open-transaction', `BEGIN BEGIN TRANSACTION; SELECT 1; COMMIT; EXCEPTION WHEN ERROR THEN ${QUERY}; END`, /open transaction/],
  ['template', `${QUERY} AND {{ more }}`, /`{{ more }}` is not in a table name/],
  ['template', `${QUERY}\n{% if recent %} WHERE a.k > 0 {% endif %} ORDER BY 1`, /not in a table name/],
  ['template', `${QUERY} {% if recent %} ORDER BY 1 {% endif %}`, /not in a table name/],
  ['template', `${QUERY} {% include 'filters.sql' %}`, /not in a table name/],
  ['template', "SELECT a.id FROM {{ ref('a') }} a, d.b", /dbt or Dataform model/],
  ['template', 'config {\n  // type: "table",\n  type: "view"\n}\nSELECT a.id FROM ${ref("a")} a, d.b', /dbt or Dataform model/],
  ['template', `${QUERY} WHERE a.at_time < "\${new Date().toISOString()}"`, /a different value/],
  ['system-variable', `INSERT d.t ${QUERY}; SELECT @@row_count`, /@@row_count/],
  ['destination', `CREATE TABLE d.t AS ${QUERY}`, /has its own/, { destination: 'd.u' }],
  ['destination', QUERY, /never replaces its destination/, { destination: 'd.a' }],
  ['destination', QUERY, /dataset.table/, { destination: 'd.t`; DROP TABLE d.a; --' }],
  ['encryption-key', QUERY, /customer-managed/, { catalog: encrypted }],
  ['encryption-key', `CREATE TABLE d.t OPTIONS (kms_key_name = 'k') AS ${QUERY}`, /kms_key_name/],
  ['privacy-clause', `SELECT WITH AGGREGATION_THRESHOLD COUNT(*) ${NEAR}`, /AGGREGATION_THRESHOLD/],
  ['natural-join', 'SELECT 1 AS one FROM d.a NATURAL JOIN d.b', /NATURAL JOIN/],
  ['array-join', 'SELECT tag FROM d.a, UNNEST(tags) AS tag', /UNNEST/],
  ['outer-join', 'SELECT a.id FROM d.a a FULL JOIN d.b b ON a.x < b.y', /FULL JOIN/],
  ['outer-join', 'SELECT a.id FROM d.a a §JOIN d.b b ON a.x < b.y RIGHT JOIN d.c c ON c.z < a.x', /RIGHT JOIN/],
  ['outer-join', 'SELECT a.id FROM d.a a LEFT JOIN d.b b ON a.x < b.y', /can fill `b` with NULLs/, { bucket: 'b' }],
  ['strategy', QUERY, /needs an equality/, { strategy: 'key' }],
  ['strategy', QUERY, /no input named `c`/, { bucket: 'c' }],
  ['unassigned-filter', `${QUERY} WHERE day = '2024-01-01'`, /which table `day` belongs to.*Qualify/],
  ['unassigned-filter', `SELECT id FROM (SELECT * ${NEAR}) WHERE day >= @since`, /later filter `day >= @since`/],
  ['pseudo-column', `SELECT _PARTITIONTIME AS loaded ${NEAR}`, /_PARTITIONTIME/],
  ['pseudo-column', `SELECT a.*, a._FILE_NAME AS file ${NEAR}`, /together with `\*`/],
  ['column-names', `SELECT a.id, b.id ${NEAR}`, /two columns are named `id`/, { destination: 'd.t' }],
  ['column-names', `SELECT a.id + 1 ${NEAR}`, /column 1 has no name/, { destination: 'd.t' }],
  ['column-names', 'SELECT v FROM (SELECT AS VALUE x FROM d.a) v, d.b', /value table/],
  [
    'null-array',
    'WITH u AS (SELECT STRUCT(ARRAY_AGG(x) AS xs) AS s FROM d.a GROUP BY k) SELECT ARRAY_LENGTH(u.s.xs) AS n FROM u, d.b',
    /NULL element.*IGNORE NULLS/,
  ],

  ['template', 'INSERT d.t SELECT orders.id FROM {{ params.source }}, d.b b', /hides the table's name/],
  ['unrepeatable', 'WITH r AS (SELECT RAND() AS n FROM d.a), s AS (SELECT * FROM r) SELECT r.n FROM r, s', /is random/],

  ['ambiguous-name', 'SELECT k, a.k AS own FROM d.a a JOIN d.b b USING (k) GROUP BY ROLLUP (k, a.k)', /the same way everywhere/],
];

describe('A split is refused by name', () => {
  for (const [code, sql, message, options] of CASES)
    it(`${code}: ${sql}`, () => assert.rejects(split(sql, options), { code, message }));

  it('for a join that is already split', async () =>
    assert.rejects(split((await split(QUERY)).script), { code: 'already-split' }));

  it('and the manual explains every reason', () => {
    const codes = [...readFileSync('src/rewrites/refusal.ts', 'utf8').matchAll(/\| '(.*)'/g)].map(([, code]) => code);
    const manual = readFileSync('docs/splitting.md', 'utf8');
    assert.ok(codes.length > 20);
    assert.deepEqual(
      // A split is never refused for its shape alone: that is the fixes' reason.
      codes.filter((code) => code !== 'query-shape' && !manual.includes(`| \`${code}\``)),
      [],
    );
  });
});
