import assert from 'node:assert/strict';
import { asOf } from '../../src/rewrites/as-of/as-of';
import { readScript } from '../../src/semantics/script';
import { Semantics } from '../../src/semantics/semantics';
import { assertJudgedSame, metadataOf } from '../harness/judged';
import { rewriteText } from '../harness/product';
import { datasetOf, runScript } from '../judge/judge';
import { asOfJoin, KINDS } from './as-of-generator';
import { asOfSubquery, SUBQUERY_KINDS } from './as-of-subqueries';
import { itRewritesAlike, rewrittenAlike } from './support/generated';

const SET_UP = `
CREATE TABLE d.a (id INT64, k INT64, t INT64, f FLOAT64, s STRING, ci STRING COLLATE 'und:ci', day DATE);
INSERT d.a VALUES (1, 1, 5, 5, 'b', 'b', '2020-01-02'), (1, 1, 5, 5, 'b', 'b', '2020-01-02'), (2, 1, 3, 0, 'c', 'C', '2020-01-01'),
  (3, 1, 0, CAST('nan' AS FLOAT64), 'a', 'a', NULL), (4, NULL, 5, 1, NULL, NULL, '2020-01-05'), (5, 2, NULL, NULL, 'x', 'x', '2019-01-01');
CREATE TABLE d.b (id INT64, k INT64, t INT64, f FLOAT64, s STRING, v INT64, ts DATETIME);
INSERT d.b VALUES (1, 1, 1, -0.0, 'a', 1, '2020-01-01 08:00:00'), (2, 1, 3, 4, 'B', NULL, '2020-01-01 09:00:00'),
  (3, 1, 3, CAST('nan' AS FLOAT64), 'b', 3, '2020-01-02 00:00:00'), (4, 1, 5, 0, 'C', 0, '2020-01-02 10:00:00'),
  (5, NULL, 2, 2, 'A', 5, NULL), (6, 1, NULL, NULL, NULL, 6, '2020-01-04 00:00:00'), (7, 1, 2, 2, 'c', 7, NULL);`;

const EARLIER = 'd.a AS a LEFT JOIN d.b AS b ON a.k = b.k AND b.t <= a.t';
const NEWEST = 'RANK() OVER (PARTITION BY a.id ORDER BY b.t DESC)';
const ranked = (from, ranking = NEWEST) => `SELECT a.id, b.id AS other FROM ${from} QUALIFY ${ranking} = 1`;
const by = (order, partition = 'a.id') => `RANK() OVER (PARTITION BY ${partition} ORDER BY ${order})`;
const asked = (subquery) => `SELECT a.id, (${subquery}) AS found FROM d.a AS a`;
const BEFORE = 'FROM d.b AS b WHERE b.k = a.k AND b.t <= a.t';

