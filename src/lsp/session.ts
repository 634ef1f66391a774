import { EventEmitter, setMaxListeners } from 'node:events';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Connection as Editor } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { Api } from '../bigquery/api';
import type { Connection } from '../format/connection';
import { DryRuns } from '../bigquery/dry-runs';
import { BigQueryError } from '../bigquery/problems';
import { TableCache } from '../bigquery/table-cache';
import { NO_TABLES, type Catalog } from '../catalog/metadata';
import { InputError } from '../format/input-error';
import { DEFAULT_PRICES } from '../format/prices';
import { Runs } from '../jobs/history/runs';
import { connectionFailed } from '../protocol/online';
import { warningRaised, type Settings } from '../protocol/requests';
import { NO_PROJECT, Projects, type ProjectContext } from '../project/projects';
import { answer } from './answers';
import { Documents } from './documents';

/** All that exists only while the user is connected. */
export class Link {
  readonly api: Api;
  readonly dryRuns: DryRuns;
  readonly tables: TableCache;
  readonly ending = new AbortController();
  /** The last problem that the user was told of. */
  told?: string;

  constructor(connection: Connection) {
    // Each dry run that waits listens for the end.
    setMaxListeners(0, this.ending.signal);
    this.api = new Api(connection);
    this.dryRuns = new DryRuns(this.api);
    this.tables = new TableCache(this.api);
  }
}

/** What the server knows. `changed` says that every document's marks and lenses may be out of date. */
export class Session extends EventEmitter<{ changed: []; linked: [] }> {
  readonly documents = new Documents();
  readonly runs = new Runs();
  settings: Settings = { prices: DEFAULT_PRICES, estimatesAsYouType: false, parameters: {} };
  /** The only way to BigQuery. */
  link?: Link;
  private saved: Catalog = NO_TABLES;
  private projects = new Projects();

  private readonly warned = new Set<string>();

  constructor(readonly editor: Editor) {
    super();
    this.documents.onDidOpen(({ document }) => void this.loadSurroundings(document));
  }

  useLink(link: Link | undefined): void {
    this.link?.ending.abort();
    this.link = link;
    this.useTables();
    this.emit('linked');
  }

  requireLink(): Link {
    if (!this.link) throw new InputError('This needs BigQuery. Run "BigQuery Optimizer: Connect to BigQuery" first.');
    return this.link;
  }

  /** Fetched metadata is newer than what was saved. */
  useTables(saved = this.saved): void {
    this.saved = saved;
    this.documents.catalog = { table: (path) => this.link?.tables.table(path) ?? saved.table(path) };
    this.emit('changed');
  }

  /** Nothing for a file that is not BigQuery's, or until that is known, which `changed` then announces. */
  oursAround(document: TextDocument): ProjectContext | undefined {
    const projectContext = this.documents.projectContexts.get(document);
    return projectContext?.skipReason ? undefined : projectContext;
  }

  /** After a project's files changed. */
  rereadProjects(): void {
    this.projects = new Projects(this.projects.artifacts);
    for (const document of this.documents.all()) void this.loadSurroundings(document);
  }

  private async loadSurroundings(document: TextDocument): Promise<void> {
    const { projects, settings } = this;

    const file = document.uri.startsWith('file:')
      ? fileURLToPath(document.uri)
      : settings.root && path.join(settings.root, 'untitled');
    const loaded = file ? await answer(() => projects.contextOf(file)) : undefined;
    if (projects !== this.projects) return;
    const projectContext = loaded && loaded.problem === undefined ? loaded.result : { ...NO_PROJECT, isInDoubt: !!loaded };
    if (loaded?.problem) this.warn(`${loaded.problem} Until it is mended, the default rules apply and no file is dry-run.`);
    if (projectContext.problem) this.editor.console.warn(projectContext.problem);
    this.documents.useSurroundings(document, projectContext);
    this.emit('changed');
  }

  /** Once for each message. */
  warn(message: string): void {
    if (!this.warned.has(message)) void this.editor.sendNotification(warningRaised, { message });
    this.warned.add(message);
  }

  /** For work that the user did not ask for: only a problem that they must fix interrupts them, and only once. */
  reportQuietly(link: Link, error: unknown): void {
    if (link !== this.link || (error as Error).name === 'AbortError') return;
    const { message } = error as Error;
    if (error instanceof BigQueryError && error.kind === 'connection' && message !== link.told) {
      link.told = message;
      void this.editor.sendNotification(connectionFailed, { message });
    }
    this.editor.console.warn(message);
  }
}
