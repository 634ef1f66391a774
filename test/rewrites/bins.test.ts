import assert from 'node:assert/strict';
import { bins } from '../../src/rewrites/bins/bins';
import { rewriteText } from '../harness/product';
import { datasetOf } from '../judge/judge';
import { verdictOn } from '../judge/verdict';
import { KINDS, rangeJoin } from './bins-generator';
import { itRewritesAlike, rewrittenAlike } from './support/generated';

const SET_UP = `
  CREATE TABLE d.p (id INT64, k INT64, x INT64, f FLOAT64, day DATE, ts TIMESTAMP, text STRING);
  INSERT d.p VALUES (1, 1, 5, 0.3, '2024-01-31', '2024-01-01 01:59:00', '5'), (2, 1, 9223372036854775807, 1e308, '9999-12-31', NULL, '9'),
    (3, 9, -9223372036854775808, CAST('nan' AS FLOAT64), '0001-01-01', '2024-01-01', 'junk'), (4, 1, NULL, NULL, NULL, NULL, NULL);
  CREATE TABLE d.r (rid INT64, rk INT64, lo INT64, hi INT64, g FLOAT64, since DATE, until DATE, opened TIMESTAMP, low STRING, high STRING);
  INSERT d.r VALUES (1, 1, 0, 9223372036854775807, 0.1, '2024-01-01', '9999-12-31', '2024-01-01', '1', '7'), (2, 1, NULL, NULL, 0.5, NULL, NULL, NULL, NULL, NULL),
    (3, 7, -9223372036854775808, 9223372036854775807, -1e308, '9999-12-31', NULL, '9999-12-31', 'junk', 'junk');`;
const joinOn = (condition, type = 'JOIN') => `SELECT p.id, r.rid FROM d.p AS p ${type} d.r AS r ON ${condition}`;

