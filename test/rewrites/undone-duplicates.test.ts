import assert from 'node:assert/strict';
import { removeDistinct } from '../../src/rewrites/rows/remove-distinct';
import { unionAll } from '../../src/rewrites/rows/union-all';
import { semiJoin } from '../../src/rewrites/semi-join/semi-join';
import { rewriteText } from '../harness/product';
import { check } from '../rules/marks';
import { itRewritesAlike } from './support/generated';

const ARRAYS =
  '(SELECT id, k, v, IF(j = 1, NULL, ARRAY(SELECT AS STRUCT n, MOD(n, 2) AS odd FROM UNNEST(GENERATE_ARRAY(1, v)) AS n)) AS items FROM d.a) AS a';
const FIRST = 'ROW_NUMBER() OVER (PARTITION BY k ORDER BY v)';

/** Puts some rows of `k` and `v` under a query that ignores duplicates, or for a near miss under one that does not. */
function readerOf(dice, rows, isNearMiss) {
  const source = dice.pick([rows, `${rows}\nUNION ALL\nSELECT k, v FROM d.c`, `SELECT k, v FROM d.c\nUNION ALL\n${rows}`]);
  const from = `FROM (\n${source}\n)`;
  return dice.pick(
    isNearMiss
      ? [
          `SELECT k, COUNT(v) AS n ${from} GROUP BY k`,
          `SELECT k, v ${from} WHERE TRUE QUALIFY ${FIRST} <= 2`,
          `SELECT k, v ${from} WHERE TRUE QUALIFY ${FIRST.replace('ROW_NUMBER', 'RANK')} = 1`,
          `SELECT k, v, COUNT(*) OVER (PARTITION BY k) AS n ${from} WHERE TRUE QUALIFY ${FIRST} = 1`,
          `SELECT * FROM (SELECT k, v, ${FIRST} AS place ${from}) WHERE place = 1 OR v > 1`,
          `SELECT DISTINCT * FROM (SELECT * ${from} LIMIT 3)`,
        ]
      : [
          `SELECT k, COUNT(DISTINCT v) AS n ${from} GROUP BY k`,
          `SELECT DISTINCT k ${from}`,
          `SELECT k, v ${from} WHERE TRUE QUALIFY ${FIRST} = 1`,
          `SELECT * FROM (SELECT k, v, ${FIRST} AS place ${from}) WHERE place = 1 AND v > 0`,
        ],
  );
}

const under = (rowsOf) => (dice) => {
  const isNearMiss = dice.chance(25);
  return { sql: readerOf(dice, rowsOf(dice), isNearMiss), isNearMiss };
};

describe('Duplicates that a later query removes', () => {
  const cases = { count: 60, floor: 0.9, kinds: ['case'] };
  const unnested = (dice) => {
    const test = dice.pick(['item.n > 1', 'item.odd = 1 AND a.id != 2', '(item.n = a.k OR a.v > 3)', 'item.n > 99']);
    const join = dice.pick([
      ', UNNEST(a.items) AS item\nWHERE',
      ', a.items AS item\nWHERE',
      '\nCROSS JOIN UNNEST(items) item\nWHERE id > 0 AND',
      '\nJOIN UNNEST(items) AS item ON',
    ]);
    if (dice.chance(15)) return `SELECT a.k, a.v FROM ${ARRAYS}, UNNEST(a.items) AS item`;
    return `SELECT k, a.v FROM ${ARRAYS}${join} ${test}`;
  };
  itRewritesAlike('need no row for each element', semiJoin, under(unnested), cases);
  itRewritesAlike(
    'need no row for each match',
    semiJoin,
    under(() => 'SELECT a.k, a.v FROM d.a AS a JOIN d.b AS b ON b.j = a.j'),
    cases,
  );
  itRewritesAlike(
    'need no DISTINCT',
    removeDistinct,
    under(() => 'SELECT §DISTINCT k, v FROM d.a'),
    cases,
  );

  itRewritesAlike(
    'need no UNION DISTINCT',
    unionAll,
    under(() => 'SELECT * FROM (SELECT k, v FROM d.a UNION DISTINCT SELECT j, v FROM d.b)'),
    cases,
  );
  itRewritesAlike(
    'do not exist among disjoint branches',
    unionAll,
    (dice) => {
      const miss =
        dice.chance(30) &&
        dice.pick([
          "'A', k, v FROM d.b GROUP BY k, v",
          "'b', k, v FROM d.b",
          "'b', k, MAX(v) FROM d.b GROUP BY k, j",
          'DISTINCT s, k, v FROM d.b',
        ]);
      const second = miss || dice.pick(["DISTINCT 'b', k, v FROM d.b", "'b', k, COUNT(*) FROM d.b GROUP BY 2"]);
      return { sql: `SELECT DISTINCT 'a' AS label, k, v FROM d.a\nUNION DISTINCT\nSELECT ${second}`, isNearMiss: Boolean(miss) };
    },
    { ...cases, count: 30 },
  );

  for (const [rewrite, rows] of [
    [unionAll, (value) => `SELECT ${value} AS s FROM d.a UNION DISTINCT SELECT ${value} FROM d.b`],
    [removeDistinct, (value) => `SELECT §DISTINCT ${value} AS s FROM d.a`],
  ])
    it(`assumes that a column has no collation, unless its type shows it, in ${rows('s')}`, () => {
      const assumedOf = (value) =>
        rewriteText(rewrite, `SELECT MAX(MD5(CAST(s AS STRING))) FROM (${rows(value)})`).assumes.join();
      assert.match(assumedOf('s'), /collation/);
      assert.doesNotMatch(assumedOf('LENGTH(s)'), /collation/);
    });

  it('assumes that a name with no alias is not a field of the element', () =>
    assert.deepEqual(rewriteText(semiJoin, "SELECT DISTINCT visitor FROM d.t, UNNEST(hits) AS h WHERE h.type = 'PAGE'").assumes, [
      '`h` has no field named `visitor`.',
    ]));
});

