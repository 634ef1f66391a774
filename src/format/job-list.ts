export const JOB_ORDERS = { dollars: 'Cost', recent: 'Most recent', slotMs: 'Slot time', bytes: 'Bytes', spilledBytes: 'Spill' };
export type JobOrder = keyof typeof JOB_ORDERS;

/** The path of the sample month of jobs, inside `examples/`. */
export const EXAMPLE_MONTH = 'workload/jobs.jsonl';

export function projectName(project: string): string {
  return project || 'Jobs without a project';
}
