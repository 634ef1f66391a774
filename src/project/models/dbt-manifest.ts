import * as z from 'zod/mini';
import { excerpt } from '../../format/figures';
import { optionalNumber, parseJsonValues, validated } from '../../format/json';
import { quoteString } from '../../syntax/quoting';
import type { IncrementalConfig, ModelConfig } from '../../catalog/metadata';
import type { BuiltModel } from './model';
import { columnIn, columnsIn, typeNamed } from '../../semantics/models/source-config';

const text = z.nullish(z.string());
/** A config is free-form, so a value of an unexpected shape is ignored. */
const lenient = <Schema extends z.ZodMiniType>(schema: Schema): z.ZodMiniCatch<z.ZodMiniOptional<Schema>> =>
  z.catch(z.optional(schema), undefined);
const names = lenient(z.union([z.string(), z.array(z.string())]));
const config = z.object({
  materialized: text,
  partition_by: lenient(
    z.object({
      field: z.string(),
      data_type: text,
      granularity: text,
      time_ingestion_partitioning: z.nullish(z.boolean()),
      copy_partitions: z.nullish(z.boolean()),
      range: z.nullish(z.object({ start: optionalNumber, end: optionalNumber, interval: optionalNumber })),
    }),
  ),
  cluster_by: names,
  require_partition_filter: lenient(z.boolean()),
  incremental_strategy: lenient(z.string()),
  unique_key: names,
  incremental_predicates: names,
  predicates: names,
  partitions: names,
  event_time: lenient(z.string()),
  contract: lenient(z.object({ enforced: z.boolean() })),
  partition_expiration_days: lenient(z.number()),
  hours_to_expiration: lenient(z.number()),
  kms_key_name: lenient(z.string()),
  sql_header: lenient(z.string()),
  catalog_name: lenient(z.string()),
  catalog: lenient(z.string()),
  table_format: lenient(z.string()),
});
type Config = Partial<z.output<typeof config>>;
const node = z.object({
  resource_type: z.string(),
  package_name: text,
  name: z.string(),
  source_name: text,
  database: text,
  schema: text,
  alias: text,
  identifier: text,
  original_file_path: text,
  raw_code: text,
  raw_sql: text,
  compiled_code: text,
  compiled_sql: text,
  config: z.nullish(config),
});
const manifest = z.object({
  metadata: z.object({ adapter_type: text }),
  nodes: z.record(z.string(), node),
  sources: z.nullish(z.record(z.string(), node)),
});

/**
 * Reads manifest versions 1 to 12. Only the models of `project` itself have a `file`, because those of packages are elsewhere.
 */
export function readManifest(json: string, source: string, project: string): { adapter?: string; models: BuiltModel[] } {
  const { metadata, nodes, sources } = validated(manifest, parseJsonValues(json, source)[0], source, 'a dbt manifest');
  const built = Object.entries({ ...nodes, ...sources }).filter(([, each]) =>
    /^(model|snapshot|seed|source)$/.test(each.resource_type),
  );
  return { adapter: metadata.adapter_type ?? undefined, models: built.map(([id, each]) => modelFrom(id, each, project)) };
}

function modelFrom(id: string, read: z.output<typeof node>, project: string): BuiltModel {
  const { database, schema, name, source_name: sourceName } = read;
  const settings = read.config ?? {};
  return {
    id,
    file: read.package_name === project && !sourceName ? read.original_file_path?.replaceAll('\\', '/') : undefined,
    name: sourceName ? `${sourceName}.${name}` : name,
    relation: database && schema ? [...database.split('.'), schema, read.alias ?? read.identifier ?? name] : undefined,
    config: modelConfigOf(settings),
    source: read.raw_code ?? read.raw_sql ?? undefined,
    compiledSql: read.compiled_code ?? read.compiled_sql ?? undefined,
    ddl: {
      header: settings.sql_header ?? '',
      clauses: clausesOf(settings),
      materialized: settings.materialized ?? undefined,
      obstacle: obstacleOf(settings),
    },
  };
}

