import * as z from 'zod/mini';
import { parseJsonValues, validated } from '../../format/json';
import type { BuiltModel } from './model';
import { partitioningIn } from '../../semantics/models/source-config';

const text = z.optional(z.string());
const texts = z._default(z.array(z.string()), []);
const target = z.object({ database: text, schema: text, name: z.string() });
const actions = z._default(
  z.array(
    z.object({
      target,
      canonicalTarget: z.optional(target),
      fileName: text,
      type: text,
      enumType: text,
      query: text,
      queries: texts,
      preOps: texts,
      incrementalQuery: text,
      incrementalPreOps: texts,
      postOps: texts,
      incrementalPostOps: texts,
      bigquery: z.optional(
        z.object({
          partitionBy: text,
          clusterBy: z.optional(z.array(z.string())),
          requirePartitionFilter: z.optional(z.boolean()),
        }),
      ),
    }),
  ),
  [],
);
const graph = z.object({
  projectConfig: z.object({}),
  tables: actions,
  operations: actions,
  assertions: actions,
  declarations: actions,
});

/** Reads what `dataform compile --json` prints. For an incremental table, it takes the SQL of an incremental run. */
export function readCompiledGraph(json: string, source: string): BuiltModel[] {
  const { tables, operations, assertions, declarations } = validated(
    graph,
    parseJsonValues(json, source)[0],
    source,
    'the output of `dataform compile --json`',
  );
  return [...tables, ...operations, ...declarations, ...assertions].map((action) => {
    const {
      target: { database, schema, name },
      bigquery,
      incrementalQuery,
    } = action;
    const statements = incrementalQuery
      ? [...action.incrementalPreOps, incrementalQuery, ...action.incrementalPostOps]
      : [...action.preOps, action.query ?? [], ...action.queries, ...action.postOps].flat();
    return {
      file: action.fileName?.replaceAll('\\', '/'),
      // A `ref` uses the name without the environment's prefix.
      name: action.canonicalTarget?.name ?? name,
      relation: schema ? [...(database?.split('.') ?? []), schema, name] : undefined,
      config: {
        materialized: (action.type ?? action.enumType)?.toLowerCase(),
        partitioning: partitioningIn(bigquery?.partitionBy, bigquery?.requirePartitionFilter ?? false),
        clustering: bigquery?.clusterBy,
      },
      compiledSql: statements.length > 0 ? statements.map((sql) => sql.trim().replace(/;$/, '')).join('\n;\n') : undefined,
    };
  });
}
