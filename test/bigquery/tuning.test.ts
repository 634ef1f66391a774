import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { DryRuns } from '../../src/bigquery/dry-runs';
import { checkSplit } from '../../src/bigquery/split-check';
import { offerTuning, runTuning } from '../../src/bigquery/tuning';
import { jobsIn } from '../../src/jobs/read/jobs';
import { splitAt } from '../../src/service/splits';
import { edited } from '../../src/syntax/edit';
import { readScript, tablesOf } from '../../src/semantics/script';
import { choiceFrom, trialFrom } from '../../src/bigquery/tune/choice';
import { sizeEdit, splitLoopsIn } from '../../src/bigquery/tune/loop';
import { outcomeOf, split, withWarehouse } from '../harness/compare';
import { GIB, job, joinPlan, MINUTE, repartition, START } from '../jobs/synthetic';
import { DROP, dryRun, eachWithFake, failure, NEVER, publishedTrial, until } from './fake';

const NEAR = 'CREATE OR REPLACE TABLE d.pairs AS SELECT a.id, b.id AS other FROM d.a AS a JOIN d.b AS b ON a.x < b.x';
const FROM_BEFORE = "The header's count and price are from before tuning.";

describe('Tuning', () => {
  let fake;
  eachWithFake((started) => (fake = started));

  async function offerFor(sql, sizes, options = { chunks: 400 }) {
    const script = readScript((await split(sql, options)).script);
    const [loop] = splitLoopsIn(script);
    return { script, loop, offer: await offerTuning(new DryRuns(fake.api()), script, loop, sizes, {}, NEVER) };
  }
  const started = () => [...fake.started.values()];

  it('picks 250 from the published figures, stops at the spill, and writes the size', async () => {
    fake.onRun = publishedTrial;
    const { script, loop, offer } = await offerFor(NEAR, [1000, 500, 50, 250]);
    assert.deepEqual([started(), offer.estimatedBytes, offer.maxBytes], [[], 6 * GIB, 12 * GIB]);

    const { best, trials, bytesBilled } = await runTuning(fake.api(), offer, () => {}, NEVER);
    assert.deepEqual(
      trials.map(({ size, throughput, flaw }) => [size, throughput.toFixed(2), flaw]),
      [
        [50, '1.39', undefined],
        [250, '2.08', undefined],
        [500, '1.19', 'spilled 3.67 TiB'],
      ],
    );
    assert.deepEqual([best, bytesBilled], [250, 6 * GIB]);
    assert.deepEqual(
      started().map(({ settings }) => settings.maximumBytesBilled / GIB),
      [12, 11, 10, 9, 8, 7, 6],
    );
    assert.ok(
      started()
        .slice(1)
        .every(({ sql, settings }) => !sql.includes('pairs') && settings.connectionProperties[0].value === 'synthetic-session'),
    );
    assert.equal(started().at(-1).sql, 'CALL BQ.ABORT_SESSION()');
    assert.equal(
      edited(script.text, [sizeEdit(script, loop, best)]),
      script.text.replace(/DEFAULT 10;.*/, `DEFAULT 250; -- Tuned to 16 chunks. ${FROM_BEFORE}`),
    );
  });

  const tuned = async (sizes) => runTuning(fake.api(), (await offerFor(NEAR, sizes)).offer, () => {}, NEVER);
  const sentAt = (size) => started().filter(({ sql }) => sql.includes(`AND 0 + ${size} - 1`));
  const endingAt = (size, end) => (sql) => (sql.includes(`AND 0 + ${size} - 1`) ? end(sql) : publishedTrial(sql));
  const failing = (reason, stages = [], message = 'No.') =>
    job(stages, { error: { reason, message }, query: { totalBytesBilled: undefined, totalBytesProcessed: undefined } });

  for (const [reason, stages, attempts] of [
    ['rateLimitExceeded', [], 3],
    ['jobRateLimitExceeded', [], 3],
    ['backendError', joinPlan(), 3],
    ['quotaExceeded', [], 1],
    ['bytesBilledLimitExceeded', [], 1],
    ['stopped', joinPlan(), 1],
    ['timeout', [], 1],
  ]) {
    it(`chooses no size after ${reason}, and runs no later trial`, async () => {
      fake.onRun = endingAt(50, () => failing(reason, stages));
      const { best, bestSoFar, conclusion } = await tuned([1, 50, 250]);
      assert.deepEqual([best, bestSoFar, sentAt(50).length, sentAt(250).length], [undefined, 1, attempts, 0]);
      assert.match(conclusion, /unchanged.* 50 failed: No\. That does not show whether the size is good/);
    });
  }

  it('sends a trial again that a rate limit kept from running, under the same cap', async () => {
    fake.onRun = endingAt(250, (sql) => (sentAt(250).length === 0 ? failing('rateLimitExceeded') : publishedTrial(sql)));
    assert.equal((await tuned([50, 250])).best, 250);
    assert.deepEqual(
      sentAt(250).map(({ settings }) => settings.maximumBytesBilled / GIB),
      [4, 4],
    );
  });

  it('chooses a smaller size where a larger one runs out of memory, and says that it can bill more', async () => {
    fake.onRun = endingAt(10, () => failing('resourcesExceeded'));
    const { best, conclusion } = await tuned([5, 10]);
    assert.equal(best, 5);
    assert.match(conclusion, /800 chunks.*had 400 chunks.*cost more/);
  });

  it('leaves nothing of the cap after a job that hides what it billed', async () => {
    fake.onRun = endingAt(50, () => job(joinPlan(), { query: { totalBytesBilled: undefined, totalBytesProcessed: undefined } }));
    const { isBillHidden } = await tuned([50, 250]);
    assert.deepEqual([isBillHidden, sentAt(250)[0].settings.maximumBytesBilled], [true, '1']);
  });

  it('takes what a failed try billed from the cap of the next, and tries no more once the cap is used', async () => {
    const billing = (bytes) =>
      job(joinPlan(), { error: { reason: 'jobInternalError', message: 'No.' }, query: { totalBytesBilled: String(bytes) } });
    fake.onRun = endingAt(250, () => billing(2 * GIB));
    const { bytesBilled } = await tuned([50, 250]);
    assert.deepEqual([sentAt(250).map(({ settings }) => settings.maximumBytesBilled / GIB), bytesBilled], [[4, 2], 8 * GIB]);
  });

  it('retries the staging too, and says what it billed where it fails for good', async () => {
    const staged = (name) => started().filter(({ sql }) => sql.includes(`TABLE bqopt_${name}`));
    fake.onRun = (sql) => {
      if (sql.includes('TABLE bqopt_b')) return failing('accessDenied');
      return sql.includes('TABLE bqopt_a') && staged('a').length === 0
        ? failing('backendError', joinPlan())
        : publishedTrial(sql);
    };
    const { trials, knownBytes, conclusion } = await tuned([50]);
    assert.deepEqual([staged('a').length, staged('b').length, trials, knownBytes], [2, 1, [], 2 * GIB]);
    assert.match(conclusion, /Staging failed: No\.$/);
  });

  const patient = () => fake.api({}, { patienceMs: 60_000 });
  /** Drops ten requests in a row, from the first that `begins` accepts. BigQuery acts on the first of them. */
  function outageFrom(begins) {
    let dropped = 0;
    fake.intercept = (request, usual) => {
      if (dropped === 10 || (dropped === 0 && !begins(request))) return usual();
      if (dropped++ === 0) usual();
      return DROP;
    };
  }

  for (const [moment, begins] of Object.entries({
    starts: ({ sql }) => sql?.includes('AND 0 + 250 - 1'),
    runs: () => sentAt(250).length > 0,
  })) {
    it(`waits out a network drop while a trial ${moment}, and runs it once`, async () => {
      const [{ offer }, steps] = [await offerFor(NEAR, [50, 250]), []];
      fake.onRun = publishedTrial;
      outageFrom(begins);
      const { best } = await runTuning(patient(), offer, (step) => steps.push(step), NEVER);
      assert.deepEqual([best, sentAt(250).length, started().some(({ isCancelled }) => isCancelled)], [250, 1, false]);
      assert.deepEqual(steps.slice(-2), ['Size 250, trial 2 of 2. Waiting for BigQuery to respond', 'Size 250, trial 2 of 2']);
    });
  }

  it('stops a trial that is cancelled during a drop once the network is back, and keeps the finished one', async () => {
    const [{ offer }, controller] = [await offerFor(NEAR, [50, 250, 500]), new AbortController()];
    fake.onRun = endingAt(250, () => undefined);
    let dropped = 0;
    fake.intercept = (_, usual) => (sentAt(250).length > 0 && dropped++ < 14 ? DROP : usual());
    const onStep = (step) => step.includes('Waiting') && controller.abort();
    const { trials, best, bestSoFar, knownBytes, isBillHidden } = await runTuning(patient(), offer, onStep, controller.signal);
    assert.deepEqual(
      [trials.map(({ size, bytesBilled }) => [size, bytesBilled]), best, bestSoFar, knownBytes, isBillHidden],
      [[[50, GIB]], undefined, 50, 4 * GIB, true],
    );
    assert.deepEqual([sentAt(250)[0].isCancelled, started().at(-1).sql], [true, 'CALL BQ.ABORT_SESSION()']);
  });

  it('ends the session only once the cancelled trial has stopped', async () => {
    const [{ offer }, controller] = [await offerFor(NEAR, [50]), new AbortController()];
    fake.onRun = endingAt(50, () => void controller.abort());
    let looks = 0;
    fake.intercept = ({ path, method }, usual) => {
      const [trial] = sentAt(50);
      if (path.endsWith('cancel')) return {};
      if (trial && method === 'GET' && path.endsWith(trial.jobId)) trial.isCancelled = ++looks === 3;
      return usual();
    };
    await runTuning(fake.api(), offer, () => {}, controller.signal);
    assert.deepEqual([looks, started().at(-1).sql], [3, 'CALL BQ.ABORT_SESSION()']);
  });

  it('keeps the finished trials, and names the job, where the network stays down', async () => {
    fake.onRun = endingAt(250, () => undefined);
    fake.intercept = (_, usual) => (sentAt(250).length > 0 ? DROP : usual());
    const { bestSoFar, conclusion } = await tuned([50, 250]);
    assert.equal(bestSoFar, 50);
    assert.ok(conclusion.includes(`bq cancel example-project:EU.${sentAt(250)[0].jobId}`), conclusion);
  });

  it("warns where staging and all chunks would pass a script's time limit", async () => {
    const { offer } = await offerFor(NEAR, [100]);
    const warningAt = async (staging, chunk) => {
      fake.onRun = (sql) => job(joinPlan(), { sql, elapsedMs: (sql.includes('trial') ? chunk : staging) * MINUTE });
      return (await runTuning(fake.api(), offer, () => {}, NEVER)).warning;
    };
    assert.equal(await warningAt(1, 8), undefined);
    assert.match(await warningAt(1, 35), /about 23 h 22 min\. It may not finish/);
    assert.match(
      await warningAt(25, 35),
      /24 h 10 min\. BigQuery stops a script after 24 hours.*larger sizes.*into 5 or more parts/,
    );
  });

  const SCRIPTS = 'test/bigquery/scripts';
  for (const file of readdirSync(SCRIPTS)) {
    it(`tunes ${file}, twice, by one line`, async () => {
      const script = readScript(readFileSync(`${SCRIPTS}/${file}`, 'utf8'));
      const [loop] = splitLoopsIn(script);
      const { setUp, trials } = await offerTuning(new DryRuns(fake.api()), script, loop, [20], {}, NEVER);
      const sent = readScript([...setUp, ...trials].map(({ sql }) => sql).join(';\n'));
      assert.doesNotMatch(sent.text, /pairs|bqopt_start|bqopt_chunk_size/);
      for (const { sql } of setUp) assert.match(sql, /^(DECLARE|SET|CREATE (OR REPLACE )?TEMP TABLE) bqopt_/);
      for (const { name } of sent.units.flatMap(tablesOf))
        assert.ok(name.parts[0] === 'd' || sent.creatorOf(name), name.parts[0]);
      assert.deepEqual(sent.text.match(/(DECLARE|SET) bqopt_now/g), script.text.match(/(DECLARE|SET) bqopt_now/g));

      const once = readScript(edited(script.text, [sizeEdit(script, loop, 160)]));
      assert.equal(
        edited(once.text, [sizeEdit(once, splitLoopsIn(once)[0], 50)]),
        script.text.replace(/(?<=chunk_size INT64 DEFAULT ).*/, `50; -- Tuned to 4 chunks. ${FROM_BEFORE}`),
      );
    });
  }

  it('keeps the line ends, and the code that follows on the line of the size', () => {
    const loop = 'WHILE bqopt_start < 8 DO INSERT t SELECT 1; END WHILE; END';
    const after = (rest) => {
      const script = readScript(`BEGIN DECLARE bqopt_chunk_size INT64 DEFAULT 1;${rest}${loop}`);
      return edited(script.text, [sizeEdit(script, splitLoopsIn(script)[0], 8)]).slice(45, -loop.length);
    };
    const note = `Tuned to 1 chunk. ${FROM_BEFORE}`;
    assert.deepEqual([' ', ' /* old */ ', ' -- old\r\n', '\n-- kept\n'].map(after), [
      `8; /* ${note} */ `,
      `8; /* ${note} */ `,
      `8; -- ${note}\r\n`,
      `8; -- ${note}\n-- kept\n`,
    ]);
  });

  it('cancels the running trial, starts no other, and ends the session', async () => {
    fake.onRun = (sql) => (sql.includes('trial') ? undefined : job([], { sql }));
    const controller = new AbortController();
    const tuning = runTuning(fake.api(), (await offerFor(NEAR, [50, 250])).offer, () => {}, controller.signal);
    await until(() => started().length === 4);
    controller.abort();
    assert.match((await tuning).conclusion, /unchanged\. The run was cancelled\.$/);
    assert.deepEqual(
      started()
        .slice(3)
        .map(({ sql, isCancelled }) => [sql.split(' ')[0], isCancelled]),
      [
        ['CREATE', true],
        ['CALL', undefined],
      ],
    );
  });

  it('runs nothing without an estimate, or where a chunk needs more than temporary definitions', async () => {
    await assert.rejects(offerFor(`DECLARE n INT64; CALL d.p(n); ${NEAR} + n`, [1]), /CALL d.p\(n\)`, which is not safe to run/);
    await assert.rejects(
      offerFor(`CREATE TEMP TABLE t AS SELECT 1 AS id, 1 AS x; DELETE t WHERE x = 2; ${NEAR.replace('d.b', 't')}`, [1]),
      /DELETE t/,
    );
    fake.onDryRun = () => dryRun(0, { totalBytesProcessedAccuracy: 'UNKNOWN' });
    await assert.rejects(offerFor(NEAR, [1]), /Nothing was run. Size and cost unknown/);
    assert.deepEqual(started(), []);
  });

  for (const sql of [
    `DECLARE least_x INT64 DEFAULT 1; DELETE d.pairs WHERE TRUE; ${NEAR} WHERE a.x >= least_x`,
    'INSERT d.pairs SELECT a.id, b.id FROM d.a AS a FULL JOIN d.b AS b ON a.x = b.x',
    'CREATE TEMP TABLE t AS SELECT id, x FROM d.b; SELECT a.id, COUNT(*) AS n FROM d.a AS a JOIN t ON a.x < t.x GROUP BY 1',
  ]) {
    it(`gives the join's rows at the full size, and changes no table: ${sql}`, async () => {
      fake.onDryRun = () => dryRun(GIB, { schema: { fields: [{ name: 'id' }, { name: 'id_1' }] } });
      const { offer } = await offerFor(sql, [30], { chunks: 3 });
      const setUp =
        'CREATE TABLE d.a AS SELECT i AS id, i AS x FROM range(1, 4) t(i); CREATE TABLE d.b AS FROM d.a; CREATE TABLE d.pairs AS SELECT 7::BIGINT AS id, 7::BIGINT AS other';
      await withWarehouse(setUp, async (warehouse) => {
        const before = await warehouse.snapshot();
        const steps = [...offer.setUp, ...offer.trials].map((step) => step.sql);
        const { result, tables } = await outcomeOf(warehouse, `${steps.join(';\n')}; SELECT * FROM bqopt2_trial`);
        assert.deepEqual([tables, result.rows.length], [before, sql.includes('COUNT') ? 2 : 3]);
      });
    });
  }

  describe('The choice', () => {
    const bestOf = (small, large) =>
      choiceFrom([trialFrom(10, jobsIn(small, 'job')[0]), trialFrom(20, jobsIn(large, 'job')[0])], { size: 10, buckets: 160 })
        .best;
    const small = job(joinPlan(), { elapsedMs: MINUTE });

    it('leaves out time in the queue, before the start and after it', () => {
      assert.equal(bestOf(small, job(joinPlan(), { elapsedMs: MINUTE, statistics: { creationTime: START - 10 * MINUTE } })), 20);
      const timeline = [
        { elapsedMs: 4 * MINUTE, totalSlotMs: 0, estimatedRunnableUnits: 50 },
        { elapsedMs: 5 * MINUTE, totalSlotMs: 1e7 },
      ];
      assert.equal(bestOf(small, job(joinPlan(), { elapsedMs: 5 * MINUTE, query: { timeline } })), 20);
      assert.equal(bestOf(small, job(joinPlan(), { elapsedMs: 5 * MINUTE })), 10);
    });

    it('rules out a faster size with a spill, a deep chain or a failure, and decides nothing by one with no plan', () => {
      const chain = [repartition(3, 2), repartition(4, 3), repartition(5, 4)];
      const flawed = [
        job(joinPlan({ spilled: GIB })),
        job(joinPlan({}, chain)),
        job(joinPlan(), { error: { reason: 'resourcesExceeded', message: 'No' } }),
        job([]),
      ];
      assert.deepEqual(
        flawed.map((large) => bestOf(small, large)),
        [10, 10, 10, undefined],
      );
      assert.equal(bestOf(flawed[0], flawed[0]), undefined);
    });
  });
});

