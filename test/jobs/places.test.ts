import assert from 'node:assert/strict';
import { catalogOf } from '../../src/catalog/metadata';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { carrierOf } from '../../src/jobs/places/carry';
import { jobsIn } from '../../src/jobs/read/jobs';
import { reportOf } from '../../src/jobs/report';
import { readScript } from '../../src/semantics/script';
import { sqlCheckerFor } from '../../src/service/job-sql';
import { findPlaces } from '../../src/service/stage-places';
import { reportAsText } from '../../src/cli/plan-text';
import { generatedPlan, marked } from './plan-generator';
import { GIB, job, joinPlan, ORDERS_SQL, readStage, repartition, reportOn, stage } from './synthetic';

const read = (id, table, columns, ...steps) =>
  stage(id, 'Input', { steps: [`READ: ${columns} | FROM example-project.shop.${table}`, ...steps] });
/** `inputs` has the variables that it reads from each stage. */
const later = (id, inputs, ...steps) =>
  stage(id, 'Join+', {
    inputs: Object.keys(inputs),
    steps: [...Object.entries(inputs).map(([from, variables]) => readStage(Number(from), variables)), ...steps],
  });
const join = (on, type = 'INNER') => `JOIN: ${type} HASH JOIN EACH  WITH EACH  ON ${on}`;

/** For each stage, its places as `join 3`, with a `?` before each candidate. */
function placesIn(sql, stages = joinPlan()) {
  const spelled = (mark) => (place) => `${mark}${place.kind} ${place.line}`;
  return reportOn(job(stages, { sql })).stages.map((each) =>
    [...each.sql.map(spelled('')), ...each.candidates.map(spelled('?'))].join(', '),
  );
}

