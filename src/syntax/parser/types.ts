import type { Item, Type } from '../tree';
import type { Cursor } from './cursor';
import { parseExpression } from './expression';
import { isName, parseName, parseTableName } from './names';

/** With `inTable`, the type may carry a column's attributes, as may the types nested in it. */
export function parseType(cursor: Cursor, inTable = false): Type {
  return cursor.nested(() => {
    const start = cursor.start;
    const container = cursor.acceptAny('ARRAY', 'RANGE', 'STRUCT');
    const name = container ?? cursor.acceptAny('INTERVAL') ?? parseName(cursor).value.toUpperCase();
    const elements = container ? parseElementTypes(cursor, container, inTable) : [];
    if (!container && cursor.at('(')) cursor.parenthesizedList(parseExpression);
    const collation = cursor.accept('COLLATE') ? parseExpression(cursor) : undefined;
    const end = cursor.end;
    while (inTable && acceptColumnAttribute(cursor));
    return { kind: 'type', start, end, name, elements, collation };
  });
}

function parseElementTypes(cursor: Cursor, container: string, inTable: boolean): Type[] {
  if (container === 'STRUCT') return cursor.accept('<>') ? [] : parseFieldTypes(cursor, inTable);
  cursor.expect('<');
  const element = parseType(cursor, inTable);
  cursor.expect('>');
  return [element];
}

export function parseFieldTypes(cursor: Cursor, inTable: boolean): Type[] {
  cursor.expect('<');
  return cursor.listUntil('>', () => {
    const second = cursor.peek(1);
    const typeFollows = isName(second) || ['ARRAY', 'RANGE', 'STRUCT', 'INTERVAL'].includes(second.key);
    const field = isName(cursor.peek()) && typeFollows ? parseName(cursor).value : undefined;
    return { ...parseType(cursor, inTable), field };
  });
}

function acceptColumnAttribute(cursor: Cursor): boolean {
  if (cursor.at('OPTIONS')) parseOptions(cursor);
  else if (cursor.accept('DEFAULT')) parseExpression(cursor);
  else if (cursor.accept('PRIMARY', 'KEY')) cursor.expect('NOT', 'ENFORCED');
  else if (cursor.at('REFERENCES')) parseReference(cursor);
  else if (cursor.accept('GENERATED', 'ALWAYS', 'AS')) {
    cursor.inParentheses(parseExpression);
    cursor.accept('STORED');
  } else return cursor.accept('NOT', 'NULL');
  return true;
}

export function parseReference(cursor: Cursor): void {
  cursor.expect('REFERENCES');
  parseTableName(cursor);
  cursor.parenthesizedList(parseName);
  cursor.expect('NOT', 'ENFORCED');
}

/** `OPTIONS (name = value, …)` if it comes next. */
export function parseOptions(cursor: Cursor): Item[] {
  if (!cursor.accept('OPTIONS')) return [];
  cursor.expect('(');
  return cursor.listUntil(')', parseAssignment);
}

export function parseAssignment(cursor: Cursor): Item {
  const alias = parseName(cursor);
  cursor.expect('=');
  return { kind: 'item', start: alias.start, alias, expression: parseExpression(cursor), end: cursor.end };
}
