import assert from 'node:assert/strict';
import { datasetOf, runScript } from '../judge/judge';
import { job, MINUTE, readStage, reportOn, stage } from './synthetic';

const VISITS = `CREATE TABLE d.visits (site STRING, seen TIMESTAMP, n INT64, \`order\` STRUCT<id INT64>);
INSERT INTO d.visits VALUES ('A/x', '2026-01-05 01:00:00', 1, STRUCT(7)), ('a/y', '2026-01-05 02:00:00', 11, STRUCT(7)),
  ('a/y', '2026-01-06 03:00:00', 21, STRUCT(8)), (NULL, '2026-02-01 03:00:00', 2, STRUCT(NULL)), ('a/y', '2026-01-05 02:30:00', 1, STRUCT(7));`;
const scan = (lines) =>
  stage(0, 'Input', { steps: ['READ: $1:site, $2:seen, $3:n, $4:order.id | FROM d.visits', `COMPUTE: ${lines}`] });

function queryFor(computed, step) {
  const skewed = stage(1, 'Join+', { inputs: [0], slotMs: 90 * MINUTE, compute: [9000, 700_000], steps: [readStage(0), step] });
  return reportOn(job([scan(computed), skewed], { sql: 'SELECT 0, 1, 10' })).findings.find(({ rule }) => rule === 'skew').query;
}

describe('The query for hot keys', () => {
  let dataset;
  before(async () => (dataset = await datasetOf(VISITS)));
  const rowsOf = async (sql) => (await runScript(dataset, sql)).result.rows;

  const cases = [
    ['date($2)', 'DATE(seen)'],
    ['timestamp_trunc($2, 7)', 'TIMESTAMP_TRUNC(seen, HOUR)'],
    ["timestamp_trunc($2, 2, 'UTC')", 'TIMESTAMP_TRUNC(seen, MONTH)'],
    ['date_add(date($2), 1, 3)', 'DATE(seen) + 1'],
    ['extract($2, 3)', 'EXTRACT(DAY FROM seen)'],
    ["lower(array_at_offset($31, 0)) | $31 := split($1, '/')", "LOWER(SPLIT(site, '/')[OFFSET(0)])"],
    ['multiply(add(mod($3, 10), 1), $4)', '(MOD(n, 10) + 1) * `order`.id'],
    ["if(not(is_null($1)), CAST($3 AS STRING), 'a, $2')", "IF(site IS NOT NULL, CAST(n AS STRING), 'a, $2')"],
    ['$4', '`order`.id'],
  ];
  for (const [computed, key] of cases)
    it(`counts by ${key}`, async () => {
      const expected = await rowsOf(`SELECT site, ${key}, COUNT(*) FROM d.visits GROUP BY 1, 2`);
      for (const step of [
        'JOIN: INNER HASH JOIN EACH  WITH EACH  ON $1 = $1, $30 = $30',
        'JOIN: INNER HASH JOIN EACH  WITH EACH  ON and(equal($1, $1), equal($30, $30))',
        'AGGREGATE: GROUP BY $40 := $1, $41 := $30',
        'ANALYTIC_FUNCTION: $40 := ROW_NUMBER() OVER (PARTITION BY $1, $30 ORDER BY $2 ASC)',
        'ANALYTIC_FUNCTION: $40 := SUM($3) OVER (PARTITION BY $1, $30)',
      ])
        assert.deepEqual(await rowsOf(queryFor(`$30 := ${computed}`, step)), expected, step);
    });

  it('keeps a key that the join itself computes', () =>
    assert.match(
      queryFor('$30 := $1', 'JOIN: INNER HASH JOIN EACH  WITH EACH  ON lower($1) = $30'),
      /SELECT LOWER\(site\) AS key_1/,
    ));

  for (const computed of ['concat($1, ...)', 'MAX($3)', 'greater(date($2), 20458)', 'my_udf($1)', 'lower($30)', 'lower($99)'])
    it(`names ${computed}, which it cannot write, and stays valid`, async () => {
      const query = queryFor(`$30 := ${computed}`, 'AGGREGATE: GROUP BY $40 := $1, $41 := $30');
      assert.match(query, /^-- The key also includes \w+\(.*\)\. Add it/m);
      assert.deepEqual(await rowsOf(query), await rowsOf('SELECT site, COUNT(*) FROM d.visits GROUP BY 1'));
    });
});

describe("A stage's steps", () => {
  const linesOf = (...stages) =>
    reportOn(job(stages))
      .stages.at(-1)
      .steps.flatMap(({ lines }) => lines);

  it('show expressions, and leave strings alone', () =>
    assert.deepEqual(
      linesOf(
        scan("$30 := date($2) | $31 := regexp_replace($1, '(a)', '$1')"),
        stage(1, 'Output', { steps: [readStage(0, '$30, $31')] }),
      )[0],
      "date(seen), regexp_replace(site, '(a)', '$1')",
    ));

  it('say where a value comes from that the plan does not define', () => {
    assert.equal(linesOf(scan("$30 := split($1, '/') | $40 := lower($31)")).at(-1), "lower(UNNEST(split(site, '/')))");
    assert.equal(
      linesOf(stage(10, 'Join+', { steps: ['JOIN: CROSS EACH  WITH EACH', 'WRITE: $71'] })).at(-1),
      '‹joined column 1 of S0A›',
    );
  });

  it('stay short where each value doubles the one before', () => {
    const doubling = Array.from({ length: 3000 }, (_, index) => `$${index + 5} := add($${index + 4}, $${index + 4})`);
    for (const lines of [doubling, doubling.toReversed()])
      assert.ok(linesOf(scan(lines.join(' | '))).every((line) => line.length < 220 && !line.includes('$')));
  });
});
