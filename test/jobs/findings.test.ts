import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { compare } from '../../src/jobs/compare';
import { readScript } from '../../src/semantics/script';
import { GIB, job, joinPlan, MINUTE, readStage, repartition, reportOn, scriptJobs, stage } from './synthetic';

const findingsOn = (stages, options) => reportOn(job(stages, options)).findings;
const rulesOn = (stages, options) => findingsOn(stages, options).map(({ rule, severity }) => `${severity} ${rule}`);
const CHAIN = [repartition(3, 2), repartition(4, 3, { inputs: [3, 2] }), repartition(5, 4, { inputs: [4, 2] })];

describe('Plan findings', () => {
  it('are none for a healthy job, even with a tiny spill or an uneven quick stage', () => {
    assert.deepEqual(rulesOn(joinPlan({ spilled: 905, compute: [30, 3000] })), []);
  });

  it('give one spill for all stages, led by the worst, and offer to split its join', () => {
    const stages = joinPlan({ spilled: 30 * GIB }).map((each) =>
      each.id === '2' ? each : { ...each, shuffleOutputBytesSpilled: String(GIB) },
    );
    const [{ message, stages: ids, split }, ...others] = findingsOn(stages);
    assert.deepEqual(
      [message, ids, split, others],
      [
        'S02: Join+ spilled 30 GiB of shuffle data to disk, and 3 other stages spilled 3 GiB. Disk is much slower than memory.',
        [2],
        2,
        [],
      ],
    );
  });

  it('advise smaller chunks where the join is already split', () => {
    const [{ nextStep, split }] = findingsOn(joinPlan({ spilled: 9 * GIB }), { sql: 'SELECT 1 + bqopt_chunk_size' });
    assert.deepEqual(
      [nextStep, split],
      ['This job is one chunk of a split join. Lower `bqopt_chunk_size` to make the chunks smaller.', undefined],
    );
  });

  it('offer no split for a spill with no join', () => {
    assert.equal(findingsOn([stage(0, 'Input', { spilled: 9 * GIB }), stage(1, 'Output', { inputs: [0] })])[0].split, undefined);
  });

  it('warn of a repartition chain only beside a spill', () => {
    assert.deepEqual(rulesOn(joinPlan({}, CHAIN)), ['info pipelined-repartition']);
    assert.deepEqual(rulesOn(joinPlan({ spilled: 9 * GIB }, CHAIN)), ['warning spill', 'warning pipelined-repartition']);
  });

  it('see no chain in repartitions that each re-read the producer', () => {
    assert.deepEqual(rulesOn(joinPlan({}, [repartition(3, 2), repartition(4, 2, { inputs: [2, 3] })])), []);
  });

  it('count depth without Repartition and Coalesce', () => {
    const line = (labels) => labels.map((label, id) => stage(id, label, { inputs: id > 0 ? [id - 1] : [] }));
    assert.deepEqual(rulesOn(line([...Array(7).fill('Compute'), 'Coalesce', 'Repartition'])), []);
    assert.deepEqual(rulesOn(line(Array(8).fill('Compute'))), ['info deep-plan']);
  });

  it('name a join that multiplies its rows', () => {
    const [{ rule, message, split }] = findingsOn(joinPlan({ rows: [2e8, 6e9] }));
    assert.deepEqual([rule, message, split], ['join-fan-out', 'S02: Join+ turned 200M rows into 6B.', undefined]);
  });

  it('name skew, with a query for the hot keys, where a fused aggregate hides the fan-out', () => {
    const join = {
      slotMs: 93 * MINUTE,
      rows: [240e6, 21e6],
      compute: [20_000, 700_000],
      steps: ['AGGREGATE: GROUP BY $20 := $11'],
    };
    const [{ rule, message, query, split }, ...others] = findingsOn(joinPlan(join));
    assert.deepEqual([rule, split, others], ['skew', undefined, []]);
    assert.match(message, /35 times the average.*93% of slot time.*only after the aggregation: 240M rows in, 21M out/);
    assert.match(query, /SELECT customer_id, COUNT\(\*\) AS row_count\nFROM `example-project.shop.orders`[^]*SELECT id,/);
    assert.deepEqual(
      readScript(query).units.map(({ problem }) => problem),
      [undefined, undefined],
    );
  });

  it('blame a skewed stage for the slot time of the stage that waits on it', () => {
    const stages = joinPlan({ compute: [1000, 600_000] }).with(
      3,
      stage(30, 'Output', { inputs: [2], from: 1000, to: 9100, slotMs: 900 * MINUTE, steps: [readStage(2)], readMsAvg: '1' }),
    );
    const [{ stages: ids, culprit, message }] = findingsOn(stages);
    assert.deepEqual([ids, culprit], [[30, 2], 2]);
    assert.match(message, /mostly waited for that worker, and the two stages took 99% of slot time/);
  });

  it('blame an unnested array, and not a small broadcast, for rows that grow tenfold', () => {
    const findings = findingsOn([
      stage(0, 'Input', { rows: [239, 239], steps: ['READ: $10:code | FROM example-project.shop.countries'] }),
      stage(1, 'Join+', {
        inputs: [0],
        rows: [121e6, 1.27e9],
        slotMs: 500 * MINUTE,
        spilled: 9 * GIB,
        steps: [
          'READ: $1:country, $2:items | FROM example-project.shop.events',
          readStage(0, '$10'),
          'JOIN: LEFT OUTER HASH JOIN EACH  WITH ALL  ON $1 = $10',
        ],
      }),
    ]);
    assert.deepEqual(
      findings.map(({ rule, split }) => [rule, split]),
      [
        ['array-fan-out', undefined],
        ['spill', undefined],
      ],
    );
    assert.match(
      `${findings[0].message} ${findings[0].nextStep}`,
      /121M rows into 1\.27B.*239 rows.*unnested array.*Filter earlier/,
    );
  });

  const alone = (label, options) => [stage(0, label, { slotMs: 30 * MINUTE, ...options })];
  const slow = { workers: 1, rows: [5e6, 5e6], compute: [90_000, 90_000] };
  const scan = 'READ: $1:day | FROM example-project.shop.events | WHERE equal($1, 1)';
  const pairs = [
    'READ: $1:g | FROM d.a',
    'READ: $2:g | FROM d.b',
    'JOIN: CROSS EACH  WITH ALL ',
    'FILTER: less(edit_distance($1, $2), 5)',
  ];
  const cases = {
    'a join on no key, whose filter keeps little': [
      alone('Join+', { rows: [9e8, 4e5], steps: pairs }),
      ['warning expensive-join'],
    ],
    'a slow writer as skew': [alone('Compute', { writeMsAvg: '1000', writeMsMax: '90000' }), ['warning skew']],
    'an expensive stage that nothing else explains': [alone('Input', { slotMs: 6000 * MINUTE }), ['info costly-stage']],
    'a quick scan that keeps little only as a note': [
      alone('Input', { slotMs: 2 * MINUTE, rows: [9e8, 4e5], steps: [scan] }),
      ['info late-filter'],
    ],
    'an array that shows as a join of its own': [
      alone('Join+', {
        rows: [1e7, 2e8],
        steps: [
          'READ: $1:k | FROM d.a',
          'READ: $2:k | FROM d.b',
          'JOIN: CROSS EACH  WITH ALL ',
          'JOIN: INNER HASH JOIN EACH  WITH ALL  ON $1 = $2',
        ],
      }),
      ['warning array-fan-out'],
      { sql: 'SELECT item FROM d.a, UNNEST(a.items) item JOIN d.b USING (k)' },
    ],
    'a sort on one worker': [alone('Output', { ...slow, steps: ['SORT: $1 ASC'] }), ['warning single-worker']],
    'a window on one worker': [
      alone('Sort+', { ...slow, steps: ['ANALYTIC_FUNCTION: $2 := RANK()'] }),
      ['warning single-worker'],
    ],
    'nothing for a sort with a limit': [alone('Output', { ...slow, steps: ['SORT: $1 ASC | LIMIT 10'] }), []],
    'a scan that keeps little': [alone('Input', { rows: [9e8, 4e5], steps: [scan] }), ['warning late-filter']],
    'nothing where an aggregate explains it': [
      alone('Input', { rows: [9e8, 4e5], steps: [scan, 'AGGREGATE: GROUP BY $2 := $1'] }),
      [],
    ],
    'a large result': [alone('Output', { rows: [4e8, 4e8] }), ['warning large-output']],
    'a large table only as a note': [
      alone('Output', { rows: [4e8, 4e8] }),
      ['info large-output'],
      { query: { statementType: 'INSERT' } },
    ],
    'a star in the SQL': [
      alone('Input'),
      ['warning select-star'],
      { sql: 'SELECT * FROM shop.events', query: { totalBytesProcessed: String(900 * GIB) } },
    ],
    "BigQuery's own insights, of stage 0 where they name none": [
      alone('Join+'),
      ['warning insight', 'warning insight'],
      {
        query: {
          performanceInsights: {
            stagePerformanceStandaloneInsights: [{ insufficientShuffleQuota: true, highCardinalityJoins: [{ outputRows: '9' }] }],
          },
        },
      },
    ],
  };
  for (const [name, [stages, expected, options]] of Object.entries(cases))
    it(`report ${name}`, () => assert.deepEqual(rulesOn(stages, options), expected));

  const failures = [
    ['quotaExceeded', 'Your project exceeded quota for total shuffle size limit.', 'shuffle-failure', 2],
    ['resourcesExceeded', 'Exceeded the memory and disk limit for shuffle operations.', 'shuffle-failure', 2],
    ['resourcesExceeded', 'Sort operator used for ORDER BY used too much memory.', 'resources-failure', undefined],
    ['stopped', 'Job execution was cancelled: Job timed out after 6h', 'timeout-failure', 2],
    ['resourcesExceeded', 'Top memory consumer(s): JOIN operations: 95% sort operations: 1%', 'resources-failure', 2],
    ['accessDenied', 'Access Denied: Table music.shuffle: timeout', 'job-failure', undefined],
    ['invalidQuery', 'Unrecognized name: shuffle_timeout', 'job-failure', undefined],
  ];
  for (const [reason, message, rule, split] of failures) {
    it(`lead with ${rule} for "${message}"`, () => {
      const [first] = findingsOn(joinPlan({ status: 'RUNNING', spilled: 9 * GIB }), { error: { reason, message } });
      assert.deepEqual([first.rule, first.severity, first.split], [rule, 'error', split]);
    });
  }

  it('size the reservation that a starved job could have used, and rank it below avoidable work', () => {
    const timeline = Array.from({ length: 100 }, (_, index) => ({
      elapsedMs: String((index + 1) * 1000),
      totalSlotMs: String((index + 1) * 100_000),
      estimatedRunnableUnits: '730',
    }));
    const [first, second] = findingsOn(joinPlan({ spilled: 2 * GIB }), { elapsedMs: 100_000, query: { timeline } });
    assert.deepEqual([first.rule, second.rule], ['spill', 'slot-contention']);
    assert.match(
      `${second.message} ${second.nextStep}`,
      /had about 100 slots and could have used about 830.*reservation of 850 slots/,
    );
  });

  it('keep what a job file calls a table inside its quotes', () => {
    const stages = joinPlan({ slotMs: 93 * MINUTE, compute: [20_000, 700_000] }).with(
      0,
      stage(0, 'Input', { steps: ['READ: $1:k | FROM d.t`; DROP TABLE d.t; --'] }),
    );
    assert.deepEqual(
      readScript(findingsOn(stages)[0].query).statements.map(({ kind }) => kind),
      ['query-statement', 'query-statement'],
    );
  });

  for (const [join, filter, comparesAll] of [
    ['CROSS EACH WITH EACH ON st_dwithin($1, $2, 100)', [], false],
    ['CROSS EACH WITH ALL ON st_contains($1, st_geogpoint($2, $3))', [], false],
    ['CROSS EACH WITH EACH', 'FILTER: less_or_equal(st_distance($1, st_geogpoint($2, $3)), 5000)', false],
    ['CROSS EACH WITH EACH ON st_dwithin($1, $2, $3)', [], true],
    ['CROSS EACH WITH EACH', 'FILTER: greater(st_distance($1, $2), 5000)', true],
    ['CROSS EACH WITH EACH', 'FILTER: not(st_intersects($1, $2))', true],
    ['LEFT OUTER JOIN EACH WITH ALL ON st_contains($1, $2)', [], true],
  ]) {
    it(`${comparesAll ? 'see' : 'do not see'} all pairs in ${join} ${filter}`, () => {
      const steps = [...pairs.slice(0, 2), `JOIN: ${join}`, filter].flat();
      const rules = findingsOn(alone('Join+', { rows: [9e8, 4e5], steps })).map(({ rule }) => rule);
      assert.deepEqual(rules, comparesAll ? ['expensive-join'] : []);
    });
  }

  it('lead the example to its split', () => {
    const [{ rule, split, nextStep }] = reportOn(JSON.parse(readFileSync('examples/nearby-places.job.json', 'utf8'))).findings;
    assert.deepEqual([rule, split], ['join-fan-out', 2]);
    assert.match(nextStep, /four times as many pairs/);
  });
});

