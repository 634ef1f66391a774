import type { Cte, ParenthesizedQuery, Pipe, Query, QueryBody, Select, With } from '../tree';
import { parseLimit, parseOrderBy } from './clauses';
import { unnamedItem } from './constructors';
import { MAX_NESTING, type Cursor } from './cursor';
import { parseFrom } from './from';
import { parseName, parseTableAlias } from './names';
import { parsePipe } from './pipe';
import { parseSelect } from './select';

export function parseQuery(cursor: Cursor): Query {
  return cursor.nested(() => {
    const start = cursor.start;
    const withClause = cursor.at('WITH') ? parseWith(cursor) : undefined;
    if (withClause && cursor.at(',', 'FROM')) cursor.next();
    const body = parseBody(cursor);
    const orderBy = body.kind === 'from-query' ? [] : parseOrderBy(cursor);
    const limit = body.kind === 'from-query' ? undefined : parseLimit(cursor);
    const pipes: Pipe[] = [];
    while (cursor.at('|>')) pipes.push(parsePipe(cursor));
    return { kind: 'query', start, with: withClause, body, orderBy, limit, pipes, end: cursor.end };
  });
}

/**
 * Whether a query begins `ahead` tokens on. In `((SELECT 1) + 1)` none begins at the second parenthesis, and in
 * `((SELECT 1) UNION ALL …)` one does: what follows the inner `)` decides, so nothing is parsed twice.
 */
export function atQuery(cursor: Cursor, ahead: number): boolean {
  let index = ahead;
  for (; cursor.peek(index).key === '(' && index < ahead + MAX_NESTING; index++) {
    const closer = cursor.closerOf(index);
    if (closer === undefined) continue;
    const continues = [')', 'ORDER', 'LIMIT', '|>'].includes(cursor.peek(closer + 1).key);
    if (!continues && !atSetOperator(cursor, closer + 1) && !atPipedAlias(cursor, closer + 1)) return false;
  }
  const { key, kind } = cursor.peek(index);
  if (kind === 'template') return atSetOperator(cursor, index + 1) || cursor.peek(index + 1).key === 'SELECT';
  return key === 'SELECT' || key === 'FROM' || (key === 'WITH' && cursor.peek(index + 1).key !== '(');
}

export function parseWith(cursor: Cursor): With {
  const { start } = cursor.next();
  const recursive = cursor.accept('RECURSIVE');
  const ctes = [parseCte(cursor)];
  while (cursor.at(',') && !['FROM', '|>'].includes(cursor.peek(1).key)) {
    cursor.next();
    ctes.push(parseCte(cursor));
  }
  return { kind: 'with', start, recursive, ctes, end: cursor.end };
}

function parseCte(cursor: Cursor): Cte {
  const name = parseName(cursor);
  cursor.expect('AS');
  return { kind: 'cte', start: name.start, name, query: cursor.inParentheses(parseQuery), end: cursor.end };
}

function parseBody(cursor: Cursor): QueryBody {
  const start = cursor.start;
  if (cursor.accept('FROM')) return { kind: 'from-query', start, from: parseFrom(cursor), end: cursor.end };
  const first = parseSetOperand(cursor);
  if (first.kind === 'parenthesized-query' && atPipedAlias(cursor, 0)) {
    const from = { ...first, kind: 'derived-table' as const, ...parseTableAlias(cursor), end: cursor.end };
    return { kind: 'from-query', start, from, end: cursor.end };
  }
  if (!atSetOperator(cursor, 0)) return first;

  const { operator, byName } = parseSetOperator(cursor);
  const operands = [first, parseSetOperand(cursor)];
  while (atSetOperator(cursor, 0)) {
    const token = cursor.peek();
    if (parseSetOperator(cursor).operator !== operator) cursor.fail('Different set operators need parentheses', token);
    operands.push(parseSetOperand(cursor));
  }
  return { kind: 'set-operation', start, operator, byName, operands, end: cursor.end };
}

/** `(query) AS name |> …` is short for `FROM (query) AS name |> …`. */
function atPipedAlias(cursor: Cursor, ahead: number): boolean {
  return cursor.peek(ahead).key === 'AS' && cursor.peek(ahead + 2).key === '|>';
}

function parseSetOperand(cursor: Cursor): Select | ParenthesizedQuery {
  const start = cursor.start;
  // A macro can be a whole query, of unknown columns and no known input.
  if (cursor.peek().kind === 'template') {
    const { end } = cursor.next();
    return { kind: 'select', start, end, distinct: false, items: [unnamedItem({ kind: 'template', start, end })], windows: [] };
  }
  if (!cursor.at('(')) return parseSelect(cursor);
  return { kind: 'parenthesized-query', start, query: cursor.inParentheses(parseQuery), end: cursor.end };
}

export function atSetOperator(cursor: Cursor, ahead: number): boolean {
  let index = ahead;
  if (['INNER', 'LEFT', 'FULL'].includes(cursor.peek(index).key)) index++;
  if (cursor.peek(index).key === 'OUTER') index++;
  return ['UNION', 'INTERSECT', 'EXCEPT'].includes(cursor.peek(index).key);
}

export function parseSetOperator(cursor: Cursor): { operator: string; byName: boolean } {
  cursor.acceptAny('INNER', 'LEFT', 'FULL');
  cursor.accept('OUTER');
  const operator = `${cursor.next().key} ${cursor.expectAny('ALL', 'DISTINCT')}`;
  const byName = cursor.accept('BY', 'NAME') || cursor.accept('STRICT', 'CORRESPONDING') || cursor.accept('CORRESPONDING');
  if (byName && cursor.acceptAny('ON', 'BY')) cursor.parenthesizedList(parseName);
  return { operator, byName };
}
