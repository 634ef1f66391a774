import type { ModelConfig } from '../../catalog/metadata';

/** A model as its tool's artifacts describe it. */
export interface BuiltModel {
  /** dbt's `unique_id`, which is `node_id` in its query comment. */
  id?: string;
  /** The source file, relative to the project's folder, with `/`. */
  file?: string;
  /** What a `ref` calls it. */
  name: string;
  /** Project, dataset and table. */
  relation?: string[];
  config: ModelConfig;
  /** The source that was compiled. */
  source?: string;
  compiledSql?: string;
  /**
   * For dbt: what comes before `CREATE TABLE` and between its name and `AS`, and the materialization that the run
   * resolved. `obstacle` says why no split can write such a table.
   */
  ddl?: { header: string; clauses: string; materialized?: string; obstacle?: string };
}

/** The model that a file defines. */
export interface Model extends BuiltModel {
  /** Whether its relation and `ddl` come from another run of dbt than its compiled SQL, perhaps for another target. */
  isOfTwoRuns?: boolean;
  tool: 'dbt' | 'dataform';
  /** Why the compiled SQL may be out of date, judged by the files on disk. */
  staleness?: string;
}

export const COMPILE_COMMANDS = { dbt: '`dbt compile`', dataform: '`dataform compile --json > compiled.json`' };

export const NEWER_SOURCE = 'The source is newer than the compiled SQL';

/** Returns why the compiled SQL may not match this text. */
export function stalenessOf({ staleness, source }: Model, text: string): string | undefined {
  return source !== undefined && !isSameSql(source, text) ? NEWER_SOURCE : staleness;
}

export function isSameSql(first: string, second: string): boolean {
  const bare = (sql: string): string => sql.replaceAll('\r\n', '\n').trim();
  return bare(first) === bare(second);
}
