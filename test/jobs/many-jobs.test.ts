import assert from 'node:assert/strict';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { StageGraph } from '../../src/jobs/graph';
import { intoFamilies, jobsIn } from '../../src/jobs/read/jobs';
import { wholeJobsIn } from '../../src/service/job-files';
import { reportsOf } from '../../src/service/plans';
import { JOB_SHAPES } from './large-shapes';
import { GIB, job, joinPlan, ORDERS_SQL, repartition, reportOn, START } from './synthetic';

describe('Very many jobs or stages', () => {
  const row = (index) => ({ job_id: `job_${index}`, total_bytes_billed: index, query: `SELECT ${index}` });

  it('gives a script of 150,000 children the start of its first', () => {
    const [child] = jobsIn({ ...row(0), parent_job_id: 'script' }, 'jobs');
    const children = Array.from({ length: 150_000 }, (_, index) => ({ ...child, id: `${index}`, startMs: START - index }));
    const [script, other] = intoFamilies(children);
    assert.deepEqual([script.startMs, script.children.length, other], [START - 149_999, 150_000, undefined]);
  });

  it('checks the SQL of every job with a plan and of the 1,000 most expensive others, and says so', () => {
    const planned = job(joinPlan(), { sql: ORDERS_SQL, query: { totalBytesBilled: '0' } });
    const jobs = jobsIn([planned, ...Array.from({ length: 1002 }, (_, index) => row(index + 1))], 'jobs');
    const [checked, problems] = [[], []];
    const check = (sql) => (checked.push(sql), []);
    assert.equal(reportsOf(jobs, DEFAULT_PRICES, check, (problem) => problems.push(problem)).length, 1003);
    assert.deepEqual([checked.length, ...checked.slice(0, 2)], [1001, ORDERS_SQL, 'SELECT 3']);
    assert.match(problems.join(), /2 cheaper queries were skipped/);
  });

  it('reports a job from its plan if the analysis of its SQL fails, and names it', () => {
    const jobs = jobsIn([job(joinPlan({ spilled: 40 * GIB }), { id: 'deep', sql: ORDERS_SQL }), row(1)], 'jobs');
    const problems = [];
    const check = (sql) => {
      if (sql === ORDERS_SQL) throw new RangeError('Maximum call stack size exceeded');
      return [];
    };
    const [deep, other] = reportsOf(jobs, DEFAULT_PRICES, check, (problem) => problems.push(problem));
    assert.deepEqual([deep.findings[0].rule, deep.sql, other.id], ['spill', ORDERS_SQL, 'job_1']);
    assert.match(problems.join(), /^Could not analyze the SQL of job deep /);
  });

  it('follows a run of 4,000 repartitions to its producer', () => {
    const moves = Array.from({ length: 4000 }, (_, index) => repartition(index + 3, index + 2));
    const graph = new StageGraph(jobsIn(job([...joinPlan().slice(0, 3), ...moves]), 'job')[0]);
    assert.deepEqual(graph.producersOf(graph.stages.at(-1)), [graph.stage(2)]);
    assert.deepEqual(graph.repartitionChains(), [graph.stages.slice(3)]);
  });

  const placesIn = (shape, size) => reportOn(JSON.parse(JOB_SHAPES[shape].text(size))).stages;
  const linesOf = ({ sql }) => sql.map(({ kind, line }) => `${kind} ${line}`).join();

  it('places each of 600 joins in a chain, also where all read one table', () => {
    for (const shape of ['joins in a chain', 'joins of one table'])
      assert.deepEqual(
        placesIn(shape, 600)
          .filter(({ name }) => name.includes('Join'))
          .map(linesOf),
        Array.from({ length: 600 }, (_, index) => `join ${index + 2}`),
      );
  });

  it('places each of 600 branches on one table by its filter', () =>
    assert.deepEqual(
      placesIn('branches on one table', 600).slice(0, -1).map(linesOf),
      Array.from({ length: 600 }, (_, index) => `aggregate ${2 * index + 1},scan ${2 * index + 1}`),
    ));

  it('names no place among 800 joins that look alike', () =>
    assert.ok(placesIn('equal joins of one table', 800).every(({ sql, candidates }) => sql.length + candidates.length === 0)));

  it("reads a step's kind in any case", () => {
    const stages = joinPlan().map((each) => ({
      ...each,
      steps: each.steps.map((step) => ({ ...step, kind: ` ${step.kind.toLowerCase()}` })),
    }));
    assert.equal(linesOf(reportOn(job(stages, { sql: ORDERS_SQL })).stages[2]), 'join 3');
  });

  it('refuses more jobs than there is memory for as plans', async () => {
    const text = '{"total_slot_ms":1}\n'.repeat(200_001);
    await assert.rejects(wholeJobsIn([{ name: 'jobs', text }]), /more than 200,000 jobs.*bqopt workload/);
  });
});