describe("A stage's steps", () => {
  it('show names in place of variables', () => {
    const { stages } = reportOn(job(joinPlan({ steps: ['AGGREGATE: GROUP BY $20 := $11 | $21 := SUM($1)', 'WRITE: $20, $21'] })));
    assert.deepEqual(
      stages[2].steps.slice(2).flatMap(({ lines }) => lines),
      ['INNER HASH JOIN EACH WITH EACH ON customer_id = id', 'GROUP BY region', 'SUM(customer_id)', 'region, SUM(customer_id)'],
    );
  });
});

describe('BI Engine', () => {
  const stages = [
    stage(0, 'Input', { from: 10, to: 36, computeMode: 'BI_ENGINE' }),
    stage(1, 'Output', { inputs: [0], from: 40, to: 200 }),
  ];
  const biEngineStatistics = {
    biEngineMode: 'PARTIAL',
    accelerationMode: 'PARTIAL_INPUT',
    biEngineReasons: [{ code: 'INSUFFICIENT_RESERVATION' }],
  };

  it('gives its mode, reasons and stages, and the ceiling on the gain', () => {
    const { biEngine, ceiling } = reportOn(job(stages, { elapsedMs: 215, query: { biEngineStatistics } })).acceleration;
    assert.deepEqual([ceiling.leafMs, ceiling.floorMs], [26, 189]);
    assert.match(
      biEngine.join(' '),
      /some of the input stages.*too little memory.*Accelerated: S00: Input.*Estimate:.*189 ms.*1\.14 times/,
    );
  });
  it('counts leaves that overlap once', () => {
    assert.equal(
      reportOn(job([stage(0, 'Input', { to: 500 }), stage(1, 'Input', { from: 300, to: 800 })])).acceleration.ceiling.leafMs,
      800,
    );
  });
  it('sizes broadcasts, and explains materialized views', () => {
    const plan = joinPlan().with(
      2,
      stage(2, 'Join+', {
        inputs: [0, 1],
        steps: [readStage(0), readStage(1), 'JOIN: INNER HASH JOIN EACH  WITH ALL  ON $1 = $10'],
      }),
    );
    const materializedView = [
      { tableReference: { tableId: 'daily' }, chosen: true, estimatedBytesSaved: String(GIB) },
      { tableReference: { tableId: 'hourly' }, rejectedReason: 'NO_DATA' },
    ];
    const { broadcasts, materializedViews } = reportOn(
      job(plan, { query: { materializedViewStatistics: { materializedView } } }),
    ).acceleration;
    assert.match(broadcasts[0], /sends S01: Input \(40M rows.*more rows than BI Engine allows/);
    assert.deepEqual(materializedViews, [
      'daily was used, and saved about 1 GiB.',
      'hourly was not used: it has not been refreshed yet.',
    ]);
  });
});

describe('A comparison', () => {
  const slow = reportOn(job(joinPlan({ spilled: 90 * GIB }), { elapsedMs: 600_000 }));
  it('sets a script beside a query', () => {
    const { rows, caveats } = compare(slow, reportOn(...scriptJobs([0, 0, 0])));
    assert.deepEqual(
      [rows.map(({ change }) => change), caveats],
      [['75% less', '3 times as much', '4 times as much', '100% less', 'same', '4 times as much'], []],
    );
  });
  const unfair = [
    [/came from the cache/, { query: { cacheHit: true } }],
    [/was queued for 5 min/, { statistics: { creationTime: String(Date.UTC(2026, 0, 5, 8, 55)) } }],
    [/The first run with BI Engine/, { query: { biEngineStatistics: { biEngineMode: 'FULL' } } }],
  ];
  for (const [caveat, options] of unfair)
    it(`says when it is unfair: ${caveat}`, () =>
      assert.match(compare(slow, reportOn(job([], options))).caveats.join(' '), caveat));
});
