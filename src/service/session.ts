import { setMaxListeners, type EventEmitter } from 'node:events';
import { Api } from '../bigquery/api';
import { DryRuns } from '../bigquery/dry-runs';
import { BigQueryError } from '../bigquery/problems';
import { TableCache } from '../bigquery/table-cache';
import { NO_TABLES, type Catalog } from '../catalog/metadata';
import type { Connection } from '../format/connection';
import { InputError } from '../format/input-error';
import { DEFAULT_PRICES } from '../format/prices';
import { Projects } from '../project/projects';
import type { Script } from '../semantics/script';
import { PastRuns } from './past-runs';
import type { Settings } from './settings';

const PAUSE_MS = 300;

export interface OptimizerEvents {
  /** The findings and lenses of any open file may be out of date. */
  changed: [];
  /** Settings, files or table metadata have changed, so the findings of closed files may be out of date too. */
  projectChanged: [];
  /** Jobs were added or cleared. `projects` are the stored ones in use. */
  historyChanged: [news: { projects: string[]; hasJobs: boolean }];
  /** For the user to act on. */
  warning: [message: string];
  /** For a log. */
  notice: [message: string];
  /** Work in the background met a problem that only the user can fix. */
  connectionFailed: [message: string];
}

/** All that exists only while the user is connected. */
export class Link {
  readonly api: Api;
  readonly dryRuns: DryRuns;
  readonly tables: TableCache;
  readonly ending = new AbortController();
  /** The last connection problem that was shown to the user. */
  reportedProblem?: string;

  constructor(connection: Connection, beforeSending?: () => void) {
    // Each dry run that waits listens for the end.
    setMaxListeners(0, this.ending.signal);
    this.api = new Api(connection, { beforeSending });
    this.dryRuns = new DryRuns(this.api);
    this.tables = new TableCache(this.api);
  }
}

/** The state that an `Optimizer` shares with its files, and with nobody else. */
export class Session {
  settings: Settings = { prices: DEFAULT_PRICES, parameters: {} };
  projects = this.newProjects();
  /** A new object whenever its answers change. */
  catalog: Catalog = NO_TABLES;
  /** The only way to BigQuery. */
  link?: Link;
  isTuning = false;
  /** Resolves when all the billed work that has been started has ended. */
  billedWork: Promise<unknown> = Promise.resolve();
  readonly pastRuns: PastRuns;
  private saved: Catalog = NO_TABLES;
  private pause?: NodeJS.Timeout;
  private readonly said = new Set<string>();

  constructor(readonly events: EventEmitter<OptimizerEvents>) {
    this.pastRuns = new PastRuns(this);
  }

  /** Keeps the artifacts, which are slow to read again, and the unsaved texts, which only the editor has. */
  newProjects(last?: Projects): Projects {
    return new Projects(last?.artifacts, last?.unsaved, (message) => this.sayOnce('notice', message));
  }

  /** An open file may define tables that other files read. Those files are checked again at the next pause in typing. */
  noteText(file: string | undefined, text: string | undefined): void {
    if (file === undefined) return;
    this.projects.noteText(file, text);
    clearTimeout(this.pause);
    this.pause = setTimeout(() => {
      if (!this.projects.followEdits()) return;
      this.events.emit('changed');
      this.events.emit('projectChanged');
    }, PAUSE_MS).unref();
  }

  useLink(link: Link | undefined): void {
    this.link?.ending.abort();
    this.link = link;
    this.pastRuns.forgetList();
    this.useTables();
  }

  /** Returns the connection, and a signal that also fires on disconnecting. Throws an `InputError` if there is no connection. */
  online(signal?: AbortSignal): [Link, AbortSignal] {
    const { link } = this;
    if (!link) throw new InputError('This needs BigQuery. Run "BigQuery Optimizer: Connect to BigQuery" first.');
    return [link, signal ? AbortSignal.any([signal, link.ending.signal]) : link.ending.signal];
  }

  /** Runs work that is billed. All such work starts here, so that disconnecting can wait for it to end. */
  spend<Result>(signal: AbortSignal | undefined, work: (api: Api, stop: AbortSignal) => Promise<Result>): Promise<Result> {
    const [{ api }, stop] = this.online(signal);
    const running = work(api, stop);
    this.billedWork = Promise.allSettled([this.billedWork, running]);
    return running;
  }

  /** Two tuning runs would bill twice and compete for slots, which spoils the timings of both. */
  requireNoTuning(): void {
    if (this.isTuning) throw new InputError('Tuning is already running. Wait for it to end, or cancel it in its notification.');
  }

  /** Fetched metadata wins over saved metadata, because it is newer. */
  useTables(saved = this.saved): void {
    this.saved = saved;
    this.catalog = { table: (path) => this.link?.tables.table(path) ?? saved.table(path) };
    this.events.emit('changed');
    this.events.emit('projectChanged');
  }

  /** The tour's files have tables of their own. */
  catalogFor(file: string | undefined): Catalog {
    const { library } = this.pastRuns;
    return (library.examplesAround(file) === undefined ? undefined : library.exampleTables) ?? this.catalog;
  }

  /** While connected, fetches the metadata of a script's tables until no new table appears. A BigQuery error is only logged. */
  async fetchTables(scriptOf: () => Script): Promise<void> {
    const { link } = this;
    try {
      while (await link?.tables.load(scriptOf(), link.ending.signal)) this.useTables();
    } catch (error) {
      if (!link || !(error instanceof BigQueryError || link.ending.signal.aborted)) throw error;
      this.reportQuietly(link, error);
    }
  }

  sayOnce(event: 'warning' | 'notice', message: string): void {
    if (!this.said.has(message)) this.events.emit(event, message);
    this.said.add(message);
  }

  /** Logs an error of background work. Only a connection problem is shown to the user, and only once. */
  reportQuietly(link: Link, error: unknown): void {
    if (link !== this.link || (error as Error).name === 'AbortError') return;
    const { message } = error as Error;
    if (error instanceof BigQueryError && error.kind === 'connection' && message !== link.reportedProblem) {
      link.reportedProblem = message;
      this.events.emit('connectionFailed', message);
    }
    this.events.emit('notice', message);
  }
}