describe('As-of', () => {
  itRewritesAlike('keeps the result of a join', asOf, asOfJoin, { count: 160, floor: 0.85, kinds: KINDS });
  itRewritesAlike('keeps the result of a subquery', asOf, asOfSubquery, { count: 80, floor: 0.85, kinds: SUBQUERY_KINDS });

  const needingNoType = {
    'ties, repeated rows and NULLs': ranked(EARLIER),
    'the next row, strictly': ranked('d.a AS a LEFT JOIN d.b AS b ON a.k = b.k AND b.t > a.t', by('b.t')),
    'NaN among the times': ranked('d.a AS a JOIN d.b AS b ON b.f <= a.f', by('b.f DESC')),
    'a time that is compared by a collation and sorted without': ranked('d.a AS a JOIN d.b AS b ON b.s <= a.ci', by('b.s DESC')),
    'a partition by a key that is finer than the join': ranked(
      'd.a AS a JOIN d.b AS b ON a.ci = b.s AND b.t <= a.t',
      by('b.t DESC', 'a.id, b.s'),
    ),
    'a DATE against a DATETIME': ranked('d.a AS a JOIN d.b AS b ON b.ts <= a.day', by('b.ts DESC')),
    'a day that is compared, and a time that is ranked': ranked('d.a AS a JOIN d.b AS b ON DATE(b.ts) <= a.day', by('b.ts DESC')),
    'a partition of several rows': ranked(EARLIER, by('b.t DESC', 'a.k')),
    'a filter on the candidates': ranked(`${EARLIER} AND b.v > 0`),
    'a filter with a subquery': ranked(`${EARLIER} WHERE b.v IN (SELECT x.t FROM d.a AS x)`),
    'candidates that are a join': ranked('d.b AS b JOIN d.a AS x ON x.t = b.v JOIN d.a AS a ON b.t <= a.t'),
    'a row for each day and key':
      'SELECT day, b.k, MAX(b.t) AS t FROM UNNEST([0, 2, 4]) AS day JOIN d.b AS b ON b.t <= day GROUP BY day, b.k',
    'a star': `SELECT * FROM (SELECT k, t AS asked FROM d.a) AS a JOIN d.b AS b USING (k) WHERE b.t <= asked QUALIFY ${by('b.t DESC', 'asked')} = 1`,
    'aliases in the window': `SELECT a.id AS who, b.t AS seen FROM ${EARLIER} QUALIFY ${by('seen DESC', 'who')} = 1`,
    'a ranking in the query that reads the join': `WITH pairs AS (SELECT a.id, b.* EXCEPT (id) FROM ${EARLIER})
      SELECT * FROM pairs QUALIFY ${by('t DESC', 'id')} = 1`,
    'IGNORE NULLS of a value that is never NULL': `SELECT a.id, ARRAY_AGG(b.v IGNORE NULLS ORDER BY b.t DESC LIMIT 1)[SAFE_OFFSET(0)] AS v
      FROM ${EARLIER} AND b.v IS NOT NULL GROUP BY a.id`,
    'NOT IN of a maximum': `SELECT a.id, a.t NOT IN (SELECT MAX(b.t) ${BEFORE}) AS is_new FROM d.a AS a`,
    'a subquery without an alias': `SELECT (SELECT MAX(b.t) ${BEFORE}) FROM d.a AS a`,
    'a subquery that ranks by day': asked(
      'SELECT ARRAY_AGG(b.id ORDER BY DATE(b.ts) DESC, b.id DESC LIMIT 1)[OFFSET(0)] FROM d.b AS b WHERE b.ts <= a.day',
    ),
  };
  for (const [name, sql] of Object.entries(needingNoType))
    it(`takes ${name}, with or without types`, async () => {
      for (const options of [{}, { hasMetadata: false }, { hasMetadata: false, types: { s: 'STRING', ci: 'STRING' } }]) {
        const { assumes, outcome } = await rewrittenAlike(asOf, SET_UP, sql, options);
        assert.deepEqual(assumes, []);
        assert.ok(outcome.result.rows.length > 0);
      }
    });

  const needingTypes = {
    'a float key with both zeros': ranked('d.a AS a JOIN d.b AS b ON a.f = b.f AND b.t <= a.t'),
    'an equality with the subquery that overflows for a row without a partner': `SELECT a.id, o.id AS other FROM d.a AS a
      JOIN (SELECT id, k, IF(k IS NULL, 9223372036854775807, t) AS t FROM d.b) AS o ON o.k = a.k
      WHERE o.t + 1 = (SELECT MAX(b.t) + 1 ${BEFORE})`,
    "a subquery's filter that fails for a row without a partner": asked(`SELECT MAX(b.t) ${BEFORE} AND 1 / (b.id - 5) < 9`),
    'a lower limit that is a column': ranked(`${EARLIER} AND b.t > a.id`),
    'an order by an exact distance': ranked(EARLIER, by('ABS(b.t - a.t)')),
    'a key that the subquery takes from the joined row': `SELECT a.id, o.id AS other FROM d.a AS a JOIN d.b AS o ON o.k = a.k
      WHERE o.t = (SELECT MAX(t) FROM d.b WHERE k = o.k AND t <= a.t)`,
  };
  for (const [name, sql] of Object.entries(needingTypes))
    it(`takes ${name}`, async () => assert.deepEqual((await rewrittenAlike(asOf, SET_UP, sql)).assumes, []));

  const resultOf = async (sql) => (await runScript(await datasetOf(SET_UP), rewriteText(asOf, sql).sql)).result.rows.toSorted();

  it('skips the NULL among ties, as ANY_VALUE does in BigQuery and not on the evaluator', async () =>
    assert.deepEqual(await resultOf(`${asked(`SELECT ANY_VALUE(b.v HAVING MAX b.t) ${BEFORE}`)} WHERE a.id = 2`), ['["2","3"]']));

  it('makes a subquery in the ON of an outer join valid', async () => {
    const sql = `SELECT a.id, o.v FROM d.a AS a
      LEFT JOIN d.b AS o ON o.id = (SELECT b.id ${BEFORE} ORDER BY b.t DESC, b.id DESC LIMIT 1) WHERE a.id IN (2, 3)`;
    assert.deepEqual(await resultOf(sql), ['["2","3"]', '["3",null]']);
  });

  it('rewrites each as-of join and subquery of one query in turn, and then has no site', async () => {
    const original = `SELECT a.*, b.id AS one, c.id AS two, (SELECT MAX(x.t) FROM d.b AS x WHERE x.t < a.t) AS three
      FROM ${EARLIER} LEFT JOIN d.b AS c ON c.t > a.t QUALIFY ${by('b.t DESC, c.t')} = 1`;
    const dataset = await datasetOf(SET_UP);
    const sql = [1, 2, 3].reduce((text) => rewriteText(asOf, text, { catalog: metadataOf(dataset) }).sql, original);
    assert.equal((await assertJudgedSame(dataset, original, sql)).kind, 'same');
    const script = readScript(sql);
    assert.deepEqual(asOf.sites(new Semantics(script, script.units[0])), []);
  });

  it("repeats an incremental model's filters, and is right in both of its renderings", async () => {
    const model = `select a.id, b.id as other from {{ ref('a') }} a
      left join {{ ref('b') }} b on a.k = b.k and b.t <= a.t {% if is_incremental() %} and b.v > 0 {% endif %}
      {% if is_incremental() %} where a.t > (select min(t) from {{ this }}) {% endif %}
      qualify ${NEWEST} = 1`;
    const { sql, assumes } = rewriteText(asOf, model);
    assert.deepEqual(assumes, []);
    assert.equal(sql.split('select min(t)').length, 3);
    for (const branch of ['$1', '$2']) {
      const [before, after] = [model, sql].map((text) =>
        text
          .replace(/\{% if .*?%\}(.*?)(?:\{% else %\}(.*?))?\{% endif %\}/g, branch)
          .replace(/\{\{ ref\('(\w)'\) \}\}/g, 'd.$1')
          .replaceAll('{{ this }}', 'd.b'),
      );
      assert.equal((await assertJudgedSame(await datasetOf(SET_UP), before, after)).kind, 'same');
    }
  });

  const assumptions = {
    'Among the matches of one row, different values of `b.ts`': ranked(
      'd.a AS a JOIN d.b AS b ON b.ts <= a.day',
      by('DATETIME_DIFF(a.day, b.ts, DAY)'),
    ),
    '`seen` is a column of the side': ranked('d.a AS a JOIN d.b AS b ON seen <= a.t', by('seen DESC')),
    '`who` is not a column of the side': ranked(EARLIER, by('b.t DESC', 'who')),
    '`{{ columns() }}` contains no aggregate or window': `SELECT {{ columns() }} AS extra FROM ${EARLIER} QUALIFY ${NEWEST} = 1`,
    'The filters that the template adds test no column': ranked(
      `(SELECT 1 AS id, 1 AS t) AS a JOIN (SELECT 1 AS id, 1 AS t) AS b ON b.t <= a.t \${when(incremental(), \`WHERE a.id > 2\`)}`,
    ),
    '`LIMIT 3` returns the same': ranked('d.a AS a JOIN (SELECT * FROM d.b LIMIT 3) AS b ON b.t <= a.t'),
  };
  for (const [start, sql] of Object.entries(assumptions))
    it(`assumes: ${start}`, () =>
      assert.deepEqual(
        rewriteText(asOf, sql).assumes.map((text) => text.slice(0, start.length)),
        [start],
      ));

  const RANKED = `WITH ranked AS (SELECT a.id, ${NEWEST} AS n FROM ${EARLIER})`;
  const refusals = [
    [`SELECT a.id FROM ${EARLIER} QUALIFY ${NEWEST} = 2`, /not filtered to the first one/],
    [`${RANKED} SELECT id FROM ranked WHERE n {% if x %} = {% else %} > {% endif %} 1`, /not filtered to the first one/],
    [`${RANKED} SELECT id FROM ranked WHERE n = 1 UNION ALL SELECT id FROM ranked`, /not filtered to the first one/],
    [`${RANKED} SELECT id FROM ranked WHERE n = 1 UNION ALL SELECT {{ total('ranked') }}`, /not filtered to the first one/],
    [`SELECT a.id FROM ${EARLIER} {% if one %} QUALIFY ${NEWEST} = 1 {% endif %}`, /A template decides/],
    [`SELECT a.id, MAX(b.t), COUNT(*) FROM ${EARLIER} GROUP BY a.id`, /`COUNT\(\*\)` needs the joined rows/],
    [`SELECT a.id, b.t FROM ${EARLIER} GROUP BY a.id, b.t QUALIFY ${NEWEST} = 1`, /ranks groups/],
    [ranked(`${EARLIER} AND b.v != a.id`), /`b.v != a.id` may reject the row that is nearest in time/],
    [ranked(`${EARLIER} WHERE b.v IS NULL`), /`b.v IS NULL` may reject the row that is nearest in time/],
    [ranked(`${EARLIER} AND DATETIME_ADD(b.t, INTERVAL 1 MONTH) > a.t`), /may reject the row that is nearest in time/],
    [ranked(`${EARLIER} CROSS JOIN UNNEST(b.tags) AS tag`), /The join to `UNNEST\(b.tags\) AS tag` may reject/],
    [ranked(`${EARLIER} LEFT JOIN d.c AS c ON c.id = b.v`, by('c.x, b.t DESC')), /is ordered by a column from a later join/],
    [ranked(EARLIER, by('b.t DESC', 'a.id + b.v')), /by a value that uses both sides/],
    [ranked(EARLIER, by('b.t DESC', 'b.id')), /only by the ranked side/],
    [ranked(EARLIER.replace('LEFT', 'RIGHT')), /The outer join keeps the rows for every `b.t`/],
    [ranked(`${EARLIER} AND state = 1`), /`state` may be a column of either side/],
    [ranked(`${EARLIER} AND {{ more() }}`), /template/],
    ...[
      ranked(EARLIER, by('b.t {% if newest %} DESC {% endif %}')),
      `SELECT a.id FROM ${EARLIER} QUALIFY RANK() OVER w = 1 WINDOW w AS (ORDER BY b.t {% if newest %} DESC {% endif %})`,
      `SELECT MAX({% if x %} b.t {% else %} b.v {% endif %}) FROM ${EARLIER} GROUP BY a.id`,
      `SELECT {% if x %} a.id {% else %} b.v {% endif %} AS who, MAX(b.t) FROM ${EARLIER} GROUP BY 1`,
      `SELECT {% if x %} b.t {% else %} b.v {% endif %} AS seen FROM ${EARLIER} QUALIFY ${by('seen DESC')} = 1`,
      `SELECT {% if x %} DISTINCT {% endif %} a.id, MAX(b.t) OVER (PARTITION BY a.id) FROM ${EARLIER}`,
    ].map((sql) => [sql, /A template decides/]),
    [ranked(`${EARLIER} \${when(incremental(), \`WHERE b.v > 2\`)}`), /A template decides/],
    [`SELECT RAND() AS luck FROM ${EARLIER} QUALIFY ${by('luck, b.t DESC')} = 1`, /a different value for each joined row/],
    [`SELECT a.id FROM ${EARLIER} QUALIFY ${NEWEST.replace('RANK()', 'FIRST_VALUE(b.v)')} = 1`, /for every joined row/],
    [
      `SELECT ARRAY_AGG(b.v IGNORE NULLS ORDER BY b.t DESC LIMIT 1) FROM ${EARLIER} GROUP BY a.id`,
      /`b.v` is NULL in the row that is nearest/,
    ],
    [
      `SELECT a.id FROM d.a AS a WHERE IF(a.id > 0, a.t, ERROR('no id')) = (SELECT MAX(b.t) ${BEFORE})`,
      /would also raise its error/,
    ],
    [ranked(`${EARLIER} AND b.t > a.since`), /The type of `b.t` and `a.since` is unknown/],
    [ranked('d.a AS a JOIN (SELECT * FROM d.b WHERE RAND() < 0.5) AS b ON b.t <= a.t'), /would be read twice/],
    [
      `SELECT -a.id AS id FROM ${EARLIER} QUALIFY RANK() OVER w = 1 WINDOW w AS (PARTITION BY id ORDER BY b.t DESC)`,
      /may be an alias or a column/,
    ],
    [asked(`SELECT b.v ${BEFORE} ORDER BY b.t DESC LIMIT 1 OFFSET 1`), /does not keep exactly the first row/],
    [asked(`SELECT b.v ${BEFORE} ORDER BY b.t DESC, b.v = a.id LIMIT 1`), /outer query to break ties/],
    [asked(`SELECT STRUCT(b.v, a.id) ${BEFORE} ORDER BY b.t DESC LIMIT 1`), /also reads a column of the outer query/],
    [`${asked(`SELECT MAX(b.t) ${BEFORE}`)} GROUP BY a.id, a.k, a.t`, /after its query has grouped the rows/],
    [`UPDATE d.a AS a SET id = (SELECT MAX(b.t) ${BEFORE}) WHERE TRUE`, /must be directly in a `SELECT`/],
  ];
  for (const [sql, message] of refusals) it(`refuses ${sql}`, () => assert.throws(() => rewriteText(asOf, sql), { message }));

  it('has no site where the order does not put the nearest row first', () => {
    const others = [
      ranked(EARLIER, by('b.t')),
      ranked(EARLIER, by('b.v, b.t DESC')),
      `SELECT DISTINCT a.id, LAST_VALUE(b.v) OVER (PARTITION BY a.id ORDER BY b.t) FROM ${EARLIER}`,
      ...[
        ['b.v AS t', 'pairs'],
        ['b.* REPLACE (b.v AS t)', 'pairs'],
        ['b.t', 'pairs TABLESAMPLE SYSTEM (9 PERCENT)'],
        ['b.t', 'pairs WHERE who < (SELECT COUNT(*) FROM pairs)'],
        ['{% if x %} b.t {% else %} b.v AS t {% endif %}', 'pairs'],
        ['{% if x %} b.* {% else %} b.v AS t {% endif %}', 'pairs'],
        ['b.t, COUNT(*) OVER () AS n', 'pairs'],
      ].map(
        ([items, from]) =>
          `WITH pairs AS (SELECT a.id AS who, ${items} FROM ${EARLIER}) SELECT * FROM ${from} QUALIFY ${by('t DESC', 'who')} = 1`,
      ),
      `SELECT a.id, SUM(b.v) FROM ${EARLIER} GROUP BY a.id`,
      asked('SELECT x FROM UNNEST(a.times) AS x WHERE x <= a.t ORDER BY x DESC LIMIT 1'),
    ];
    for (const sql of others) assert.throws(() => rewriteText(asOf, sql), { code: 'no-join' });
  });

  it('says which unknown types would keep it from compiling', async () => {
    const unless = (options) => rewriteText(asOf, ranked(EARLIER), options).benefit.unless;
    assert.match(unless({}), /a key \(`a.k`\) is a `FLOAT64`, or the join compares a `DATE` with a `DATETIME`/);
    assert.doesNotMatch(unless({ catalog: metadataOf(await datasetOf(SET_UP)) }), /compile/);
  });

  it('is not recommended where a side has one row for each key', () => {
    const { benefit } = rewriteText(
      asOf,
      ranked('(SELECT k, MIN(id) AS id, MIN(t) AS t FROM d.a GROUP BY k) AS a JOIN d.b AS b ON a.k = b.k AND b.t < a.t'),
    );
    assert.match(benefit.whyNoGain, /one row for each key/);
  });
});