check('needless-distinct', [
  'SELECT k, MAX(v) AS v FROM (SELECT k, v FROM d.a UNION «DISTINCT» SELECT k, v FROM d.b) GROUP BY k',
  'SELECT DISTINCT c.s FROM (SELECT k, v FROM d.a UNION DISTINCT SELECT k, v FROM d.b) AS u JOIN d.c AS c USING (k)',
  'SELECT DISTINCT 1 AS n, k FROM d.a UNION «DISTINCT» SELECT DISTINCT 2, k FROM d.b',
  '{% if a %} {% else %} SELECT 1, 1 UNION DISTINCT {% endif %} SELECT DISTINCT 1 AS n, k FROM d.a UNION DISTINCT SELECT DISTINCT 2, k FROM d.b',
  '${when(incremental(), `SELECT 1, k FROM d.c UNION DISTINCT`)} SELECT DISTINCT 1 AS n, k FROM d.a UNION DISTINCT SELECT DISTINCT 2, k FROM d.b',
]);

check('copied-rows', [
  "SELECT DISTINCT user_id, {{ param('level') }} AS level FROM d.events, «UNNEST(event_params) AS ep»",
  'SELECT DISTINCT user_id, key FROM d.events, UNNEST(event_params) AS ep',
  'SELECT DISTINCT page FROM d.sessions, UNNEST(hits) AS h',
  "SELECT COUNT(DISTINCT s.visitor) FROM d.sessions AS s, «UNNEST(s.hits) AS h» WHERE h.type = 'PAGE'",
  "SELECT COUNT(s.visitor) FROM d.sessions AS s, UNNEST(s.hits) AS h WHERE h.type = 'PAGE'",
  "SELECT DISTINCT h.page FROM d.sessions AS s, UNNEST(s.hits) AS h WHERE h.type = 'PAGE'",
  "SELECT DISTINCT p FROM d.sessions, UNNEST(hits) AS h, UNNEST(products) AS p WHERE h.type = 'PAGE'",
  'SELECT DISTINCT s.visitor FROM d.sessions AS s LEFT JOIN UNNEST(s.hits) AS h WHERE h.type IS NULL',
]);

const LATEST = 'ROW_NUMBER() OVER (PARTITION BY k ORDER BY t DESC)';
check('collapsed-window', [
  `SELECT k, t FROM d.visits QUALIFY «${LATEST}» = 1`,
  `SELECT k, t FROM (SELECT *, «${LATEST}» AS place FROM d.visits) WHERE place = 1`,
  'SELECT k, x FROM d.visits QUALIFY «ROW_NUMBER() OVER (PARTITION BY k)» = 1',
  `SELECT k, t, x FROM d.visits QUALIFY ${LATEST} = 1`,
  `SELECT * FROM d.visits QUALIFY ${LATEST} = 1`,
  'SELECT k, x FROM d.visits QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY RAND()) = 1',
]);

const RECENT = "(SELECT tx_hash FROM d.transfers WHERE DATE(block_timestamp) = '2026-01-01')";
check('unshared-date-filter', [
  `SELECT value FROM «d.transfers» WHERE tx_hash IN ${RECENT}`,
  `SELECT value FROM d.transfers WHERE tx_hash IN ${RECENT} AND block_timestamp > '2026-01-01'`,
  `SELECT value FROM d.transfers WHERE wallet IN ${RECENT.replace('tx_hash', 'wallet')}`,
  'DECLARE d0 DATE; SELECT g.n FROM d.views AS v LEFT JOIN «d.geo» AS g ON g.id = v.geo AND g.dt = v.day WHERE v.day = d0',
  'SELECT g.n FROM d.views AS v LEFT JOIN «d.geo» AS g ON g.id = v.geo AND g.dt = day WHERE day = @run_date',
  'DECLARE n0 INT64; SELECT g.n FROM d.views AS v JOIN d.geo AS g ON g.id = v.geo WHERE v.geo = n0',
]);