describe('A stage leads to', () => {
  it('its table, its join or the output', () =>
    assert.deepEqual(placesIn(ORDERS_SQL), ['scan 2', 'scan 3', 'join 3', 'output 1']));
  it('the join on its keys, among others of the same tables', () => {
    const sql = `SELECT 1, 2 FROM shop.orders o JOIN shop.customers c ON o.region = c.region UNION ALL\n${ORDERS_SQL}`;
    assert.deepEqual(placesIn(sql).slice(0, 3), ['scan 3', 'scan 4', 'join 4']);
  });
  for (const sql of [
    'WITH o AS (SELECT * FROM shop.orders) SELECT region FROM o,\nshop.customers c WHERE customer_id = c.id',
    'WITH o AS (SELECT customer_id AS who FROM shop.orders) SELECT region FROM o\nJOIN shop.customers c ON who = c.id',
    'SELECT 1 FROM shop.orders WHERE customer_id IN\n(SELECT id FROM shop.customers)',
    'SELECT 1 FROM shop.orders o WHERE\nEXISTS (SELECT 1 FROM shop.customers c WHERE c.id = o.customer_id)',
    'MERGE shop.orders o USING\nshop.customers c ON o.customer_id = c.id WHEN MATCHED THEN DELETE',
    'UPDATE shop.orders o SET x = 1 FROM\nshop.customers c WHERE o.customer_id = c.id',
    'FROM shop.orders AS o\n|> JOIN shop.customers AS c ON o.customer_id = c.id |> AGGREGATE COUNT(*) GROUP BY region',
    'SELECT 1 FROM (SELECT (SELECT MAX(x) FROM UNNEST(customer_id) x) AS who FROM shop.orders)\nJOIN shop.customers c ON who = c.id',
    'SELECT 1 FROM shop.recent_orders o\nJOIN shop.customers c ON o.buyer = c.id',
    'SELECT 1 FROM `shop.ord*` o\nJOIN shop.customers c ON o.customer_id = c.id',
  ])
    it(`the join of ${sql.replace('\n', ' ')}`, () => assert.equal(placesIn(sql)[2], 'join 2'));
  for (const [name, sql] of [
    ['on other keys', ORDERS_SQL.replace('c.id', 'c.region')],
    ['on no key', ORDERS_SQL.replace('= c.id', '< c.id')],
    [
      'of other tables',
      'SELECT 1 FROM shop.orders a JOIN shop.orders b USING (customer_id), UNNEST(ARRAY(SELECT id FROM shop.customers))',
    ],
  ])
    it(`no join ${name}`, () => assert.equal(placesIn(sql)[2], ''));
  it('no inner join for an outer one, or one with a key too few', () => {
    const stages = (step) => [
      read(0, 'orders', '$1:customer_id, $2:day'),
      read(1, 'customers', '$10:id, $11:day'),
      later(2, { 0: '$1, $2', 1: '$10, $11' }, step),
    ];
    assert.equal(placesIn(ORDERS_SQL, stages(join('$1 = $10', 'LEFT OUTER')))[2], '');
    assert.equal(placesIn(ORDERS_SQL, stages(join('$1 = $10, $2 = $11')))[2], '');
  });
  it('candidates where two places fit', () => {
    assert.deepEqual(placesIn(`${ORDERS_SQL}\nUNION ALL ${ORDERS_SQL}`).slice(0, 3), [
      '?scan 2, ?scan 6',
      '?scan 3, ?scan 7',
      '?join 3, ?join 7',
    ]);
  });
  it('its own join where BigQuery reordered them, and made a key of two equalities', () => {
    const sql = 'SELECT 1 FROM shop.a\nJOIN shop.b ON a.x = b.x\nJOIN shop.c ON b.x = c.x';
    const reads = [read(0, 'a', '$1:x'), read(1, 'b', '$2:x'), read(2, 'c', '$3:x')];
    const stages = [...reads, later(3, { 1: '$2', 2: '$3' }, join('$3 = $2')), later(4, { 0: '$1', 3: '$3' }, join('$1 = $3'))];
    assert.deepEqual(placesIn(sql, stages).slice(3), ['join 3', 'join 2']);
  });
  it('the branch of a union whose date it filters by', () => {
    const sql = "SELECT x FROM shop.a WHERE day = '2025-01-02'\nUNION ALL SELECT x FROM shop.a WHERE day = DATE '2025-01-01'";
    const filtered = (id, days) => stage(id, 'Input', { steps: [`READ: $${id + 1}:x | FROM shop.a | WHERE equal($9, ${days})`] });
    assert.deepEqual(placesIn(sql, [filtered(0, 20089), filtered(1, 20090)]), ['scan 2', 'scan 1']);
  });
  for (const [written, planned] of [
    [
      ['= TRUE', '= FALSE'],
      ['equal($9, false)', 'equal($9, true)'],
    ],
    [
      ['= -1', '= 1'],
      ['equal($9, 1)', 'equal($9, -1)'],
    ],
    [
      ['< 5', '>= 5'],
      ['greater_or_equal($9, 5)', 'less($9, 5)'],
    ],
    [
      ["= 'eu'", "<> 'eu'"],
      ["$9 != 'eu'", "$9 = 'eu'"],
    ],
  ])
    it(`the branch of a union with ${written.join(' or ')}, in a read or in a step of its own`, () => {
      const sql = written.map((test) => `SELECT x FROM shop.a WHERE y ${test}`).join('\nUNION ALL ');
      const inRead = planned.map((test, id) => read(id, `a | WHERE ${test}`, `$${id + 1}:x`));
      const inStep = planned.map((test, id) => read(id, 'a', `$${id + 1}:x`, `FILTER: ${test}`));
      for (const stages of [inRead, inStep]) assert.deepEqual(placesIn(sql, stages), ['scan 2', 'scan 1']);
    });
  for (const [name, steps, type = ''] of [
    ['no condition', ['JOIN: INNER HASH JOIN EACH  WITH EACH ']],
    ['no step for it', []],
    ['a constant in its key', [join("concat($2, 'x') = lower($20)")]],
    ['computed keys in a call', [join('equal(lower($2), substr($20, 1, 3))')]],
    ["an outer join's keys the other way round", [join('$20 = $2', 'LEFT OUTER')], 'LEFT'],
  ])
    it(`its join, with ${name}`, () => {
      const sql = `SELECT 1 FROM shop.a\nJOIN shop.b ON a.x = b.x\n${type} JOIN shop.c ON CONCAT(a.y, 'x') = LOWER(c.y)`;
      const reads = [read(0, 'a', '$1:x, $2:y'), read(1, 'b', '$10:x'), read(2, 'c', '$20:y')];
      const first = { ...later(3, { 0: '$1, $2', 2: '$20' }, ...steps), recordsWritten: '9000000000', slotMs: '9000000' };
      const stages = [...reads, first, later(4, { 3: '$1', 1: '$10' }, join('$1 = $10'))];
      assert.deepEqual(placesIn(sql, stages).slice(3), ['join 3', 'join 2']);
      const [{ rule, nextStep }] = reportOn(job(stages, { sql })).findings;
      assert.deepEqual([rule, nextStep.includes('no equality')], ['join-fan-out', false]);
    });
  it('the only join, in a plan with no steps or one that numbers two columns alike', () => {
    assert.equal(
      placesIn(
        ORDERS_SQL,
        joinPlan().map((each) => ({ ...each, steps: [] })),
      )[2],
      'join 3',
    );
    const reads = [read(0, 'orders', '$1:customer_id'), read(1, 'customers', '$1:id')];
    assert.equal(placesIn(ORDERS_SQL, [...reads, later(2, { 0: '$1', 1: '$1' }, join('$1 = $1'))])[2], 'join 3');
  });
  it('the only aggregate or window, where its step has no keys', () => {
    const stagesWith = (step) => [read(0, 'a', '$1:k, $2:v'), later(1, { 0: '$1, $2' }, step)];
    assert.equal(placesIn('SELECT SUM(v) FROM shop.a\nGROUP BY k', stagesWith('AGGREGATE: $3 := SUM($2)'))[1], 'aggregate 2');
    const window = stagesWith('ANALYTIC_FUNCTION: $3 := SUM($2) OVER (...)');
    assert.equal(placesIn('SELECT\nSUM(v) OVER (PARTITION BY k) FROM shop.a', window)[1], 'window 2');
  });
  it('the COUNT(DISTINCT …) whose first half it is, and not the grouping beneath', () => {
    const sql = 'SELECT k, COUNT(DISTINCT u) FROM (SELECT k, u, d FROM shop.a\nGROUP BY 1, 2, 3)\nGROUP BY k';
    const inner = read(0, 'a', '$1:k, $2:u, $3:d', 'AGGREGATE: GROUP BY $4 := $1, $5 := $2, $6 := $3');
    const half = later(1, { 0: '$4, $5' }, 'AGGREGATE: GROUP BY $7 := $4, $8 := $5');
    assert.deepEqual(placesIn(sql, [inner, half]), ['aggregate 2, scan 1', 'aggregate 3']);
  });
  it('the statement of several that names its tables', () =>
    assert.equal(placesIn(`CREATE TEMP TABLE t AS ${ORDERS_SQL};\nSELECT * FROM t`)[2], 'join 3'));
  it('every join that it runs, in branches that are alike', () => {
    const branch = 'SELECT 1 FROM shop.a CROSS JOIN shop.b';
    const reads = [read(0, 'a', '$20:x'), read(1, 'a', '$1:x'), read(2, 'b', '$30:x'), read(3, 'b', '$10:x')];
    const cross = 'JOIN: CROSS EACH  WITH EACH ';
    const places = placesIn(`${branch}\nUNION ALL ${branch}`, [
      ...reads,
      later(4, { 0: '$20', 1: '$1', 2: '$30', 3: '$10' }, cross, cross),
    ]);
    assert.deepEqual(places, ['scan 2', 'scan 1', 'scan 2', 'scan 1', 'join 1, join 2']);
  });
  it('its aggregate, window or sort, and a repartition to what it serves', () => {
    const sql = `SELECT x,\nRANK() OVER (PARTITION BY x ORDER BY n),\nRANK() OVER (PARTITION BY y ORDER BY n)
      FROM (SELECT x, y, COUNT(*) AS n FROM shop.a\nGROUP BY x, y)\nORDER BY y`;
    const window = (id, key) => `ANALYTIC_FUNCTION: $${id} := RANK() OVER (PARTITION BY ${key} ORDER BY $22 ASC)`;
    const stages = [
      read(0, 'a', '$1:x, $2:y', 'AGGREGATE: GROUP BY $10 := $1, $11 := $2 | $12 := COUNT_STAR()'),
      repartition(1, 0),
      later(2, { 1: '$10, $11, $12' }, 'AGGREGATE: GROUP BY $20 := $10, $21 := $11 | $22 := SUM_OF_COUNTS($12)'),
      later(3, { 2: '$20, $21, $22' }, window(30, '$21'), 'SORT: $21 ASC, $22 ASC'),
      later(4, { 3: '$20, $21, $22' }, window(40, '$20')),
      later(5, { 4: '$20, $21' }, 'SORT: $21 ASC'),
    ];
    assert.deepEqual(placesIn(sql, stages), [
      'aggregate 5, scan 4',
      'aggregate 5',
      'aggregate 5',
      'window 3',
      'window 2',
      'sort 6',
    ]);
  });
  it('the view that holds its join, and not the join of two views', () => {
    const sql = 'SELECT 1 FROM shop.first_view v\nLEFT JOIN shop.second_view w USING (x)';
    const stages = [
      ...[read(0, 'a', '$1:x, $2:y'), read(1, 'b', '$3:y'), read(2, 'c', '$4:x')],
      later(3, { 0: '$1, $2', 1: '$3' }, join('$2 = $3', 'LEFT OUTER')),
      later(4, { 3: '$1', 2: '$4' }, join('$1 = $4', 'LEFT OUTER')),
    ];
    assert.deepEqual(placesIn(sql, stages), ['scan 1', 'scan 1', 'scan 2', 'scan 1', 'join 2']);
  });
  it('the one view of two that metadata says reads its table', () => {
    const sql = 'SELECT 1 FROM shop.buyers b\nJOIN shop.recent r ON r.who = b.who';
    const view = (name, table) => ({
      path: ['p', 'shop', name],
      type: 'VIEW',
      columns: [],
      viewQuery: `SELECT * FROM shop.${table}`,
    });
    const checker = sqlCheckerFor(catalogOf([view('recent', 'orders'), view('buyers', 'customers')]), {}, DEFAULT_PRICES);
    const { stages } = reportOf(jobsIn(job(joinPlan(), { sql }), 'job.json')[0], DEFAULT_PRICES, checker);
    assert.deepEqual(
      stages.slice(0, 3).map((each) => each.sql[0]?.line),
      [2, 1, 2],
    );
    assert.deepEqual(placesIn(sql).slice(0, 2), ['?scan 1, ?scan 2', '?scan 1, ?scan 2']);
  });
  it('nothing in legacy SQL, or where CTEs double without end', () => {
    const doubling = Array.from({ length: 40 }, (_, n) => `c${n + 1} AS (SELECT * FROM c${n} UNION ALL SELECT * FROM c${n})`);
    for (const sql of [`#legacySQL\n${ORDERS_SQL}`, `WITH c0 AS (${ORDERS_SQL}), ${doubling.join()} SELECT * FROM c40`])
      assert.deepEqual(placesIn(sql), ['', '', '', '']);
  });
  it('no wrong place in generated plans, and to nearly all their joins', () => {
    const [first, count] = [Number(process.env.BQOPT_SEED ?? 1), Number(process.env.BQOPT_CASES ?? 150)];
    let [joinStages, located] = [0, 0];
    for (let seed = first; seed < first + count; seed++) {
      const generated = generatedPlan(seed);
      const tally = marked(reportOn(generated.job), generated.answers);
      assert.deepEqual(tally.wrong, [], `seed ${seed}`);
      [joinStages, located] = [joinStages + tally.joinStages, located + tally.located];
    }
    assert.ok(located / joinStages > 0.98, `${located} of ${joinStages}`);
  });
});

