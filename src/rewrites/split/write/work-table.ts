import type { Edit } from '../../../syntax/edit';
import { quoteString, unescaped } from '../../../syntax/quoting';
import { comment, isShort, type Writer } from '../../../syntax/writer';
import type { Destination } from '../destination';
import type { SplitPlan } from '../plan';
import { handled, withNoRows } from './steps';

/** Whether the result fills a table beside its destination, which is then made by a copy. */
export function usesWorkTable({ destination, finish, snapshot }: SplitPlan): boolean {
  if (!destination || destination.isTemporary) return false;
  // A transaction cannot create the destination, and only a table with its layout shows whether it can be replaced.
  return !finish.collection || snapshot.reach === 'statement' || destination.mayReplace;
}

/** Fails early, with BigQuery's own message, if a table that may not be replaced exists. */
export function writeDestinationCheck({ destination, writer }: SplitPlan): string[] {
  if (!destination || destination.mayReplace || destination.isTemporary) return [];
  const { table } = destination;
  const why = comment(
    'Fail now, before anything is billed, if the destination exists. Otherwise, this creates an empty table and drops it again.',
  );
  return [writer.sql`${why}\nCREATE TABLE ${table} (${writer.name('probe')} INT64);\nDROP TABLE ${table};`];
}

export function writeOutputCheck(plan: SplitPlan): string[] {
  const { output, writer } = plan;
  if (!output?.mayRepeatName) return [];
  const why = comment(
    'Fail now, before anything is billed, if two columns of the result have the same name. This reads no rows.',
  );
  const empty = aroundQuery(plan, [], (query) => withNoRows(writer, query));
  return [writer.sql`${why}\nCREATE OR REPLACE TEMP TABLE ${output.table} AS\n${empty};`];
}

/** Wraps `filling`: the free checks run first, and the destination changes in one step at the end. */
export function throughWorkTable(plan: SplitPlan, destination: Destination, filling: string): string[] {
  const { writer, block } = plan;
  const { sql } = writer;
  const { semantics } = block;
  const { table, workTable } = destination;
  const created = semantics.node.kind === 'create-table' ? semantics.node : undefined;
  const clauses = created ? writer.copy(created.clausesRange) : '';
  const columns = created?.columnsRange ? '' : sql` AS\n${aroundQuery(plan, [], (query) => withNoRows(writer, query))}`;
  const head = created ? writer.copy({ start: created.start, end: created.target.end }) : sql`CREATE TABLE ${table}`;
  // A copy does not carry tags over to a table that it replaces.
  const [option] = created?.options ?? [];
  const options =
    created && option
      ? `\n${writer.copy({ start: semantics.tokenAt(option.start, -2).start, end: created.clausesRange.end })}`
      : '';
  const message = writer.list(sql`CONCAT`, [
    '@@error.message',
    quoteString(` The result is kept in ${withoutBackticks(workTable)}.`),
  ]);
  const copying = (create: string, source: string): string =>
    sql`${create}${isShort(`${create} COPY ${source}`) ? ' ' : '\n'}COPY ${source}`;
  const dropWorkTable = sql`DROP TABLE ${workTable};`;
  // Made without OR REPLACE and outside the handler, so that a second run can neither share it nor drop it.
  return [
    sql`${comment('This empty table collects the result, so the destination does not change until the result is complete. This reads no rows, and fails if another run left the table behind.')}\nCREATE TABLE ${workTable}${clauses}${columns};`,
    handled(writer, [...writeLayoutCheck(writer, destination), filling].join('\n\n'), sql`${dropWorkTable}\nRAISE;`),
    `${comment('Copy the result to the destination. A copy has no query cost.')}\n${handled(writer, sql`${copying(head, workTable)}${options};`, sql`RAISE USING MESSAGE = ${message};`)}\n${dropWorkTable}`,
  ];
}

/** The statement's query with `edits`, and wrapped below its `WITH`, since a recursive one must stay at the top. */
export function aroundQuery({ writer, block }: SplitPlan, edits: Edit[], wrap: (query: string) => string): string {
  const { semantics } = block;
  let [query] = semantics.all('query');
  while (query?.body.kind === 'parenthesized-query' && query.start === query.body.start && query.end === query.body.end)
    query = query.body.query;
  if (!query?.with?.recursive) return wrap(writer.copy(query ?? semantics.node, edits));
  const { start, body, end } = query;
  return writer.copy({ start, end: body.start }, edits) + wrap(writer.copy({ start: body.start, end }, edits));
}

function writeLayoutCheck(writer: Writer, { table, workTable, twin, mayReplace }: Destination): string[] {
  const { sql } = writer;
  const drop = sql`DROP TABLE ${twin};`;
  const message = writer.list(sql`CONCAT`, [quoteString(`Cannot replace ${withoutBackticks(table)}: `), '@@error.message']);
  const lines = [
    comment(
      'BigQuery replaces a table only with one that has the same partitioning. To fail before anything is billed, test that on an empty table like the destination.',
    ),
    handled(
      writer,
      sql`CREATE TABLE ${twin}\nLIKE ${table};`,
      sql`${comment('There is no destination yet.')}\nCREATE TABLE ${twin}\nLIKE ${workTable};`,
    ),
    handled(writer, sql`CREATE OR REPLACE TABLE ${twin}\nCOPY ${workTable};`, sql`${drop}\nRAISE USING MESSAGE = ${message};`),
    drop,
  ];
  return mayReplace ? [lines.join('\n')] : [];
}

/** A table's name as a message shows it. An escaped backtick is part of the name. */
function withoutBackticks(table: string): string {
  return unescaped(table.replace(/\\.|`/g, (found) => (found === '`' ? '' : found)));
}