describe('Bins', () => {
  itRewritesAlike('keep the result of a range join', bins, rangeJoin, { count: 300, floor: 0.9, kinds: KINDS });

  for (const [title, condition] of Object.entries({
    'spans all of INT64': 'p.x BETWEEN r.lo AND r.hi',
    'takes a NULL point in a range with no ends': '(r.lo IS NULL OR r.lo <= p.x) AND (r.hi IS NULL OR p.x < r.hi)',
    'ends in 9999': 'p.day BETWEEN r.since AND IFNULL(r.until, DATE "9999-12-31")',
    'reaches almost two hours by a difference of one': 'ABS(TIMESTAMP_DIFF(p.ts, r.opened, HOUR)) <= 1',
    'counts the boundaries of months': 'DATE_DIFF(p.day, r.since, MONTH) = 0',
    'is written with RANGE_BUCKET': 'RANGE_BUCKET(p.x, [IFNULL(r.lo, 0), IFNULL(r.hi, 9)]) = 1',
    'has RANGE_BUCKET on the right': '1 = RANGE_BUCKET(p.x, [IFNULL(r.lo, 0), IFNULL(r.hi, 9)])',
    'seeks a number in a generated array': 'p.x IN UNNEST(GENERATE_ARRAY(r.rid, r.rid + 6, 2))',
    'seeks a day in a generated array': "p.day IN UNNEST(GENERATE_DATE_ARRAY(r.since, LEAST(r.until, DATE '2024-03-01')))",
    'compares a year as 360 days':
      'p.day - (r.since - 330) BETWEEN INTERVAL 1 YEAR AND INTERVAL 361 DAY AND p.id = 1 AND r.rid = 1',
    'adds hours to a date': 'p.k = r.rk AND DATETIME(p.ts) BETWEEN r.since AND r.since + INTERVAL r.rid * 12 HOUR',
    'would shift by a negative count on a row that the key excludes': 'p.k = r.rk AND p.x BETWEEN r.lo AND (1 << (5 - r.rk))',
    'rounds a float': 'p.k = r.rk AND ABS(p.f - r.g) <= 0.2',
    'would fail to cast a row that the key excludes':
      'p.k = r.rk AND CAST(p.text AS INT64) BETWEEN CAST(r.low AS INT64) AND CAST(r.high AS INT64)',
    'would overflow on a row that the key excludes':
      'p.k = r.rk AND p.day BETWEEN r.since AND DATE_ADD(r.since, INTERVAL r.rid * 40 DAY)',
  }))
    for (const type of ['JOIN', 'LEFT JOIN', 'RIGHT JOIN'])
      it(`keep a ${type} that ${title}`, async () => {
        const { outcome, assumes } = await rewrittenAlike(bins, SET_UP, joinOn(condition, type));
        assert.ok(outcome.result.rows.some((row) => !/null/i.test(row)));
        assert.deepEqual(assumes, []);
      });

  it('have no site in an array that may count down', () => {
    for (const step of ['-1', 'r.rk'])
      assert.throws(() => rewriteText(bins, joinOn(`p.x IN UNNEST(GENERATE_ARRAY(r.lo, r.hi, ${step}))`)), { code: 'no-join' });
  });

  it('try the widest width there is, where the widths in use cannot be read', async () => {
    const all = "(SELECT DATE '0001-01-01' AS since, DATE '9999-12-31' AS until, 1 AS rid LIMIT 1)";
    for (const point of ['p.day', 'DATETIME(p.day)']) {
      const { sql, outcome } = await rewrittenAlike(
        bins,
        SET_UP,
        joinOn(`${point} BETWEEN r.since AND r.until`).replace('d.r', all),
      );
      assert.deepEqual([sql.match(/LIMIT/g).length, outcome.result.rows.length], [1, 3]);
    }
  });

  it('keep their columns from stars and whole rows', async () => {
    await rewrittenAlike(bins, SET_UP, 'SELECT *, r, p FROM d.p AS p, d.r AS r WHERE x BETWEEN lo AND hi');
    await rewrittenAlike(
      bins,
      SET_UP,
      'SELECT * EXCEPT (id) REPLACE (0 AS k) FROM d.p LEFT JOIN d.r ON day BETWEEN since AND until',
    );
  });

  it('can be made for each join of a chain, and not twice for one', async () => {
    const sql = `SELECT p.id, r.rid, s.rid AS other FROM d.p AS p
      LEFT JOIN d.r AS r ON p.x BETWEEN r.lo AND r.hi
      LEFT JOIN d.r AS s ON p.day BETWEEN s.since AND s.until`;
    const once = await rewrittenAlike(bins, SET_UP, sql);
    const twice = await rewrittenAlike(bins, SET_UP, once.sql);
    assert.equal(twice.sql.match(/FROM d\.p/g).length, 3);
    assert.throws(() => rewriteText(bins, twice.sql), { code: 'no-join' });
  });

  it('ask for the types that nothing shows', () => {
    assert.throws(() => rewriteText(bins, joinOn('p.day BETWEEN r.since AND DATE_ADD(r.until, INTERVAL r.rid DAY)')), {
      code: 'unknown-type',
      columns: ['p.day', 'r.since', 'r.until'],
      choices: ['DATE', 'TIMESTAMP', 'DATETIME', 'INT64', 'NUMERIC', 'FLOAT64'],
    });
  });

  it('need no answer where one side of the comparison shows the type', async () => {
    await rewrittenAlike(bins, SET_UP, joinOn('DATE(p.ts) BETWEEN r.since AND r.until'), { hasMetadata: false });
  });

  for (const [columns, wrong] of [
    [
      ['text', 'low', 'high'],
      ['INT64', 'NUMERIC', 'FLOAT64', 'DATE', 'DATETIME', 'TIMESTAMP', 'BYTES'],
    ],
    [
      ['f', 'g', 'g'],
      ['INT64', 'DATE'],
    ],
    [
      ['day', 'since', 'until'],
      ['INT64', 'FLOAT64', 'TIMESTAMP'],
    ],
  ])
    it(`do not compile where ${columns[0]} is said to be ${wrong.join(' or ')}`, async () => {
      const dataset = await datasetOf(SET_UP);
      for (const type of wrong) {
        const types = Object.fromEntries(columns.map((name) => [name, type]));
        const { original, sql } = rewriteText(bins, joinOn(`p.${columns[0]} BETWEEN r.${columns[1]} AND r.${columns[2]}`), {
          types,
        });
        assert.equal((await verdictOn(dataset, original, sql)).kind, 'rejected', type);
      }
    });

  it('are not recommended where a side has one row for each key', () => {
    const sql = `SELECT p.id FROM d.p AS p JOIN (SELECT rk, MIN(lo) AS lo, MAX(hi) AS hi FROM d.r GROUP BY rk) AS r
      ON p.k = r.rk AND p.x BETWEEN r.lo AND r.hi`;
    assert.match(rewriteText(bins, sql, { types: { x: 'INT64' } }).benefit.whyNoGain, /one row for each key/);
  });

  it('are not recommended for a join that has bins of its own', () => {
    const sql = `SELECT p.id FROM d.p AS p JOIN (SELECT lo, hi, bin FROM d.r, UNNEST(GENERATE_ARRAY(DIV(lo, 256), DIV(hi, 256))) AS bin) AS r
      ON DIV(p.x, 256) = r.bin AND p.x BETWEEN r.lo AND r.hi`;
    assert.match(rewriteText(bins, sql, { types: { x: 'INT64' } }).benefit.whyNoGain, /already/);
  });

  it('repeat a filter in a form that cannot fail', async () => {
    await rewrittenAlike(
      bins,
      SET_UP,
      joinOn('p.k = r.rk AND p.x BETWEEN r.lo AND r.hi AND CAST(r.low AS INT64) > 0', 'LEFT JOIN'),
    );
  });

  it('say that a variable in a bound must not be a column too', () => {
    const { assumes } = rewriteText(bins, `DECLARE f INT64; ${joinOn('ABS(p.x - r.lo) <= f', 'LEFT JOIN')}`, {
      types: { x: 'INT64' },
    });
    assert.deepEqual(assumes, ['`f` refers to the variable, and no joined table has a column of that name.']);
  });

  it('place an unqualified name by what it is compared with, and say so', async () => {
    const sql = joinOn('DATE(ts) >= r.since AND DATE(ts) <= until');
    const { assumes } = await rewrittenAlike(bins, SET_UP, sql, { hasMetadata: false });
    assert.match(assumes.join(), /`DATE\(ts\)` uses only columns of the left side.*`until` uses only columns of the right side/);
  });

  for (const [code, sql] of [
    ['outer-join', joinOn('p.k = r.rk AND p.x BETWEEN r.lo AND r.hi', 'FULL JOIN')],
    ['query-shape', joinOn('p.x >= r.lo')],
    ['ambiguous-name', joinOn('x BETWEEN lo AND hi')],
    ['unsupported-type', joinOn('CAST(p.x AS STRING) BETWEEN r.low AND r.high')],
    ['unsupported-type', joinOn('DATE(p.ts) < DATE(r.opened) AND LENGTH(r.low) < LENGTH(p.text)')],
    ['positional-parameter', joinOn('p.x BETWEEN r.lo AND r.hi + ?')],
    ['view', `CREATE MATERIALIZED VIEW d.m AS ${joinOn('p.x BETWEEN r.lo AND r.hi')}`],
    [
      'correlated-subquery',
      `SELECT (SELECT COUNT(*) FROM d.p AS p JOIN d.r AS r ON p.x BETWEEN r.lo AND r.hi WHERE p.k = o.k) FROM d.p AS o`,
    ],
    [
      'recursive-cte',
      'WITH RECURSIVE t AS (SELECT 1 AS x UNION ALL SELECT r.hi + 1 FROM t JOIN d.r AS r ON t.x BETWEEN r.lo AND r.hi) SELECT * FROM t',
    ],
  ])
    it(`refuse ${sql}`, () => assert.throws(() => rewriteText(bins, sql, { types: { x: 'INT64' } }), { code }));
});
