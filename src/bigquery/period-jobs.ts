import pLimit from 'p-limit';
import { formatMoment } from '../format/dates';
import { counted, listed } from '../format/figures';
import { InputError } from '../format/input-error';
import type { JobSink } from '../jobs/job';
import { eachJobIn } from '../jobs/read/jobs';
import type { Period } from '../workload/report';
import type { Api } from './api';
import { JobList, type Entry } from './job-list';
import { BigQueryError } from './problems';

/** BigQuery allows a user 100 calls of a method a second. */
const AT_ONCE = 8;
/** Reaching either limit takes ten minutes or more. Each script needs a call of its own. */
const LIMITS = { jobs: 250_000, calls: 20_000 };
/** Until this share of the limits is used, the rate of jobs says little about the whole period. */
const ENOUGH_TO_FORECAST = 0.02;

export interface ListingProgress {
  jobs: number;
  /** How much of the work is done, from 0 to 1. */
  share: number;
  /** Whether, at this rate, the listing will reach a limit before it covers the period. */
  isTooLarge: boolean;
}

export interface ListingOptions {
  onProgress?: (progress: ListingProgress) => void;
  signal?: AbortSignal;
  /** The listing stops after the page that reaches one of these limits. */
  limits?: Partial<typeof LIMITS>;
}

export interface Listing {
  /** A script and its child jobs count as one job. */
  jobs: number;
  /** The part of the period asked for that was read. */
  period: Period;
  /** Whether jobs that the user may see are missing. */
  isPartial: boolean;
  /** Whether it stopped at a limit, which the summary query does not have. */
  isTooLarge: boolean;
  isOwnOnly: boolean;
  /** What is missing and why, a sentence or two each. */
  notes: string[];
}

/** Passes all users' jobs of a period to `sink`, with the child jobs of scripts. It is free. The notes say what is missing. */
export async function listPeriod(api: Api, period: Period, sink: JobSink, options: ListingOptions): Promise<Listing> {
  const ended = new AbortController();
  const signal = AbortSignal.any([ended.signal, options.signal ?? []].flat());
  const reading = new PeriodReading(new JobList(api, signal), period, sink, options);
  try {
    await reading.read();
  } catch (error) {
    // After an outage late in a long listing, the jobs that have arrived are kept.
    if (!(error instanceof BigQueryError) || reading.jobs === 0) throw error;
    reading.failure = error.message;
  } finally {
    ended.abort();
  }
  return reading.result(api.target.project);
}

class PeriodReading {
  jobs = 0;
  failure?: string;
  private isTooLarge = false;
  private records = 0;
  /** The creation time of the oldest job so far. */
  private oldestMs: number;
  private readonly unreadable: string[] = [];
  private incompleteScripts = 0;
  private readonly limits: typeof LIMITS;

  constructor(
    private readonly list: JobList,
    private readonly period: Period,
    private readonly sink: JobSink,
    private readonly options: ListingOptions,
  ) {
    this.oldestMs = period.endMs;
    this.limits = { ...LIMITS, ...options.limits };
  }

  async read(): Promise<void> {
    const { startMs, endMs } = this.period;
    // The API includes both ends.
    for await (const { items, next } of this.list.pages({ minCreationTime: startMs, maxCreationTime: endMs - 1 })) {
      for (const entry of items) {
        if (this.take(entry)) this.jobs++;
        this.oldestMs = Math.min(this.oldestMs, Number(entry.statistics?.creationTime ?? Infinity));
      }
      this.tellProgress();
      const scripts = items.filter(mayHaveChildren);
      let left = scripts.length;
      await pLimit(AT_ONCE)
        .map(scripts, (script) => this.readChildren(script).then(() => left--))
        .finally(() => (this.incompleteScripts += left));
      this.isTooLarge = next !== undefined && this.used >= 1;
      if (this.isTooLarge) return;
    }
  }

  result(project: string): Listing {
    const { jobs, failure, isTooLarge, unreadable, incompleteScripts, list, period } = this;
    const hasStopped = isTooLarge || failure !== undefined;
    const startMs = hasStopped ? this.oldestMs : period.startMs;
    const before = `Jobs before ${formatMoment(startMs)} UTC are missing`;
    const gaps = [
      isTooLarge && `${before}: ${project} has too many jobs to list. The summary query covers them all.`,
      failure !== undefined && `${before}. ${failure}`,
      list.unreachable.size > 0 && `Jobs in ${listed([...list.unreachable])} are missing, because BigQuery could not reach them.`,
      unreadable.length > 0 && `Skipped ${counted(unreadable.length, 'job')} that could not be read. ${unreadable[0] ?? ''}`,
      incompleteScripts > 0 &&
        `Not all statements of ${counted(incompleteScripts, 'script')} could be listed. Their cost is counted under the script.`,
    ].filter((note) => note !== false);
    const ownOnly = `Only your own jobs were listed. To see everyone's, ask for the role BigQuery Resource Viewer (roles/bigquery.resourceViewer) on ${project}, which has the permission bigquery.jobs.listAll.`;
    return {
      jobs,
      period: { ...period, startMs },
      isPartial: gaps.length > 0,
      isTooLarge,
      isOwnOnly: list.isOwnOnly,
      notes: list.isOwnOnly ? [ownOnly, ...gaps] : gaps,
    };
  }

  /** Child jobs are not filtered by time, because a statement may begin after the period ends. */
  private async readChildren({ jobReference, statistics }: Entry): Promise<void> {
    const expected = Number(statistics?.numChildJobs ?? NaN);
    let found = 0;
    try {
      for await (const { items } of this.list.pages({ parentJobId: jobReference?.jobId })) {
        for (const entry of items) this.take(entry);
        found += items.length;
        this.tellProgress();
        if (found >= expected || found >= this.limits.jobs) break;
      }
      if (found < expected) this.incompleteScripts++;
    } catch (error) {
      if (!(error instanceof BigQueryError) || error.kind !== 'request') throw error;
      this.incompleteScripts++;
    }
  }

  private take(entry: Entry): boolean {
    this.records++;
    try {
      eachJobIn(entry, `Job ${entry.jobReference?.jobId ?? ''}`, this.sink);
      return true;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.unreadable.push(error.message);
      return false;
    }
  }

  /** How much of the limits is used. At 1, a limit is reached. */
  private get used(): number {
    return Math.max(this.records / this.limits.jobs, this.list.calls / this.limits.calls);
  }

  private tellProgress(): void {
    const { period, used, jobs } = this;
    const covered = (period.endMs - this.oldestMs) / (period.endMs - period.startMs);
    const share = Math.min(1, Math.max(covered, used));
    this.options.onProgress?.({ jobs, share, isTooLarge: used >= ENOUGH_TO_FORECAST && used > covered });
  }
}

function mayHaveChildren({ statistics }: Entry): boolean {
  return Number(statistics?.numChildJobs ?? statistics?.query?.statementType === 'SCRIPT') > 0;
}
