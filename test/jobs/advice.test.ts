import assert from 'node:assert/strict';
import { compare } from '../../src/jobs/compare';
import { totalOfJobs } from '../../src/format/job-total';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { jobsIn } from '../../src/jobs/read/jobs';
import { reportsOf } from '../../src/service/plans';
import { GIB, job, joinPlan, MINUTE, ORDERS_SQL, readStage, repartition, reportOn, scriptJobs, stage, START } from './synthetic';

const findingsOn = (stages, options) => reportOn(job(stages, options)).findings;
const outOfMemory = (consumer) => ({
  reason: 'resourcesExceeded',
  message: `Resources exceeded during query execution. Top memory consumer(s):\n  ${consumer}: 97%\n  other/unattributed: 3%\n`,
});

describe("A plan's advice", () => {
  const sorts = [
    ['SELECT a FROM d.t\nORDER BY a', /^Remove the ORDER BY on line 2, or add a LIMIT/],
    ['SELECT a FROM d.t\nORDER BY a LIMIT 5 OFFSET 900000000', /`OFFSET 900000000` on line 2 skips/],
    ['SELECT a FROM d.t ORDER BY a LIMIT 5 OFFSET @skipped', /`OFFSET @skipped`/],
    ['SELECT a FROM d.t ORDER BY a LIMIT 500000000', /`LIMIT 500000000` keeps/],
    ['(SELECT a FROM d.t ORDER BY a) LIMIT 500000000', /`LIMIT 500000000` keeps/],
    ['SELECT a FROM d.t ORDER BY a LIMIT 10', /keeps only 10 of its rows/],
    ['FROM d.t\n|> ORDER BY a\n|> LIMIT 5 OFFSET 900000000', /`OFFSET 900000000`/],
    ['SELECT a FROM (SELECT a FROM d.t ORDER BY a)\nORDER BY a LIMIT 5 OFFSET 900000000', /`OFFSET 900000000` on line 2/],
    ['SELECT a FROM d.some_view', /own SQL has no ORDER BY/],
    ['SELECT a FROM [p:d.t] ORDER BY a LIMIT 5', /could not be read/],
  ];
  const windows = [
    ['SELECT RANK() OVER (ORDER BY a) FROM d.t', /^Give the window on line 1 a PARTITION BY/],
    ['SELECT RANK() OVER (PARTITION BY k ORDER BY a),\nSUM(a) OVER () FROM d.t', /^Give the window on line 2 a PARTITION BY/],
    ['SELECT RANK() OVER (PARTITION BY 1 ORDER BY a) FROM d.t', /partitioned by a constant/],
    [
      'SELECT LAG(note) OVER w, LAG(photo) OVER w FROM d.t WINDOW w AS (PARTITION BY k ORDER BY a)',
      /^The 2 windows from line 1 are already partitioned by `k`.*too wide.*`note` and `photo`/,
    ],
    ['FROM d.t |> EXTEND LAG(note) OVER (PARTITION BY k ORDER BY a) AS n', /already partitioned by `k`/],
  ];
  const kinds = [
    [sorts, 'ORDER BY operations', 'SORT: $1 ASC', /add a LIMIT/],
    [windows, 'sort operations used for analytic OVER() clauses', 'ANALYTIC_FUNCTION: $2 := RANK()', /a PARTITION BY/],
  ];
  for (const [cases, consumer, step, addition] of kinds)
    for (const [sql, advice] of cases)
      it(`fits ${sql.replaceAll('\n', ' ')}`, () => {
        const slow = stage(0, 'Output', { workers: 1, rows: [5e6, 5e6], compute: [90_000, 90_000], steps: [step] });
        for (const [{ nextStep }] of [findingsOn([], { sql, error: outOfMemory(consumer) }), findingsOn([slow], { sql })]) {
          assert.match(nextStep, advice);
          assert.equal(addition.test(nextStep), addition.test(advice.source));
        }
      });

  it('does not ask for a GROUP BY or a test for NULL that is there', () => {
    const input = (id, key) =>
      stage(id, 'Input', {
        steps: [
          `READ: ${key}:k | FROM d.t${id} | WHERE not(is_null(${key}))`,
          `AGGREGATE: GROUP BY $9${id} := ${key}`,
          `WRITE: ${key} | BY HASH(${key})`,
        ],
      });
    const stages = joinPlan({ rows: [2e8, 6e9], compute: [9000, 700_000] })
      .with(0, input(0, '$1'))
      .with(1, input(1, '$10'));
    const [fanOut, skew] = findingsOn(stages).map(({ nextStep }) => nextStep);
    assert.match(fanOut, /group one side by the join keys alone/);
    assert.match(skew, /such as a placeholder/);
  });

  it('names one stage and one share in each finding', () => {
    const chain = [repartition(3, 2), repartition(4, 3, { slotMs: 9 * MINUTE, spilled: 4 * GIB, status: 'RUNNING' })];
    const stages = joinPlan({ spilled: 30 * GIB, rows: [2e8, 6e9], compute: [9000, 700_000], status: 'RUNNING' }, chain);
    const findings = findingsOn(stages, { error: { reason: 'timeout', message: 'Too long.' } });
    assert.equal(findings.length, 5);
    for (const { title, message, nextStep, culprit, share } of findings) {
      const text = [title, message, nextStep].join(' ');
      assert.deepEqual([[...new Set(text.match(/\bS[\dA-F]{2}\b/g))], culprit], [['S02'], 2], text);
      for (const shown of text.match(/\d+%/g) ?? []) assert.equal(shown, `${Math.round(share * 100)}%`, text);
    }
  });
});

