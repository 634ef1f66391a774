import { ctesReadBy } from '../../../semantics/readers';
import type { Input } from '../../../semantics/scope/model';
import { labelOf } from '../../../semantics/statement-index';
import { isReservedName } from '../../../semantics/storage';
import { replacing, type Edit } from '../../../syntax/edit';
import { nameOfItem } from '../../../syntax/predicates';
import { quoteName } from '../../../syntax/quoting';
import type { Cte, Subquery } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { comment } from '../../../syntax/writer';
import { writeWith } from '../../with-clause';
import { withArrayGuards, restored } from '../arrays/guards';
import { withNullArrayCheck } from '../arrays/watch';
import { joinedRows } from '../finish/finish';
import { addedAliases } from '../finish/star-rows';
import type { SplitPlan } from '../plan';
import type { Stage, StoredSubquery } from '../stage/stages';
import { bucketedMember } from '../strategy/strategy';
import { writeBins } from './bins';
import { bucketOf, dropTables, inChunk, partitionClause, writeKeyLookup, type LoopNames } from './buckets';
import { stagedItems } from './columns';
import type { Bucketing, Part } from './parts';
import { writeRanges, writeTypeCheck } from './ranges';

export interface WrittenStaging extends Pick<Bucketing, 'declarations' | 'beforeChunk'> {
  /** Checks that read no rows. */
  checks: string[];
  /** The statements that read the user's tables. */
  statements: string[];
  /** The statements that then put the staged rows into buckets. */
  bucketing: string[];
  /** The temporary tables that remain for the loop. */
  tables: string[];
  /** The edits that make the block read the staged tables. */
  loopEdits: Edit[];
}

export function writeStaging(plan: SplitPlan, names: LoopNames): WrittenStaging {
  const { staging, strategy, writer, clock } = plan;
  const { sql } = writer;
  const edits = [
    ...clock.edits,
    ...staging.subqueries.map((subquery) => readBack(plan, subquery)),
    ...staging.inlined.flatMap(({ node, ctes }) => withOwnCtes(plan, node, ctes)),
  ];
  const isLookedUp = (stage: Stage): boolean =>
    strategy.buckets === 'lookup' && bucketedMember(plan.strategy, stage) !== undefined;
  const unbucketed = new Map(
    staging.stages.filter(isLookedUp).map((stage) => [stage, writer.name(`${labelOf(stage.source) ?? 'input'}_rows`)]),
  );

  const stageStatements = staging.stages.map((stage, index) => {
    const bucketed = bucketedMember(plan.strategy, stage);
    const keys = (bucketed && strategy.keys.get(stage.source)) ?? [];
    const extra = isLookedUp(stage)
      ? keys.map((key, position) => sql`${writer.fragment(key.text, edits)} AS ${names.keys[position] ?? ''}`)
      : [bucketed ? sql`${bucketOf(plan, keys, edits)} AS ${names.bucket}` : []].flat();
    const partitioning = bucketed && !isLookedUp(stage) ? `\n${partitionClause(plan, names)}` : '';
    const ctes = index === 0 ? withUnreadCtes(plan, stage.ctes) : stage.ctes;
    const query =
      writeWith(plan.block.semantics, writer, ctes, clock.edits) +
      withArrayGuards(
        writer,
        withNullArrayCheck(writer, writeStageQuery(plan, stage, extra, edits), stage.nullArrayNames, stage.guards),
        stage.guards,
      );
    return sql`CREATE OR REPLACE TEMP TABLE ${unbucketed.get(stage) ?? stage.table}${partitioning} AS\n${query};`;
  });

  const { range, bins } = strategy;
  const later: Bucketing = range
    ? writeRanges(plan, range, names)
    : bins
      ? writeBins(plan, bins, names)
      : { statements: writeKeyLookup(plan, unbucketed, names), parts: new Map() };
  const spent = staging.stages.filter(({ members }) => members.every(({ input }) => later.parts.has(input)));
  const tablesOf = (stored: { table: string }[]): string[] => [...new Set(stored.map(({ table }) => table))];
  const loopEdits = [
    ...edits,
    ...(later.loopEdits ?? []),
    ...staging.moved.map((node) => replacing(node, sql`TRUE`)),
    ...staging.stages.flatMap((stage) =>
      stage.members.flatMap(({ input, needs }) => [
        replacing(
          input.node,
          inputInLoop(plan, stage, input, later.parts.get(input) ?? partOf(plan, stage, input, needs.all !== undefined, names)),
        ),
        ...needs.pseudoColumns.map(({ name }) => replacing(name, stage.pseudoColumns.get(name.key) ?? '')),
      ]),
    ),
  ];
  return {
    declarations: later.declarations,
    beforeChunk: later.beforeChunk,
    checks: [...writeVariableCheck(plan), ...(range ? writeTypeCheck(plan, range) : [])],
    statements: [...staging.subqueries.map((subquery) => writeSubquery(plan, subquery)), ...stageStatements],
    bucketing: [...later.statements, ...(spent.length > 0 ? [dropTables(plan, tablesOf(spent))] : [])],
    tables: tablesOf([
      ...staging.subqueries,
      ...staging.stages.filter((stage) => !spent.includes(stage)),
      ...later.parts.values(),
    ]),
    loopEdits,
  };
}

