import assert from 'node:assert/strict';
import { TypeQuestion } from '../../src/rewrites/refusal';
import { rollingWindow } from '../../src/rewrites/rolling/rolling-window';
import { datasetOf } from '../judge/judge';
import { verdictOn } from '../judge/verdict';
import { rewriteText } from '../harness/product';
import { KINDS, rollingJoin } from './rolling-generator';
import { itRewritesAlike, rewrittenAlike } from './support/generated';

const MOST = '9223372036854775807';
const SET_UP = `
  CREATE TABLE d.t (k INT64, n INT64, day DATE, dt DATETIME, ts TIMESTAMP, f FLOAT64, v INT64, s STRING);
  INSERT d.t VALUES
    (1, 1, '2026-01-31', '2026-01-01 00:59:00', '2026-01-01 00:59:00+00', 0.0, 5, '1'),
    (1, 1, '2026-01-31', '2026-01-01 00:59:00', '2026-01-01 00:59:00+00', 0.0, 5, '1'),
    (1, 2, '2026-02-01', '2026-01-01 02:00:00', '2026-01-01 02:00:00+00', -0.0, NULL, '2'),
    (1, 9, '2026-02-03', '2026-01-01 02:58:00', '2026-01-01 02:58:00+00', 0.5, 7, '3'),
    (1, NULL, NULL, NULL, NULL, NULL, 11, '4'),
    (NULL, 2, '2026-02-01', '2026-01-01 02:00:00', '2026-01-01 02:00:00+00', CAST('nan' AS FLOAT64), 13, 'text');
  CREATE TABLE d.big AS SELECT * FROM UNNEST([STRUCT(1 AS n, ${MOST} AS v), (2, ${MOST}), (3, -${MOST}), (4, -${MOST})]);
  CREATE TABLE d.days AS SELECT day FROM UNNEST(GENERATE_DATE_ARRAY('2026-01-30', '2026-02-09')) AS day;`;

const query = (items, on, type = 'LEFT') => `SELECT a.n, ${items}\nFROM d.t AS a\n${type} JOIN d.t AS b ON ${on}\nGROUP BY a.n`;
const WEEK = 'a.k = b.k AND b.day BETWEEN a.day - 6 AND a.day';
const COLLATED = "WITH c AS (SELECT n, COLLATE(s, 'und:ci') AS s FROM d.t)";
const monthly = (part, length) =>
  `WITH m AS (SELECT DATE_TRUNC(day + n * 25, ${part}) AS n, v FROM d.t) ` +
  query('SUM(b.v) AS x', `b.n BETWEEN DATE_SUB(a.n, ${length}) AND a.n`).replaceAll('d.t', 'm');
const alike = (sql, options) => rewrittenAlike(rollingWindow, SET_UP, sql, options);

