import assert from 'node:assert/strict';
import { estimateFrom, figureLabel, labelOf, totalOf } from '../../src/bigquery/dry-run/estimate';
import { plannedDryRuns } from '../../src/bigquery/dry-run/request';
import { compare } from '../../src/jobs/compare';
import { jobsIn } from '../../src/jobs/read/jobs';
import { readScript } from '../../src/semantics/script';
import { dryRun } from '../bigquery/fake';
import { lastRunsAfter, listOf } from './history';
import { GIB, job, MINUTE, reportOn, scriptJobs } from './synthetic';

const TIB = 1024 * GIB;
const TRAIN = "CREATE OR REPLACE MODEL d.m OPTIONS (model_type = 'kmeans') AS SELECT x FROM d.t";
const FAILED = { error: { reason: 'invalidQuery', message: 'No.' } };

const billed = (tib, statementType, more = {}) =>
  job([], { ...more, query: { statementType, totalBytesBilled: String(tib * TIB), totalBytesProcessed: String(tib * TIB) } });
const script = (tib, children, more) =>
  billed(tib, 'SCRIPT', { id: 'script', statistics: { numChildJobs: String(children) }, ...more });
const child = (tib, type, more) => billed(tib, type, { id: type, statistics: { parentJobId: 'script' }, ...more });
const model = billed(1, 'CREATE_MODEL');

describe('The cost of', () => {
  const cases = {
    'a model': [[model], 'at most $312.50'],
    'a model on a reservation': [
      [billed(1, 'CREATE_MODEL', { statistics: { reservationId: 'p:EU.ml', totalSlotMs: String(6000 * MINUTE) } })],
      '$6.00',
    ],
    'a query that only speaks of a model': [[billed(1, 'SELECT', { sql: "SELECT 'create model'" })], '$6.25'],
    'a script with a model among its children': [
      [script(3, 2, { sql: TRAIN }), child(1, 'CREATE_MODEL'), child(2, 'SELECT')],
      'at most $325.00',
    ],
    'the same children alone': [[child(1, 'CREATE_MODEL'), child(2, 'SELECT')], 'at most $325.00'],
    'the same script alone': [[script(3, 2, { sql: TRAIN })], 'at most $937.50'],
    'a failed script alone': [[script(0, 2, FAILED)], 'unknown'],
    'a failed script with its children': [[script(0, 2, FAILED), child(2, 'INSERT'), child(0, 'SELECT', FAILED)], '$12.50'],
    'a failed script with some of them': [[script(0, 3, FAILED), child(2, 'INSERT')], 'at least $12.50'],
    'a failed script with only the child that failed': [[script(0, 3, FAILED), child(0, 'SELECT', FAILED)], 'unknown'],
    'a failed query': [[billed(0, 'SELECT', FAILED)], '$0.00'],
    'a failed query that reports no bytes': [
      [{ job_id: 'a', job_type: 'QUERY', state: 'DONE', error_result: FAILED.error }],
      '$0.00',
    ],
    'a load': [[{ job_id: 'a', job_type: 'LOAD', state: 'DONE', total_slot_ms: 6000 * MINUTE }], '$0.00'],
    'a copy': [[{ job_id: 'a', job_type: 'COPY', state: 'DONE' }], '$0.00'],
    'a load on a reservation': [
      [{ job_id: 'a', job_type: 'LOAD', total_slot_ms: 6000 * MINUTE, reservation_id: 'p:EU.etl' }],
      '$6.00',
    ],
    'a cancelled query': [[billed(0, 'SELECT', { error: { reason: 'stopped', message: 'Cancelled.' } })], 'unknown'],
    'a running query': [[billed(0, 'SELECT', { state: 'RUNNING' })], 'unknown'],
  };
  for (const [name, [jobs, expected]] of Object.entries(cases))
    it(name, () => assert.equal(reportOn(...jobs).figures.find(({ label }) => label === 'Cost').value, expected));

  it('runs in a list is only as sure as each', () => {
    const figuresOf = (...jobs) => listOf(jobs).queries().rows[0].figures;
    assert.match(figuresOf(model), /^at most \$312\.50/);
    assert.doesNotMatch(figuresOf(script(0, 2, FAILED)), /\$|0 B/);
    assert.match(figuresOf(script(1, 2), script(0, 2, { ...FAILED, id: 'again' })), /^2 runs, 1 failed · at least \$6\.25/);
  });

  it('two runs is compared only where both are known', () => {
    const { rows, caveats } = compare(reportOn(script(0, 2, FAILED)), reportOn(model));
    const { beforeText, afterText, change } = rows.find(({ key }) => key === 'dollars');
    assert.deepEqual([beforeText, afterText, change], ['unknown', 'at most $312.50', '']);
    assert.match(caveats.join(), /not known whether both runs used the same reservation/);
  });

  it("a model's dry run is at the model's rate, in a total too, and never nothing", () => {
    const read = readScript(`${TRAIN}; SELECT x FROM d.t`);
    const [training, query] = plannedDryRuns(read);
    const estimated = (planned, bytes, statementType) => ({
      ...planned,
      estimate: estimateFrom(read, planned, { job: jobsIn(dryRun(bytes, { statementType }), 'job')[0] }),
    });
    const parts = [estimated(training, TIB, 'CREATE_MODEL'), estimated(query, TIB, 'SELECT')];
    assert.deepEqual(
      [...parts, estimated(training, 0, 'CREATE_MODEL')].map(({ estimate }) => labelOf(estimate, false, 6.25)),
      ['1 TiB (up to $312.50, because it trains a model)', '1 TiB ($6.25)', 'Size and cost unknown'],
    );
    assert.equal(figureLabel(totalOf(parts), 6.25), '2 TiB (up to $318.75, because it trains a model)');
  });
});

describe("A loop's worst run", () => {
  for (const [spills, title] of [
    [[3, 48, 2], '48 GiB spilled to disk'],
    [[0.2, 900, 0.5], '900 GiB spilled to disk'],
  ]) {
    it(`spilled most of ${spills.join(', ')} GiB, whichever used the most slots`, () => {
      const jobs = scriptJobs(spills.map((gib) => Math.round(gib * GIB)));
      jobs[1].statistics.query.queryPlan[2].slotMs = String(99 * MINUTE);
      const finding = reportOn(...jobs).findings.find(({ rule }) => rule === 'spill');
      assert.deepEqual([finding.title, finding.severity, finding.child], [title, 'warning', 2]);
    });
  }

  it('is the one that failed, for the mark in the editor', () => {
    const jobs = scriptJobs([2 * GIB, 0]);
    jobs[1].status.errorResult = { reason: 'resourcesExceeded', message: 'Out of shuffle.' };
    assert.equal(lastRunsAfter(jobs, jobs[1].configuration.query.query)[0].job.state, 'failed');
  });
});
