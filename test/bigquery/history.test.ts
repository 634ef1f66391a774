import assert from 'node:assert/strict';
import { catalogOf } from '../../src/catalog/metadata';
import { hoverAt } from '../../src/service/hover';
import { readScript } from '../../src/semantics/script';
import { lastRunsAfter, listOf } from '../jobs/history';
import { GIB, job, joinPlan, MINUTE, ORDERS_SQL, scriptJobs, START } from '../jobs/synthetic';

const TIB = 1024 * GIB;
const at = (minute) => ({
  creationTime: START + minute * MINUTE,
  startTime: START + minute * MINUTE,
  endTime: START + (minute + 1) * MINUTE,
});

const lastRuns = (sql, ...jobs) => lastRunsAfter(jobs, sql);

describe('The last run of a statement', () => {
  const RAN =
    "/* job 7 */ SELECT a FROM `my-shop.d.t` WHERE day = DATE '2026-01-01' AND n IN (1, 2, 3) AND x > -1 AND ok = TRUE LIMIT 5";
  const matches = (sql) => lastRuns(sql, job([], { sql: RAN })).length === 1;

  it('is found whatever the comments, layout, case, backticks and literals', () => {
    assert.ok(
      matches("select `a`\nfrom my-shop.d.`t` -- new\nwhere DAY='2027-05-05' and n in (9) and x>2.5 and ok=false limit 10;"),
    );
  });

  for (const [from, to] of [
    ['my-shop.d.t', 'my-shop.d.t2'],
    ['SELECT a', 'SELECT b'],
    ['x >', 'x <'],
    ['TRUE', 'NULL'],
  ]) {
    it(`is not another statement's, with ${to}`, () => assert.ok(!matches(RAN.replace(from, to))));
  }

  it('is the latest that really ran', () => {
    const run = (id, minute, more) =>
      job(more?.error ? [] : joinPlan(), { id, sql: ORDERS_SQL, statistics: at(minute), ...more });
    const [{ job: last, label }] = lastRuns(
      ORDERS_SQL,
      run('old', 1),
      run('new', 2),
      run('cached', 3, { query: { cacheHit: true } }),
      run('dry', 4, { configuration: { dryRun: true } }),
      run('denied', 5, { error: { reason: 'accessDenied', message: 'No' } }),
    );
    assert.deepEqual([last.id, label], ['new', '4 runs, $0.02 in 1 day · Last run 1 min, no spill · Jan 5']);
  });

  it('marks the join that spilled, with a chunk count that grows with the spill', () => {
    const spilling = (shuffled, spilled) =>
      lastRuns(`SELECT 1;\n${ORDERS_SQL}`, job(joinPlan({ shuffled, spilled }), { sql: ORDERS_SQL, elapsedMs: 54 * MINUTE }))[0];
    const { label, spill } = spilling(25 * TIB, 24 * TIB);
    assert.equal(label, '1 run, under $0.01 · Last run 54 min, 24 TiB spilled · Jan 5');
    assert.equal(`SELECT 1;\n${ORDERS_SQL}`.slice(spill.start, spill.end), 'JOIN shop.customers AS c ON o.customer_id = c.id');
    assert.deepEqual(
      [spilling(TIB, 100 * GIB), spilling(1, 40 * GIB), spilling(25 * TIB, 24 * TIB), spilling(0, 9000 * TIB)].map(
        (run) => run.spill.split.chunks,
      ),
      [3, 16, 25, 4000],
    );
    assert.equal(spilling(TIB, 1024).spill, undefined);
  });

  it('is the one with exactly its text, though a similar one ran later', () => {
    const run = (day, minute) =>
      job([], { id: `day_${day}`, sql: `SELECT a FROM d.t WHERE day = ${day}`, statistics: at(minute) });
    const found = lastRuns([1, 2, 3].map((day) => `select a from d.t where day = ${day};`).join(''), run(1, 1), run(2, 2));
    assert.deepEqual(
      found.map(({ job: last, details }) => [last.id, /exactly|other values/.exec(details)[0]]),
      [
        ['day_1', 'exactly'],
        ['day_2', 'exactly'],
        ['day_2', 'other values'],
      ],
    );
  });

  it('comes after the runs and the cost of the last 30 days, with when and who', () => {
    const daily = Array.from({ length: 45 }, (_, day) => ({
      ...job([], { id: `day_${day}`, sql: ORDERS_SQL, statistics: at(day * 1440), query: { totalBytesBilled: 10 * TIB } }),
      user_email: 'etl@example.com',
    }));
    const [{ label, details }] = lastRuns(ORDERS_SQL, ...daily);
    assert.equal(label, '30 runs, $1,875 in 30 days · Last run 1 min · Feb 18 by etl');
    assert.match(
      details,
      /Jan 20 – Feb 18, 2026\nFrom: example-project\n.*Feb 18, 2026, 09:00 UTC, by etl@example.com, job day_44/,
    );
  });

  describe('that a scheduler changes', () => {
    const QUERY = "SELECT region, SUM(total) AS sales FROM `shop-prod.shop.orders` WHERE day = '2026-01-01' GROUP BY region";
    const TEMPLATE = QUERY.replace('`shop-prod.shop.orders`', '{{ params.project }}.shop.orders').replace(
      '2026-01-01',
      '{{ ds }}',
    );
    const idOf = (sql, ...texts) => lastRuns(sql, ...texts.map((text, at) => job([], { id: `job_${at}`, sql: text })))[0]?.job.id;

    it('is found inside a statement that stores its rows, and with its template filled in', () => {
      for (const ran of [`CREATE OR REPLACE TABLE d.sales AS (${QUERY})`, `INSERT INTO d.sales (region, sales) ${QUERY}`])
        assert.deepEqual([idOf(QUERY, ran), idOf(TEMPLATE, ran)], ['job_0', 'job_0']);
      assert.equal(idOf(TEMPLATE, QUERY.replace('SUM', 'MAX'), QUERY), 'job_1');
      assert.equal(idOf(QUERY.replace('shop-prod', '{{ project }}'), QUERY), 'job_0');
    });

    it('is told by the query in its string, and among many that share its names', () => {
      const external = (table) => `SELECT * FROM EXTERNAL_QUERY('us.shop', 'SELECT id, total FROM ${table}')`;
      assert.equal(
        idOf(external('orders'), ...['refunds', 'orders'].map((name) => `CREATE TABLE d.${name} AS ${external(name)}`)),
        'job_1',
      );
      const longer = Array.from(
        { length: 20 },
        (_, at) => `CREATE TABLE d.t AS ${QUERY} HAVING sales > limit_${'abcdefghijklmnopqrst'[at]}`,
      );
      assert.equal(idOf(QUERY, ...longer, `CREATE TABLE d.t AS ${QUERY}`), 'job_20');
    });

    it('is not a job that has more, less or other SQL', () => {
      for (const ran of [`${QUERY} HAVING sales > 1`, `SELECT * FROM (${QUERY})`, QUERY.replace('orders', 'orders_old')])
        for (const sql of [QUERY, TEMPLATE]) assert.equal(idOf(sql, `CREATE TABLE d.sales AS ${ran}`), undefined);
      assert.equal(idOf(`CREATE TABLE d.sales AS ${QUERY}`, QUERY, `CREATE TABLE d.other AS ${QUERY}`), undefined);
    });
  });

  it('is listed under its date, however that is typed', () => {
    const daily = [0, 10].map((day) =>
      job([], { id: `day_${day}`, sql: `SELECT c${day} FROM d.t LIMIT 5`, statistics: at(day * 1440) }),
    );
    const countOf = (filter) => listOf(daily, { filter }).queries().total;
    assert.deepEqual(['Jan 5', 'january 05, select', '2026-01-15', 'Jan 1', 'limit 5'].map(countOf), [1, 1, 1, 0, 2]);
  });

  it('names its user briefly, with nothing that reverses the text around it', () => {
    const [{ details }] = lastRuns('SELECT a FROM d.t', {
      ...job([], { sql: 'SELECT a FROM d.t' }),
      user_email: `a\u202e\n${'b'.repeat(5000)}`,
    });
    assert.match(details, /by a b{117}…, job/);
  });

  describe('of a dbt model', () => {
    const model = { id: 'model.acme.regions', relation: ['p', 'dbt_dev', 'regions'] };
    const run = (id, minute, target, source = '`p`.`shop`.`orders`', tib = 1) =>
      job([], {
        id,
        statistics: at(minute),
        query: { totalBytesBilled: tib * TIB },
        sql: `/* {"app": "dbt", "target_name": "${target}", "node_id": "${model.id}"} */
          create or replace table \`p\`.\`dbt_${target}\`.\`regions\` as (select region from ${source})`,
      });
    const EMPTY = '(select * from `p`.`shop`.`orders` where false limit 0)';
    const SAMPLE = "(select * from `p`.`shop`.`orders` where day >= '2026-01-01' and day < '2026-01-04')";
    const lensAfter = (...jobs) => lastRunsAfter(jobs, "select region from {{ ref('orders') }}", { model })[0];

    it('is not a later run with --empty, with --sample or in another target', () => {
      const later = [run('empty', 2, 'prod', EMPTY), run('sample', 3, 'prod', SAMPLE), run('dev', 4, 'dev', undefined, 9)];
      const { job: last, label } = lensAfter(run('real', 1, 'prod'), ...later);
      assert.deepEqual([last.id, label.split(' · ')[0]], ['real', '1 run, $6.25']);
    });

    it('is in the target that spent most, where none is named for production', () => {
      assert.equal(lensAfter(run('nightly', 1, 'nightly', undefined, 9), run('dev', 2, 'dev')).job.id, 'nightly');
    });

    it('says so where it is of a target for development', () => {
      assert.match(lensAfter(run('dev', 1, 'dev')).label, /Jan 5 \(target dev\)$/);
      const titles = listOf([run('real', 1, 'prod', undefined, 2), run('dev', 2, 'dev')])
        .queries()
        .rows.map(({ title }) => title);
      assert.deepEqual(titles, ['regions', 'regions (target dev)']);
    });

    it('is in the dataset that the model has moved to', () => {
      const old = run('old', -60 * 1440, 'prod', undefined, 9);
      old.configuration.query.query = old.configuration.query.query.replace('dbt_prod', 'old_marts');
      assert.equal(lensAfter(old, run('new', 1, 'prod')).job.id, 'new');
    });

    it('may be a batch of days, but never an empty run', () => {
      assert.equal(lensAfter(run('batch', 1, 'prod', SAMPLE)).job.id, 'batch');
      assert.equal(lensAfter(run('empty', 1, 'prod', EMPTY)), undefined);
    });
  });

  it("is a script's child, and of a loop's passes the worst", () => {
    const [{ job: last, label }] = lastRuns(`INSERT INTO shop.totals ${ORDERS_SQL}`, ...scriptJobs([0, 5 * GIB, 0]));
    assert.equal(last.id, 'script_job_2');
    assert.match(label, /^3 runs.* Last run 1 min 10 s, 5 GiB spilled/);
  });

  it("does not take a whole script's time for its own", () => {
    assert.equal(
      lastRuns(ORDERS_SQL, job([], { sql: `SELECT 1; ${ORDERS_SQL}`, query: { statementType: 'SCRIPT' } }))[0].label,
      'Last run in a script of 10 s · Jan 5',
    );
  });
});