describe('The rolling window', () => {
  itRewritesAlike('keeps the result of a join over a span', rollingWindow, rollingJoin, { count: 200, floor: 0.8, kinds: KINDS });

  it('windows the side that gives only keys, where the other has a distinct count', async () => {
    const { sql, outcome } = await alike(
      'SELECT a.k, SUM(b.v) AS total, COUNT(DISTINCT b.v) AS n FROM d.t a JOIN d.t b ON a.k = b.k AND a.n BETWEEN b.n - 3 AND b.n GROUP BY a.k',
    );
    assert.match(sql, /OVER bqopt_span[^]*\) AS a\b/);
    assert.ok(outcome.result.rows.length > 0);
  });

  it('counts no months between values that may lie within one', () =>
    assert.throws(
      () => rewriteText(rollingWindow, monthly('WEEK', 'INTERVAL 2 MONTH'), { types: { n: 'DATE' } }),
      /lengths vary/,
    ));

  it("does not lend a key the other side's type, where neither is known", async () => {
    const other = 'SELECT a.n, MAX(IFNULL(b.k, 0)) AS x FROM (SELECT n, CAST(k AS NUMERIC) AS k FROM d.t) a LEFT JOIN d.t b';
    await alike(`${other} ON b.k = a.k AND b.n < a.n GROUP BY 1`, { hasMetadata: false });
    assert.throws(() => rewriteText(rollingWindow, `${other} USING (k) WHERE b.n < a.n GROUP BY 1`), {
      code: 'unsupported-type',
    });
  });

  for (const [title, sql, part] of [
    ['counts hours between dates', query('SUM(b.v) AS x', 'DATETIME_DIFF(a.day, b.day, HOUR) BETWEEN 1 AND 60'), 'bqopt_hour'],
    ['stacks a date on a datetime as one', query('SUM(b.v) AS x', 'b.dt <= a.day'), 'DATETIME(a.day)'],
    ["keeps the type of a key's column", query('MAX(IFNULL(b.k, 0)) AS x', 'b.k = a.f AND b.n <= a.n'), 'bqopt_key'],
    ['counts a repeated row as often as the join did', query('SUM(b.v) AS x, SUM(a.v) AS y, COUNT(*) AS z', WEEK), '6 PRECEDING'],
    [
      'gives 0 for the count of an empty frame',
      query('COUNT(b.v) AS x', 'b.n < a.n AND b.n >= a.n - 3'),
      '3 PRECEDING AND 1 PRECEDING',
    ],
    ['drops an empty frame from an inner join', query('MAX(b.v) AS x', 'b.n > a.n AND b.n < a.n + 3', 'INNER'), 'QUALIFY'],
    ["computes an argument for an outer join's NULL row", query('SUM(IFNULL(b.v, 9)) AS x', WEEK), 'ANY_VALUE(b.v)'],
    [
      'reaches almost two hours for one of TIMESTAMP_DIFF',
      query('SUM(b.v) AS x', 'TIMESTAMP_DIFF(a.ts, b.ts, HOUR) BETWEEN 1 AND 1'),
      '7199999999 PRECEDING AND 3600000000 PRECEDING',
    ],
    [
      'counts boundaries for DATETIME_DIFF',
      query('SUM(b.v) AS x', 'b.dt < a.dt AND DATETIME_DIFF(a.dt, b.dt, HOUR) <= 2'),
      'PARTITION BY bqopt_hour',
    ],
    [
      'counts the months of DATE_DIFF',
      query('SUM(b.v) AS x', 'DATE_DIFF(a.day, b.day, MONTH) BETWEEN 1 AND 2'),
      'ORDER BY bqopt_month',
    ],
    [
      'takes month to date',
      query('SUM(b.v) AS x', 'b.day BETWEEN DATE_TRUNC(a.day, MONTH) AND a.day'),
      'PARTITION BY bqopt_month',
    ],
    ['takes a shorter span in a CASE', query('SUM(CASE WHEN b.day > a.day - 2 THEN b.v ELSE 0 END) AS x', WEEK), '1 PRECEDING'],
    [
      'takes a shorter span beside a test of its rows',
      query('SUM(IF(b.day < a.day AND b.v > 5, b.v, 0)) AS x, COUNTIF(b.day < a.day AND b.v > 5) AS y', WEEK),
      'TRUE AND b.v > 5',
    ],
    ['keeps the type that 0.0 gives a shorter span', query('SUM(IF(b.day < a.day, b.v, 0.0)) AS x', WEEK), '1 PRECEDING'],
    ['counts months between the first days of months', monthly('MONTH', 'INTERVAL 2 MONTH'), '2 PRECEDING'],
    ['counts a year as twelve of them', monthly('QUARTER', 'INTERVAL 1 YEAR'), '12 PRECEDING'],
    [
      'does not fail in a filter of a row that never joins',
      query('COUNT(*) AS x', `${WEEK} AND CAST(b.s AS INT64) > 1`),
      'SAFE_CAST',
    ],
    [
      "does not lend a key the other side's collation",
      `${COLLATED} ${query("COUNTIF(IFNULL(b.s, 'a') = 'A') AS x", 'b.s = a.s AND b.n < a.n').replace('d.t AS a', 'c AS a')}`,
      'bqopt_key',
    ],
    [
      'takes month to date within year to date',
      query(
        'SUM(IF(b.day >= DATE_TRUNC(a.day, MONTH), b.v, 0)) AS x, SUM(b.v) AS y',
        'b.day BETWEEN DATE_TRUNC(a.day, YEAR) AND a.day',
      ),
      'PARTITION BY bqopt_year',
    ],
    ['leaves NaN out of a running total', query('COUNT(b.n) AS x', 'b.f <= a.f'), 'bqopt_at = bqopt_at'],
    ['takes 0.0 and -0.0 for one key', query('COUNT(*) AS x', 'a.f = b.f AND b.n <= a.n'), 'FORMAT'],
    ['does not fail on a row that never joins', query('SUM(CAST(b.s AS INT64)) AS x', WEEK), 'SAFE_CAST'],
    [
      'does not overflow in a frame that is dropped',
      'SELECT a.n, SUM(b.v) AS x FROM d.big a JOIN d.big b ON b.n <= a.n WHERE a.n > 2 GROUP BY 1',
      'BIGNUMERIC',
    ],
    [
      'stacks a calendar on its facts',
      'SELECT c.day, SUM(t.v) AS x FROM d.days AS c LEFT JOIN d.t ON t.day BETWEEN c.day - 2 AND c.day GROUP BY 1',
      'UNION ALL',
    ],
    [
      'keeps a key that is selected from either side',
      'SELECT b.k, a.n, MIN(b.v) AS x FROM d.t a JOIN d.t b ON a.k = b.k AND b.n <= a.n GROUP BY b.k, a.n ORDER BY b.k, 2',
      'PARTITION BY k',
    ],
    [
      'keeps the column of USING',
      'SELECT k, b.n, MIN(a.v) AS x FROM d.t a JOIN d.t b USING (k) WHERE a.n <= b.n GROUP BY 1, 2',
      'USING (k)',
    ],
    ['leaves a window over the aggregates', query('SUM(SUM(b.v)) OVER (ORDER BY a.n) AS x', WEEK), 'OVER (ORDER BY a.n)'],
  ]) {
    it(title, async () => {
      const { sql: made, assumes } = await alike(sql);
      assert.ok(made.includes(part), made);
      assert.deepEqual(assumes, []);
    });
  }

  it('reads a self-join twice, as before, and applies a filter of the kept side after the window', async () => {
    const { sql } = await alike(query('SUM(b.v) AS x', `${WEEK}\nWHERE a.day >= '2026-02-01'`));
    assert.equal(sql.match(/d\.t AS/g).length, 2);
    assert.equal(sql.match(/2026-02-01/g).length, 1);
  });

  it('rewrites two spans of one query, one after the other', async () => {
    const both = query('MIN(b.v) AS x, MAX(c.v) AS y', `${WEEK}\nLEFT JOIN d.t AS c ON c.k = a.k AND c.n < a.n`);
    const { sql } = await alike((await alike(both)).sql);
    assert.throws(() => rewriteText(rollingWindow, sql), { code: 'no-join' });
  });

  it('needs no type for a running maximum', async () => {
    const { assumes } = await alike(query('MAX(b.v) AS x', 'a.k = b.k AND b.ts < a.ts'), { hasMetadata: false });
    assert.deepEqual(assumes, []);
  });

  it('asks for an unknown type, and a wrong answer does not compile', async () => {
    const sql = query('MAX(b.v) AS x', 'DATE_DIFF(a.dt, b.dt, DAY) BETWEEN 0 AND 1');
    assert.throws(() => rewriteText(rollingWindow, sql), TypeQuestion);
    await alike(sql, { hasMetadata: false, types: { dt: 'DATETIME' } });
    for (const dt of ['DATE', 'TIMESTAMP']) {
      const made = rewriteText(rollingWindow, sql, { types: { dt } });
      assert.match((await verdictOn(await datasetOf(SET_UP), sql, made.sql)).reason, /No matching signature/);
    }
  });

  it("moves an incremental model's filter with its test", () => {
    const { sql } = rewriteText(
      rollingWindow,
      "SELECT a.n, MAX(b.v) AS x FROM {{ ref('t') }} a JOIN {{ ref('t') }} b ON b.n <= a.n\n{% if is_incremental() %} WHERE b.v > 0 {% endif %}\nGROUP BY 1",
    );
    assert.ok(sql.includes('WHERE {% if is_incremental() %} b.v > 0 {% else %} TRUE {% endif %}'), sql);
  });

  it('says what it assumes of positions that may differ between two reads', () => {
    const sql = 'WITH s AS (SELECT n, v FROM d.t LIMIT 5) SELECT a.n, MAX(b.v) FROM s a JOIN s b ON b.n <= a.n GROUP BY 1';
    assert.match(rewriteText(rollingWindow, sql).assumes.join(), /LIMIT 5.*read twice/);
  });

  for (const [sql, reason] of [
    [query('COUNT(DISTINCT b.v)', WEEK), /COUNT\(DISTINCT b\.v\).* cannot be computed from the totals/],
    [query('MAX(b.v - a.v)', WEEK), /needs each pair/],
    [query('MAX(b.v)', 'b.day BETWEEN DATE_SUB(a.day, INTERVAL 1 MONTH) AND a.day'), /months or years/],
    [query('MAX(b.v)', 'b.day BETWEEN DATE_SUB(a.day, INTERVAL @days DAY) AND a.day'), /not a fixed distance/],
    [query('MAX(b.v)', 'DATE_DIFF(a.day, b.day, DAY) BETWEEN 0 AND @days'), /needs a literal number/],
    [query('MAX(b.v)', 'b.f BETWEEN a.f - 1 AND a.f'), /FLOAT64/],
    [query('MAX(b.v)', 'b.n > a.n AND b.n < a.n + 1'), /ends before it starts/],
    [query('MAX(b.v)', `${WEEK} AND b.v != a.v`), /b\.v != a\.v.* needs the individual rows/],
    [query('MAX(b.v)', WEEK, 'FULL'), /not in any range/],
    [query("{{ total('b.v') }}, COUNT(*)", WEEK), /may read any column/],
  ]) {
    it(`refuses: ${reason.source}`, () =>
      assert.throws(() => rewriteText(rollingWindow, sql, { types: { day: 'DATE', n: 'INT64', f: 'FLOAT64' } }), reason));
  }
});
