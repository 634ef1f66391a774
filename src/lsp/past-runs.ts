import pLimit from 'p-limit';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { jobReferenceOf } from '../format/job-id';
import { listJobs, referenceTo, wholeJob } from '../bigquery/jobs';
import { InputError } from '../format/input-error';
import { jobRows } from '../jobs/history/groups';
import type { JobOrder, JobRow } from '../jobs/history/job-row';
import { keyOf } from '../jobs/history/runs';
import type { Job } from '../jobs/job';
import { lacksPlan } from '../jobs/notice';
import { reportOf } from '../jobs/report';
import type { PanelView } from '../protocol/panel';
import { lastRunsOf, type LastRun } from '../service/last-run';
import type { Script } from '../semantics/script';
import type { Link, Session } from './session';

/** How often the newest jobs are listed again, so that a query just run elsewhere shows. */
const LIST_FRESH_MS = 60_000;
/** A job with less slot time than this is not fetched only to learn its spill. */
const WORTH_FETCHING_MS = 60_000;

/** The user's recent jobs, and their match to the statements in the editor. */
export class PastRuns {
  private listed = new Set<string>();
  private next?: string;
  private listedAt = -Infinity;
  /** The jobs whose plans and children have been asked for. */
  private completed = new Set<string>();
  /** Those of them that did not come. Only the user's own request asks for them again. */
  private readonly missed = new Set<string>();
  private matches = new WeakMap<Script, LastRun[]>();
  private readonly limit = pLimit(2);

  constructor(private readonly session: Session) {
    session.on('changed', () => (this.matches = new WeakMap()));
    session.on('linked', () => {
      [this.listed, this.completed, this.next, this.listedAt] = [new Set(), new Set(), undefined, -Infinity];
    });
  }

  /** Answers from what is known, and fetches in the background what would better it. */
  of(document: TextDocument): LastRun[] {
    const { documents, runs, link } = this.session;
    const projectContext = this.session.oursAround(document);
    if (!projectContext) return [];
    const script = documents.scriptOf(document);
    const matches = this.matches.get(script) ?? lastRunsOf(script, runs, documents.catalog, projectContext.model);
    this.matches.set(script, matches);
    if (link) this.refresh(link, matches).catch((error: unknown) => this.session.reportQuietly(link, error));
    return matches;
  }

  async rows(
    link: Link,
    order: JobOrder,
    load: 'first' | 'next' | undefined,
    signal: AbortSignal,
  ): Promise<{ rows: JobRow[]; hasMore: boolean }> {
    const { runs, settings } = this.session;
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
    return { rows: jobRows(jobs(), runs, order, settings.prices), hasMore: this.next !== undefined };
  }

  async viewById(link: Link, spelling: string, signal: AbortSignal): Promise<PanelView> {
    const reference = jobReferenceOf(spelling);
    if (!reference) throw new InputError('That is neither a job id nor a link to a job.');
    const job = await wholeJob(link.api, reference, signal);
    this.add([job]);
    return this.viewOf(job);
  }

  async viewOfRun(key: string, childId: string | undefined, signal: AbortSignal | undefined): Promise<PanelView> {
    const { runs, link } = this.session;
    const listed = runs.job(key);
    if (link && signal && listed && this.listed.has(key) && isPartial(listed))
      this.add([await wholeJob(link.api, referenceTo(listed), signal)]);
    const top = runs.job(key);
    if (!top) throw new InputError('That job is no longer at hand. Open it again.');
    return this.viewOf(top.children.find(({ id }) => id !== undefined && id === childId) ?? top);
  }

  add(jobs: Job[]): void {
    if (this.session.runs.add(jobs)) this.session.emit('changed');
  }

  private viewOf(job: Job): PanelView {
    return { kind: 'jobs', jobs: [reportOf(job, this.session.settings.prices)] };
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
