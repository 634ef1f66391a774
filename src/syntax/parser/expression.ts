import type { Expression, In } from '../tree';
import type { Cursor } from './cursor';
import { parsePostfix } from './postfix';
import { atQuery, parseQuery } from './query';

const NOT = 3;
const COMPARISON = 4;
const UNARY = 11;
const PRECEDENCE = new Map<string, number>(
  [
    [1, 'OR'] as const,
    [2, 'AND'] as const,
    [COMPARISON, '= != <> < <= > >= LIKE IN BETWEEN IS'] as const,
    [5, '|'] as const,
    [6, '^'] as const,
    [7, '&'] as const,
    [8, '<< >>'] as const,
    [9, '+ -'] as const,
    [10, '* / ||'] as const,
  ].flatMap(([level, operators]) => operators.split(' ').map((operator) => [operator, level] as const)),
);

export function parseExpression(cursor: Cursor): Expression {
  return parseAbove(cursor, 0);
}

/** An expression that stops before any comparison, where a following `IN` or `=` belongs to the clause. */
export function parseOperand(cursor: Cursor): Expression {
  return parseAbove(cursor, COMPARISON);
}

/** Reads the operators that bind more tightly than `floor`. */
function parseAbove(cursor: Cursor, floor: number): Expression {
  return cursor.nested(parseOperators, floor);
}

function parseOperators(cursor: Cursor, floor: number): Expression {
  let left = parsePrefix(cursor, floor);
  let previousLevel = 0;
  for (;;) {
    const operator = peekOperator(cursor);
    const level = PRECEDENCE.get(operator) ?? 0;
    if (level <= floor) return left;
    if (level === COMPARISON && previousLevel === COMPARISON) cursor.fail('Chained comparisons need parentheses');
    if (level > COMPARISON && previousLevel === COMPARISON) cursor.fail('The comparison before this needs parentheses');
    left = parseInfix(cursor, left, operator, level);
    previousLevel = level;
  }
}

function parsePrefix(cursor: Cursor, floor: number): Expression {
  const { key: operator, start } = cursor.peek();
  const isPrefix = operator === '-' || operator === '+' || operator === '~' || (operator === 'NOT' && floor <= NOT);
  if (!isPrefix) return parsePostfix(cursor);
  cursor.next();
  const operand = parseAbove(cursor, operator === 'NOT' ? NOT : UNARY);
  return { kind: 'unary', start, operator, operand, end: cursor.end };
}

function peekOperator(cursor: Cursor): string {
  const token = cursor.peek();
  const second = cursor.peek(1);
  // The lexer keeps `>` single, since two of them also close nested types.
  if (token.key === '>' && second.key === '>' && second.start === token.end) return '>>';
  return token.key === 'NOT' && ['LIKE', 'IN', 'BETWEEN'].includes(second.key) ? second.key : token.key;
}

function parseInfix(cursor: Cursor, left: Expression, operator: string, level: number): Expression {
  const start = left.start;
  if (operator === 'AND' || operator === 'OR') {
    const operands = [left];
    while (cursor.accept(operator)) operands.push(parseAbove(cursor, level));
    return { kind: 'logical', start, operator, operands, end: cursor.end };
  }
  const negated = cursor.accept('NOT');
  cursor.next();
  if (operator === '>>') cursor.next();
  if (operator === 'IS') return parseIs(cursor, left);
  if (operator === 'BETWEEN') {
    const low = parseOperand(cursor);
    cursor.expect('AND');
    return { kind: 'between', start, operand: left, negated, low, high: parseOperand(cursor), end: cursor.end };
  }
  const quantifier = operator === 'LIKE' ? cursor.acceptAny('ANY', 'SOME', 'ALL') : undefined;
  if (operator === 'IN' || quantifier) {
    const fullOperator = quantifier ? `LIKE ${quantifier}` : operator;
    return { kind: 'in', start, operator: fullOperator, operand: left, negated, ...parseInValues(cursor), end: cursor.end };
  }
  const right = parseAbove(cursor, level);
  return { kind: 'binary', start, operator: negated ? `NOT ${operator}` : operator, left, right, end: cursor.end };
}

function parseIs(cursor: Cursor, operand: Expression): Expression {
  const negated = cursor.accept('NOT');
  const start = operand.start;
  if (cursor.accept('DISTINCT', 'FROM')) {
    const operator = negated ? 'IS NOT DISTINCT FROM' : 'IS DISTINCT FROM';
    return { kind: 'binary', start, operator, left: operand, right: parseOperand(cursor), end: cursor.end };
  }
  const test = cursor.expectAny('NULL', 'TRUE', 'FALSE', 'UNKNOWN');
  return { kind: 'is', start, operand, negated, test, end: cursor.end };
}

function parseInValues(cursor: Cursor): Pick<In, 'form' | 'values'> {
  const start = cursor.start;
  if (cursor.accept('UNNEST')) return { form: 'unnest', values: [cursor.inParentheses(parseExpression)] };
  if (cursor.peek().kind === 'template') return { form: 'list', values: [parsePostfix(cursor)] };
  if (!cursor.at('(') || !atQuery(cursor, 1)) return { form: 'list', values: cursor.parenthesizedList(parseExpression) };
  const query = cursor.inParentheses(parseQuery);
  return { form: 'subquery', values: [{ kind: 'subquery', start, form: 'in', query, end: cursor.end }] };
}
