import pLimit from 'p-limit';
import { listJobs, referenceTo, wholeJob } from '../bigquery/jobs';
import { InputError } from '../format/input-error';
import { jobRows } from '../jobs/history/groups';
import type { JobOrder, JobRow } from '../jobs/history/job-row';
import { keyOf, Runs } from '../jobs/history/runs';
import type { Job } from '../jobs/job';
import { lacksPlan } from '../jobs/notice';
import type { Model } from '../project/models/model';
import type { Script } from '../semantics/script';
import { lastRunsOf, type LastRun } from './last-run';
import type { Link, Session } from './session';

/** How often the newest jobs are listed again, so that a query just run elsewhere shows. */
const LIST_FRESH_MS = 60_000;
/** A job with less slot time than this is not fetched only to learn its spill. */
const WORTH_FETCHING_MS = 60_000;

/** The user's recent jobs, and their match to the statements in the editor. */
export class PastRuns {
  private readonly runs = new Runs();
  private listed = new Set<string>();
  private next?: string;
  private listedAt = -Infinity;
  /** The jobs whose plans and children have been asked for. */
  private completed = new Set<string>();
  /** Those of them that did not come. Only the user's own request asks for them again. */
  private readonly missed = new Set<string>();
  private matches = new WeakMap<Script, LastRun[]>();
  private readonly limit = pLimit(2);

  constructor(private readonly session: Session) {}

  /** Another connection has other jobs. */
  forgetList(): void {
    [this.listed, this.completed, this.next, this.listedAt] = [new Set(), new Set(), undefined, -Infinity];
  }

  /** Answers from what is known, and fetches in the background what would better it. */
  of(script: Script, model: Model | undefined): LastRun[] {
    const { catalog, link } = this.session;
    const matches = this.matches.get(script) ?? lastRunsOf(script, this.runs, catalog, model);
    this.matches.set(script, matches);
    if (link) this.refresh(link, matches).catch((error: unknown) => this.session.reportQuietly(link, error));
    return matches;
  }

  async rows(
    link: Link,
    signal: AbortSignal,
    order: JobOrder,
    load: 'first' | 'next' | undefined,
  ): Promise<{ rows: JobRow[]; hasMore: boolean }> {
    const { runs } = this;
    if (load === 'first' || (load === 'next' && this.next))
      await this.list(link, load === 'next' ? this.next : undefined, signal);
    for (const key of this.missed) this.completed.delete(key);
    this.missed.clear();
    const jobs = (): Job[] => [...this.listed].flatMap((key) => runs.job(key) ?? []);
    if (order === 'spilledBytes')
      await this.complete(
        link,
        jobs().filter(({ slotMs = 0 }) => slotMs >= WORTH_FETCHING_MS),
        signal,
      );
    return { rows: jobRows(jobs(), runs, order, this.session.settings.prices), hasMore: this.next !== undefined };
  }

  /** With its plan, which is fetched if the list left it out. */
  async job(key: string, childId: string | undefined, signal: AbortSignal): Promise<Job> {
    const listed = this.runs.job(key);
    if (listed && this.listed.has(key) && isPartial(listed)) {
      const [{ api }, stop] = this.session.online(signal);
      this.add([await wholeJob(api, referenceTo(listed), stop)]);
    }
    const top = this.runs.job(key);
    if (!top) throw new InputError('That job is no longer at hand. Open it again.');
    return top.children.find(({ id }) => id !== undefined && id === childId) ?? top;
  }

  add(jobs: Job[]): void {
    if (!this.runs.add(jobs)) return;
    this.matches = new WeakMap();
    this.session.events.emit('changed');
  }

  private async refresh(link: Link, matches: LastRun[]): Promise<void> {
    const { signal } = link.ending;
    if (Date.now() - this.listedAt > LIST_FRESH_MS) await this.list(link, undefined, signal);
    await this.complete(
      link,
      matches.flatMap(({ run }) => (this.listed.has(run.key) ? run.top : [])),
      signal,
    );
  }

  private async list(link: Link, from: string | undefined, signal: AbortSignal): Promise<void> {
    if (from === undefined) this.listedAt = Date.now();
    const { jobs, next } = await listJobs(link.api, from, signal);
    // A first page that meets the jobs already listed leaves the place to read on from as it is.
    if (from !== undefined || !jobs.some((job) => this.listed.has(keyOf(job)))) this.next = next;
    for (const job of jobs) this.listed.add(keyOf(job));
    this.add(jobs);
  }

  /** A list may leave out a job's plan, and always leaves out a script's children. */
  private async complete(link: Link, jobs: Job[], signal: AbortSignal): Promise<void> {
    const wanted = [...new Set(jobs)].filter(
      (job) => isPartial(job) && job.endMs !== undefined && !this.completed.has(keyOf(job)),
    );
    for (const job of wanted) this.completed.add(keyOf(job));
    const outcomes = await Promise.allSettled(
      wanted.map((job) => this.limit(() => wholeJob(link.api, referenceTo(job), signal))),
    );
    for (const job of wanted.filter((_, index) => outcomes[index]?.status === 'rejected')) this.missed.add(keyOf(job));
    this.add(outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? outcome.value : [])));
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (failure) throw failure.reason;
  }
}

function isPartial(job: Job): boolean {
  return job.type === 'QUERY' && (job.state === 'running' || lacksPlan(job) || job.children.length < (job.childCount ?? 0));
}
