import { sumOf } from '../format/collections';
import { accuracyOfSum, dollarsForBytes, dollarsForSlots, type Accuracy, type Prices } from '../format/prices';
import type { Job } from './job';

const FREE_TYPES = ['LOAD', 'COPY', 'EXTRACT'];
const ACCURACIES: Record<string, Accuracy | undefined> = { UPPER_BOUND: 'at most', LOWER_BOUND: 'at least' };

export interface Cost {
  dollars: number;
  basis: 'bytes' | 'slot-hours';
  /** Undefined if the cost is exact. */
  accuracy?: Accuracy;
  /** The bytes that are priced as training a model. */
  modelBytes?: number;
}

export function costOf(job: Job, prices: Prices): Cost | undefined {
  if (reservationOf(job))
    return job.slotMs === undefined
      ? undefined
      : { dollars: dollarsForSlots(job.slotMs, prices.perSlotHour), basis: 'slot-hours' };
  const bytes = bytesOf(job, job.isDryRun ? 'bytesProcessed' : 'bytesBilled');
  if (bytes === undefined) return undefined;
  // If some child jobs are missing, any of the script's bytes may have been used to train the model.
  const modelBytes =
    !hasAllChildren(job) && trainsModel(job)
      ? bytes
      : sumOf(job.children.filter(trainsModel).map(({ bytesBilled }) => bytesBilled));
  const accuracy = accuracyOfSum([accuracyOf(job), modelBytes ? 'at most' : 'exactly']);
  return {
    dollars: dollarsForBytes(bytes, prices.perTiB, modelBytes),
    basis: 'bytes',
    ...(accuracy !== 'exactly' && { accuracy }),
    ...(modelBytes && { modelBytes }),
  };
}

/** For a script that does not report the figure, returns the sum of its child jobs. */
export function bytesOf(job: Job, figure: 'bytesBilled' | 'bytesProcessed'): number | undefined {
  if (figure === 'bytesProcessed' && job.accuracy === 'UNKNOWN') return undefined;
  const childCount = job.childCount ?? job.children.length;
  if (figure === 'bytesBilled' && !job.isDryRun && isFree(job, job.error?.reason, childCount)) return job.bytesBilled ?? 0;
  const ofChildren = sumOf(job.children.map((child) => child[figure]));
  return job[figure] ?? (ofChildren === 0 && accuracyOf(job) !== 'exactly' ? undefined : ofChildren);
}

/** Whether a job without billed bytes was free. A stopped job may be billed, and so are a failed script's earlier statements. */
export function isFree(
  { isCacheHit, type, state, statementType }: Pick<Job, 'isCacheHit' | 'type' | 'state' | 'statementType'>,
  errorReason: string | undefined,
  childCount: number,
): boolean {
  if (isCacheHit || FREE_TYPES.includes(type)) return true;
  return state === 'failed' && errorReason !== 'stopped' && statementType !== 'SCRIPT' && childCount === 0;
}

/** How accurate a job's byte count is. A failed statement is not billed, so its bytes count as known. */
export function accuracyOf(job: Job): Accuracy {
  if (job.bytesBilled !== undefined || job.children.length === 0) return ACCURACIES[job.accuracy ?? ''] ?? 'exactly';
  const isKnown = ({ bytesBilled, state }: Job): boolean => bytesBilled !== undefined || state === 'failed';
  return hasAllChildren(job) && job.children.every(isKnown) ? 'exactly' : 'at least';
}

export function trainsModel({ statementType = 'SCRIPT', sql = '' }: Pick<Job, 'statementType' | 'sql'>): boolean {
  return statementType === 'SCRIPT' ? /\bCREATE\s+(OR\s+REPLACE\s+)?MODEL\b/i.test(sql) : statementType === 'CREATE_MODEL';
}

/** A script's own record may not name the reservation that its statements ran on. */
export function reservationOf(job: Job): string | undefined {
  return [job, ...job.children].find(({ reservation }) => reservation)?.reservation;
}

export function mayHideReservation(job: Job): boolean {
  return job.statementType === 'SCRIPT' && !job.isDryRun && job.children.length === 0 && !job.reservation;
}

function hasAllChildren({ children, childCount = 0 }: Job): boolean {
  return children.length > 0 && children.length >= childCount;
}
