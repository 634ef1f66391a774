import type { IncrementalConfig, ModelConfig, Partitioning } from '../../catalog/metadata';
import { memoized, once } from '../../format/collections';
import { lex, type Lexed } from '../../syntax/lexer';
import { textOf, type Range } from '../../syntax/range';
import { groupOf, writtenConfigIn } from '../../syntax/template/config';
import { configTextOf, sqlxTypeOf } from '../../syntax/template/model';

/** Reads the literal values in a model's own `config`. A computed value stays unknown, because nothing is executed. */
export function configInSource(text: string, lexed: Lexed = lex(text)): ModelConfig {
  return once(configs(lexed), text, () => readConfig(text, lexed));
}

const configs = memoized<Lexed, Map<string, ModelConfig>>(() => new Map());
const settingPatterns = new Map<string, RegExp>();

function readConfig(text: string, lexed: Lexed): ModelConfig {
  const config = configTextOf(text, lexed) ?? '';
  const valueOf = (key: string, form: string): string | undefined => {
    const pattern = (): RegExp => new RegExp(String.raw`(?<![\w.])${key}["']?\s*[:=]\s*(?:(${form})\s*[,)}])?`, 'gi');
    const setting = once(settingPatterns, key, pattern);
    if (config.search(setting) < 0) return undefined;
    const mentions = config.matchAll(setting);
    // Two branches may each give a value.
    const values = new Set([...mentions].map(([, value]) => value));
    return values.size === 1 ? [...values][0] : undefined;
  };
  const stringOf = (key: string): string | undefined => valueOf(key, String.raw`"[^"$]*"|'[^'$]*'`)?.slice(1, -1);
  const isFilterRequired = valueOf('require_?partition_?filter', 'true') !== undefined;
  const field = config.includes('partition_by') ? columnIn(stringOf('field')) : undefined;
  const unit = stringOf('data_type')?.toLowerCase() === 'int64' ? 'RANGE' : stringOf('granularity');
  const clustering = valueOf('cluster_?by', String.raw`\[[\w\s"',\x60]*\]|"[\w\s,\x60]+"|'[\w\s,\x60]+'`);
  return {
    materialized: sqlxTypeOf(text, lexed) ?? stringOf('materialized'),
    partitioning: field
      ? { column: field, unit: unit?.toUpperCase() ?? 'DAY', isFilterRequired, ...typeNamed(stringOf('data_type')) }
      : partitioningIn(stringOf('partitionBy'), isFilterRequired),
    clustering: clustering === undefined ? undefined : columnsIn(clustering),
    incremental: incrementalIn(text, lexed),
  };
}

const NOTHING = /^(none|null|undefined|false|\[\s*\]|""|''|``)$/i;
const NAME = /^(["'])`?(\w+)`?\1$/;

function incrementalIn(text: string, lexed: Lexed): IncrementalConfig {
  const config: IncrementalConfig = {};
  for (const entry of writtenConfigIn(text, lexed)?.entries ?? []) {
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
export function configOver(inherited: ModelConfig | undefined, text: string, lexed: Lexed): ModelConfig {
  const [own, config = ''] = [configInSource(text, lexed), configTextOf(text, lexed)];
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
export function isIcebergSqlx(text: string, lexed: Lexed): boolean {
  const config = sqlxTypeOf(text, lexed) === 'table' ? configTextOf(text, lexed) : undefined;
  return /[{,]\s*["']?(iceberg["']?\s*:|table_?format["']?\s*:[\s"'`\\]*iceberg)/i.test(config ?? '');
}
