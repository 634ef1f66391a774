import { wordSet } from '../keywords';
import type { Expression, Item, Select, Star } from '../tree';
import { parseGroupBy, parseWindowClause } from './clauses';
import { parseItemWithAs, unnamedItem } from './constructors';
import type { Cursor } from './cursor';
import { parseExpression } from './expression';
import { parseFrom } from './from';
import { parseAlias, parseName } from './names';
import { atSetOperator } from './query';
import { parseOptions } from './types';

const AFTER_SELECT_LIST = wordSet('FROM WHERE GROUP HAVING QUALIFY WINDOW ORDER LIMIT ) |>');

export function parseSelect(cursor: Cursor): Select {
  const select = parseSelectHead(cursor);
  const clause = (keyword: string): Expression | undefined => (cursor.accept(keyword) ? parseExpression(cursor) : undefined);
  select.from = cursor.accept('FROM') ? parseFrom(cursor) : undefined;
  select.where = clause('WHERE');
  select.groupBy = parseGroupBy(cursor);
  select.having = clause('HAVING');
  select.qualify = clause('QUALIFY');
  select.windows = parseWindowClause(cursor);
  select.end = cursor.end;
  return select;
}

/** `SELECT`, its modifiers and its list. */
export function parseSelectHead(cursor: Cursor): Select {
  const start = cursor.start;
  cursor.expect('SELECT');
  const privacy = parsePrivacy(cursor);
  const distinct = cursor.acceptAny('ALL', 'DISTINCT') === 'DISTINCT';
  const valueTable = cursor.accept('AS') ? cursor.expectAny('STRUCT', 'VALUE') : undefined;
  const items = parseTrailingCommaList(cursor, parseSelectItem);
  return { kind: 'select', start, privacy, distinct, valueTable, items, windows: [], end: cursor.end };
}

function parsePrivacy(cursor: Cursor): string | undefined {
  if (cursor.peek(1).key === '(' || !cursor.accept('WITH')) return undefined;
  const privacy = cursor.expectAny('DIFFERENTIAL_PRIVACY', 'AGGREGATION_THRESHOLD');
  parseOptions(cursor);
  return privacy;
}

export function parseTrailingCommaList<Element>(cursor: Cursor, parse: (cursor: Cursor) => Element): Element[] {
  const elements = [parse(cursor)];
  while (cursor.accept(',') && !atListEnd(cursor)) elements.push(parse(cursor));
  return elements;
}

export function atListEnd(cursor: Cursor): boolean {
  return cursor.atStatementEnd() || AFTER_SELECT_LIST.has(cursor.peek().key) || atSetOperator(cursor, 0);
}

export function parseSelectItem(cursor: Cursor): Item {
  const start = cursor.start;
  if (cursor.accept('*')) return unnamedItem(parseStarModifiers(cursor, start));
  const expression = parseExpression(cursor);
  if (cursor.at('.', '*')) {
    if (['unary', 'binary', 'logical', 'between'].includes(expression.kind)) cursor.fail('`.*` cannot be an operand');
    cursor.expect('.', '*');
    return unnamedItem(parseStarModifiers(cursor, start, expression));
  }
  return { kind: 'item', start, expression, alias: parseAlias(cursor), end: cursor.end };
}

function parseStarModifiers(cursor: Cursor, start: number, qualifier?: Expression): Star {
  const except = cursor.peek(1).key === '(' && cursor.accept('EXCEPT') ? cursor.parenthesizedList(parseName) : [];
  const replace = cursor.accept('REPLACE') ? cursor.parenthesizedList(parseReplacement) : [];
  return { kind: 'star', start, qualifier, except, replace, end: cursor.end };
}

function parseReplacement(cursor: Cursor): Item {
  const item = parseItemWithAs(cursor);
  return item.alias ? item : cursor.expected('`AS` and the column to replace');
}