describe('A job that waited or was cancelled', () => {
  for (const [queuedMs, elapsedMs, severity] of [
    [10 * MINUTE, 3000, 'warning'],
    [10 * MINUTE, 300 * MINUTE, 'info'],
    [MINUTE, 30 * MINUTE, undefined],
    [9000, 1000, undefined],
  ])
    it(`has ${severity ?? 'no finding'} for ${queuedMs} ms in the queue before ${elapsedMs} ms`, () => {
      const findings = findingsOn([], { elapsedMs, statistics: { creationTime: String(START - queuedMs) } });
      assert.deepEqual(
        findings.map((each) => [each.rule, each.severity]),
        severity ? [['long-queue', severity]] : [],
      );
    });

  const error = { reason: 'stopped', message: 'Job execution was cancelled: User requested cancellation' };
  it('points at the stage that was at work, and not at the one that waited for it', () => {
    const stages = joinPlan({ status: 'RUNNING' }).with(
      3,
      stage(30, 'Output', { inputs: [2], status: 'RUNNING', steps: [readStage(2)] }),
    );
    const [{ rule, culprit, message }] = findingsOn(stages, { error });
    assert.deepEqual([rule, culprit], ['cancelled', 2]);
    assert.match(message, /^S02: Join\+ was still running, for 9 s of the job's 10 s/);
  });

  it("says so once for a script, with its statement's stage", () => {
    const [parent, last, ...rest] = scriptJobs([0]);
    last.statistics.query.queryPlan[2].status = 'RUNNING';
    for (const each of [parent, last]) each.status.errorResult = error;
    assert.deepEqual(
      reportOn(parent, last, ...rest).findings.map(({ rule, child, culprit }) => [rule, child, culprit]),
      [['cancelled', 1, 2]],
    );
  });
});

describe('Several jobs', () => {
  it('are listed by cost, with a total', () => {
    const billing = (id, bytes, stages) => job(stages, { id, query: { totalBytesBilled: bytes && String(bytes) } });
    const jobs = [billing('busy', GIB, joinPlan()), billing('unknown', undefined, []), billing('wide', 2047 * GIB, [])];
    const reports = reportsOf(jobsIn(JSON.parse(JSON.stringify(jobs)), 'jobs.json'), DEFAULT_PRICES);
    assert.deepEqual(
      reports.map(({ id }) => id),
      ['wide', 'busy', 'unknown'],
    );
    assert.equal(totalOfJobs(reports), 'Total: $12.50, 2 TiB billed, 17 min of slot time. The cost of 1 job is unknown.');
  });

  for (const [sql, caveat] of [
    [`-- nightly\n${ORDERS_SQL.replaceAll('\n', ' ')} LIMIT 5`, /^$/],
    [`${ORDERS_SQL} LIMIT 6`, /the same query with different values/],
    ['SELECT COUNT(*) FROM shop.orders', /different queries\. That is expected if one is a rewrite or a split/],
    ['SELECT page FROM shop.clicks', /no table in common: the first reads `orders` and `customers`, and the second `clicks`/],
  ])
    it(`are compared with the caveat ${caveat}`, () => {
      const [before, after] = [`${ORDERS_SQL} LIMIT 5`, sql].map((text) => reportOn(job([], { sql: text })));
      assert.match(compare(before, after).caveats.join(), caveat);
      assert.deepEqual(compare(before, after, 'rewrite').caveats, []);
    });
});
