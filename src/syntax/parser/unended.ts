import type { Statement } from '../tree';
import type { Cursor } from './cursor';

/** Whether a complete statement with no `;` is one of several that the author runs one at a time. */
export function endsWithoutSemicolon(cursor: Cursor, statement: Statement): boolean {
  if (!atNewStatement(cursor) || !canRunAlone(statement)) return false;
  const withClause = 'query' in statement ? statement.query?.with : undefined;
  return !withClause || !readsCteOf(cursor, new Set(withClause.ctes.map(({ name }) => name.key)));
}

/** Only reserved words count, because any other word may be read as an alias. */
export function atNewStatement(cursor: Cursor): boolean {
  const opensCte = cursor.at('WITH') && (cursor.peek(1).key === 'RECURSIVE' || cursor.peek(2).key === 'AS');
  return (opensCte || cursor.atAny('SELECT', 'CREATE')) && /[\n\r]/.test(cursor.text.slice(cursor.end, cursor.start));
}

/** A variable or a temporary object is useful only in a script. Other statements may lack an `AS` or a `|>`, and not a `;`. */
function canRunAlone(statement: Statement): boolean {
  switch (statement.kind) {
    case 'query-statement':
      return statement.query.body.kind !== 'from-query';
    case 'create-table':
      return statement.query !== undefined && !statement.temporary;
    case 'create-view':
      return statement.query !== undefined;
    default:
      return ['insert', 'update', 'delete', 'merge'].includes(statement.kind);
  }
}

/** A `SELECT` that reads the CTEs above it is another ending of the same query, and a fix must not remove what it needs. */
export function readsCteOf(cursor: Cursor, names: Set<string>): boolean {
  for (let [ahead, hasFrom] = [0, false]; ; ahead++) {
    const { key, kind } = cursor.peek(ahead);
    if (
      kind === 'end' ||
      key === ';' ||
      (key === 'WITH' && cursor.peek(ahead - 1).key !== '(' && cursor.peek(ahead + 1).key !== 'OFFSET')
    )
      return false;
    hasFrom ||= key === 'FROM';
    if (!hasFrom || !['FROM', 'JOIN', 'TABLE', ',', '('].includes(key)) continue;
    const name = cursor.textOf(cursor.peek(ahead + 1)).replaceAll('`', '');
    if (names.has(name.toLowerCase()) && cursor.peek(ahead + 2).key !== '.') return true;
  }
}
