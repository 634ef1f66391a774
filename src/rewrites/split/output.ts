import { selectsOf, starredInputs } from '../../semantics/readers';
import { UNKNOWN_SHAPE } from '../../semantics/scope/model';

import { starNamingProblem, storageProblem } from '../../semantics/storage';
import { replacing, type Edit } from '../../syntax/edit';
import { quoteName } from '../../syntax/quoting';
import type { Query } from '../../syntax/tree';
import { exceptList, type Writer } from '../../syntax/writer';
import { refuse } from '../refusal';
import type { Block } from './analysis/block';
import { sortKeyOf } from './sort-key';

/**
 * A script returns its last statement's result, and a transaction must end before that. So a query that reads tables in
 * the transaction stores its result there, and a last statement selects it in the same order.
 */
export interface StoredOutput {
  query: Query;
  table: string;
  /** Whether a `*` puts unknown columns beside known ones, so that only BigQuery can tell whether a name repeats. */
  mayRepeatName: boolean;

  /** The query that fills the table, and the one that reads it. `edits` are those to the rest of the statement. */
  write(edits: Edit[]): { stored: string; returned: string };
}

/** Returns undefined if the statement can run in a transaction unchanged. */
export function storedOutputOf(block: Block, writer: Writer): StoredOutput | undefined {
  const { semantics } = block;
  const { node } = semantics;
  const exported = node.kind === 'command' && node.verb === 'EXPORT' ? node.operands[0] : undefined;
  const whole = node.kind === 'query-statement' ? node.query : exported;
  if (whole?.kind !== 'query') return undefined;
  const query = sortingQueryOf(whole);
  const shape = semantics.resolution.shapes.get(whole) ?? UNKNOWN_SHAPE;
  const problem = storageProblem(shape) ?? starNamingProblem(semantics, query);
  const canRename = shape.unknownRuns === 0 && !shape.isValueTable && !semantics.all('with').some(({ recursive }) => recursive);
  if (problem && !canRename) refuseOutput(problem);
  if (query.pipes.length > 0 || query.body.kind === 'from-query') refuseOutput('its names and order come from pipe syntax');

  const isLimited = [query, ...semantics.ancestorsOf(query)].some((each) => each.kind === 'query' && each.limit);
  const first = selectsOf(semantics, query.body)[0]?.node;
  const starred = first?.kind === 'select' ? starredInputs(semantics, first) : [];
  const mayRepeatName = shape.unknownRuns > 0 && shape.columns.length > 0 && starred.length > 1;

  const { sql } = writer;
  const table = writer.name('output');
  const renamed = problem ? shape.columns.map(() => writer.name('column')) : [];
  const keys = query.orderBy.map((key) => ({
    key,
    ...(sortKeyOf(block, query, shape, key.expression, writer) ??
      refuseOutput(`it is sorted by ${semantics.quote(key.expression)}, which is not among its named columns`)),
  }));
  const hidden = keys.flatMap(({ column, writeValue }) => (writeValue && column ? { writeValue, column } : []));
  return {
    query: whole,
    table,
    mayRepeatName,
    write(edits) {
      const { end } = (query.body.kind === 'select' ? query.body.items.at(-1) : undefined) ?? query;
      const added = hidden.map(({ writeValue, column }) => sql`, ${writeValue(edits)} AS ${column}`).join('');
      const sort = { start: query.body.end, end: (query.orderBy.at(-1) ?? query.body).end };
      const rows = writer.copy(whole, [
        ...edits,
        replacing({ start: end, end }, added),
        ...(isLimited ? [] : [replacing(sort, '')]),
      ]);
      const hiddenNames = hidden.map(({ column }) => column);
      const header = writer.selectList(
        sql`SELECT`,
        [...renamed, ...hiddenNames].map((name) => sql`NULL AS ${name}`),
      );
      const items = renamed.map((column, index) => {
        const name = shape.columns[index]?.name;
        return name ? sql`${column} AS ${quoteName(name.value)}` : sql`COALESCE(${column})`;
      });
      const order = keys.map(({ key, column }) =>
        column ? column + writer.copy({ start: key.expression.end, end: key.end }) : writer.copy(key, edits),
      );
      const list = writer.selectList(sql`SELECT`, problem ? items : [`*${exceptList(writer, hiddenNames)}`]);
      return {
        stored: problem
          ? `-- The first SELECT returns no rows. It only names the columns.\n${sql`${header}\nFROM (SELECT 1) WHERE FALSE\nUNION ALL ${writer.parenthesized(rows)}`}`
          : rows,
        returned: sql`${list}\nFROM ${table}${order.length > 0 ? `\n${writer.selectList(sql`ORDER BY`, order)}` : ''}`,
      };
    },
  };
}

/** The query whose `ORDER BY` the result follows, inside any parentheses. */
export function sortingQueryOf(query: Query): Query {
  const { body, orderBy, pipes } = query;
  return body.kind === 'parenthesized-query' && orderBy.length + pipes.length === 0 ? sortingQueryOf(body.query) : query;
}

function refuseOutput(problem: string): never {
  return refuse(
    'snapshot',
    `The rest of the query reads tables too. To read all tables at the same moment, the script must store the query's result, but it cannot: ${problem}. Give each column and sort key a unique name, or name a destination.`,
  );
}
