import { excerpt, formatBytes, GIB } from '../../format/figures';
import { fullScansOf, type FullScan } from '../../semantics/filters/pruning';
import { hasIncrementalFilter, hasInKey, isLookup, unfilteredMergeOf, type ModelMerge } from '../../semantics/models/merges';
import { incrementalRunOf } from '../../semantics/models/own-model';
import { lineageOf, runDependentValueOf } from '../../semantics/run-dependent-values';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { isRowChange, isTarget } from '../../semantics/targets';
import { contains, type Range } from '../../syntax/range';
import { OWN_MODEL } from '../../syntax/template/model';
import { isDailySummary, isLastingKey, isRecordTime, mayBeTime, mayChange } from '../analysis/column-names';
import { limitedTimesIn } from '../analysis/needed-rows';
import { buildsLargeTable, returnsFewRows } from '../analysis/scale';
import { reportAt, type Report, type Rule } from '../rule';

export const wholeTableMerge: Rule = {
  name: 'whole-table-merge',
  title: 'A MERGE reads its whole target table',
  severity: 'warning',
  rewrites: ['merge-range'],
  doc: {
    harm: 'An incremental dbt or Dataform model with a unique key is merged into its table. Without `incremental_predicates` or `updatePartitionFilter`, every run reads the whole table to find the matching rows, even if few rows are new. The same is true of a `MERGE` or an `UPDATE … FROM` whose target has no partitioning or clustering.',
    example:
      "{{ config(materialized='incremental', unique_key='id', partition_by={'field': 'day'}) }}\nSELECT id, day, total FROM {{ ref('sales') }}\n{% if is_incremental() %} WHERE day >= DATE_SUB(CURRENT_DATE(), INTERVAL 3 DAY) {% endif %}",
    silent: [
      'The table is under 1 GiB',
      'The model has another strategy, or no unique key',
      'The table has no partitions and no known size, and the model has no incremental filter, date filter or filter by a variable',
    ],
    hints: [
      'The size is unknown, and the table has a few rows per day, or is partitioned by an integer, by a time that changes, or by another column than the one that picks the new rows',
      'The size is unknown, and the table has a row for each user or product, or its own query reads all of it anyway',
      'The size is unknown, and the table has no partitions. It stays a warning if the table is clustered, and the model groups its rows or picks them by their own date, and keeps more than the latest row of each key',
    ],
  },
  check(semantics) {
    const merge = unfilteredMergeOf(semantics);
    if (!merge) return unorganizedTarget(semantics);
    const { model, table, partitioning } = merge;
    const bytes = table?.bytes;
    if (bytes === undefined ? !partitioning && !takesNewRows(semantics) : bytes < GIB) return [];
    const size = bytes === undefined ? '' : ` (${formatBytes(bytes)})`;
    const harm = `On every run, ${model.tool === 'dbt' ? "dbt's" : "Dataform's"} merge reads ${partitioning ? 'every partition' : 'all'} of this table${size} to find the matches.`;
    return [
      reportAt(merge, `${harm} ${adviceFor(semantics, merge)}`, {
        isMinor:
          bytes === undefined &&
          (!hasStableDate(semantics, merge) ||
            takesOldRows(semantics, merge) ||
            likelyHasFewRows(semantics, merge) ||
            readsItselfWhole(semantics)),
        lacksSize: bytes === undefined && !buildsLargeTable(semantics),
        fixedBy: mayMove(semantics, merge) || takesOldRows(semantics, merge) ? [] : undefined,
        savedBytes: bytes === undefined ? undefined : { bytes, isCeiling: true },
      }),
    ];
  },
};

/** Whether a run takes only some rows. A Dataform model often filters by a variable that its `pre_operations` set. */
function takesNewRows(semantics: Semantics): boolean {
  const hasVariable = (filter: Range): boolean => semantics.usesIn(filter).some(({ kind }) => kind === 'variable');
  return (
    hasIncrementalFilter(semantics) ||
    limitedTimesIn(semantics).keys.size > 0 ||
    semantics.selects.some(({ filters }) => filters.some(hasVariable))
  );
}

