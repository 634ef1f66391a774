import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Catalog, TableMetadata } from '../catalog/metadata';
import { isMetadata } from '../semantics/sizes';
import { tablesOf, type Script } from '../semantics/script';
import type { Api } from './api';
import { defaultDatasetOf, projectProblem } from '../format/connection';

const AT_ONCE = 4;
const FRESH_MS = 10 * 60_000;
/** At most this many tables are fetched for one script. */
const MOST_TABLES = 200;

/** Table metadata from BigQuery. `table` answers from the cache, so that the analysis never waits. */
export class TableCache implements Catalog {
  private readonly limit = pLimit(AT_ONCE);
  private readonly tables = new LRUCache<string, { metadata?: TableMetadata }>({
    max: 5000,
    ttl: FRESH_MS,
    allowStale: true,
    noDeleteOnStaleGet: true,
  });
  private readonly fetching = new Map<string, Promise<boolean>>();

  constructor(private readonly api: Api) {}

  table(path: string[]): TableMetadata | undefined {
    return this.tables.get(this.fullName(path) ?? '')?.metadata;
  }

  /** Fetches the tables of a script that are not cached or are stale. Returns true if any metadata changed. */
  async load(script: Script, signal: AbortSignal): Promise<boolean> {
    const names = script.units
      .flatMap(tablesOf)
      .flatMap(({ name }) =>
        name.template || isMetadata(name) || script.creatorOf(name) ? [] : (this.fullName(name.parts) ?? []),
      );
    const wanted = [...new Set(names)].slice(0, MOST_TABLES).filter((name) => !this.tables.has(name));
    return (await Promise.all(wanted.map((name) => this.fetching.get(name) ?? this.fetch(name, signal)))).includes(true);
  }

  private fetch(name: string, signal: AbortSignal): Promise<boolean> {
    const [table = '', dataset = '', ...project] = name.split('.').reverse();
    const fetching = this.limit(async () => {
      const metadata = await this.api.table(project.reverse().join('.'), dataset, table, signal);
      const isNew = JSON.stringify(metadata) !== JSON.stringify(this.tables.get(name)?.metadata);
      this.tables.set(name, { metadata });
      return isNew;
    }).finally(() => this.fetching.delete(name));
    this.fetching.set(name, fetching);
    return fetching;
  }

  /** Returns undefined for a name that cannot be one table, such as a wildcard. */
  private fullName(path: string[]): string | undefined {
    const defaults = defaultDatasetOf(this.api.target);
    const [table = '', dataset = defaults?.datasetId ?? ''] = path.toReversed();
    const project = path.slice(0, -2).join('.') || (defaults?.projectId ?? this.api.target.project);
    const isTable = /^[^*{]+$/.test(table) && /^\w+$/.test(dataset) && !/^_SESSION$/i.test(dataset) && !projectProblem(project);
    return isTable ? [project, dataset, table].join('.') : undefined;
  }
}
