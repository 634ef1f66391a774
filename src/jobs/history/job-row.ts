import type { Accuracy } from '../../format/prices';
import type { Job } from '../job';

export const JOB_ORDERS = { recent: 'Most recent', slotMs: 'Slot time', bytes: 'Bytes', spilledBytes: 'Spill' };
export type JobOrder = keyof typeof JOB_ORDERS;

/** A job, or the runs of one query with their totals. */
export interface JobRow extends Partial<Record<JobOrder | 'dollars', number>> {
  /** The job's among the known runs. For a group, its last run's. */
  key: string;
  /** The start of its SQL, or what else it is. */
  title: string;
  figures: string;
  /** Of `dollars`, where that is not exact. */
  accuracy?: Accuracy;
  state?: Job['state'];
  /** Empty for a single job. */
  runs: JobRow[];
}
