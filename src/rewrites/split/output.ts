import { reductionsOf } from '../../semantics/grouping';
import { starsOf } from '../../semantics/readers';
import { columnOf, UNKNOWN_SHAPE, type NameUse, type Shape } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { storageProblem } from '../../semantics/storage';
import { replacing, type Edit } from '../../syntax/edit';
import { nameOfItem } from '../../syntax/predicates';
import { quoteName } from '../../syntax/quoting';
import { contains } from '../../syntax/range';
import type { Expression, Query } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { exceptList, type Writer } from '../../syntax/writer';
import { refuse } from '../refusal';

/**
 * A script returns its last statement's result, and a transaction must end before that. So a query that reads tables in
 * the transaction stores its result there, and a last statement selects it in the same order.
 */
export interface StoredOutput {
  query: Query;
  table: string;
  /** The query that fills the table, and the one that reads it. `edits` are those to the rest of the statement. */
  write(edits: Edit[]): { stored: string; returned: string };
}

/** Nothing for a statement that can run in a transaction as it is. */
export function storedOutputOf(semantics: Semantics, writer: Writer): StoredOutput | undefined {
  const { node } = semantics;
  const exported = node.kind === 'command' && node.verb === 'EXPORT' ? node.operands[0] : undefined;
  const whole = node.kind === 'query-statement' ? node.query : exported;
  if (whole?.kind !== 'query') return undefined;
  const query = sortingQueryOf(whole);
  const shape = semantics.resolution.shapes.get(whole) ?? UNKNOWN_SHAPE;
  const problem = storageProblem(shape);
  const canRename = shape.unknownRuns === 0 && !shape.isValueTable && !semantics.all('with').some(({ recursive }) => recursive);
  if (problem && !canRename) refuseOutput(problem);
  if (query.pipes.some(({ operator }) => operator === 'ORDER')) refuseOutput('its order comes from a pipe operator');

  const { sql } = writer;
  const table = writer.name('output');
  const renamed = problem ? shape.columns.map(() => writer.name('column')) : [];
  const keys = query.orderBy.map((key) => ({ key, ...sortKeyOf(semantics, query, shape, key.expression, writer) }));
  const hidden = keys.flatMap(({ key, column, isHidden }) => (isHidden && column ? { expression: key.expression, column } : []));
  return {
    query: whole,
    table,
    write(edits) {
      const { end } = (query.body.kind === 'select' ? query.body.items.at(-1) : undefined) ?? query;
      const added = hidden.map(({ expression, column }) => sql`, ${writer.copy(expression, edits)} AS ${column}`).join('');
      const sort = { start: query.body.end, end: (query.orderBy.at(-1) ?? query.body).end };
      const rows = writer.copy(whole, [
        ...edits,
        replacing({ start: end, end }, added),
        ...(query.limit ? [] : [replacing(sort, '')]),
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
          ? `-- The first operand has no rows. It only names the columns.\n${sql`${header}\nFROM (SELECT 1) WHERE FALSE\nUNION ALL ${writer.parenthesized(rows)}`}`
          : rows,
        returned: sql`${list}\nFROM ${table}${order.length > 0 ? `\n${writer.selectList(sql`ORDER BY`, order)}` : ''}`,
      };
    },
  };
}

/** The query whose `ORDER BY` the result follows, inside any parentheses. */
function sortingQueryOf(query: Query): Query {
  const { body, orderBy, pipes } = query;
  return body.kind === 'parenthesized-query' && orderBy.length + pipes.length === 0 ? sortingQueryOf(body.query) : query;
}

/** The stored column to sort by. None where the key names only the result's columns, and stays as it is written. */
function sortKeyOf(
  semantics: Semantics,
  { body }: Query,
  shape: Shape,
  key: Expression,
  writer: Writer,
): { column?: string; isHidden?: true } {
  const uses = semantics.columnsIn(key);
  const isOverResult = ({ kind, path }: NameUse): boolean =>
    kind === 'alias' || (path.parts.length === 1 && columnOf(shape, path.parts[0].key) !== undefined);
  const folds = body.kind === 'select' ? reductionsOf(semantics, body) : undefined;
  const isFolded = [...(folds?.aggregates ?? []), ...(folds?.windows ?? []), ...(folds?.doubtful ?? [])].some((call) =>
    contains(key, call),
  );
  if (uses.every(isOverResult) && !isFolded && findAll(key, 'subquery').length === 0 && semantics.isRepeatable(key)) return {};

  if (body.kind === 'select' && semantics.isRepeatable(key)) {
    const item = body.items.find(({ expression }) => semantics.signatureOf(expression) === semantics.signatureOf(key));
    const index =
      shape.unknownRuns === 0 && item ? shape.columns.findIndex(({ expressions }) => expressions[0] === item.expression) : -1;
    const name = item && nameOfItem(item);
    if (name || index >= 0) return { column: index >= 0 ? String(index + 1) : quoteName(name?.value ?? '') };
    // Under `a.*`, a bare name that several inputs have means that of the result.
    const isUnclear = ({ kind, owner }: NameUse): boolean =>
      kind === 'alias' || (!owner.certain && starsOf(body).some(({ qualifier, except }) => qualifier ?? except.length > 0));
    if (!body.distinct && !uses.some(isUnclear)) return { column: writer.name('sort_key'), isHidden: true };
  }
  return refuseOutput(`it is sorted by ${semantics.quote(key)}, which is not among its named columns`);
}

function refuseOutput(problem: string): never {
  return refuse(
    'snapshot',
    `The rest of the query reads tables too. To see them at the same moment the script must store its result, and cannot: ${problem}. List the columns, or name a destination.`,
  );
}
