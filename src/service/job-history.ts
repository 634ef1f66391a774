import path from 'node:path';
import type { Listing } from '../bigquery/period-jobs';
import { rankedBy } from '../format/collections';
import { DAY_MS, formatPeriod } from '../format/dates';
import { listed } from '../format/figures';
import { InputError } from '../format/input-error';
import { projectName } from '../format/job-list';
import type { Job, JobSink } from '../jobs/job';
import type { SqlChecker } from '../jobs/findings/finding';
import { reportOf, type JobReport } from '../jobs/report';
import { isUnder } from '../project/files';
import { History } from '../workload/history';
import type { Period, WorkloadReport } from '../workload/report';
import { RunIndex } from '../workload/runs/run-index';
import { spanOf } from '../workload/summarize';
import { historyOf, type JobLibrary } from './job-library';
import type { JobOrigin, JobPage, JobRowsQuery, JobStorage, ReportQuery, StoredProject } from './job-queries';
import { JobRows } from './job-rows';
import { canBeCompleted } from './past-runs';
import type { SavedJobs } from './plans';
import type { ProjectJobs } from './project-jobs';
import type { Link, Session } from './session';
import type { Workloads } from './workloads';

/** To sort by spill, plans are fetched for at most this many jobs, each with at least this much slot time. */
const WORTH_FETCHING = { jobs: 100, slotMs: 60_000 };
const MOST_FILE_NAMES = 3;

export interface Progress {
  /** `share` is from 0 to 1. */
  onStep?: (step: string, share?: number) => void;
  signal?: AbortSignal;
}

/** The editor's history of jobs: its storage, its list, its reports and its plans. */
export class JobHistory {
  /** The files of the last report, so that another period need not read them again. */
  private lastRead?: { files: string; history: History; version: number; problems: string[] };
  /** The jobs that were last listed or summed, until their report is made. */
  private lastLoad?: { project: string; period: Period; history: History };

  constructor(
    private readonly session: Session,
    private readonly workloads: Workloads,
    private readonly sqlChecker: (saved: SavedJobs[]) => Promise<SqlChecker>,
  ) {}

  useStorage(storage: JobStorage): void {
    this.library.useStorage(storage);
  }

  stored(): Promise<StoredProject[]> {
    return this.library.stored();
  }

  clear(project: string | undefined): Promise<void> {
    const { link, pastRuns } = this.session;
    if (project === undefined || project === link?.api.target.project) pastRuns.skipListed();
    this.lastRead = this.lastLoad = undefined;
    return this.library.clear(project);
  }

  /** Jobs whose plans the user opened count as past runs from then on. */
  async remember(jobs: Job[], saved: SavedJobs[]): Promise<void> {
    const { library } = this;
    const isExample = saved.some((each) => 'path' in each && library.examplesAround(each.path));
    await (isExample ? library.tour.add(historyOf(jobs), 'loaded') : library.keep(historyOf(jobs)));
  }

  /** Adds the jobs that `fetch` returns to the connected project's history, unless it fails or is cancelled. */
  async load(fetch: (sink: JobSink) => Promise<Listing>): Promise<Listing> {
    const [{ api }] = this.session.online();
    const jobs = new History();
    const listing = await fetch(jobs.add);
    const { project } = api.target;
    await this.library.of(project).add(jobs, 'loaded');
    this.lastLoad = { project, period: listing.period, history: jobs };
    if (!listing.isOwnOnly) this.session.pastRuns.listed.loaded = listing.period;
    return listing;
  }

  /**
   * A report of files, or of a period that was just loaded, covers only those jobs. With `imports`, the jobs of the files are
   * also stored. The report's paths are relative to `root`.
   */
  async report(
    { origin, period, notes = [], imports = false }: ReportQuery,
    progress: Progress,
  ): Promise<{ report: WorkloadReport; source: string; root?: string }> {
    const { library } = this;
    const loaded = this.takeLoad(origin, period);
    const { history, problems } = loaded ?? (await this.jobsOf(origin, imports, progress));
    const files = 'files' in origin ? origin.files : origin.project === library.month.project ? [library.monthFile] : [];
    const examples = library.examplesAround(files[0]);
    if (examples) await library.listMonth();
    else if (imports) {
      progress.onStep?.('Saving the jobs');
      await library.keep(history);
    }
    const isFromStorage = files.length === 0 && !loaded;
    const report = await this.workloads.report(history, {
      folders: examples ? [examples] : this.session.settings.folders,
      period: period && 'days' in period ? lastDaysOf(history, period.days) : period,
      notes: [
        ...notes,
        ...problems,
        ...(isFromStorage ? ['This covers only the jobs that were imported or fetched on this computer.'] : []),
      ],
      ...progress,
    });
    const names = files.map((file) => path.basename(file));
    const ofFiles = names.length > MOST_FILE_NAMES ? `${names.length} files` : listed(names);
    const root = examples ?? this.session.settings.root;
    if (root) shortenPaths(report, root);
    return {
      report,
      root,
      source: examples ? library.month.project : 'project' in origin ? projectName(origin.project) : ofFiles,
    };
  }

  /** While connected, it fetches a plan that the history lacks. */
  async plan(origin: JobOrigin, key: string, signal: AbortSignal): Promise<JobReport> {
    const { library, session } = this;
    const { history } = await this.jobsOf(origin, false, { signal });
    const own = 'project' in origin ? library.of(origin.project) : undefined;
    const index = own?.finder.index ?? new RunIndex(history);
    const row = index.history.rowOf(key);
    if (!row || row > index.size) throw new InputError('That job is no longer in the history. Import or fetch it again.');
    let job = index.jobAt(row);
    const isExample = 'files' in origin ? library.examplesAround(origin.files[0]) : own === library.month || own === library.tour;
    if (session.link && !isExample && canBeCompleted(job)) {
      const [link, stop] = session.online(signal);
      const into = own ?? library.of(job.project ?? link.api.target.project);
      [job = job] = await session.pastRuns.complete(link, into, [job], stop);
    }
    const saved = isExample ? [{ name: 'example', path: library.monthFile }] : [];
    return reportOf(job, session.settings.prices, await this.sqlChecker(saved), (problem) => session.sayOnce('warning', problem));
  }