describe("The dry run of a split's parts", () => {
  let fake;
  eachWithFake((started) => (fake = started));
  const check = async () => {
    const script = readScript(NEAR);
    return checkSplit(new DryRuns(fake.api()), script, await splitAt(script, undefined, { chunks: 4 }), {}, 6.25, NEVER);
  };

  it('sends plain queries over tables that exist, and prices the script by them', async () => {
    const { isAccepted, message } = await check();
    assert.ok(isAccepted);
    assert.match(message, /Staging reads 2 GiB .* 4 chunks bring that to 7 GiB/);
    const units = fake.dryRuns.flatMap((sql) => readScript(sql).units);
    assert.deepEqual(
      units.map(({ statement }) => statement.kind),
      Array(3).fill('query-statement'),
    );
    assert.doesNotMatch(fake.dryRuns.join(), /FROM bqopt|bqopt_start/);
  });

  it('says which part BigQuery rejects', async () => {
    fake.onDryRun = (sql) =>
      sql.includes('JOIN') ? failure(400, 'invalidQuery', 'No matching signature at [1:1]') : dryRun(GIB);
    assert.deepEqual(await check(), {
      isAccepted: false,
      message: 'Dry run of the query of a chunk. BigQuery rejects it: No matching signature',
    });
  });
});
