import { counted, formatBytes, formatDuration, withFullStop } from '../../format/figures';
import { causeOf } from '../../jobs/findings/failure';
import { spilledBytesOf } from '../../jobs/findings/spill';
import { StageGraph } from '../../jobs/graph';
import { maxOf, sumOf } from '../../format/collections';
import { elapsedOf, type Job } from '../../jobs/job';
import { slotUseOf } from '../../jobs/timeline';
import { timeLimitWarning } from './time-limit';

/** Even a tiny stage can spill a few bytes. */
const SPILL_BYTES = 1024 ** 2;
/** This many repartitions in a row mean that a chunk is too large. */
const DEEP_CHAIN = 3;

export interface Trial {
  /** In buckets. */
  size: number;
  /** The elapsed time without `queuedMs`. */
  runMs?: number;
  /** The time before the job started, and while it had work but no slot. */
  queuedMs: number;
  /** Buckets per second. */
  throughput?: number;
  spilledBytes?: number;
  bytesBilled?: number;
  /** Why this size is not chosen. */
  flaw?: string;
  /** Whether that flaw, such as a rate limit, says nothing about the size. */
  isInconclusive?: boolean;
}

export interface Tuning {
  trials: Trial[];
  /** Undefined if every size has a flaw, or the trials are incomplete. */
  best?: number;
  /** The best size of incomplete trials. It is applied only if the user asks. */
  bestSoFar?: number;
  buckets: number;
  /** An upper bound. */
  bytesBilled: number;
  /** Whether a job was stopped or did not report its bytes, so that the whole cap is counted. */
  isBillHidden?: boolean;
  /** What the other jobs billed. */
  knownBytes?: number;
  isReserved?: boolean;
  isIncomplete?: boolean;
  conclusion: string;
  /** Present if the whole script would run into a time limit. */
  warning?: string;
}

interface Run {
  /** The script's current chunk size. */
  size: number;
  buckets: number;
  stagingMs?: number;
  /** Why it ended early. */
  stop?: string;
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
    (spilledBytes === undefined || runMs === undefined) && 'has no query plan',
    (spilledBytes ?? 0) >= SPILL_BYTES && `spilled ${formatBytes(spilledBytes ?? 0)}`,
    chain >= DEEP_CHAIN && `had ${chain} repartitions in a row`,
  ];
  // A job can also time out because it had too few slots.
  const cause = causeOf(job);
  const hasWaited = cause?.rule === 'timeout-failure' && (!job.slotMs || starvedMs > (elapsedOf(job) ?? 0) / 2);
  const hasFailedBySize = cause?.nature === 'size' && !hasWaited;
  return {
    size,
    runMs,
    queuedMs: (elapsedOf({ startMs: job.createdMs, endMs: job.startMs }) ?? 0) + starvedMs,
    throughput: runMs && size / (runMs / 1000),
    spilledBytes,
    flaw: flaws.find((flaw) => typeof flaw === 'string'),
    isInconclusive:
      (spilledBytes ?? 0) < SPILL_BYTES && (job.error ? !hasFailedBySize : spilledBytes === undefined || runMs === undefined),
  };
}

/** Returns true if a larger chunk can only do worse, or if no size can be chosen whatever the next trial shows. */
export function endsTrials({ spilledBytes = 0, runMs, isInconclusive = false }: Trial): boolean {
  return isInconclusive || runMs === undefined || spilledBytes >= SPILL_BYTES;
}

export function choiceFrom(
  trials: Trial[],
  { size, buckets, stagingMs = 0, stop }: Run,
): Pick<Tuning, 'best' | 'bestSoFar' | 'isIncomplete' | 'conclusion' | 'warning'> {
  const outcomeOf = (trial: Trial | undefined): string => `size ${trial?.size ?? 0} ${trial?.flaw?.replace(/\.$/, '') ?? ''}.`;
  const inconclusive = trials.find(({ isInconclusive }) => isInconclusive);
  const cause = inconclusive ? `The trial of ${outcomeOf(inconclusive)} That does not show whether the size is good.` : stop;
  const incomplete = cause && `The trials are incomplete, so the script is unchanged. ${withFullStop(cause)}`;
  const [best] = trials.filter(({ flaw }) => !flaw).sort((first, second) => (second.throughput ?? 0) - (first.throughput ?? 0));
  const [smallest] = trials;
  if (!best && incomplete) return { isIncomplete: true, conclusion: incomplete };
  if (!best)
    return {
      conclusion: `No size ran cleanly, so the script is unchanged. Even ${outcomeOf(smallest)}${smallest?.spilledBytes ? ' Try smaller sizes, or split again into more chunks.' : ''}`,
    };
  const [chunks, before] = [Math.ceil(buckets / best.size), Math.ceil(buckets / size)];
  const loopMs = chunks * (best.runMs ?? 0);
  const caution =
    chunks > before ? ` The script had ${counted(before, 'chunk')}, and with on-demand pricing more chunks can cost more.` : '';
  const conclusion = `Size ${best.size} is the fastest size ${incomplete ? 'so far' : 'tried'} with no spill and no deep repartition: ${counted(chunks, 'chunk')}, in about ${formatDuration(loopMs)}.${caution}`;
  const warning = timeLimitWarning(stagingMs + loopMs, chunks > 1 && best === trials.findLast((trial) => !trial.isInconclusive));
  // If the trials are incomplete, a small size would win only because it ran first, and smaller chunks bill more.
  return incomplete
    ? { bestSoFar: best.size, isIncomplete: true, conclusion: `${incomplete} ${conclusion}`, warning }
    : { best: best.size, conclusion, warning };
}
