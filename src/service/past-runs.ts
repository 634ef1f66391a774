import pLimit from 'p-limit';
import { referenceTo, wholeJob } from '../bigquery/jobs';
import { listPeriod } from '../bigquery/period-jobs';
import type { Job } from '../jobs/job';
import { lacksPlan } from '../jobs/notice';
import type { Model } from '../project/models/model';
import type { Script } from '../semantics/script';
import { isWithin } from '../workload/calendar';
import { History } from '../workload/history';
import type { Period } from '../workload/report';
import { historyOf, JobLibrary } from './job-library';
import { lastRunsOf, type LastRun } from './last-run';
import { LARGE_HISTORY, type ProjectJobs } from './project-jobs';
import type { Link, Session } from './session';
import { Typing } from './typing';

/** How often the newest jobs are listed again, so that a query just run elsewhere shows. */
const FRESH_MS = 60_000;
const PAGE = 1000;
/** A job may be listed a while after it was made, and this computer's clock may be off. */
const SLACK_MS = 10 * 60_000;

/** How far the connected project's jobs have been listed. */
interface Listed {
  /** The next list goes back to this. */
  sinceMs: number;
  /** Jobs older than this may be missing. */
  olderMs?: number;
  /** What the last report loaded, which need not be listed again. */
  loaded?: Period;
  notes: string[];
}

/** Matches the statements in the editor to the history, which it keeps current while connected. */
export class PastRuns {
  readonly library: JobLibrary;
  listed: Listed = { sinceMs: 0, notes: [] };
  private refreshedAt = -Infinity;
  /** The ids of the jobs whose plans and children were requested. They are requested again only if the user asks. */
  private asked = new Set<string | undefined>();
  private matches = new WeakMap<Script, LastRun[]>();
  private readonly limit = pLimit(2);
  private readonly typing = new Typing();

  constructor(private readonly session: Session) {
    this.library = new JobLibrary(session);
    session.events.on('changed', () => (this.matches = new WeakMap()));
  }

  /** Another connection has other jobs. */
  forgetList(): void {
    [this.listed, this.asked, this.refreshedAt] = [{ sinceMs: 0, notes: [] }, new Set(), -Infinity];
  }

  /** Returns the last runs that are known now, and reads or fetches newer ones in the background. */
  of(script: Script, model: Model | undefined, file: string | undefined): LastRun[] {
    const { library, session } = this;
    const { link } = session;
    this.typing.notice(script);
    const isExample = library.examplesAround(file) !== undefined;
    const matchesIn = (histories: ProjectJobs[], ofModel: Model | undefined): LastRun[] =>
      lastRunsOf(
        script,
        histories.filter(({ isLoaded, history }) => isLoaded && history.size > 0),
        session.settings.prices,
        ofModel,
      );
    // The run whose plan the tour has opened comes before the example month, and after the jobs of the user.
    let matches = this.matches.get(script) ?? matchesIn(isExample ? [library.tour] : library.inUse, model);
    if (matches.length === 0) matches = matchesIn([isExample ? library.month : library.tour], isExample ? model : undefined);
    this.matches.set(script, matches);
    (isExample ? library.readMonth() : this.refresh(matches)).catch((error: unknown) => {
      if (link) session.reportQuietly(link, error);
      else session.sayOnce('notice', String(error));
    });
    return matches;
  }

  /** Call this after clearing the history, so that older jobs are listed again only if the user asks. */
  skipListed(): void {
    this.listed = { sinceMs: Date.now(), olderMs: Date.now(), notes: [] };
  }

  /** Fetches a page of the connected project's jobs: the newest, the new ones among them, or those before the listed ones. */
  async list(link: Link, page: 'first' | 'new' | 'next', signal: AbortSignal): Promise<void> {
    const { listed } = this;
    const now = Date.now();
    if (listed.loaded && isWithin(listed.olderMs ?? NaN, listed.loaded)) listed.olderMs = listed.loaded.startMs;
    const [startMs, endMs] = [page === 'new' ? listed.sinceMs : 0, page === 'next' ? listed.olderMs : now + SLACK_MS];
    if (endMs === undefined) return;
    if (page !== 'next') this.refreshedAt = now;
    const jobs = new History();
    const listing = await listPeriod(link.api, { startMs, endMs }, jobs.add, { signal, limits: { jobs: PAGE } });
    const reachedMs = listing.period.startMs;
    // The page may end among jobs of one millisecond. A page that contains nothing else must still move on.
    if (reachedMs === 0) listed.olderMs = undefined;
    else if (page === 'next' || reachedMs > listed.sinceMs) listed.olderMs = Math.min(reachedMs + 1, endMs - 1);
    if (page !== 'next') listed.sinceMs = Math.min(now - SLACK_MS, oldestUnfinishedIn(jobs));
    // Drop the note that the list stopped early, because the row that loads older jobs already shows that.
    listed.notes = listing.notes.filter((_, at) => !listing.isTooLarge || at !== Number(listing.isOwnOnly));
    const own = this.library.of(link.api.target.project);
    if (page === 'new') await this.readyToChange(own, signal);
    await own.add(jobs, 'seen');
  }

  /** Fetches these jobs in full, because an export or a list may leave out a job's plan and a script's children. */
  async complete(link: Link, into: ProjectJobs, jobs: Job[], signal: AbortSignal, isUnasked = false): Promise<Job[]> {
    for (const { id } of jobs) this.asked.add(id);
    const outcomes = await Promise.allSettled(jobs.map((job) => this.limit(() => wholeJob(link.api, referenceTo(job), signal))));
    const fetched = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? outcome.value : []));
    if (fetched.length > 0 && isUnasked) await this.readyToChange(into, signal);
    if (fetched.length > 0) await into.add(historyOf(fetched), 'seen');
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (failure) throw failure.reason;
    return fetched;
  }

  private async refresh(matches: LastRun[]): Promise<void> {
    const { library } = this;
    const { link } = this.session;
    const connected = link && library.of(link.api.target.project);
    const isDue = Date.now() - this.refreshedAt > FRESH_MS;
    if (isDue) this.refreshedAt = Date.now();
    await Promise.all(
      library.inUse.filter(({ isAsked }) => isDue || !isAsked).map((jobs) => this.readyToChange(jobs).then(() => jobs.refresh())),
    );
    if (link && isDue) await this.list(link, 'new', link.ending.signal);
    if (!link || !connected) return;
    const lacking = matches.flatMap(({ project, job }) =>
      project === connected.project && job?.endMs !== undefined && canBeCompleted(job) && !this.asked.has(job.id) ? job : [],
    );
    if (lacking.length > 0) await this.complete(link, connected, [...new Set(lacking)], link.ending.signal, true);
  }

  /** For a large history, waits for a pause in typing. Throws if the connection has ended in the meantime. */
  private async readyToChange({ history }: ProjectJobs, signal?: AbortSignal): Promise<void> {
    if (history.size >= LARGE_HISTORY) await this.typing.pause();
    signal?.throwIfAborted();
  }
}

export function canBeCompleted(job: Job): boolean {
  const isPartial = job.state === 'running' || lacksPlan(job) || job.children.length < (job.childCount ?? 0);
  return isPartial && job.type === 'QUERY' && job.id !== undefined && job.runs === undefined;
}

function oldestUnfinishedIn({ rows, size }: History): number {
  let oldest = Infinity;
  for (let row = 1; row <= size; row++)
    if (['pending', 'running'].includes(rows.traitsOf(row).state ?? '')) oldest = Math.min(oldest, rows.timeOf(row) || Infinity);
  return oldest;
}
