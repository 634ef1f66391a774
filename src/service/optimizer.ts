import { EventEmitter } from 'node:events';
import path from 'node:path';
import type { ComparisonOffer } from '../bigquery/compare/offer';
import { comparisonResultOf, type RewriteComparison } from '../bigquery/compare/result';
import { runComparison } from '../bigquery/compare/run';
import { DryRunBatch } from '../bigquery/dry-run-batch';
import { BigQueryError } from '../bigquery/problems';
import { useProxy } from '../bigquery/proxy';
import type { Tuning } from '../bigquery/tune/choice';
import { tunedEdit } from '../bigquery/tune/tried';
import { runTuning, type TuningOffer } from '../bigquery/tuning';
import { NO_TABLES, type Catalog } from '../catalog/metadata';
import { memoized, once } from '../format/collections';
import type { Connection } from '../format/connection';
import { InputError } from '../format/input-error';
import type { SqlChecker } from '../jobs/findings/finding';
import type { SqlPlace } from '../jobs/places/place';
import type { Range } from '../syntax/range';
import { foldersAbove, readSqlText } from '../project/files';
import { sqlFilesIn } from '../project/folders';
import { catalogIn, NO_PROJECT, type ProjectContext } from '../project/projects';
import { loadCatalog, pulledTablesAround, pulledTablesIn } from '../project/tables';
import { turnOffRule } from '../project/turn-off';
import { readScript } from '../semantics/script';
import type { Edit } from '../syntax/edit';
import { checkQuery } from './check-query';
import { JobHistory } from './job-history';
import { sqlCheckerFor } from './job-sql';
import { Jobs } from './jobs';
import type { SavedJobs } from './plans';
import { pullDatasets, type Pull } from './pull';
import { Link, Session, type OptimizerEvents } from './session';
import type { Settings } from './settings';
import { Source } from './source';
import { SqlFile } from './sql-file';
import { tablesQuery } from './tables-query';
import { Workloads } from './workloads';
import { findPlaces } from './stage-places';

export { limitInlining } from './inlining';

const MOST_WARNINGS = 2;

/**
 * The outcome for one file among many. `isOfProject` means that the project's configuration failed. A generated file is skipped
 * without a reason.
 */
export type FileOutcome<Result> =
  { result: Result } | { failure: string; isOfProject: boolean } | { skipReason: string | undefined };

export type OnProblem = 'throw' | 'warn';

/**
 * The entry point for the editor, the command line and the MCP server. Work on one file goes through the `SqlFile` that this
 * returns. Both use offsets and plain data, and throw an `InputError` for any problem that the user can fix.
 */
export class Optimizer extends EventEmitter<OptimizerEvents> {
  private readonly session = new Session(this);
  readonly workloads = new Workloads(this.session, (file, folders) =>
    this.contextOf(file, this.session.settings.root ? 'warn' : 'throw', folders),
  );
  readonly history = new JobHistory(this.session, this.workloads, (saved) => this.sqlCheckerNear(saved));
  readonly jobs = new Jobs(this.session, this.history, (saved) => this.sqlCheckerNear(saved));
  private readonly openFiles = new Map<SqlFile, Source>();
  private readonly supplied = new Map<string, string>();
  /** The absolute paths that the user named on the command line. */
  private named: ReadonlySet<string> = new Set();
  /** The last problem of each `bqopt.json`, so that the user is warned once, and not for each file under it. */
  private readonly configProblems = new Map<string | undefined, string | undefined>();

  constructor(settings?: Settings) {
    super();
    // Each file whose estimates are watched listens for changes.
    this.setMaxListeners(0);
    if (settings) this.configure(settings);
  }

  configure(settings: Settings): void {
    this.session.settings = settings;
    if (!useProxy(settings.proxy))
      this.session.sayOnce('notice', 'The setting http.proxy is not used, because it is not an http:// or https:// address.');
    this.rereadProjects();
  }

  /**
   * Loads the table metadata in a file or a folder, or by default the metadata that was pulled into the project. A bad file
   * raises a warning. A path that cannot be read throws, unless `onProblem` is `warn`.
   */
  async loadTables(given: string | undefined, onProblem: OnProblem): Promise<void> {
    const { session } = this;
    const { root } = session.settings;
    const saved = given ?? (root === undefined ? pulledTablesAround() : pulledTablesIn(root));
    let problems = 0;
    // The editor shows a warning, and only logs a notice.
    const tell = (problem: string): void => session.sayOnce(problems++ < MOST_WARNINGS ? 'warning' : 'notice', problem);
    const catalog = await loadCatalog(saved, tell).catch((error: unknown) => {
      if ((onProblem === 'throw' && given !== undefined) || !(error instanceof InputError)) throw error;
      session.sayOnce('warning', `Table metadata is not in use. ${error.message}`);
      return NO_TABLES;
    });
    // The user did not name this metadata, and rewrites rely on it. So say when it is first used.
    const announced: Catalog = {
      table(name) {
        const table = catalog.table(name);
        if (table) session.sayOnce('notice', `Using the table metadata in ${saved ?? ''}. Pull it again after a schema changes.`);
        return table;
      },
    };
    session.useTables(saved === given ? catalog : announced);
  }

