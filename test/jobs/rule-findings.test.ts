import assert from 'node:assert/strict';
import { NO_TABLES } from '../../src/catalog/metadata';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { intoFamilies, jobsIn } from '../../src/jobs/read/jobs';
import { reportOf } from '../../src/jobs/report';
import { readScript } from '../../src/semantics/script';
import { sqlCheckerFor } from '../../src/service/job-sql';
import { Optimizer } from '../../src/service/optimizer';
import { findPlaces } from '../../src/service/stage-places';
import { GIB, job, joinPlan, MINUTE, readStage, scriptJobs, stage, START } from './synthetic';

const reportOn = (jobs, levels = {}) =>
  reportOf(intoFamilies(jobsIn(jobs, 'job.json'))[0], DEFAULT_PRICES, sqlCheckerFor(NO_TABLES, levels, DEFAULT_PRICES));
const rulesOn = (stages, options, levels) =>
  reportOn(job(stages, options), levels).findings.map(({ severity, rule }) => `${severity} ${rule}`);

const MULTIPLYING = `SELECT o.shop, SUM(o.total) AS total
FROM shop.orders AS o
JOIN (SELECT DISTINCT buyer, page FROM shop.clicks) AS c ON o.customer_id = c.buyer
GROUP BY o.shop`;
const clicksPlan = (join) =>
  joinPlan(join).with(
    1,
    stage(1, 'Input', {
      rows: [4e7, 4e7],
      slotMs: 2 * MINUTE,
      steps: ['READ: $10:buyer, $11:page | FROM example-project.shop.clicks'],
    }),
  );