  /** With several projects, each project is a row. A BigQuery error becomes a note, because stored jobs can still be shown. */
  async rows(query: JobRowsQuery, signal: AbortSignal): Promise<JobPage> {
    const { library, session } = this;
    const { parent, filter } = query;
    const rowsOf = ({ finder, project }: ProjectJobs): JobRows =>
      new JobRows(finder.index, project, query, session.settings.prices);
    if (parent) {
      const rows = rowsOf(library.of(parent.project));
      return { ...(parent.kind === 'group' ? rows.runsOf(parent.key) : rows.queries()), hasOlder: false, notes: [] };
    }
    const { link } = session;
    if (link) library.of(link.api.target.project);
    await Promise.all(library.inUse.map((jobs) => jobs.refresh()));
    const notes = link ? await this.fetchFor(query, ...session.online(signal)) : [];
    const hasOlder = link !== undefined && session.pastRuns.listed.olderMs !== undefined;
    const projects = library.listed;
    const [only, another] = projects.map(rowsOf);
    if (filter) notes.unshift(`Filter: “${filter}”.`);
    if (!only) return { rows: [], total: 0, hasOlder, notes: [...notes, 'There are no jobs yet.'] };
    if (another) return { rows: projects.map((jobs) => rowsOf(jobs).whole()), total: projects.length, hasOlder, notes };
    const { title, figures } = only.whole();
    return { ...only.queries(), hasOlder, notes: [`${title}: ${figures}.`, ...notes] };
  }

  private get library(): JobLibrary {
    return this.session.pastRuns.library;
  }

  /**
   * Returns the jobs that were just loaded, if the report is for their period. The stored history would not do: it may also
   * contain other users' jobs, and daily totals that hide single jobs and reach beyond the period.
   */
  private takeLoad(origin: JobOrigin, period: ReportQuery['period']): { history: History; problems: string[] } | undefined {
    const { lastLoad: load } = this;
    if (!load || !('project' in origin) || origin.project !== load.project || !period || 'days' in period) return undefined;
    if (period.startMs !== load.period.startMs || period.endMs !== load.period.endMs) return undefined;
    this.lastLoad = undefined;
    if (load.history.size === 0) throw new InputError(`No jobs of ${load.project} were found for ${formatPeriod(load.period)}.`);
    return { history: load.history, problems: [] };
  }

  /** Fetches the jobs that the list needs. Returns notes on what is missing. */
  private async fetchFor({ load, order }: JobRowsQuery, link: Link, signal: AbortSignal): Promise<string[]> {
    const { pastRuns } = this.session;
    try {
      if (load) await pastRuns.list(link, load, signal);
      const connected = this.library.of(link.api.target.project);
      if (load && order === 'spilledBytes')
        await pastRuns.complete(link, connected, ofUnknownSpill(connected.finder.index), signal);
      return [...pastRuns.listed.notes];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return [error.message];
    }
  }

  private async jobsOf(
    origin: JobOrigin,
    isAnew: boolean,
    progress: Progress,
  ): Promise<{ history: History; problems: string[] }> {
    if ('project' in origin) {
      const { history } = await this.library.loaded(origin.project);
      if (history.size === 0) throw new InputError(`There are no jobs of ${origin.project || 'that export'} to report on.`);
      return { history, problems: [] };
    }
    const [files, last] = [origin.files.join('\n'), this.lastRead];
    // Compare versions, because a project may have taken over that history and added jobs to it.
    if (!isAnew && last?.files === files && last.history.version === last.version) return last;
    this.lastRead = undefined;
    const problems: string[] = [];
    const history = await this.workloads.read(
      origin.files.map((file) => ({ name: path.basename(file), path: file })),
      {
        onProblem: (problem) => problems.push(problem),
        onProgress: (read, total) => progress.onStep?.('Reading the jobs', total && read / total),
        signal: progress.signal,
      },
    );
    this.lastRead = { files, history, version: history.version, problems };
    return { history, problems };
  }
}

/** Counts whole days, as bills and summaries do. The last day is that of the newest job. */
function lastDaysOf(history: History, days: number): Partial<Period> {
  const { span } = spanOf(history);
  return { startMs: span && (Math.ceil(span.endMs / DAY_MS) - days) * DAY_MS };
}

function shortenPaths({ groups, fixFirst }: WorkloadReport, root: string): void {
  const shortened = (file: string): string => (isUnder(root, file) ? path.relative(root, file) : file);
  for (const each of [...groups, ...fixFirst]) each.file &&= shortened(each.file);
  for (const group of groups) group.possibleFiles &&= group.possibleFiles.map(shortened);
}

function ofUnknownSpill(index: RunIndex): Job[] {
  const { slotMs, spilledBytes } = index.history.rows.figures;
  const heavy = [...index.ledger.rows].filter(
    (row) => slotMs.at(row) >= WORTH_FETCHING.slotMs && spilledBytes.get(row) === undefined,
  );
  return rankedBy(heavy, (row) => slotMs.at(row))
    .slice(0, WORTH_FETCHING.jobs)
    .map((row) => index.jobAt(row))
    .filter(canBeCompleted);
}
