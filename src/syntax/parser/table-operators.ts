import type { Expression, TableOperator } from '../tree';
import { parseOrderBy, parsePartitionBy } from './clauses';
import type { Cursor } from './cursor';
import { parseExpression, parseOperand } from './expression';
import { parseName } from './names';
import { parseSelectItem } from './select';
import { parseOptions } from './types';

export function parseTableOperator(cursor: Cursor): Pick<TableOperator, 'operator' | 'operands'> {
  const operator = cursor.next().key;
  if (operator === 'UNPIVOT' && cursor.acceptAny('INCLUDE', 'EXCLUDE')) cursor.expect('NULLS');
  const parseInside = operator === 'PIVOT' ? parsePivot : operator === 'UNPIVOT' ? parseUnpivot : parseMatchRecognize;
  return { operator, operands: cursor.inParentheses(parseInside) };
}

export function parseSample(cursor: Cursor): Expression {
  cursor.expect('TABLESAMPLE', 'SYSTEM', '(');
  const percent = parseExpression(cursor);
  cursor.expect('PERCENT', ')');
  return percent;
}

function parseAliasedExpression(cursor: Cursor): Expression {
  return parseSelectItem(cursor).expression;
}

function parsePivot(cursor: Cursor): Expression[] {
  const aggregates = cursor.commaList(parseAliasedExpression);
  cursor.expect('FOR');
  const column = parseOperand(cursor);
  cursor.expect('IN');
  return [...aggregates, column, ...cursor.parenthesizedList(parseAliasedExpression)];
}

function parseUnpivot(cursor: Cursor): Expression[] {
  if (cursor.at('(')) cursor.parenthesizedList(parseName);
  else parseName(cursor);
  cursor.expect('FOR');
  parseName(cursor);
  cursor.expect('IN');
  return cursor.parenthesizedList(() => {
    const columns = parseExpression(cursor);
    if (cursor.accept('AS') || !cursor.atAny(',', ')')) parseExpression(cursor);
    return columns;
  });
}

function parseMatchRecognize(cursor: Cursor): Expression[] {
  const keys = [...parsePartitionBy(cursor), ...parseOrderBy(cursor).map((item) => item.expression)];
  cursor.expect('MEASURES');
  const measures = cursor.commaList(parseAliasedExpression);
  if (cursor.accept('AFTER', 'MATCH', 'SKIP') && !cursor.accept('PAST', 'LAST', 'ROW')) cursor.expect('TO', 'NEXT', 'ROW');
  cursor.expect('PATTERN');
  cursor.skipParentheses();
  cursor.expect('DEFINE');
  const definitions = cursor.commaList(() => {
    parseName(cursor);
    cursor.expect('AS');
    return parseExpression(cursor);
  });
  parseOptions(cursor);
  return [...keys, ...measures, ...definitions];
}