/** Converts dbt's settings as they are written in YAML. */
export function configOfSettings(settings: unknown): ModelConfig {
  return modelConfigOf(config.safeParse(settings).data ?? {});
}

function modelConfigOf(settings: Config): ModelConfig {
  const { partition_by: partition, cluster_by: cluster } = settings;
  const unit = partition?.data_type?.toLowerCase() === 'int64' ? 'RANGE' : (partition?.granularity ?? 'day').toUpperCase();
  const column = partition?.time_ingestion_partitioning ? '_PARTITIONTIME' : columnIn(partition?.field);
  return {
    materialized: settings.materialized ?? undefined,
    partitioning:
      column === undefined
        ? undefined
        : { column, unit, isFilterRequired: settings.require_partition_filter ?? false, ...typeNamed(partition?.data_type) },
    clustering: cluster === undefined ? undefined : columnsIn([cluster].flat().join()),
    incremental: incrementalOf(settings),
  };
}

function incrementalOf(settings: Config): IncrementalConfig {
  const { unique_key: key, partition_by: partition } = settings;
  return {
    strategy: settings.incremental_strategy,
    uniqueKey: key === undefined ? undefined : [key].flat().filter(Boolean),
    hasPredicates: Boolean(settings.predicates?.length) || Boolean(settings.incremental_predicates?.length),
    eventTime: settings.event_time,
    hasPartitionList: Boolean(settings.partitions?.length),
    copiesPartitions: partition?.copy_partitions ?? undefined,
    isContracted: settings.contract?.enforced,
  };
}

/**
 * Returns why a split cannot write this model. Every catalog but dbt's default has Iceberg tables. `catalog` is the older name
 * of `catalog_name`.
 */
function obstacleOf(settings: Config): string | undefined {
  const catalog = [settings.catalog_name, settings.catalog].find(Boolean) ?? 'info_schema';
  if (catalog !== 'info_schema' || settings.table_format?.toLowerCase() === 'iceberg') {
    const setting = catalog === 'info_schema' ? '`table_format`' : `catalog ${excerpt(catalog)}`;
    return `This model is an Iceberg table, according to its ${setting}, and a split can write only a native BigQuery table.`;
  }
  return settings.partition_by?.time_ingestion_partitioning
    ? 'A table that is partitioned by ingestion time cannot be created from a query.'
    : undefined;
}

/** dbt pastes `field` and `cluster_by` unquoted, so they may be expressions or lists. */
function clausesOf(settings: Config): string {
  const { partition_by: partition, partition_expiration_days: days, hours_to_expiration: hours, kms_key_name: key } = settings;
  const partitionBy = partition && partitionExpressionOf(partition);
  const clusterBy = [settings.cluster_by ?? []].flat().join(', ');
  const options = [
    partition && settings.require_partition_filter && 'require_partition_filter = TRUE',
    days !== undefined && `partition_expiration_days = ${days}`,
    hours !== undefined && `expiration_timestamp = TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL ${hours} HOUR)`,
    key && `kms_key_name = ${quoteString(key)}`,
  ].filter(Boolean);
  return [
    partitionBy && `\nPARTITION BY ${partitionBy}`,
    clusterBy && `\nCLUSTER BY ${clusterBy}`,
    options.length > 0 && `\nOPTIONS (${options.join(', ')})`,
  ]
    .filter(Boolean)
    .join('');
}

/** As dbt-bigquery's `partition_by` macro writes it: with the field in lower case, and not at all for another type. */
function partitionExpressionOf(partition: NonNullable<Config['partition_by']>): string | undefined {
  const field = partition.field.toLowerCase();
  const [type, unit] = [(partition.data_type ?? 'date').toUpperCase(), (partition.granularity ?? 'day').toUpperCase()];
  const { start = 0, end = 0, interval = 1 } = partition.range ?? {};
  if (type === 'INT64') return `RANGE_BUCKET(${field}, GENERATE_ARRAY(${start}, ${end}, ${interval}))`;
  if (type === 'DATE' && unit === 'DAY') return field;
  return ['DATE', 'DATETIME', 'TIMESTAMP'].includes(type) ? `${type}_TRUNC(${field}, ${unit})` : undefined;
}
