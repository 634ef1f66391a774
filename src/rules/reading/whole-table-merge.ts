import { excerpt, formatBytes, GIB } from '../../format/figures';
import { hasIncrementalFilter, hasInKey, isLookup, unfilteredMergeOf, type ModelMerge } from '../../semantics/models/merges';
import { incrementalRunOf } from '../../semantics/models/own-model';
import { lineageOf, movingValueOf } from '../../semantics/moving-values';
import type { Semantics } from '../../semantics/semantics';
import { isRowChange, isTarget } from '../../semantics/targets';
import { contains } from '../../syntax/range';
import { isRecordTime, mayBeTime, mayChange } from '../analysis/column-names';
import { limitedTimesIn } from '../analysis/needed-rows';
import { givesFewRows } from '../analysis/scale';
import { reportAt, type Report, type Rule } from '../rule';

export const wholeTableMerge: Rule = {
  name: 'whole-table-merge',
  title: 'A MERGE reads its whole target table',
  severity: 'warning',
  rewrites: ['merge-range'],
  doc: {
    harm: 'An incremental dbt or Dataform model with a unique key is merged into its table. Without `incremental_predicates` or `updatePartitionFilter`, every run reads all of the table to find the matches, however few rows are new. So does a `MERGE` or an `UPDATE … FROM` whose target has no partitions or clustering.',
    example:
      "{{ config(materialized='incremental', unique_key='id', partition_by={'field': 'day'}) }}\nSELECT id, day, total FROM {{ ref('sales') }}\n{% if is_incremental() %} WHERE day >= DATE_SUB(CURRENT_DATE(), INTERVAL 3 DAY) {% endif %}",
    silent:
      'under 1 GiB, and with another strategy or no key. A table that has no partitions and no known size must have an incremental filter. With no known size it is a hint for a table that is partitioned by an integer or by a time that changes, or has a few rows a day, and for one with no partitions unless it is clustered, and groups its rows or takes them by their own date, and does not keep only the latest row of each key',
  },
  check(semantics) {
    const merge = unfilteredMergeOf(semantics);
    if (!merge) return unorganizedTarget(semantics);
    const { model, table, partitioning } = merge;
    const bytes = table?.bytes;
    if (bytes === undefined ? !partitioning && !hasIncrementalFilter(semantics) : bytes < GIB) return [];
    const size = bytes === undefined ? '' : ` (${formatBytes(bytes)})`;
    const harm = `On every run, ${model.tool === 'dbt' ? "dbt's" : "Dataform's"} merge reads ${partitioning ? 'every partition' : 'all'} of this table${size} to find the matches.`;
    return [
      reportAt(merge, `${harm} ${adviceFor(semantics, merge)}`, {
        isMinor: bytes === undefined && (!holdsHistory(semantics, merge) || seemsShort(semantics, merge)),
        fixedBy: mayMove(semantics, merge) || takesOldRows(semantics, merge) ? [] : undefined,
        savedBytes: bytes === undefined ? undefined : { bytes, isCeiling: true },
      }),
    ];
  },
};

/** The same in a statement, whose target is known to have no layout, and has a time that the match or the new rows name. */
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
    ? `Partition it by ${semantics.quote(time.name)}, and give that a constant range.`
    : 'Cluster it by the key.';
  const message = `Each run reads and bills all of ${semantics.describe(target)}, which has no partitions or clustering. ${layout}`;
  return [reportAt(node.target.name, message, { isMinor: bytes === undefined })];
}

/** Whether the table has a date that stays with a row. Without one, as in a copy of a source's current rows, no range is safe. */
function holdsHistory(outer: Semantics, merge: ModelMerge): boolean {
  const { model, partitioning } = merge;
  if (partitioning) return !mayMove(outer, merge) || leavesOutKnownRows(outer);
  const { semantics } = incrementalRunOf(outer);
  if (keepsLatestOfKey(semantics, merge)) return false;
  const takesPeriod = [...limitedTimesIn(semantics).keys].some((key) => !isRecordTime(key));
  return (model.config.clustering?.length ?? 0) > 0 && (takesPeriod || semantics.selects.some(({ node }) => node.groupBy));
}