describe('The list of jobs', () => {
  const jobs = [
    job(joinPlan({ spilled: GIB }), {
      id: 'a1',
      sql: '-- tool\nSELECT 1 FROM a',
      statistics: at(1),
      query: { totalBytesBilled: TIB },
    }),
    job(joinPlan({ slotMs: 900 * MINUTE }), {
      id: 'b',
      sql: 'SELECT 1 FROM b',
      statistics: at(2),
      query: { totalBytesBilled: 1.5 * TIB },
    }),
    job(joinPlan(), { id: 'a2', sql: 'select 2 from a', statistics: at(3), query: { totalBytesBilled: TIB } }),
    job(joinPlan({ spilled: 9 * GIB }), { id: 'c', sql: 'SELECT 1 FROM c', statistics: at(4) }),
  ];
  const rows = (order) => listOf(jobs, { order }).queries().rows;

  it('groups the runs of one query, with their total cost', () => {
    const [{ figures, key }] = rows('bytes');
    assert.equal(figures, '2 runs · $12.50 · 1 GiB spilled · 34 min slot time · 2 TiB billed');
    assert.deepEqual(
      listOf(jobs, { order: 'recent' })
        .runsOf(key)
        .rows.map(({ whenAndWho }) => whenAndWho),
      ['Jan 5, 09:03', 'Jan 5, 09:01'],
    );
  });

  it('sorts by the totals', () => {
    assert.deepEqual(
      ['dollars', 'recent', 'slotMs', 'bytes', 'spilledBytes'].map((order) =>
        rows(order)
          .map(({ title }) => title.at(-1))
          .join(''),
      ),
      ['abc', 'cab', 'bac', 'abc', 'cab'],
    );
  });

  it('says how many rows are beyond a page', () => {
    const { rows: page, total } = listOf(jobs, { count: 2 }).queries();
    assert.deepEqual([page.map(({ title }) => title), total], [['select 2 from a', 'SELECT 1 FROM b'], 3]);
  });

  it('has a script once, with the cost of its children', () => {
    const {
      rows: [script],
      total,
    } = listOf(scriptJobs([0, 5 * GIB, 0])).queries();
    assert.deepEqual([total, script.kind], [1, 'job']);
    assert.match(script.figures, /5 GiB spilled/);
  });
});

describe('A hover', () => {
  const columns = [
    { name: 'day', type: 'DATE', fields: [] },
    { name: '[x](command:y)', type: 'STRING', repeated: true, fields: [] },
  ];
  const metadata = {
    path: ['p', 'd', 't'],
    type: 'TABLE',
    columns,
    rows: 20_000,
    bytes: GIB,
    partitioning: { column: 'day', unit: 'DAY' },
    clustering: ['day'],
  };
  const script = readScript('SELECT day FROM d.t', catalogOf([metadata]));

  it("gives a table's size, layout and columns as text", () => {
    const { markdown } = hoverAt(script, 17);
    assert.match(
      markdown.replaceAll('\\', ''),
      /p.d.t\*\* table · 20K rows · 1 GiB\s+Partitioned by day on day. Clustered by day.[^]*ARRAY<STRING>/,
    );
    assert.ok(!markdown.includes(']('));
  });

  it("gives a column's type and role", () => {
    assert.equal(hoverAt(script, 8).markdown.replaceAll('\\', ''), '**day** DATE · partitioning, clustering 1 · in d.t');
  });
});
