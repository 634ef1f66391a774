import { DATE_PARTS, wordSet } from '../keywords';
import { hasTemplate, type Token } from '../lexer';
import type { Expression, Item, Keyword, Literal } from '../tree';
import { parseCall } from './call';
import { parseArray, parseParenthesized, parseStruct } from './constructors';
import type { Cursor } from './cursor';
import { parseExpression } from './expression';
import { atTemplatedName, isName, parseName, parseTemplatedName } from './names';
import { parseQuery } from './query';
import { parseType } from './types';

const LITERAL_TYPES = wordSet('DATE DATETIME TIME TIMESTAMP NUMERIC DECIMAL BIGNUMERIC BIGDECIMAL JSON');
const LEGAL_ESCAPE = /\\(?:[abfnrtv\\?"'`]|[0-3][0-7]{2}|[xX][\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})/g;
const RESERVED_FUNCTIONS = wordSet('IF LEFT RIGHT COLLATE GROUPING RANGE');

export function parsePrimary(cursor: Cursor): Expression {
  const token = cursor.peek();
  const { start, end } = token;
  switch (token.kind) {
    case 'int':
      return literal(cursor, 'INT64');
    case 'float':
      return literal(cursor, 'FLOAT64');
    case 'string':
    case 'bytes':
      return parseString(cursor, token.kind === 'bytes' ? 'BYTES' : 'STRING', start);
    case 'parameter':
      return { kind: 'parameter', start, end, name: cursor.textOf(cursor.next()).slice(1) || undefined };
    case 'system-variable':
      return { kind: 'system-variable', start, end, name: cursor.textOf(cursor.next()).slice(2).toLowerCase() };
    case 'template':
      return parseTemplateExpression(cursor);
    case 'word':
    case 'quoted':
      return parseWord(cursor);
    default:
      return parseKeywordForm(cursor);
  }
}

function parseWord(cursor: Cursor): Expression {
  const { key, start, end } = cursor.peek();
  const second = cursor.peek(1);
  if (second.kind === 'string' && LITERAL_TYPES.has(key)) return parseString(cursor, cursor.next().key, start);
  if (atTemplatedName(cursor)) return parseTemplateExpression(cursor);
  if (second.kind === 'template' && LITERAL_TYPES.has(key) && cursor.peek(2).key !== 'FROM')
    return { kind: 'template', start: cursor.next().start, end: cursor.next().end };
  if (cursor.at('SAFE_CAST', '(')) return parseCast(cursor);
  return { kind: 'path', start, end, parts: [parseName(cursor)] };
}

function parseKeywordForm(cursor: Cursor): Expression {
  const { key, start } = cursor.peek();
  switch (key) {
    case 'NULL':
      return literal(cursor, 'NULL');
    case 'TRUE':
    case 'FALSE':
      return literal(cursor, 'BOOL');
    case '(':
      return parseParenthesized(cursor);
    case '[':
    case 'ARRAY':
      return parseArray(cursor);
    case 'STRUCT':
      return parseStruct(cursor);
    case 'CASE':
      return parseCase(cursor);
    case 'CAST':
      return parseCast(cursor);
    case 'EXTRACT':
      return parseExtract(cursor);
    case 'INTERVAL':
      return parseInterval(cursor);
  }
  if (cursor.accept('EXISTS')) {
    return { kind: 'subquery', start, form: 'exists', query: cursor.inParentheses(parseQuery), end: cursor.end };
  }
  if (cursor.at('WITH', '(')) return parseWithExpression(cursor);
  if (cursor.at('RANGE', '<')) return parseString(cursor, parseType(cursor).name, start);
  if (RESERVED_FUNCTIONS.has(key) && cursor.peek(1).key === '(') return parseCall(cursor, [key], cursor.next());
  return cursor.expected('an expression');
}

function literal(cursor: Cursor, type: string): Literal {
  const { start, end } = cursor.next();
  return { kind: 'literal', start, end, type };
}

/** Adjacent strings are one literal if something separates them. `'it''s'` is another dialect's escape, and an error. */
function parseString(cursor: Cursor, type: string, start: number): Literal {
  const kind = type === 'BYTES' ? 'bytes' : 'string';
  if (cursor.peek().kind !== kind) cursor.expected('a string');
  rejectIllegalEscape(cursor, cursor.next());
  while (cursor.peek().kind === kind) {
    if (cursor.start === cursor.end) cursor.fail('A quote inside a string needs a backslash');
    rejectIllegalEscape(cursor, cursor.next());
  }
  return { kind: 'literal', start, end: cursor.end, type };
}

function rejectIllegalEscape(cursor: Cursor, token: Token): void {
  const text = cursor.textOf(token);
  const illegal =
    !text.includes('\\') || /^b?r/i.test(text) || hasTemplate(text) ? null : /\\.?/.exec(text.replace(LEGAL_ESCAPE, ''));
  if (illegal) cursor.fail(`\`${illegal[0]}\` is not a valid escape sequence`, token);
}

function parseTemplateExpression(cursor: Cursor): Expression {
  const template = parseTemplatedName(cursor);
  // As in `{{ dataset }}.f(x)` or `{{ aggregate }}(x)`.
  if (cursor.at('(') && cursor.start === cursor.end) return parseCall(cursor, ['{}', '{}'], template);
  return { kind: 'template', start: template.start, end: template.end };
}

function parseCase(cursor: Cursor): Expression {
  const { start } = cursor.next();
  const operand = cursor.at('WHEN') ? undefined : parseExpression(cursor);
  const conditions: Expression[] = [];
  const results: Expression[] = [];
  do {
    cursor.expect('WHEN');
    conditions.push(parseExpression(cursor));
    cursor.expect('THEN');
    results.push(parseExpression(cursor));
  } while (cursor.at('WHEN'));
  if (cursor.accept('ELSE')) results.push(parseExpression(cursor));
  cursor.expect('END');
  return { kind: 'case', start, operand, conditions, results, end: cursor.end };
}

function parseCast(cursor: Cursor): Expression {
  const { start, key } = cursor.next();
  cursor.expect('(');
  const operand = parseExpression(cursor);
  cursor.expect('AS');
  const type = parseType(cursor);
  const format = cursor.accept('FORMAT') ? parseExpression(cursor) : undefined;
  const timeZone = parseTimeZone(cursor);
  cursor.expect(')');
  return { kind: 'cast', start, safe: key === 'SAFE_CAST', operand, type, format, timeZone, end: cursor.end };
}

function parseExtract(cursor: Cursor): Expression {
  const { start } = cursor.next();
  cursor.expect('(');
  const part = parseKeywordArgument(cursor);
  cursor.expect('FROM');
  const operand = parseExpression(cursor);
  const timeZone = parseTimeZone(cursor);
  cursor.expect(')');
  return { kind: 'extract', start, part, operand, timeZone, end: cursor.end };
}

function parseTimeZone(cursor: Cursor): Expression | undefined {
  return cursor.accept('AT', 'TIME', 'ZONE') ? parseExpression(cursor) : undefined;
}

/** `MONTH`, `WEEK(MONDAY)` or `NFKC`. */
export function parseKeywordArgument(cursor: Cursor): Keyword {
  const name = parseName(cursor);
  if (cursor.at('(')) cursor.inParentheses(parseName);
  return { kind: 'keyword', start: name.start, word: name.value.toUpperCase(), end: cursor.end };
}

function parseInterval(cursor: Cursor): Expression {
  const { start } = cursor.next();
  const operand = parseExpression(cursor);
  const parsePart = (): string =>
    DATE_PARTS.has(cursor.peek().key) || cursor.peek().kind === 'template' ? cursor.next().key : cursor.expected('a date part');
  const first = parsePart();
  const part = cursor.accept('TO') ? `${first} TO ${parsePart()}` : first;
  return { kind: 'interval', start, operand, part, end: cursor.end };
}

function parseWithExpression(cursor: Cursor): Expression {
  const { start } = cursor.next();
  cursor.expect('(');
  const variables: Item[] = [];
  do {
    const alias = parseName(cursor);
    cursor.expect('AS');
    variables.push({ kind: 'item', start: alias.start, alias, expression: parseExpression(cursor), end: cursor.end });
    cursor.expect(',');
  } while (isName(cursor.peek()) && cursor.peek(1).key === 'AS');
  const body = parseExpression(cursor);
  cursor.expect(')');
  return { kind: 'with-expression', start, variables, body, end: cursor.end };
}