  /** Saves the metadata of all the tables of some datasets in a folder, which is free. */
  pullTables(datasets: string[], folder: string, onStep: (step: string) => void, signal?: AbortSignal): Promise<Pull> {
    const [{ api }, stop] = this.session.online(signal);
    return pullDatasets(api, datasets, folder, onStep, stop);
  }

  /** Returns SQL that exports the metadata of these datasets. */
  tablesQuery(datasets: string[], project?: string, location?: string): string {
    return tablesQuery(datasets, project, location);
  }

  /** Creates the `bqopt.json` if it does not exist. */
  async turnOffRule(configFile: string, rule: string): Promise<void> {
    await turnOffRule(configFile, rule);
    this.rereadProjects();
  }

  /** Call this when a project's files have changed. */
  rereadProjects(): void {
    this.session.projects = this.session.newProjects(this.session.projects);
    for (const source of this.openFiles.values()) void this.loadContext(source);
    this.emit('projectChanged');
  }

  /** Tests a connection without starting to use it. */
  async checkConnection(connection: Connection, signal: AbortSignal): Promise<void> {
    await new Link(connection).api.check(signal);
  }

  /** `isAllowed` is called just before each request, because the user can disconnect in another window. */
  connect(connection: Connection, isAllowed = (): boolean => true): void {
    const link = new Link(connection, () => {
      if (link === this.session.link && !isAllowed()) void this.disconnect();
    });
    this.session.useLink(link);
  }

  /** Stops all calls at once, and resolves when no billed job is left running. */
  async disconnect(): Promise<void> {
    this.session.useLink(undefined);
    await this.session.billedWork;
  }

  /** Opens a text from an editor. It has no findings until its project has been read, which the `changed` event announces. */
  open(text: string, file?: string): SqlFile {
    const source = new Source(this.session, text, file);
    const opened = new SqlFile(this.session, source);
    source.isOpen = true;
    this.openFiles.set(opened, source);
    this.session.noteText(file, text);
    void this.loadContext(source);
    return opened;
  }

  close(file: SqlFile): void {
    const source = this.openFiles.get(file);
    if (source) source.isOpen = false;
    this.session.noteText(source?.path, undefined);
    file.watchEstimates(undefined);
    this.openFiles.delete(file);
  }

  /** From now on this text is read in place of the file, which need not exist. */
  supply(file: string, text: string): void {
    this.supplied.set(file, text);
    this.session.projects.noteText(path.resolve(file), text);
  }

  /** Returns the named files and the SQL files under the named folders. A path that cannot be listed is a failure. */
  filesIn(paths: string[]): { files: string[]; failures: string[] } {
    this.named = new Set(paths.map((given) => path.resolve(given)));
    const failures = new Set<string>();
    const isSupplied = (given: string): boolean => this.supplied.has(given);
    const onDisk = paths.filter((given) => !isSupplied(given));
    const files = sqlFilesIn(onDisk, {
      onBadPath: (problem) => failures.add(problem),
      list: (folder) => this.session.projects.folders.listAgain(folder),
    });
    return { files: [...paths.filter(isSupplied), ...files], failures: [...failures] };
  }

  /** Reads a file on disk, or standard input for `-`. */
  async read(file: string): Promise<SqlFile> {
    return this.fileIn(await this.contextOf(file, 'throw'), file);
  }

  /**
   * Reads one file among many and calls `use`. A failure is returned, so that the other files can go on. Only a `BigQueryError`
   * is thrown, because it would affect every file. Files in another dialect are skipped, and so are files that dbt generates,
   * unless the user named them.
   */
  async visit<Result>(
    file: string,
    use: (file: SqlFile) => Result | Promise<Result>,
    { isNamed = false, onBadConfig = 'throw' }: { isNamed?: boolean; onBadConfig?: OnProblem } = {},
  ): Promise<FileOutcome<Result>> {
    let context: ProjectContext | undefined;
    try {
      context = await this.contextOf(file, onBadConfig);
      if (context.skipReason ?? (context.isGenerated && !isNamed)) return { skipReason: context.skipReason };
      // The search for table metadata reads the same files. A named path may be a pipe or standard input.
      const saved = isNamed ? undefined : this.session.projects.texts.plain(path.resolve(file));
      return { result: await use(await this.fileIn(context, file, saved)) };
    } catch (error) {
      if (error instanceof BigQueryError) throw error;
      const failure = error instanceof InputError ? error.message : `Could not check ${file}: ${String(error)}.`;
      return { failure, isOfProject: context === undefined };
    }
  }

