import path from 'node:path';
import type { Catalog } from '../catalog/metadata';
import { lazily, maxOf, once, sum } from '../format/collections';
import { EXAMPLE_MONTH } from '../format/job-list';
import type { Job } from '../jobs/job';
import { isUnder } from '../project/files';
import type { HistoryFiles } from '../project/history-files';
import { loadCatalog } from '../project/tables';
import { History } from '../workload/history';
import { streamJobs } from './job-files';
import type { JobStorage, StoredProject } from './job-queries';
import { copyRows, ProjectJobs, type JobStore, type StoredPiece } from './project-jobs';
import type { Session } from './session';

/** These cannot clash with real projects, whose names are in lower case here. */
const [MONTH, TOUR] = ['Example month', 'Example job'];

/** The histories that this workspace uses: one for each project, and the tour's, which are never stored. */
export class JobLibrary {
  private storage?: JobStorage;
  private readonly projects = new Map<string, ProjectJobs>();
  private readonly inMemory: JobStore = {
    files: () => Promise.resolve(undefined),
    onChange: () => this.announce(),
    onProblem: (message) => this.session.sayOnce('warning', message),
  };
  private readonly store = { ...this.inMemory };
  readonly month = new ProjectJobs(MONTH, this.inMemory);
  readonly tour = new ProjectJobs(TOUR, this.inMemory);
  /** Only for the tour's files. */
  exampleTables?: Catalog;
  private monthRead?: Promise<void>;
  /** A lens also reads the month, but only its report puts it in the list. */
  private isMonthListed = false;

  constructor(private readonly session: Session) {}

  /** The stored jobs are read later, on first use. */
  useStorage(storage: JobStorage): void {
    this.storage = storage;
    this.store.files = lazily(async (): Promise<HistoryFiles<StoredPiece>> => {
      const files = await import('../project/history-files');
      return new files.HistoryFiles(storage.folder, this.session.settings.root);
    });
    for (const project of storage.projects) this.of(project);
    this.session.events.emit('changed');
  }

  /** The projects that have jobs, or have not been read yet. */
  get inUse(): ProjectJobs[] {
    return [...this.projects.values()].filter(({ isLoaded, history }) => !isLoaded || history.size > 0);
  }

  /** The projects in the job list. The example month is listed if there are no jobs and no connection. */
  get listed(): ProjectJobs[] {
    const { inUse } = this;
    return inUse.length === 0 && this.isMonthListed && !this.session.link ? [this.month] : inUse;
  }

  async listMonth(): Promise<void> {
    await this.readMonth();
    // The example files must now agree with the month's report, and not with the tour's one plan.
    await this.tour.clear();
    this.isMonthListed = true;
    this.announce();
  }

  of(project: string): ProjectJobs {
    // The name becomes a folder name, in which one byte may take three characters. So limit its length.
    const name = Buffer.from(project.toLowerCase()).toString('utf8', 0, 64);
    const example = [this.month, this.tour].find((jobs) => jobs.project === project);
    return example ?? once(this.projects, name, () => new ProjectJobs(name, this.store));
  }

  /** Returns a project after its stored jobs have been read. */
  async loaded(project: string): Promise<ProjectJobs> {
    const jobs = this.of(project);
    await (jobs === this.month ? this.readMonth() : jobs.refresh());
    return jobs;
  }

  /** Returns the tour's folder if the file is in it. */
  examplesAround(file: string | undefined): string | undefined {
    const { examples } = this.storage ?? {};
    return examples && file && isUnder(examples, file) ? examples : undefined;
  }

  get monthFile(): string {
    return path.join(this.storage?.examples ?? '', EXAMPLE_MONTH);
  }

  readMonth(): Promise<void> {
    const read = async (): Promise<void> => {
      const jobs = new History();
      await streamJobs([{ name: MONTH, path: this.monthFile }], jobs.add);
      this.exampleTables = await loadCatalog(path.join(this.storage?.examples ?? '', 'tables'), this.store.onProblem);
      await this.month.add(jobs, 'loaded');
    };
    return (this.monthRead ??= read());
  }

  /** Stores each job under its own project. If the jobs name only one project, jobs without a project go there too. */
  async keep(jobs: History): Promise<void> {
    const named = [...new Set(jobs.rows.traits.flatMap(({ project }) => project?.toLowerCase() ?? []))];
    if (named.length < 2) return this.of(named[0] ?? '').add(jobs, 'loaded');
    const projectOf = (row: number): string => jobs.rows.traitsOf(row).project?.toLowerCase() ?? '';
    for (const project of [...named, '']) {
      const own = await copyRows(new History(), jobs, (row) => projectOf(row) === project);
      if (own.size > 0) await this.of(project).add(own, 'loaded');
    }
  }

  async stored(): Promise<StoredProject[]> {
    const files = await this.store.files();
    const found: StoredProject[] = [];
    for (const project of (await files?.projects()) ?? []) {
      const pieces = (await files?.pieces(project)) ?? [];
      const savedMs = maxOf(pieces.map((piece) => piece.savedMs));
      if (savedMs !== undefined) found.push({ project, bytes: sum(pieces.map(({ bytes }) => bytes)), savedMs });
    }
    return found.sort((first, second) => second.savedMs - first.savedMs);
  }

  /** Without a project, it clears what all workspaces have stored. */
  async clear(project: string | undefined): Promise<void> {
    if (project !== undefined) return this.of(project).clear();
    [this.monthRead, this.isMonthListed] = [undefined, false];
    for (const jobs of [...this.projects.values(), this.month, this.tour]) await jobs.clear();
    await (await this.store.files())?.remove();
  }

  private announce(): void {
    const projects = this.inUse.map(({ project }) => project);
    this.session.events.emit('historyChanged', { projects, hasJobs: this.listed.length > 0 });
    this.session.events.emit('changed');
  }
}

/** Makes a history from jobs that were read with their plans and children. */
export function historyOf(jobs: Job[]): History {
  const history = new History();
  for (const { children, ...own } of jobs) {
    // A placeholder for a script job that was not saved has only its children's figures, so add only the children.
    const isStandIn = children.length > 0 && own.sql === undefined && own.createdMs === undefined;
    for (const job of isStandIn ? children : [{ ...own, children: [] }, ...children]) history.add(job, () => job);
  }
  return history;
}