describe("The rules' findings in a plan", () => {
  it('have their line, their stage with its share, and their rewrite', () => {
    const [finding, ...others] = reportOn(job(clicksPlan({ slotMs: 93 * MINUTE }), { sql: MULTIPLYING })).findings;
    const { rule, severity, place, culprit, share, rewrite, message, nextStep } = finding;
    assert.deepEqual(
      [rule, severity, place.line, culprit, share, rewrite.best.name, others],
      ['multiplying-join', 'warning', 3, 2, 0.93, 'exists-filter', []],
    );
    assert.match(message, /any sum of them is too high\. This SQL runs in S02: Join\+, which took 93% of slot time\.$/);
    assert.equal(nextStep, 'Try the rewrite “Filter with EXISTS”.');
    assert.equal(finding.title, 'A join can duplicate rows');
  });

  it('come last where their stage cost nothing', () => {
    const stages = clicksPlan({ slotMs: 10 }).with(
      3,
      stage(30, 'Output', { inputs: [2], spilled: GIB / 2, steps: [readStage(2)] }),
    );
    assert.deepEqual(rulesOn(stages, { sql: MULTIPLYING }), ['info spill', 'hint multiplying-join']);
  });

  it('follow the error where they are in the stage that a job died in, though it reports no figures', () => {
    const lost = { slotMs: '0', recordsRead: '0', recordsWritten: '0', shuffleOutputBytes: '0' };
    const stages = clicksPlan({ status: 'RUNNING' }).map((each) => ({
      ...each,
      ...lost,
      ...(each.id === '0' && { computeMsMax: '900000' }),
    }));
    assert.deepEqual(rulesOn(stages, { sql: MULTIPLYING, error: { reason: 'timeout', message: 'Too long.' } }), [
      'error timeout-failure',
      'warning multiplying-join',
      'warning skew',
    ]);
  });

  it('explain a costly stage, in place of the note that it is costly', () =>
    assert.deepEqual(rulesOn(clicksPlan({ slotMs: 6000 * MINUTE }), { sql: MULTIPLYING }), ['warning multiplying-join']));

  it('take from a costly stage the size that lint lacks', () => {
    const sql =
      'SELECT DISTINCT k, FIRST_VALUE(x) OVER (PARTITION BY k ORDER BY t) FROM d.visits UNION ALL SELECT k, x FROM d.other';
    const scan = (id, name, minutes, ...steps) =>
      stage(id, 'Input', { slotMs: minutes * MINUTE, steps: [`READ: $${id + 1}:k | FROM d.${name}`, ...steps] });
    const foundAt = (minutes) => {
      const window = scan(0, 'visits', minutes, 'ANALYTIC_FUNCTION: $9 := FIRST_VALUE($5) OVER (PARTITION BY $1 ORDER BY $6)');
      const { findings } = reportOn(job([window, scan(1, 'other', 1000 - minutes)], { sql }));
      return findings.filter(({ rule }) => rule === 'collapsed-window');
    };
    assert.deepEqual(
      [10, 100, 500].map((minutes) => foundAt(minutes).map(({ severity }) => severity)),
      [[], ['info'], ['warning']],
    );
    assert.doesNotMatch(foundAt(100)[0].message, /is a hint/);
  });

  it('are ranked by their stages, whatever their order in the SQL', () => {
    const sql =
      "SELECT a FROM `d.small_*` WHERE event_date = '20260101'\nUNION ALL SELECT a FROM `d.large_*` WHERE event_date = '20260101'";
    const scan = (id, name, minutes) =>
      stage(id, 'Input', { slotMs: minutes * MINUTE, steps: [`READ: $${id + 1}:a | FROM d.${name}`] });
    const { findings } = reportOn(job([scan(0, 'small_*', 30), scan(1, 'large_*', 70)], { sql }));
    assert.deepEqual(
      findings.map(({ rule, place, culprit }) => [rule, place.line, culprit]),
      [
        ['unfiltered-wildcard', 2, 1],
        ['unfiltered-wildcard', 1, 0],
      ],
    );
  });

  it('include a guess only where the plan confirms it', () => {
    const sql = `WITH c AS (SELECT DISTINCT buyer, page FROM shop.clicks)
      SELECT o.shop, SUM(o.total) AS total, (SELECT COUNT(*) FROM c) AS n FROM shop.orders AS o JOIN c ON o.customer_id = c.buyer GROUP BY o.shop`;
    const hasIt = (rows) => rulesOn(clicksPlan({ rows }), { sql }).includes('warning multiplying-join');
    assert.deepEqual([hasIt([2.4e8, 6e8]), hasIt([2.4e8, 2e8])], [true, false]);
  });

  it('include a column that may follow from the key only if the rows multiplied', () => {
    const sql = MULTIPLYING.replace('page', 'country');
    const hasIt = (rows) => rulesOn(clicksPlan({ rows }), { sql }).some((each) => each.endsWith('multiplying-join'));
    assert.deepEqual([hasIt([2.4e8, 6e8]), hasIt([2.4e8, 2e8])], [true, false]);
  });

  it('lead to their place in a file of another layout, also where that is no operation', () => {
    const sql = 'SELECT a, b * 2 AS c FROM d.t WHERE a NOT IN (SELECT a FROM d.u) UNION ALL SELECT * FROM d.v';
    const script = readScript(`-- * counts\nSELECT 1;\n${sql.replaceAll(' ', '\n  ').toLowerCase()}`);
    const { place } = reportOn(job([], { sql })).findings.find(({ rule }) => rule === 'select-star');
    const { ranges } = findPlaces([{ file: 'a.sql', script, lastRuns: [] }], sql, [place]);
    assert.equal(ranges[0].start, script.text.lastIndexOf('*'));
  });

  it('leave out work that the plan does not have', () => {
    const sql = 'SELECT DISTINCT a, SUM(b) OVER (PARTITION BY a) AS b FROM d.t WHERE _PARTITIONTIME > "2020-01-01"';
    const query = { totalBytesProcessed: String(50 * GIB) };
    assert.deepEqual(rulesOn([], { sql, query }), ['info collapsed-window']);
    assert.deepEqual(rulesOn([stage(0, 'Output', { steps: ['READ: $1:a | FROM d.t'] })], { sql, query }), []);
  });

  it('take the size of the data from the bytes of a job that has no plan', () => {
    const sql = 'SELECT DISTINCT a, SUM(b) OVER (PARTITION BY a) AS b FROM d.t';
    assert.deepEqual(
      [GIB, 50 * GIB].map((bytes) => rulesOn([], { sql, query: { totalBytesProcessed: String(bytes) } })),
      [[], ['info collapsed-window']],
    );
  });

  const failing = (reason, message) => ({ error: { reason, message } });
  const pairs = [
    'READ: $1:x | FROM d.a',
    'READ: $2:x, $3:y | FROM d.b',
    'JOIN: CROSS EACH  WITH ALL ',
    'FILTER: or(equal($1, $2), equal($1, $3))',
  ];
  const once = [
    ['SELECT * FROM d.t', [], {}, 'info select-star'],
    [
      'SELECT a.x FROM d.a JOIN d.b ON a.x = b.x OR a.x = b.y',
      [stage(0, 'Join+', { slotMs: 30 * MINUTE, steps: pairs })],
      {},
      'warning expensive-join',
    ],
    [
      'SELECT a FROM d.t ORDER BY a LIMIT 1 OFFSET 900000000',
      [],
      failing('resourcesExceeded', 'ORDER BY used too much.'),
      'error resources-failure',
    ],
    [
      'SELECT a.x, b.z FROM d.a LEFT JOIN d.b ON a.x BETWEEN b.x AND b.y',
      [],
      failing('invalidQuery', 'LEFT OUTER JOIN cannot be used without a condition that is an equality of fields.'),
      'error job-failure',
    ],
  ];
  for (const [sql, stages, options, expected] of once)
    it(`do not repeat ${expected}`, () => assert.deepEqual(rulesOn(stages, { sql, ...options }), [expected]));

  it('are none for a rule that is off or silenced, or a result from the cache', () => {
    assert.deepEqual(rulesOn(clicksPlan(), { sql: MULTIPLYING }, { 'multiplying-join': 'off' }), []);
    assert.deepEqual(rulesOn(clicksPlan(), { sql: `-- bqopt-ignore-file multiplying-join\n${MULTIPLYING}` }), []);
    assert.deepEqual(rulesOn([], { sql: MULTIPLYING, query: { cacheHit: true } }), []);
  });

  it("are in a workload's list once, and in the plan of its worst run", async () => {
    const { workloads } = new Optimizer();
    const text = JSON.stringify(
      job(clicksPlan({ spilled: 9 * GIB }), { sql: MULTIPLYING, statistics: { creationTime: String(START - 20 * MINUTE) } }),
    );
    const [{ findings, worstRun }] = (await workloads.report(await workloads.read([{ name: 'job', text }]), {})).groups;
    assert.deepEqual(findings.map(({ rule }) => rule).sort(), ['multiplying-join', 'spill']);
    assert.deepEqual(worstRun.plan.findings.map(({ rule }) => rule).sort(), ['long-queue', 'multiplying-join', 'spill']);
  });

  it("come once for a script's loop, and lead to the same finding of its worst run", () => {
    const jobs = scriptJobs([0, 9 * GIB, 0]);
    for (const each of jobs.slice(0, -1)) each.configuration.query.query = MULTIPLYING;
    const { findings, children } = reportOn(jobs);
    assert.deepEqual(findings.map(({ rule }) => rule).sort(), ['multiplying-join', 'spill']);
    for (const { rule, child, indexInChild } of findings) assert.equal(children[child].findings[indexInChild].rule, rule);
  });
});
