import { counted, excerpt } from '../../format/figures';
import { hasIncrementalFilter, hasInKey, type ModelMerge } from '../../semantics/models/merges';
import { incrementalRunOf, runTestedBy } from '../../semantics/models/own-model';
import type { Semantics } from '../../semantics/semantics';
import { MOMENTS } from '../../semantics/types/type';

import { quoteName } from '../../syntax/quoting';
import { contains, type Range } from '../../syntax/range';
import { entryNamed } from '../../syntax/template/config';
import type { Expression } from '../../syntax/tree';
import { addingSetting, hasBarePartitionBy, settingText } from '../model-settings';
import { readsClock } from '../moments';
import { refuse, TypeQuestion } from '../refusal';
import { writerFor, type JoinOptions, type Proposal } from '../rewrite';
import { answeredType } from '../type-question';
import { refuseIngestionTime, refuseMovingValue } from './moving-rows';
import { lowerBoundOf, type LowerBound } from './window';

/** Used if the model's filter has no constant bound. Late data is usually only a few days late. */
const DEFAULT_DAYS = { HOUR: 7, DAY: 7, MONTH: 62, YEAR: 366 } as Record<string, number | undefined>;

export interface ModelPlan extends ModelMerge {
  column: string;
  /** The column's lower bound, as SQL. */
  least: string;
  assumes: string[];
}

export function planModel(outer: Semantics, merge: ModelMerge, options?: JoinOptions): ModelPlan {
  const { model, partitioning } = merge;
  if (!partitioning)
    refuse('query-shape', 'The model has no partitions to skip. Partition it by a date that never changes for a row.');
  const { semantics } = incrementalRunOf(outer);
  const { column, unit } = partitioning;
  const [key, name] = [column.toLowerCase(), excerpt(column)];
  const isInKey = hasInKey(model, column);
  const query = semantics.node.kind === 'query-statement' ? semantics.node.query : undefined;
  if (!isInKey) {
    refuseIngestionTime(column);
    refuseMovingValue(semantics, query, key);
  }
  const { sql } = writerFor(outer);
  const columnType = (): string => {
    const type = typeOfColumn(semantics, merge, key) ?? answeredType(column, options);
    if (!type) {
      const hinted = merge.table?.columns.filter((each) => each.name.toLowerCase() === key && MOMENTS.includes(each.type)) ?? [];
      throw new TypeQuestion([column], [...new Set([...hinted.map((each) => each.type), ...MOMENTS.toReversed()])]);
    }
    if (!MOMENTS.includes(type))
      refuse('unsupported-type', `${name} is not a date or a time, and the model's filter has no constant lower bound for it.`);
    return type;
  };
  const fromDate = (date: string): string =>
    columnType() === 'DATE' ? date : sql`${writerFor(outer).keyword(columnType())}(${date})`;

  const found = lowerBoundOf(semantics, query, key);
  const bound =
    found && settingText(model, oneLine(semantics, found.value)) !== undefined && !isInOtherRun(semantics, found)
      ? found
      : undefined;
  if (!bound) {
    if (!found && !hasIncrementalFilter(outer))
      refuse(
        'query-shape',
        'Every run returns all the rows, so a match can be in any partition. Add an incremental filter to the query first.',
      );
    const days =
      DEFAULT_DAYS[unit] ??
      refuse('unsupported-type', `${name} is not a date or a time, and the model's filter has no constant lower bound for it.`);
    const assumption = `Every existing row that a run returns again has its ${name} in the last ${counted(days, 'day')}, even after a pause or in a backfill. An older row is inserted a second time. The model's filter has no constant lower bound, so adjust the number of days to fit your data.`;
    return { ...merge, column, least: fromDate(sql`DATE_SUB(CURRENT_DATE(), INTERVAL ${days} DAY)`), assumes: [assumption] };
  }

  const written = oneLine(semantics, bound.value);
  const own = bound.of === 'date' ? fromDate(written) : bound.of === 'time' ? sql`DATE(${written})` : written;
  // dbt or Dataform may build the new rows first, and read the current time again for the merge.
  const isMoving = readsClock(semantics, bound.value) && unit !== 'RANGE';
  const type = (): string =>
    bound.of === 'time' ? 'DATE' : ((bound.of === 'column' ? semantics.types.of(bound.value)?.name : undefined) ?? columnType());
  const least = isMoving ? sql`${writerFor(outer).keyword(type())}_SUB(${own}, INTERVAL 1 DAY)` : own;
  const assumption = isInKey
    ? `No incremental run returns a row whose ${name} is before ${excerpt(written)}. If you change the model's filter, change this setting too.`
    : `A row's ${name} never changes, and no incremental run returns a value before ${excerpt(written)}. Otherwise the row is inserted a second time.`;
  return { ...merge, column, least, assumes: [assumption] };
}

export function writeModel(semantics: Semantics, { model, column, least, assumes }: ModelPlan): Proposal {
  const isDbt = model.tool === 'dbt';
  // Dataform puts the target's alias before the filter, which must therefore begin with the column.
  const predicate = settingText(model, `${isDbt ? 'DBT_INTERNAL_DEST.' : ''}${quoteName(column)} >= ${least}`) ?? '';
  const setting = isDbt ? 'incremental_predicates' : 'updatePartitionFilter';
  const neighbours = isDbt ? ['unique_key'] : ['partitionBy'];
  return {
    title: `Add ${setting} on ${column}`,
    edits: [addingSetting(semantics, model, setting, isDbt ? `[${predicate}]` : predicate, neighbours)],
    assumes,
    benefit: {
      why: `The merge looks for matches only in the recent partitions of ${excerpt(column)}, instead of in the whole table.`,
      unless: 'It does not help while the table has few older partitions.',
    },
    editsTemplates: true,
  };
}

/** Returns the column's type from the model's config, the table metadata, or the query. */
function typeOfColumn(semantics: Semantics, { model, table }: ModelMerge, key: string): string | undefined {
  if (key === '_partitiontime') return 'TIMESTAMP';
  const { partitioning } = model.config;
  if (model.tool === 'dbt' && partitioning && partitioning.unit !== 'RANGE')
    return partitioning.type ?? (entryNamed(model.written, 'data_type') ? undefined : 'DATE');
  const isBare = hasBarePartitionBy(semantics, model) && model.config.partitioning;
  const { node, types } = semantics;
  const given =
    node.kind === 'query-statement'
      ? semantics.resolution.shapes.get(node.query)?.columns.find(({ name }) => name?.key === key)
      : undefined;
  const stored = table?.lacksColumns ? undefined : table?.columns.find(({ name }) => name.toLowerCase() === key)?.type;
  return stored ?? (given && types.ofShapeColumn(given)?.name) ?? (isBare ? 'DATE' : undefined);
}

/** Returns the SQL on one line and without comments, which would swallow the rest of the predicate. */
function oneLine(semantics: Semantics, value: Expression): string {
  const tokens = semantics.tokensIn(value);
  return tokens
    .map((token, index) => (index > 0 && token.start > (tokens[index - 1]?.end ?? 0) ? ' ' : '') + semantics.textOf(token))
    .join('');
}

/** Whether a bound is inside a tag other than a plain `is_incremental()`, or contains a tag. */
function isInOtherRun(semantics: Semantics, { value }: LowerBound): boolean {
  const { branches, tags } = semantics.script;
  const isUsual = (branch: Range): boolean => runTestedBy(semantics.textOf(branch)) === 'incremental';
  return branches.some((branch) => contains(branch, value) && !isUsual(branch)) || tags.some((tag) => contains(value, tag));
}
