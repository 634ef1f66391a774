import { wordSet } from '../keywords';
import type { Token } from '../lexer';
import type { Cursor } from './cursor';
import { readsCteOf } from './unended';

const STATEMENT_WORDS = wordSet('SELECT WITH CREATE INSERT UPDATE DELETE MERGE DECLARE BEGIN');
/** After these, a `SELECT` at the start of a line is part of the same statement. */
const BEFORE_INNER_QUERY = wordSet('( AS ALL DISTINCT UNION INTERSECT EXCEPT NAME THEN |>');

/** Moves from where a statement failed to its `;`, or to where the next one plainly begins without one. */
export function skipBrokenStatement(cursor: Cursor, firstIndex: number): void {
  const first = cursor.peek(firstIndex - cursor.index);
  if (cursor.index === firstIndex) cursor.next();
  const margin = marginOf(cursor.text, first) ?? '';
  // These statements go on with a query of their own, which must not be read without its CTEs or its target.
  let awaitsQuery = first.key !== 'SELECT' && !['UPDATE', 'DELETE', 'DECLARE', 'SET', 'DROP'].includes(first.key);
  const opensLine = (token: Token): boolean => STATEMENT_WORDS.has(token.key) && marginOf(cursor.text, token) === margin;

  const failedIndex = cursor.index;
  const ctes = new Set<string>();
  for (cursor.index = firstIndex + 1; !cursor.atStatementEnd() || cursor.index < failedIndex; cursor.next()) {
    const token = cursor.peek();
    if (cursor.peek(1).key === 'AS' && cursor.peek(2).key === '(')
      ctes.add(cursor.textOf(token).replaceAll('`', '').toLowerCase());
    if (!opensLine(token)) continue;
    const isQuery = token.key === 'SELECT' || token.key === 'WITH';
    const isInner = BEFORE_INNER_QUERY.has(cursor.peek(-1).key);
    const mayBeNext = cursor.index >= failedIndex && !isInner && !(isQuery && awaitsQuery);
    // Read by itself, a query would take the CTEs above it for tables.
    if (mayBeNext && !(token.key === 'SELECT' && ctes.size > 0 && readsCteOf(cursor, ctes))) return;
    if (token.key === 'SELECT' && cursor.peek(-1).key !== '(') awaitsQuery = false;
  }
}

/** The indentation before a token that opens its line. */
function marginOf(text: string, token: Token): string | undefined {
  let start = token.start;
  while (text[start - 1] === ' ' || text[start - 1] === '\t') start--;
  return start === 0 || text[start - 1] === '\n' || text[start - 1] === '\r' ? text.slice(start, token.start) : undefined;
}
