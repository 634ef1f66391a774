import { EventEmitter, setMaxListeners } from 'node:events';
import type { Connection as Editor } from 'vscode-languageserver/node';
import { Api } from '../bigquery/api';
import type { Connection } from '../bigquery/connection';
import { DryRuns } from '../bigquery/dry-runs';
import { BigQueryError } from '../bigquery/problems';
import { TableCache } from '../bigquery/table-cache';
import { NO_TABLES, type Catalog } from '../catalog/facts';
import { InputError } from '../format/input-error';
import { DEFAULT_PRICES } from '../format/prices';
import { Runs } from '../history/runs';
import { connectionFailed } from '../protocol/online';
import type { Settings } from '../protocol/requests';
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

  constructor(readonly editor: Editor) {
    super();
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

  /** Fetched facts are newer than saved ones. */
  useTables(saved = this.saved): void {
    this.saved = saved;
    this.documents.catalog = { table: (path) => this.link?.tables.table(path) ?? saved.table(path) };
    this.emit('changed');
  }

  /** For work that the user did not ask for: only a problem that they must cure interrupts them, and only once. */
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
