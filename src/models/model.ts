import type { Partitioning, TableFacts } from '../catalog/facts';

/** How a dbt or Dataform model is stored. What is absent is unknown. */
export interface ModelConfig {
  /** `table`, `incremental`, `view` and so on. */
  materialized?: string;
  partitioning?: Partitioning;
  clustering?: string[];
}

/** A model as its tool's artifacts describe it. */
export interface BuiltModel {
  /** dbt's `unique_id`, which its query comment gives as `node_id`. */
  id?: string;
  /** Of its source, from the project's folder, with `/`. */
  file?: string;
  /** What a `ref` calls it. */
  name: string;
  /** Project, dataset and table. */
  relation?: string[];
  config: ModelConfig;
  /** The source that was compiled. */
  source?: string;
  compiledSql?: string;
  /** For dbt: what comes before `CREATE TABLE`, and between its name and `AS`. Absent where that cannot be written. */
  ddl?: { header: string; clauses: string };
}

/** The model that a file defines. */
export interface Model extends BuiltModel {
  tool: 'dbt' | 'dataform';
  /** Whether the source file was written after the compiled SQL. */
  isNewerThanCompiled: boolean;
}

export const COMPILE_COMMANDS = { dbt: '`dbt compile`', dataform: '`dataform compile --json > compiled.json`' };

export function isStale({ isNewerThanCompiled, source }: Model, text: string): boolean {
  const bare = (sql: string): string => sql.replaceAll('\r\n', '\n').trim();
  return isNewerThanCompiled || (source !== undefined && bare(source) !== bare(text));
}

/** A view has no layout of its own, whatever its config says. */
export function factsOfModel({
  name,
  relation,
  config: { materialized, partitioning, clustering },
}: Pick<BuiltModel, 'name' | 'relation' | 'config'>): TableFacts {
  const isStored = materialized !== 'view' && materialized !== 'ephemeral';
  return {
    path: relation ?? name.split('.').slice(-1),
    type: materialized === 'table' || materialized === 'incremental' ? 'TABLE' : isStored ? 'MODEL' : 'VIEW',
    columns: [],
    lacksColumns: true,
    ...(isStored && { partitioning, clustering }),
  };
}
