import type { IncrementalConfig, ModelConfig, Partitioning } from '../../catalog/metadata';
import { memoized, once } from '../../format/collections';
import type { Lexed } from '../../syntax/lexer';
import { textOf, type Range } from '../../syntax/range';
import { groupOf, writtenConfigIn, type WrittenConfig } from '../../syntax/template/config';
import { configTextOf, sqlxTypeOf } from '../../syntax/template/model';

/** Reads the literal values in a model's own `config`. A computed value stays unknown, because nothing is executed. */
export const configInSource = memoized((lexed: Lexed): ModelConfig => {
  const config = configTextOf(lexed) ?? '';
  const isFilterRequired = valueIn(config, 'require_?partition_?filter', 'true') !== undefined;
  const field = config.includes('partition_by') ? columnIn(stringIn(config, 'field')) : undefined;
  const clustering = valueIn(config, 'cluster_?by', COLUMN_LIST);
  return {
    materialized: materializedInSource(lexed),
    partitioning: field
      ? dbtPartitioningIn(config, field, isFilterRequired)
      : partitioningIn(stringIn(config, 'partitionBy'), isFilterRequired),
    clustering: clustering === undefined ? undefined : columnsIn(clustering),
    incremental: incrementalIn(lexed.text, writtenConfigIn(lexed)),
  };
});

/** Reads only the `materialized` of `configInSource`. */
export function materializedInSource(lexed: Lexed): string | undefined {
  return sqlxTypeOf(lexed) ?? stringIn(configTextOf(lexed) ?? '', 'materialized');
}

function dbtPartitioningIn(config: string, column: string, isFilterRequired: boolean): Partitioning {
  const type = stringIn(config, 'data_type');
  const unit = type?.toLowerCase() === 'int64' ? 'RANGE' : stringIn(config, 'granularity');
  return { column, unit: unit?.toUpperCase() ?? 'DAY', isFilterRequired, ...typeNamed(type) };
}

const STRING = String.raw`"[^"$]*"|'[^'$]*'`;
const COLUMN_LIST = String.raw`\[[\w\s"',\x60]*\]|"[\w\s,\x60]+"|'[\w\s,\x60]+'`;
const settingPatterns = new Map<string, RegExp>();

function valueIn(config: string, key: string, form: string): string | undefined {
  const pattern = (): RegExp => new RegExp(String.raw`(?<![\w.])${key}["']?\s*[:=]\s*(?:(${form})\s*[,)}])?`, 'gi');
  const setting = once(settingPatterns, key, pattern);
  // Two branches may each give a value.
  const values: (string | undefined)[] = [];
  for (let mention; (mention = setting.exec(config));) values.push(mention[1]);
  return values.every((value) => value === values[0]) ? values[0] : undefined;
}

function stringIn(config: string, key: string): string | undefined {
  return valueIn(config, key, STRING)?.slice(1, -1);
}

const NOTHING = /^(none|null|undefined|false|\[\s*\]|""|''|``)$/i;
const NAME = /^(["'])`?(\w+)`?\1$/;

function incrementalIn(text: string, written: WrittenConfig | undefined): IncrementalConfig {
  const config: IncrementalConfig = {};
  for (const entry of written?.entries ?? []) {
    const value = textOf(text, entry.value);
    const nameIn = (range: Range): string => NAME.exec(textOf(text, range))?.[2] ?? '?';
    const isSet = !NOTHING.test(value);
    const key = entry.key.replaceAll('_', '').toLowerCase();
    if (key === 'incrementalstrategy') config.strategy = isSet ? nameIn(entry.value).toLowerCase() : 'merge';
    if (key === 'uniquekey') config.uniqueKey = isSet ? (groupOf(text, entry)?.items ?? [entry.value]).map(nameIn) : [];
    if (/^((incremental)?predicates|updatepartitionfilter)$/.test(key)) config.hasPredicates ||= isSet;
    if (key === 'eventtime') config.eventTime = nameIn(entry.value);
    if (key === 'partitions') config.hasPartitionList = isSet;
    if (key === 'copypartitions') config.copiesPartitions = isSet;
    if (key === 'contract') config.isContracted = isSet;
  }
  return config;
}

/** Merges a model's own config over what it inherits. A setting in a form that cannot be read becomes unknown. */
export function configOver(inherited: ModelConfig | undefined, lexed: Lexed): ModelConfig {
  const own = configInSource(lexed);
  const config = configTextOf(lexed) ?? '';
  const sets = (key: string): boolean => config.includes(key);
  const partitioning = sets('partition_by') ? own.partitioning : (own.partitioning ?? inherited?.partitioning);
  const isFilterRequired = sets('require_partition_filter')
    ? /require_partition_filter["']?\s*[:=]\s*true\s*[,)}]/i.test(config)
    : (own.partitioning?.isFilterRequired ?? false) || (inherited?.partitioning?.isFilterRequired ?? false);
  return {
    materialized: sets('materialized') ? own.materialized : (own.materialized ?? inherited?.materialized),
    partitioning: partitioning && { ...partitioning, isFilterRequired },
    clustering: sets('cluster_by') ? own.clustering : (own.clustering ?? inherited?.clustering),
    incremental: { ...inherited?.incremental, ...own.incremental },
  };
}

/** From the expression of a `PARTITION BY`. */
export function partitioningIn(expression: string | undefined, isFilterRequired: boolean): Partitioning | undefined {
  const column = columnIn(expression);
  const unit =
    /^\s*(RANGE)_BUCKET/i.exec(expression ?? '')?.[1] ?? /,\s*(HOUR|DAY|MONTH|YEAR)\b/i.exec(expression ?? '')?.[1] ?? 'DAY';
  return column === undefined
    ? undefined
    : {
        column,
        unit: unit.toUpperCase(),
        isFilterRequired,
        ...typeNamed(/^\s*(TIMESTAMP)_TRUNC/i.exec(expression ?? '')?.[1]),
      };
}

export function typeNamed(name: string | null | undefined): Pick<Partitioning, 'type'> {
  return /^(TIMESTAMP|DATETIME|DATE)$/i.test(name ?? '') ? { type: name?.toUpperCase() } : {};
}

/** The column in an expression such as `date(ts)`. */
export function columnIn(expression = ''): string | undefined {
  const [name, quoted] = /`([^`]+)`|\b[A-Za-z_]\w*\b(?!\s*\()/.exec(expression) ?? [];
  return quoted ?? name;
}

/** The columns in a list such as `k, v`. */
export function columnsIn(list: string): string[] {
  return list.split(',').flatMap((item) => columnIn(item) ?? []);
}

/** Whether a SQLX table's `config` makes it an Iceberg table, by Dataform's own key or by BigQuery's option. */
export function isIcebergSqlx(lexed: Lexed): boolean {
  const config = sqlxTypeOf(lexed) === 'table' ? configTextOf(lexed) : undefined;
  return /[{,]\s*["']?(iceberg["']?\s*:|table_?format["']?\s*:[\s"'`\\]*iceberg)/i.test(config ?? '');
}
