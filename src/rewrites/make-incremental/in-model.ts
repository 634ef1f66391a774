import type { OwnModel } from '../../semantics/models/own-model';
import type { Semantics } from '../../semantics/semantics';
import { replacing, type Edit } from '../../syntax/edit';
import { quoteName } from '../../syntax/quoting';
import type { Range } from '../../syntax/range';
import { entryNamed } from '../../syntax/template/config';
import { asLiteral } from '../../syntax/template/lists';
import { sqlxBlock } from '../../syntax/template/model';
import { addingSetting } from '../model-settings';
import { addingFirstOperation, addingPreOperation } from '../pre-operations';
import { refuse } from '../refusal';
import { writerFor, type Proposal } from '../rewrite';
import { dayOf, FIRST_DAY, editsFiltering, firstDayIn, firstDayOf, testOf, type RecentRows } from './recent-rows';

type Change = Pick<Proposal, 'edits' | 'assumes'>;

/** Settings that a table ignores, but that would affect an incremental run. */
const DBT_SETTINGS = ['partitions', 'time_ingestion_partitioning', 'incremental_predicates', 'full_refresh'];

/** `insert_overwrite` replaces each partition that gets a row, so a run must return whole partitions. */
export function inDbt(semantics: Semantics, model: OwnModel, rows: RecentRows): Change {
  const { written, config } = model;
  const { column, newType, partitioning } = rows;
  const writer = writerFor(semantics);
  const [kind, granularity] = [entryNamed(written, 'materialized'), entryNamed(written, 'granularity')];
  const other = entryNamed(written, ...DBT_SETTINGS);
  if (other ?? config.incremental?.hasPredicates ?? config.incremental?.hasPartitionList)
    refuse(
      'template',
      'The config has settings for incremental runs, which would take effect once the model is incremental. Remove them first.',
    );
  if (granularity && !/^["']\w+["']$/.test(semantics.textOf(granularity.value)))
    refuse('template', "A template sets the partitions' `granularity`.");
  const field = entryNamed(written, 'field');
  if (field && !/^["']`?\w+`?["']$/.test(semantics.textOf(field.value)))
    refuse('template', 'dbt can replace partitions only if `field` is the name of a column.');
  if (config.incremental?.isContracted)
    refuse(
      'template',
      'The model has a contract. dbt checks it in a separate query, which cannot read the last day of the table. Make the model incremental by hand.',
    );
  const unit = partitioning?.unit ?? 'DAY';
  // dbt declares this variable for a model that names it. Unlike a subquery, a variable prunes partitions.
  const lastDay = writer.sql`LEAST(${dayOf(writer, rows, '_dbt_max_partition')}, CURRENT_DATE())`;
  const day = firstDayOf(writer, rows, lastDay);
  const firstDay = /^(HOUR|DAY)$/.test(unit) ? day : writer.sql`DATE_TRUNC(${day}, ${writer.keyword(unit)})`;
  const where = `{% if is_incremental() %} ${writer.sql`WHERE ${testOf(writer, rows, firstDay)}`} {% endif %}`;
  const neighbours = [kind?.key ?? written?.entries[0]?.key ?? []].flat();
  const settings = [
    ...(kind ? [] : [['materialized', "'incremental'"] as const]),
    ['incremental_strategy', "'insert_overwrite'"] as const,
    ...(newType ? [['partition_by', `{'field': '${column}', 'data_type': '${newType.toLowerCase()}'}`] as const] : []),
  ];
  return {
    edits: [
      ...settingKind(semantics, kind?.value),
      ...settings.map(([key, value]) => addingSetting(semantics, model, key, value, neighbours)),
      ...editsFiltering(semantics, writer, rows, where),
    ],
    assumes: [
      'A recent day that has rows never loses all of them. dbt replaces only the partitions that receive at least one row.',
    ],
  };
}

/** Dataform appends, so the recent rows are deleted first. A variable gives both statements the same day. */
export function inDataform(semantics: Semantics, model: OwnModel, rows: RecentRows): Change {
  const { script } = semantics;
  const writer = writerFor(semantics);
  if (model.config.incremental?.uniqueKey?.length)
    refuse(
      'template',
      'The config has a `uniqueKey`, so Dataform would merge the rows instead of appending them. Remove it first.',
    );
  if (rows.query.with?.recursive)
    refuse('recursive-cte', 'Dataform runs an incremental query as a subquery, which cannot contain a recursive CTE.');
  const kind = entryNamed(model.written, 'type') ?? refuse('template', 'The config does not set `type` to a literal value.');
  const since = writer.name(FIRST_DAY);
  const test = testOf(writer, rows, since);
  const whenIncremental = (sql: string): string => `\${when(incremental(), ${asLiteral(sql)})}`;
  const declaration = writer.sql`DECLARE ${since} DATE;`;
  const firstDay = firstDayIn(writer, rows, '${self()}', writer.name('target'));
  const statements = writer.sql`SET ${since} = ${firstDay};\nDELETE FROM ${'${self()}'} WHERE ${test};`;
  // The SQL is inside a string, which later indenting leaves as it is.
  const deletion = whenIncremental(`\n${writer.indent(writer.indent(statements))}`);
  const block = sqlxBlock(script, 'pre_operations');
  // A `DECLARE` must come before every other kind of statement.
  const operations = block
    ? [addingFirstOperation(script, writer, block, declaration), addingPreOperation(script, writer, deletion)]
    : [addingPreOperation(script, writer, `${declaration}\n${deletion}`)];
  return {
    edits: [
      ...settingKind(semantics, kind.value),
      ...partitioningDataform(semantics, model, rows),
      ...operations,
      ...editsFiltering(semantics, writer, rows, whenIncremental(writer.sql`WHERE ${test}`)),
    ],
    assumes: [
      'It is acceptable that the recent rows are missing during a run, or after a failed run. Each run deletes them first, so each failed run removes a few more days. The next successful run restores them all.',
    ],
  };
}

function settingKind(semantics: Semantics, value: Range | undefined): Edit[] {
  return value ? [replacing(value, semantics.textOf(value).replace(/\w+/, 'incremental'))] : [];
}

function partitioningDataform(semantics: Semantics, model: OwnModel, { column, newType }: RecentRows): Edit[] {
  if (!newType) return [];
  const value = JSON.stringify(newType === 'DATE' ? quoteName(column) : `DATE(${quoteName(column)})`);
  return entryNamed(model.written, 'bigquery')
    ? [addingSetting(semantics, model, 'partitionBy', value, ['clusterBy', 'labels'])]
    : [addingSetting(semantics, model, 'bigquery', `{ partitionBy: ${value} }`, ['type'])];
}