/** Reports a `MERGE` or an `UPDATE` whose target is known to have no partitioning or clustering. */
function unorganizedTarget(semantics: Semantics): Report[] {
  const { node, inputs } = semantics;
  const target = inputs.length > 1 && (node.kind === 'merge' || node.kind === 'update') ? inputs.find(isTarget) : undefined;
  const { type, origin, partitioning, clustering, bytes } = target?.metadata ?? {};
  if (!target || !isRowChange(node) || (origin?.type ?? type) !== 'TABLE' || (partitioning ?? clustering)) return [];
  const time = semantics
    .usesOf(target)
    .find(({ name, path }) => mayBeTime(name.key) && target.scope.filters.some((filter) => contains(filter, path)));
  if (bytes === undefined ? !time : bytes < 10 * GIB) return [];
  const layout = time
    ? `Partition it by ${semantics.quote(time.name)}, and filter that column to a constant range.`
    : 'Cluster it by the key.';
  const message = `Each run reads and bills all of ${semantics.describe(target)}, which has no partitions or clustering. ${layout}`;
  return [reportAt(node.target.name, message, { isMinor: bytes === undefined })];
}

/** Whether the table has a date that never changes for a row. Without one, no date range is safe. */
function hasStableDate(outer: Semantics, merge: ModelMerge): boolean {
  const { model, partitioning } = merge;
  if (partitioning) return !mayMove(outer, merge) || leavesOutKnownRows(outer);
  const { semantics } = incrementalRunOf(outer);
  if (keepsLatestOfKey(semantics, merge)) return false;
  const takesPeriod = [...limitedTimesIn(semantics).keys].some((key) => !isRecordTime(key));
  return (model.config.clustering?.length ?? 0) > 0 && (takesPeriod || semantics.selects.some(({ node }) => node.groupBy));
}

/** Whether the table keeps the current state of each key, so that a later row may replace any row. */
function keepsLatestOfKey(semantics: Semantics, { model }: ModelMerge): boolean {
  const ranksByLatest = semantics
    .all('call')
    .some(({ name, over }) => /^(ROW_NUMBER|(DENSE_)?RANK)$/.test(name) && over?.orderBy[0]?.descending);
  return ranksByLatest && !model.config.incremental?.uniqueKey?.some(mayBeTime);
}

/** Whether the table likely has few rows: one for each partition, a few groups, or distinct values that are added once. */
function likelyHasFewRows(semantics: Semantics, { model, partitioning }: ModelMerge): boolean {
  const [key = '', another] = model.config.incremental?.uniqueKey ?? [];
  const hasRowForEachPartition =
    !another && (partitioning ? hasInKey(model, partitioning.column) : /(^|_)(date|day)(_|$)/i.test(key));
  return (
    partitioning?.unit === 'RANGE' ||
    (semantics.node.kind === 'query-statement' && returnsFewRows(semantics, semantics.node.query)) ||
    isDailySummary(model.config.incremental?.uniqueKey ?? []) ||
    (hasRowForEachPartition && partitioning?.type !== 'TIMESTAMP') ||
    (leavesOutKnownRows(semantics) && semantics.selects.some(({ node }) => node.distinct))
  );
}

/** Returns the partitioning column with the columns that it is computed from, and whether its value changes with each run. */
function partitionSourcesOf(outer: Semantics, column: string): { names: string[]; moves: boolean } {
  const { semantics } = incrementalRunOf(outer);
  const [key, query] = [column.toLowerCase(), semantics.node.kind === 'query-statement' ? semantics.node.query : undefined];
  const uses = lineageOf(semantics, query, key).flatMap((value) => semantics.columnsIn(value));
  return {
    names: [key, ...uses.map(({ path }) => path.parts.at(-1)?.key ?? '')],
    moves: runDependentValueOf(semantics, query, key) !== undefined,
  };
}

