import type { Item, Name, Pipe, Query } from '../tree';
import { parseCall } from './call';
import { parseDirection, parseGroupingKeys, parseLimit, parseOrderBy, parseWindowClause } from './clauses';
import type { Cursor } from './cursor';
import { parseExpression } from './expression';
import { atJoin, parseJoin } from './from';
import { atTableOperator, parseAlias, parseName, parseTableName } from './names';
import { atSetOperator, parseQuery, parseSetOperator, parseWith } from './query';
import { atListEnd, parseSelectHead, parseSelectItem, parseTrailingCommaList } from './select';
import { parseSample, parseTableOperator } from './table-operators';
import { parseAssignment } from './types';

export function parsePipe(cursor: Cursor): Pipe {
  const { start } = cursor.next();
  const operator = cursor.peek().key;
  return { kind: 'pipe', start, operator, items: [], operands: [], names: [], ...parseOperator(cursor), end: cursor.end };
}

function parseOperator(cursor: Cursor): Partial<Pipe> {
  if (atJoin(cursor)) return { operator: 'JOIN', join: parseJoin(cursor) };
  if (atSetOperator(cursor, 0)) {
    const { operator } = parseSetOperator(cursor);
    return { operator, operands: parseTrailingCommaList(cursor, (): Query => cursor.inParentheses(parseQuery)) };
  }
  if (atTableOperator(cursor)) return { ...parseTableOperator(cursor), names: parseAliasList(cursor) };
  if (cursor.at('SELECT')) return { items: parseSelectHead(cursor).items, operands: parseWindowClause(cursor) };
  if (cursor.at('ORDER')) return { operands: parseOrderBy(cursor) };
  if (cursor.at('TABLESAMPLE')) return { operands: [parseSample(cursor)] };
  if (cursor.at('WITH')) {
    const withClause = parseWith(cursor);
    cursor.accept(',');
    return { with: withClause };
  }
  const limit = parseLimit(cursor);
  if (limit) return { operands: [limit] };
  if (cursor.acceptAny('EXTEND', 'WINDOW')) {
    return { items: parseTrailingCommaList(cursor, parseSelectItem), operands: parseWindowClause(cursor) };
  }
  if (cursor.accept('WHERE')) return { condition: parseExpression(cursor) };
  if (cursor.accept('AGGREGATE')) return parseAggregate(cursor);
  if (cursor.accept('SET')) return { items: parseTrailingCommaList(cursor, parseAssignment) };
  if (cursor.accept('DROP')) return { names: parseTrailingCommaList(cursor, parseName) };
  if (cursor.accept('RENAME')) return { items: parseTrailingCommaList(cursor, parseRename) };
  if (cursor.accept('AS')) return { names: [parseName(cursor)] };
  if (cursor.accept('DISTINCT')) return {};
  if (cursor.accept('ASSERT')) return { operands: cursor.commaList(parseExpression) };
  if (cursor.accept('CALL')) {
    const name = parseTableName(cursor);
    return { operands: [parseCall(cursor, name.parts, name)], names: parseAliasList(cursor) };
  }
  return cursor.expected('a pipe operator');
}

function parseAliasList(cursor: Cursor): Name[] {
  const alias = parseAlias(cursor);
  return alias ? [alias] : [];
}

function parseRename(cursor: Cursor): Item {
  const item = parseSelectItem(cursor);
  return item.alias ? item : cursor.expected('the new name');
}

function parseAggregate(cursor: Cursor): Partial<Pipe> {
  const items = cursor.at('GROUP') ? [] : parseTrailingCommaList(cursor, parseOrderedItem);
  const start = cursor.start;
  if (!cursor.accept('GROUP')) return { items };
  cursor.accept('AND', 'ORDER');
  cursor.expect('BY');
  const parseKey = (): Item => {
    const key = parseOrderedItem(cursor);
    // Consume a trailing comma here, because the list of keys would expect another key after it.
    if (cursor.accept(',') && !atListEnd(cursor)) cursor.index--;
    return key;
  };
  return { items, operands: [parseGroupingKeys(cursor, start, parseKey)] };
}

function parseOrderedItem(cursor: Cursor): Item {
  const item = parseSelectItem(cursor);
  parseDirection(cursor);
  return item;
}