describe("A place in a job's SQL", () => {
  const placesOf = (sql) =>
    reportOn(job(joinPlan(), { sql }))
      .stages.slice(0, 3)
      .map((each) => each.sql[0]);
  const carried = (jobSql, text) => {
    const script = readScript(text);
    return placesOf(jobSql)
      .map(carrierOf(jobSql, script, script.units.at(-1)))
      .map((range) => range && text.slice(range.start, range.end));
  };
  it('is found in a template, without the statement around it', () => {
    const model = ORDERS_SQL.replace('shop.orders', "{{ ref('orders') }}").replace('shop.customers', '{{ people() }}');
    assert.deepEqual(carried(`CREATE TABLE shop.t AS (${ORDERS_SQL})`, `-- why\n${model}`), [
      "{{ ref('orders') }} AS o",
      '{{ people() }} AS c',
      'JOIN {{ people() }} AS c ON o.customer_id = c.id',
    ]);
  });
  it('is not found where the join was changed', () =>
    assert.equal(carried(ORDERS_SQL, ORDERS_SQL.replace('c.id', 'c.code'))[2], undefined));
  it('is shown in its exact text before a similar one, and else in the first file', () => {
    const ofYear = (year) => ORDERS_SQL.replace('GROUP', `WHERE year = ${year} GROUP`);
    const files = [2023, 2024, 2025].map((file) => ({ file, script: readScript(`-- ${file}\n${ofYear(file)};`), lastRuns: [] }));
    const fileFor = (year) => findPlaces(files, ofYear(year), placesOf(ofYear(year))).file;
    assert.deepEqual([fileFor(2025), fileFor(1999)], [2025, 2023]);
  });
  it('has no command for a fix that only a plan confirms, which the command would refuse', () => {
    const sql = 'WITH t AS (SELECT k, SUM(v) AS s FROM shop.a GROUP BY k)\nSELECT 1 FROM t AS x JOIN t AS y ON x.s = y.k';
    const grown = { ...later(2, { 0: '$3', 1: '$10' }, join('$3 = $10')), recordsWritten: '9000000000', slotMs: '9000000' };
    const stages = [read(0, 'a', '$1:k, $2:v', 'AGGREGATE: GROUP BY $4 := $1 | $3 := SUM($2)'), read(1, 'a', '$10:k'), grown];
    const checker = sqlCheckerFor(catalogOf([]), {}, DEFAULT_PRICES);
    const { findings } = reportOf(jobsIn(job(stages, { sql }), 'job.json')[0], DEFAULT_PRICES, checker);
    assert.equal(
      findings.find(({ rule }) => rule === 'multiplying-join').nextStep,
      'Make this change by hand: “Filter with EXISTS”.',
    );
  });
  it('is printed under its finding, and a doubt is said', () => {
    const textOf = (sql) => reportAsText(reportOn(job(joinPlan({ spilled: 40 * GIB }), { sql })));
    assert.match(textOf(ORDERS_SQL), /\n {2}Line 3: JOIN shop\.customers AS c ON o\.customer_id = c\.id\n/);
    assert.match(textOf(`${ORDERS_SQL}\nUNION ALL ${ORDERS_SQL}`), /\n {2}Possibly line 3: JOIN.*\n {2}Possibly line 7: JOIN/);
    assert.match(textOf('SELECT a FROM [p:shop.orders]'), /is legacy SQL.*cannot be linked to lines of SQL\. Find a stage by/);
    assert.doesNotMatch(textOf('SELECT a FROM [p:shop.orders]'), /bqopt rewrite/);
    assert.match(textOf(''), /has no SQL.*Save the job again/);
  });
});