/** Whether a row that comes again may belong in another partition. */
function mayMove(semantics: Semantics, { model, partitioning }: ModelMerge): boolean {
  if (!partitioning || hasInKey(model, partitioning.column)) return false;
  const { names, moves } = partitionSourcesOf(semantics, partitioning.column);
  const comesBack = model.config.incremental?.uniqueKey?.every(isLastingKey) === true && !names.some(isRecordTime);
  return moves || comesBack || names.some(mayChange);
}

/** Whether the model takes rows of any age: those that were changed lately, or all rows of the keys that have new ones. */
function takesOldRows(outer: Semantics, { partitioning }: ModelMerge): boolean {
  if (!partitioning) return false;
  const { names } = partitionSourcesOf(outer, partitioning.column);
  const { semantics } = incrementalRunOf(outer);
  const { keys } = limitedTimesIn(semantics);
  return (keys.size > 0 && !names.some((name) => keys.has(name))) || semantics.selects.some((scope) => picksKeys(outer, scope));
}

/** Whether an incremental run filters a query only by `key IN (SELECT …)`. */
function picksKeys(outer: Semantics, { node: { where } }: SelectScope): boolean {
  const { semantics, branches } = incrementalRunOf(outer);
  if (where?.kind !== 'in' || where.form !== 'subquery' || where.negated) return false;
  const isOfRun = [...branches, ...semantics.script.branches].some((branch) => contains(branch, where));
  return isOfRun && !semantics.columnsIn(where.operand).some(({ name }) => mayBeTime(name.key));
}

function adviceFor(outer: Semantics, merge: ModelMerge): string {
  const { model, partitioning } = merge;
  const [setting, key] =
    model.tool === 'dbt' ? ['`incremental_predicates`', '`unique_key`'] : ['`updatePartitionFilter`', '`uniqueKey`'];
  if (leavesOutKnownRows(outer))
    return `The query leaves out rows that the table already has. If it finds them by this key, remove ${key}, so that new rows are only appended. Otherwise add ${setting}.`;
  if (!partitioning && !(model.config.clustering ?? merge.table?.clustering)?.length)
    return `The table has no partitions or clustering. Cluster it by its ${key}, or partition it by a date that never changes for a row and add ${setting} on that date.`;
  if (!partitioning || mayMove(outer, merge))
    return `Partition the table by a date that never changes for a row, and add ${setting} on that date.`;
  if (partitioning.unit === 'RANGE')
    return `If new rows fall in a narrow range of ${excerpt(partitioning.column)}, add ${setting} on that column.`;
  if (takesOldRows(outer, merge))
    return `The query picks its rows by another column. If none of those rows has an old ${excerpt(partitioning.column)}, add ${setting} on that column.`;
  const filter = takesNewRows(outer) ? 'Add' : 'Filter the query to recent rows, and add';
  return `${filter} ${setting} on ${excerpt(partitioning.column)}${model.tool === 'dbt' ? ', or use `insert_overwrite`' : ''}.`;
}

/** Whether the query reads the rows of its whole table anyway, so that a filter on the merge saves only a part. */
function readsItselfWhole(outer: Semantics): boolean {
  const { semantics } = incrementalRunOf(outer);
  const isOwnRows = ({ input: { node, scope } }: FullScan): boolean =>
    node.kind === 'table' && node.name.model === OWN_MODEL && scope.node.kind === 'select' && !semantics.isAggregated(scope.node);
  return !leavesOutKnownRows(outer) && fullScansOf(semantics).some(isOwnRows);
}

function leavesOutKnownRows(outer: Semantics): boolean {
  const { semantics } = incrementalRunOf(outer);
  return semantics.inputs.some((input) => isLookup(semantics, input));
}
