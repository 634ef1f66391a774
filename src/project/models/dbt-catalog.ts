import * as z from 'zod/mini';
import { optionalNumber, parseJsonValues, validated } from '../../format/json';
import { columnOfWrittenType } from '../repository/ddl';
import type { Definition } from '../repository/definition';
import { columnsIn } from '../../semantics/models/source-config';

/** A statistic that does not apply has `include: false`. */
const statistic = <Value extends z.ZodMiniType>(
  value: Value,
): z.ZodMiniCatch<z.ZodMiniOptional<z.ZodMiniObject<{ value: Value; include: z.ZodMiniLiteral<true> }>>> =>
  z.catch(z.optional(z.object({ value, include: z.literal(true) })), undefined);
const entry = z.object({
  metadata: z.object({ type: z.string(), database: z.string(), schema: z.string(), name: z.string() }),
  columns: z.record(z.string(), z.object({ name: z.string(), type: z.string(), index: z.number() })),
  stats: z.object({
    num_rows: statistic(optionalNumber),
    num_bytes: statistic(optionalNumber),
    partitioning_type: statistic(z.string()),
    clustering_fields: statistic(z.string()),
  }),
});
const entries = z._default(z.record(z.string(), z.unknown()), {});
const catalog = z.object({ nodes: entries, sources: entries });

/** Reads what `dbt docs generate` writes, by `unique_id`. An entry of an unexpected shape is skipped. */
export function readDbtCatalog(json: string, source: string): Map<string, Definition> {
  const { nodes, sources } = validated(catalog, parseJsonValues(json, source)[0], source, 'a dbt catalog');
  return new Map(
    Object.entries({ ...nodes, ...sources }).flatMap(([id, value]) => {
      const { data } = entry.safeParse(value);
      return data ? [[id, definitionOf(data, source)] as const] : [];
    }),
  );
}

function definitionOf(
  { metadata: { type, database, schema, name }, columns, stats }: z.output<typeof entry>,
  file: string,
): Definition {
  const [column, clustering] = [stats.partitioning_type?.value, stats.clustering_fields?.value];
  const isRange = columns[column ?? '']?.type === 'INT64';
  const kind = type
    .toUpperCase()
    .replace(/^BASE /, '')
    .replace(' ', '_');
  const hasSize = kind !== 'VIEW' && kind !== 'EXTERNAL';
  return {
    file,
    path: [...database.split('.'), schema, name],
    // dbt lists date shards as one table, with the sum of their sizes.
    type: name.endsWith('*') ? 'WILDCARD_TABLE' : kind,
    layout: {
      partitioning: column
        ? { column, unit: isRange ? 'RANGE' : 'DAY', lacksUnit: !isRange, isFilterRequired: false }
        : undefined,
      clustering: clustering ? columnsIn(clustering) : undefined,
    },
    rows: hasSize ? stats.num_rows?.value : undefined,
    bytes: hasSize ? stats.num_bytes?.value : undefined,
    // A nested field has an entry of its own, and is in its column's type too.
    columns: () =>
      Object.values(columns)
        .filter((each) => !each.name.includes('.'))
        .sort((first, second) => first.index - second.index)
        .map((each) => columnOfWrittenType(each.name, each.type)),
  };
}