  /** For estimating many files at once. */
  dryRunBatch(): DryRunBatch {
    const [{ api }, stop] = this.session.online();
    return new DryRunBatch(api, stop);
  }

  /** Returns SQL that finds the rows in which two tables differ. */
  async checkQuery(first: string, second: string): Promise<string> {
    await this.session.fetchTables(() => readScript(checkQuery(first, second, NO_TABLES)));
    return checkQuery(first, second, this.session.catalog);
  }

  /** Finds parts of a job's SQL in the open file that fits best. Visible files come first, and untitled files last. */
  locate(sql: string, places: SqlPlace[], visible: SqlFile[]): { file: SqlFile; ranges: Range[] } | undefined {
    const rankOf = (file: SqlFile, path: string | undefined): number =>
      visible.includes(file) ? visible.indexOf(file) : visible.length + Number(!path);
    const files = [...this.openFiles].map(([file, { script, lastRuns, path }]) => ({
      file,
      script,
      lastRuns,
      rank: rankOf(file, path),
    }));
    return findPlaces(
      files.sort((first, second) => first.rank - second.rank),
      sql,
      places,
    );
  }

  /** Runs the trials that the user agreed to, one run at a time. */
  async tune(offer: TuningOffer, onStep: (step: string) => void, signal: AbortSignal): Promise<Tuning> {
    this.session.requireNoTuning();
    this.session.isTuning = true;
    try {
      return await this.session.spend(signal, (api, stop) => runTuning(api, offer, onStep, stop));
    } finally {
      this.session.isTuning = false;
    }
  }

  /** Sets a tuned chunk size in a text that still contains the script with this key. It needs no connection. */
  tunedEdit(text: string, key: string, size: number): Edit | undefined {
    return tunedEdit(text, key, size);
  }

  /** Runs the comparison that the user agreed to. It also returns a result if the comparison fails or is cancelled. */
  async compareRewrite(offer: ComparisonOffer, onStep: (step: string) => void, signal: AbortSignal): Promise<RewriteComparison> {
    const outcome = await this.session.spend(signal, (api, stop) => runComparison(api, offer, onStep, stop));
    return comparisonResultOf(offer, outcome, this.session.settings.prices);
  }

  /** For an open file, the unsaved text is used instead of the text on disk. */
  private async fileIn(context: ProjectContext, file: string, saved?: string): Promise<SqlFile> {
    const open = [...this.openFiles.values()].find((source) => source.path === file);
    const known = open?.text ?? this.supplied.get(file) ?? saved;
    const { text, encoding } = known === undefined ? await readSqlText(file) : { text: known };
    return new SqlFile(this.session, new Source(this.session, text, file, context, encoding));
  }

  /**
   * A job's SQL is checked with the settings of the workspace. On the command line and in the tour, the project around the job's
   * file is used.
   */
  private async sqlCheckerNear([first]: SavedJobs[]): Promise<SqlChecker> {
    const { session } = this;
    const file = first && 'path' in first ? first.path : undefined;
    const { root } = session.settings;
    const followsFile = root === undefined || session.pastRuns.library.examplesAround(file) !== undefined;
    const context = await this.contextOf(followsFile && file ? file : path.join(root ?? '.', 'untitled'), 'warn');
    return sqlCheckerFor(catalogIn(context, session.catalogFor(file)), context.settings.levels, session.settings.prices);
  }

  private async contextOf(file: string, onBadConfig: OnProblem, named = this.named): Promise<ProjectContext> {
    const { projects, settings } = this.session;
    const opened = settings.folders ?? (settings.root ? [settings.root] : undefined);
    const context = await (opened
      ? projects.contextOf(file, opened)
      : projects.contextOf(file, namedAbove(named)(file), process.cwd()));
    const { configFile, configProblem } = context;
    if (configProblem && onBadConfig === 'throw') throw new InputError(configProblem);
    if (configProblem && configProblem !== this.configProblems.get(configFile))
      this.emit('warning', `${configProblem} Until the file is fixed, its last valid settings are used, and no file is dry-run.`);
    this.configProblems.set(configFile, configProblem);
    if (context.problem) this.session.sayOnce('notice', context.problem);
    return context;
  }

  private async loadContext(source: Source): Promise<void> {
    const { projects, settings } = this.session;
    const file = source.path ?? (settings.root && path.join(settings.root, 'untitled'));
    const reading = file ? this.contextOf(file, 'warn') : Promise.resolve(NO_PROJECT);
    source.contextRead = reading;
    const context = await reading;
    if (projects !== this.session.projects) return;
    source.context = context;
    this.emit('changed');
  }
}

/** The named folders that contain a file. A hook or a script may name thousands of paths, so each folder is looked up once. */
const namedAbove = memoized((named: ReadonlySet<string>) => {
  const known = new Map<string, string[]>();
  return (file: string): string[] =>
    once(known, path.dirname(file), () => foldersAbove(path.resolve(file)).filter((folder) => named.has(folder)));
});
