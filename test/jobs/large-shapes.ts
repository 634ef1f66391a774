import { times } from '../../scripts/bench/shapes';
import { generatedPlan } from './plan-generator';
import { GIB, job, joinPlan, largePlan, ORDERS_SQL, readStage, repartition, stage } from './synthetic';

const jsonLines = (rows: object[]): string => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

function row(index: number): object {
  return {
    job_id: `job_${index}`,
    state: 'DONE',
    creation_time: '2026-01-05 09:00:00',
    start_time: '2026-01-05 09:00:01',
    end_time: '2026-01-05 09:00:09',
    total_slot_ms: 1000 + index,
    total_bytes_billed: GIB + index,
    query: `SELECT total FROM shop.orders WHERE id = ${index}`,
  };
}

/** Each join takes the one before it and one more table. */
function joinChain(joins: number, tableOf: (index: number) => string, keyOf = (index: number) => `k${index}`): object {
  const scan = (id: number, index: number) =>
    stage(id, 'Input', { steps: [`READ: $${index + 1}:${keyOf(index)} | FROM example-project.shop.${tableOf(index)}`] });
  const stages = [scan(0, 0)];
  for (let index = 1; index <= joins; index++) {
    const [left, right] = [2 * index - 2, 2 * index - 1];
    const join = `JOIN: INNER HASH JOIN EACH  WITH EACH  ON $1 = $${index + 1}`;
    const steps = [readStage(left, '$1'), readStage(right, `$${index + 1}`), join];
    stages.push(scan(right, index), stage(2 * index, 'Join+', { inputs: [left, right], steps }));
  }
  const clauses = times(
    joins,
    (at) => `JOIN shop.${tableOf(at + 1)} AS a${at + 1} ON a0.${keyOf(0)} = a${at + 1}.${keyOf(at + 1)}`,
  );
  return job(stages, { sql: [`SELECT a0.${keyOf(0)} FROM shop.${tableOf(0)} AS a0`, ...clauses].join('\n') });
}

/** As a template's loop writes it: one table, grouped once for each value of a filter. */
function unionOfOneTable(branches: number): object {
  const stages = times(branches, (index) => {
    const [key, kind, grouped, count] = [1, 2, 3, 4].map((offset) => `$${4 * index + offset}`);
    const steps = [
      `READ: ${key}:region, ${kind}:kind | FROM example-project.shop.events | WHERE equal(${kind}, 'kind${index}')`,
      `AGGREGATE: GROUP BY ${grouped} := ${key} | ${count} := COUNT_STAR()`,
    ];
    return stage(index, 'Input', { steps });
  });
  const sql = times(branches, (index) => `SELECT region, COUNT(*) AS n FROM shop.events WHERE kind = 'kind${index}' GROUP BY 1`);
  return job([...stages, stage(branches, 'Output', { inputs: times(branches, Number) })], { sql: sql.join('\nUNION ALL\n') });
}

/** Files of jobs, each with the smaller of the two sizes that it is measured at. */
export const JOB_SHAPES: Record<string, { size: number; hasManyJobs?: boolean; text: (size: number) => string }> = {
  'jobs with plans': {
    hasManyJobs: true,
    size: 200,
    text: (size) => jsonLines(times(size, (index) => job(joinPlan({ spilled: GIB }), { id: `job_${index}`, sql: ORDERS_SQL }))),
  },
  'jobs without plans': { hasManyJobs: true, size: 5000, text: (size) => jsonLines(times(size, row)) },
  'children of one script': {
    size: 5000,
    text: (size) => jsonLines(times(size, (index) => ({ ...row(index), parent_job_id: 'script' }))),
  },
  'spaces in one query': {
    hasManyJobs: true,
    size: 100_000,
    text: (size) => jsonLines([row(0), { ...row(1), query: `SELECT${' '.repeat(size)}1` }]),
  },
  'stages in a tree': { size: 500, text: (size) => jsonLines([job(largePlan(size))]) },
  'repartitions in a row': {
    size: 490,
    text: (size) =>
      jsonLines([job([...joinPlan().slice(0, 3), ...times(size, (at) => repartition(at + 3, at + 2))], { sql: ORDERS_SQL })]),
  },
  'joins in a chain': { size: 200, text: (size) => jsonLines([joinChain(size, (index) => `t${index}`)]) },
  'joins of one table': { size: 100, text: (size) => jsonLines([joinChain(size, () => 'events')]) },
  'equal joins of one table': {
    size: 100,
    text: (size) =>
      jsonLines([
        joinChain(
          size,
          () => 'events',
          () => 'id',
        ),
      ]),
  },
  'branches on one table': { size: 200, text: (size) => jsonLines([unionOfOneTable(size)]) },
  'branches that join five tables': { size: 50, text: (size) => jsonLines([generatedPlan(1, size).job]) },
};
