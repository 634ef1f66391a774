import { KEYWORD_ARGUMENTS } from '../keywords';
import type { Range } from '../range';
import type { Call, Expression, Name } from '../tree';
import { parseGroupBy, parseLimit, parseOrderBy, parseWindow } from './clauses';
import type { Cursor } from './cursor';
import { parseExpression } from './expression';
import { parseSource } from './from';
import { isName, parseName, parseTableName } from './names';
import { parseKeywordArgument } from './primary';

/** From the `(` after a function's name. `receiver` is the first argument of a chained call. */
export function parseCall(cursor: Cursor, nameParts: string[], { start, end }: Range, receiver?: Expression): Call {
  const written = nameParts.join('.').toUpperCase();
  const name = written.startsWith('SAFE.') ? written.slice('SAFE.'.length) : written;
  const call: Call = {
    kind: 'call',
    start: receiver?.start ?? start,
    end,
    name,
    nameRange: { start, end },
    args: receiver ? [receiver] : [],
    modifiers: [],
    modifierOperands: [],
    over: undefined,
  };
  cursor.expect('(');
  if (cursor.accept('DISTINCT')) call.modifiers.push('DISTINCT');
  const mayHaveNoArgument = receiver !== undefined || call.modifiers.length === 0;
  if (!mayHaveNoArgument || !cursor.atAny(')', 'IGNORE', 'RESPECT', 'WHERE', 'HAVING', 'ORDER', 'LIMIT')) {
    do call.args.push(parseArgument(cursor, call));
    while (cursor.accept(','));
  }
  if (!cursor.at(')')) parseModifiers(cursor, call);
  cursor.expect(')');
  if (cursor.accept('OVER')) call.over = parseWindow(cursor);
  call.end = cursor.end;
  return call;
}

function parseArgument(cursor: Cursor, call: Call): Expression {
  const start = cursor.start;
  if (call.args.length === 0 && cursor.accept('*')) return { kind: 'star', start, end: cursor.end, except: [], replace: [] };
  if (isName(cursor.peek()) && cursor.peek(1).key === '=>') {
    const name = parseName(cursor);
    cursor.next();
    return { kind: 'named-argument', start, name, value: parseArgumentValue(cursor), end: cursor.end };
  }
  const isKeyword = KEYWORD_ARGUMENTS.get(call.name) === call.args.length && isName(cursor.peek());
  return isKeyword ? parseKeywordArgument(cursor) : parseArgumentValue(cursor);
}

function parseArgumentValue(cursor: Cursor): Expression {
  const start = cursor.start;
  const second = cursor.peek(1);
  // `TABLE`, `MODEL` and `CONNECTION` are also legal column names, which no name can follow.
  if (
    cursor.atAny('TABLE', 'MODEL', 'CONNECTION') &&
    (isName(second) || second.kind === 'template' || second.key === 'DEFAULT')
  ) {
    const form = cursor.next().key;
    const table = form === 'TABLE' ? parseSource(cursor) : undefined;
    if (!table && !cursor.accept('DEFAULT')) parseTableName(cursor);
    return { kind: 'table-argument', start, form, table, end: cursor.end };
  }
  const parameters = parseLambdaParameters(cursor);
  if (parameters) return { kind: 'lambda', start, parameters, body: parseExpression(cursor), end: cursor.end };
  return parseExpression(cursor);
}

function parseLambdaParameters(cursor: Cursor): Name[] | undefined {
  if (cursor.peek((cursor.closerOf(0) ?? 0) + 1).key !== '->') return undefined;
  const parameters = cursor.at('(') ? cursor.parenthesizedList(parseName) : [parseName(cursor)];
  cursor.expect('->');
  return parameters;
}

function parseModifiers(cursor: Cursor, call: Call): void {
  const add = (modifier: string, operands: Call['modifierOperands']): void => {
    call.modifiers.push(modifier);
    call.modifierOperands.push(...operands);
  };
  if (cursor.accept('IGNORE', 'NULLS')) add('IGNORE NULLS', []);
  else if (cursor.accept('RESPECT', 'NULLS')) add('RESPECT NULLS', []);
  if (cursor.accept('WHERE')) add('WHERE', [parseExpression(cursor)]);
  const groupBy = parseGroupBy(cursor);
  if (groupBy)
    add(
      'GROUP BY',
      groupBy.keys.map((key) => key.expression),
    );
  if (cursor.accept('HAVING')) {
    if (!groupBy) cursor.expectAny('MAX', 'MIN');
    add('HAVING', [parseExpression(cursor)]);
  }
  if (cursor.at('ORDER')) add('ORDER BY', parseOrderBy(cursor));
  const limit = parseLimit(cursor);
  if (limit) add('LIMIT', [limit.count]);
}
