import { GIB } from '../../format/figures';
import { bothWays, comparisonsIn, type Comparison } from '../../semantics/joins/comparisons';
import { PSEUDO_COLUMNS, type Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { hasTemplate } from '../../syntax/lexer';
import { timeUnderDate } from '../../syntax/predicates';
import { USUAL_CALENDAR } from './calendars';
import { storedBytesOf } from './columns-read';
import { MANY_ROWS, signOfSize } from './sizes';
import { isNamedAsList, isNameOfEvents, tableNameOf } from './table-names';
import { shareOfPartitions } from './volume';

/** Smallest first. `one` is a single row, `small` is a short list, and `moderate` has a known size that is not large. */
export const SIZES = ['one', 'small', 'moderate', 'unknown', 'large'] as const;

/**
 * Weakest first. `indirect` evidence is true of many small tables too, `layout` is how the table is stored, `strong` is true
 * only of large tables, and `counted` is a size in table metadata.
 */
export const EVIDENCE = ['indirect', 'layout', 'strong', 'counted'] as const;

/** What a cost grows with: the rows that reach some inputs, or the tables that are scanned to give those rows. */
export type Measure = 'rows' | 'reads';

/** How much data some inputs have, by the evidence. */
export interface Scale {
  size: (typeof SIZES)[number];
  /** The rows that are left of a large table with a row count. */
  rows?: number;
  /** The table that decides the size, as a message names it. */
  table?: string;
  /** Whether the evidence is only that table's partitioning. */
  isByPartitioning?: boolean;
  /** How good the evidence is. It is set if the data is large or its size is known. */
  evidence?: (typeof EVIDENCE)[number];
  /** Whether the statement reads that table only through other tables or views. */
  isUpstream?: boolean;
  /** Whether the rows come from a table that is named like a record of events, or has the columns of one. */
  holdsEvents?: boolean;
  /** Whether the rows are groups of that table's rows, such as one for each session. */
  isGrouped?: boolean;
  /** Whether the statement reads only a period of the table that moves with each run, which is usually short. */
  isRecent?: boolean;
}

/** Reading less than this costs a few cents. */
export const MANY_BYTES = 10 * GIB;

/** Columns of the exports of Google Analytics, Firebase, Snowplow and Cloud Audit Logs. */
const EXPORT_COLUMNS = ['event_params', 'visitstarttime', 'collector_tstamp', 'derived_tstamp', 'protopayload_auditlog'];
/** Tables that are built from such an export have these too. */
const VISITOR_COLUMNS = ['user_pseudo_id', 'fullvisitorid', 'domain_userid'];

/** Estimates a table's size from the table itself, without looking at what it is built from. */
export function ownScaleOf(semantics: Semantics, input: Input, measure: Measure): Scale {
  const table = semantics.describe(input);
  const { rows, partitioning, viewCost } = input.metadata ?? {};
  const bytes = storedBytesOf(input) ?? (input.metadata?.beneath && input.metadata.bytes);
  const [byRows, byBytes] = [
    rows === undefined ? undefined : rows >= MANY_ROWS,
    bytes === undefined ? undefined : bytes >= MANY_BYTES && bytes * shareOfPartitions(semantics, input) >= MANY_BYTES,
  ];
  const isLarge = measure === 'rows' ? (byRows ?? byBytes) : (byBytes ?? byRows);
  if (isLarge) return { size: 'large', rows, table, evidence: 'counted' };
  if (isLarge === false) return { size: (rows ?? Infinity) <= USUAL_CALENDAR ? 'small' : 'moderate', table, evidence: 'counted' };
  const hasAny = (keys: string[]): boolean => keys.some((key) => semantics.usesOfColumn(input, key).length > 0);
  const [isExport, hasVisitors] = [hasAny(EXPORT_COLUMNS), hasAny(VISITOR_COLUMNS)];
  const holdsEvents = isExport || hasVisitors || isNameOfEvents(tableNameOf(input));
  // A macro often writes the filter that such a table must have.
  const isRecent =
    (semantics.context.model === 'incremental' && partitioning?.isFilterRequired === true) || readsRecentPeriod(semantics, input);
  const large = (evidence: Scale['evidence']): Scale => ({ size: 'large', table, evidence, holdsEvents, isRecent });
  const sign = signOfSize(semantics, input);
  // Small exports are kept in a table for each day too.
  if (sign === 'spans many tables') return large(holdsEvents ? 'strong' : 'layout');
  if (partitioning?.isFilterRequired === true || isExport) return large('strong');
  // People cluster small tables too, and some projects partition every model.
  if (
    sign &&
    !readsOnePartition(semantics, input) &&
    (sign !== 'is clustered' || materializationOf(semantics, input) === 'incremental')
  )
    return { ...large(isRebuilt(semantics, input) ? 'indirect' : 'layout'), isByPartitioning: sign === 'is partitioned' };
  if (hasVisitors || (measure === 'reads' && viewCost?.isOnLargeData)) return large('indirect');
  return isNamedAsList(input) ? { size: 'small', table } : { size: 'unknown', table, holdsEvents };
}

/** Whether a filter that prunes starts at a parameter, a variable or the current time. */
function readsRecentPeriod(semantics: Semantics, input: Input): boolean {
  const keys = [input.metadata?.partitioning?.column.toLowerCase(), ...PSEUDO_COLUMNS.keys()];
  return comparisonsWithConstants(semantics, input).some(
    ({ first, operator, second }) =>
      !operator.startsWith('<') &&
      keys.includes(semantics.useOf(timeUnderDate(first) ?? first)?.name.key ?? '') &&
      (second.kind !== 'literal' || hasTemplate(semantics.textOf(second))),
  );
}

/** Tables are also partitioned to keep versions or loads apart, so the layout says nothing of the size of one. */
function readsOnePartition(semantics: Semantics, input: Input): boolean {
  const column = input.metadata?.partitioning?.column.toLowerCase();
  return comparisonsWithConstants(semantics, input).some(
    ({ first, operator }) => operator === '=' && semantics.columnsIn(first).some(({ name }) => name.key === column),
  );
}

function comparisonsWithConstants(semantics: Semantics, input: Input): Comparison[] {
  const comparisons = semantics.conditionsOn(input).flatMap(comparisonsIn);
  return comparisons.flatMap(bothWays).filter(({ second }) => semantics.columnsIn(second).length === 0);
}

function materializationOf({ script }: Semantics, { node, metadata }: Input): string | undefined {
  // A view has the layout of the table beneath it, and a model's table has its name.
  const model =
    node.kind === 'table' && node.name.model !== undefined ? (metadata?.beneath?.path.at(-1) ?? node.name.model) : undefined;
  return model === undefined ? undefined : script.catalog.config?.(model)?.materialized;
}

/** Whether a table is a model that every run rebuilds, which people avoid for large tables. */
export function isRebuilt(semantics: Semantics, input: Input): boolean {
  return materializationOf(semantics, input) === 'table';
}
