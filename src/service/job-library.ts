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
import { copyRows, ProjectJobs, type Keeper, type Piece } from './project-jobs';
import type { Session } from './session';

/** A real project's name is in lower case here. */
const [MONTH, TOUR] = ['Example month', 'Example job'];

/** The histories that this workspace uses: one for each project, and the tour's, which are never stored. */
export class JobLibrary {
  private storage?: JobStorage;
  private readonly projects = new Map<string, ProjectJobs>();
  private readonly inMemory: Keeper = {
    files: () => Promise.resolve(undefined),
    onChange: () => this.announce(),
    onProblem: (message) => this.session.sayOnce('warning', message),
  };
  private readonly keeper = { ...this.inMemory };
  readonly month = new ProjectJobs(MONTH, this.inMemory);
  readonly tour = new ProjectJobs(TOUR, this.inMemory);
  /** Only for the tour's files. */
  exampleTables?: Catalog;
  private monthRead?: Promise<void>;
  /** A lens also reads the month, but only its report puts it in the list. */
  private isMonthListed = false;

  constructor(private readonly session: Session) {}

  /** It reads nothing yet. */
  useStorage(storage: JobStorage): void {
    this.storage = storage;
    this.keeper.files = lazily(async (): Promise<HistoryFiles<Piece>> => {
      const files = await import('../project/history-files');
      return new files.HistoryFiles(storage.folder, this.session.settings.root);
    });
    for (const project of storage.projects) this.of(project);
    this.session.events.emit('changed');
  }

  /** Those that have jobs, or may have. */
  get inUse(): ProjectJobs[] {
    return [...this.projects.values()].filter(({ isLoaded, history }) => !isLoaded || history.size > 0);
  }

  /** The example month stands in where there are no jobs and no connection. */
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
    // It becomes a folder's name, with three characters for a byte.
    const name = Buffer.from(project.toLowerCase()).toString('utf8', 0, 64);
    const example = [this.month, this.tour].find((jobs) => jobs.project === project);
    return example ?? once(this.projects, name, () => new ProjectJobs(name, this.keeper));
  }

  /** With all that is stored of it. */
  async loaded(project: string): Promise<ProjectJobs> {
    const jobs = this.of(project);
    await (jobs === this.month ? this.readMonth() : jobs.refresh());
    return jobs;
  }

  /** The tour's folder, if a file is in it. */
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
      this.exampleTables = await loadCatalog(path.join(this.storage?.examples ?? '', 'tables'), this.keeper.onProblem);
      await this.month.add(jobs, 'loaded');
    };
    return (this.monthRead ??= read());
  }

  /** Each job goes to its own project. Where only one is named, the jobs that name none are taken for its. */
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
    const files = await this.keeper.files();
    const found: StoredProject[] = [];
    for (const project of (await files?.projects()) ?? []) {
      const pieces = (await files?.pieces(project)) ?? [];
      const savedMs = maxOf(pieces.map((piece) => piece.savedMs));
      if (savedMs !== undefined) found.push({ project, bytes: sum(pieces.map(({ bytes }) => bytes)), savedMs });
    }
    return found.sort((first, second) => second.savedMs - first.savedMs);
  }

  /** Without a project, all that any workspace has stored. */
  async clear(project: string | undefined): Promise<void> {
    if (project !== undefined) return this.of(project).clear();
    [this.monthRead, this.isMonthListed] = [undefined, false];
    for (const jobs of [...this.projects.values(), this.month, this.tour]) await jobs.clear();
    await (await this.keeper.files())?.remove();
  }

  private announce(): void {
    const projects = this.inUse.map(({ project }) => project);
    this.session.events.emit('historyChanged', { projects, hasJobs: this.listed.length > 0 });
    this.session.events.emit('changed');
  }
}

/** Of jobs that were read with their plans and children. */
export function historyOf(jobs: Job[]): History {
  const history = new History();
  for (const { children, ...own } of jobs) {
    // A script that stands in for one that was not saved has only its children's figures.
    const isStandIn = children.length > 0 && own.sql === undefined && own.createdMs === undefined;
    for (const job of isStandIn ? children : [{ ...own, children: [] }, ...children]) history.add(job, () => job);
  }
  return history;
}