function writeStageQuery(plan: SplitPlan, stage: Stage, extra: string[], edits: Edit[]): string {
  const { writer, clock } = plan;
  const { sql } = writer;
  const conditions = stage.filters.map(({ text }) => writer.fragment(text, edits));
  const where = conditions.length > 0 ? sql`\nWHERE ${conditions.join(sql`\n${writer.indent(sql`AND`)} `)}` : '';
  return sql`${writer.selectList(sql`SELECT`, [...stagedItems(plan.block.semantics, stage, writer), ...extra])}\nFROM ${writer.copy(stage.source.node, clock.edits)}${where}`;
}

function partOf(plan: SplitPlan, stage: Stage, input: Input, showsAllColumns: boolean, names: LoopNames): Part {
  const isCut = plan.strategy.bucketed.includes(input);
  const hidden = bucketedMember(plan.strategy, stage) && (isCut || showsAllColumns) ? [names.bucket] : [];
  return { table: stage.table, hidden, where: isCut ? inChunk(plan.writer, names) : '' };
}

/** Under the user's alias and without the script's own columns, so that `*`, `USING` and whole rows mean what they did. */
function inputInLoop(plan: SplitPlan, stage: Stage, input: Input, { table, hidden, where }: Part): string {
  const { writer } = plan;
  const written = 'aliasRange' in input.node && input.node.aliasRange ? writer.copy(input.node.aliasRange) : undefined;
  const implied = plan.block.semantics.qualifierOf(input) ?? addedAliases(writer).get(input);
  const alias = written ?? (implied && writer.sql`AS ${quoteName(implied)}`);
  return [restored(writer, table, stage.guards, hidden, where), alias ?? []].flat().join(' ');
}

function withOwnCtes({ block, writer, clock }: SplitPlan, { query }: Subquery, ctes: Cte[]): Edit[] {
  const [open, close] = query.with ? ['(', ')'] : ['', ''];
  const at = (offset: number, text: string): Edit => replacing({ start: offset, end: offset }, text);
  return ctes.length > 0
    ? [at(query.start, writeWith(block.semantics, writer, ctes, clock.edits) + open), at(query.end, close)]
    : [];
}

function writeSubquery({ writer, clock, block }: SplitPlan, { table, node, column, ctes, guards }: StoredSubquery): string {
  const { sql } = writer;
  const [firstItem] = findAll(node.query.body, 'select', ({ kind }) => kind !== 'with' && kind !== 'select')[0]?.items ?? [];
  const name = firstItem && nameOfItem(firstItem);
  const isUnnamed = node.form === 'in' && firstItem && firstItem.expression.kind !== 'star' && !name;
  const naming = isUnnamed ? [replacing({ start: firstItem.end, end: firstItem.end }, sql` AS ${column}`)] : [];
  const text = writer.copy(node, [...clock.edits, ...naming]);
  const list = name && isReservedName(name.key) ? sql`${quoteName(name.value)} AS ${column}` : '*';
  const value = node.form === 'in' ? sql`SELECT ${list} FROM ${text}` : sql`SELECT ${text} AS ${column}`;
  const query = withArrayGuards(writer, value, guards);
  return sql`CREATE OR REPLACE TEMP TABLE ${table} AS\n${writeWith(block.semantics, writer, ctes, clock.edits)}${query};`;
}

function readBack({ writer }: SplitPlan, { table, node, column, guards }: StoredSubquery): Edit {
  return replacing(node, writer.sql`(SELECT ${node.form === 'in' ? '*' : column} FROM ${restored(writer, table, guards)})`);
}

/**
 * Staging treats a declared name as the variable. If an input had a column of that name, the query would have used the
 * column.
 */
function writeVariableCheck({ block, staging, writer }: SplitPlan): string[] {
  const { semantics, select } = block;
  const { sql } = writer;
  const carried = staging.stages.flatMap(({ filters }) => filters.flatMap((filter) => filter.variables ?? []));
  const variables = [
    ...new Map([...block.checkedVariables, ...carried].map(({ name }) => [name.key, quoteName(name.value)])).values(),
  ];
  if (variables.length === 0 || !select.from) return [];
  const rows = writer.parenthesized(sql`SELECT *\n${writer.copy(joinedRows(block))}`);
  return [
    [
      comment(
        'A column hides a variable of the same name. This check reads no rows, and fails as ambiguous if an input has such a column.',
      ),
      writeWith(semantics, writer, ctesReadBy(semantics, [joinedRows(block)]), []) + writer.selectList(sql`SELECT`, variables),
      sql`FROM (${writer.selectList(
        sql`SELECT`,
        variables.map((name) => sql`1 AS ${name}`),
      )}), ${rows}`,
      sql`WHERE FALSE LIMIT 0;`,
    ].join('\n'),
  ];
}

/** A CTE that nothing reads costs nothing, and is still the user's text. */
function withUnreadCtes({ block: { semantics, select }, finish }: SplitPlan, ctes: Cte[]): Cte[] {
  const clauses = semantics.ancestorsOf(select).flatMap((node) => (node.kind === 'query' && node.with ? node.with : []));
  const unread = clauses.flatMap((clause) => clause.ctes).filter((cte) => semantics.readersOf(cte.query).length === 0);
  if (finish.collection || clauses.length !== 1 || clauses[0]?.recursive) return ctes;
  return [...new Set([...ctes, ...unread, ...ctesReadBy(semantics, unread)])].sort((first, second) => first.end - second.end);
}
