import { counted, formatBytes, formatDuration } from '../../format/figures';
import { spilledBytesOf } from '../../jobs/findings/spill';
import { StageGraph } from '../../jobs/graph';
import { maxOf, sumOf } from '../../format/collections';
import { elapsedOf, type Job } from '../../jobs/job';
import { slotUseOf } from '../../jobs/timeline';

/** Even a tiny stage can spill a few bytes. */
const SPILL_BYTES = 1024 ** 2;
/** A repartition that reads another's output, twice over. */
const DEEP_CHAIN = 3;

export interface Trial {
  /** In buckets. */
  size: number;
  /** Without `queuedMs`. */
  runMs?: number;
  /** Before it started, and while it had work and no slot. */
  queuedMs: number;
  /** Buckets a second. */
  throughput?: number;
  spilledBytes?: number;
  /** Why this size is ruled out. */
  flaw?: string;
}

export interface Tuning {
  trials: Trial[];
  /** Absent where every size has a flaw. */
  best?: number;
  buckets: number;
  bytesBilled: number;
  conclusion: string;
}

export function trialFrom(size: number, job: Job): Trial {
  const graphs = [job, ...job.children].map((each) => new StageGraph(each));
  const spilledBytes = sumOf(graphs.map(spilledBytesOf));
  const chain = maxOf(graphs.flatMap((graph) => graph.repartitionChains()).map(({ length }) => length)) ?? 0;
  const starved = graphs
    .flatMap((graph) => slotUseOf(graph.job.timeline))
    .filter(({ slots, waiting = 0 }) => slots < 1 && waiting >= 1);
  const starvedMs = sumOf(starved.map(({ fromMs, toMs }) => toMs - fromMs)) ?? 0;
  const elapsedMs = job.error ? undefined : elapsedOf(job);
  const runMs = elapsedMs === undefined ? undefined : Math.max(1, elapsedMs - starvedMs);
  const flaws = [
    job.error && `failed: ${job.error.message}`,
    (spilledBytes === undefined || runMs === undefined) && 'has no plan to judge it by',
    (spilledBytes ?? 0) >= SPILL_BYTES && `spilled ${formatBytes(spilledBytes ?? 0)}`,
    chain >= DEEP_CHAIN && `had ${chain} repartitions in a row`,
  ];
  return {
    size,
    runMs,
    queuedMs: (elapsedOf({ startMs: job.createdMs, endMs: job.startMs }) ?? 0) + starvedMs,
    throughput: runMs && size / (runMs / 1000),
    spilledBytes,
    flaw: flaws.find((flaw) => typeof flaw === 'string'),
  };
}

/** Whether a larger chunk can only do worse. */
export function endsTrials({ spilledBytes = 0, runMs }: Trial): boolean {
  return runMs === undefined || spilledBytes >= SPILL_BYTES;
}

export function tuningFrom(trials: Trial[], buckets: number, bytesBilled: number): Tuning {
  const [best] = trials.filter(({ flaw }) => !flaw).sort((first, second) => (second.throughput ?? 0) - (first.throughput ?? 0));
  const [smallest] = trials;
  const chunks = Math.ceil(buckets / (best?.size ?? 1));
  const conclusion = best
    ? `${counted(best.size, 'bucket')} a chunk is the fastest size with no spill and no deep repartition: ${counted(chunks, 'chunk')}, in about ${formatDuration(chunks * (best.runMs ?? 0))}.`
    : `No size ran cleanly, so the script is unchanged. The smallest, ${smallest?.size ?? 0}, ${smallest?.flaw?.replace(/\.$/, '') ?? ''}.${smallest?.spilledBytes ? ' Try smaller sizes, or split again into more chunks.' : ''}`;
  return { trials, best: best?.size, buckets, bytesBilled, conclusion };
}