/** The current state of each thing: any row may be replaced by a later one. */
function keepsLatestOfKey(semantics: Semantics, { model }: ModelMerge): boolean {
  const ranksByLatest = semantics
    .all('call')
    .some(({ name, over }) => /^(ROW_NUMBER|(DENSE_)?RANK)$/.test(name) && over?.orderBy[0]?.descending);
  return ranksByLatest && !model.config.incremental?.uniqueKey?.some(mayBeTime);
}

/** A row for each day or id, a few groups, or distinct values that are added once each. */
function seemsShort(semantics: Semantics, { model, partitioning }: ModelMerge): boolean {
  const [key = '', another] = model.config.incremental?.uniqueKey ?? [];
  const hasRowForEachPartition =
    !another && (partitioning ? hasInKey(model, partitioning.column) : /(^|_)(date|day)(_|$)/i.test(key));
  return (
    partitioning?.unit === 'RANGE' ||
    (semantics.node.kind === 'query-statement' && givesFewRows(semantics, semantics.node.query)) ||
    (hasRowForEachPartition && partitioning?.type !== 'TIMESTAMP') ||
    (leavesOutKnownRows(semantics) && semantics.selects.some(({ node }) => node.distinct))
  );
}

/** The partitioning column, the columns that it is computed from, and whether that gives another value in each run. */
function partitionSourcesOf(outer: Semantics, column: string): { names: string[]; moves: boolean } {
  const { semantics } = incrementalRunOf(outer);
  const [key, query] = [column.toLowerCase(), semantics.node.kind === 'query-statement' ? semantics.node.query : undefined];
  const uses = lineageOf(semantics, query, key).flatMap((value) => semantics.columnsIn(value));
  return {
    names: [key, ...uses.map(({ path }) => path.parts.at(-1)?.key ?? '')],
    moves: movingValueOf(semantics, query, key) !== undefined,
  };
}

/** Whether a row that comes again may belong in another partition. */
function mayMove(semantics: Semantics, { model, partitioning }: ModelMerge): boolean {
  if (!partitioning || hasInKey(model, partitioning.column)) return false;
  const { names, moves } = partitionSourcesOf(semantics, partitioning.column);
  return moves || names.some(mayChange);
}

/** Whether the model takes the rows that were changed lately, which may be of any age. */
function takesOldRows(outer: Semantics, { partitioning }: ModelMerge): boolean {
  const { names } = partitionSourcesOf(outer, partitioning?.column ?? '');
  const { keys } = limitedTimesIn(incrementalRunOf(outer).semantics);
  return partitioning !== undefined && keys.size > 0 && !names.some((name) => keys.has(name));
}

function adviceFor(outer: Semantics, merge: ModelMerge): string {
  const { model, partitioning } = merge;
  const [setting, key] =
    model.tool === 'dbt' ? ['`incremental_predicates`', '`unique_key`'] : ['`updatePartitionFilter`', '`uniqueKey`'];
  if (leavesOutKnownRows(outer))
    return `The query leaves out rows that the table has. If it does so by this key, drop ${key}, and the rows are only appended. Otherwise add ${setting}.`;
  if (!partitioning && !(model.config.clustering ?? merge.table?.clustering)?.length)
    return `It has no partitions or clustering. Cluster it by its ${key}, or partition it by a date that a row never changes and add ${setting} on that.`;
  if (!partitioning || mayMove(outer, merge))
    return `Partition it by a date that a row never changes, and add ${setting} on that.`;
  if (partitioning.unit === 'RANGE')
    return `If new rows fall in a narrow range of ${excerpt(partitioning.column)}, add ${setting} on that.`;
  if (takesOldRows(outer, merge))
    return `The query picks its rows by another time. If none has an old ${excerpt(partitioning.column)}, add ${setting} on that.`;
  const filter = hasIncrementalFilter(outer) ? 'Add' : 'Filter the query to recent rows, and add';
  return `${filter} ${setting} on ${excerpt(partitioning.column)}${model.tool === 'dbt' ? ', or use `insert_overwrite`' : ''}.`;
}

function leavesOutKnownRows(outer: Semantics): boolean {
  const { semantics } = incrementalRunOf(outer);
  return semantics.inputs.some((input) => isLookup(semantics, input));
}
