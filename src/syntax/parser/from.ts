import type { Expression, FromItem, Join, JoinChain, JoinType, Name, Table } from '../tree';
import { parseCall } from './call';
import type { Cursor } from './cursor';
import { parseExpression } from './expression';
import { atTableOperator, parseAlias, parseName, parseTableAlias, parseTableName } from './names';
import { atQuery, atSetOperator, parseQuery } from './query';
import { parseSample, parseTableOperator } from './table-operators';

export function parseFrom(cursor: Cursor): FromItem {
  const start = cursor.start;
  const first = parseSource(cursor);
  const joins: Join[] = [];
  let hasComma = false;
  while (cursor.at(',') || atJoin(cursor)) {
    const join = parseJoin(cursor);
    if (hasComma && (join.type === 'RIGHT' || join.type === 'FULL')) {
      cursor.fail(`A ${join.type} JOIN after a comma join needs parentheses`, join);
    }
    hasComma ||= join.type === 'COMMA';
    joins.push(join);
    while (cursor.atAny('ON', 'USING')) closeEarlierJoin(cursor, joins, hasComma);
  }
  return joins.length > 0 ? { kind: 'join-chain', start, first, joins, end: cursor.end } : first;
}

/** In `a JOIN b JOIN c ON … ON …` the second `ON` is the first join's, whose right side is then `b JOIN c`. */
function closeEarlierJoin(cursor: Cursor, joins: Join[], hasComma: boolean): void {
  const index = joins.findLastIndex((join) => takesCondition(join) && !join.on && !join.using);
  const open = joins[index];
  if (!open) cursor.fail(`This \`${cursor.peek().key}\` has no matching \`JOIN\``);
  if (hasComma) cursor.fail('Nested joins after a comma join need parentheses');
  const { right } = open;
  open.right = { kind: 'join-chain', start: right.start, first: right, joins: joins.splice(index + 1), end: cursor.end };
  parseCondition(cursor, open);
}

export function atJoin(cursor: Cursor): boolean {
  return cursor.atAny('JOIN', 'INNER', 'CROSS', 'LEFT', 'RIGHT', 'FULL', 'NATURAL') && !atSetOperator(cursor, 0);
}

export function parseJoin(cursor: Cursor): Join {
  const start = cursor.start;
  const natural = cursor.accept('NATURAL');
  const type = parseJoinType(cursor);
  const join: Join = { kind: 'join', start, type, natural, right: parseSource(cursor), end: cursor.end };
  const mayBeArray = join.right.kind === 'unnest' || (join.right.kind === 'table' && join.right.name.arrayRoot !== undefined);
  if (type === 'CROSS' && !natural && mayBeArray && cursor.atAny('ON', 'USING')) {
    join.type = 'INNER';
    join.isWrittenCross = true;
  }
  if (takesCondition(join)) parseCondition(cursor, join);
  return join;
}

export function takesCondition(join: Join): boolean {
  return join.type !== 'COMMA' && join.type !== 'CROSS' && !join.natural;
}

function parseJoinType(cursor: Cursor): JoinType {
  if (cursor.accept(',')) return 'COMMA';
  const type = cursor.acceptAny('INNER', 'CROSS', 'LEFT', 'RIGHT', 'FULL') ?? 'INNER';
  if (type !== 'INNER' && type !== 'CROSS') cursor.accept('OUTER');
  cursor.accept('HASH');
  cursor.expect('JOIN');
  return type;
}

function parseCondition(cursor: Cursor, join: Join): void {
  if (cursor.accept('ON')) join.on = parseExpression(cursor);
  else if (cursor.accept('USING')) join.using = cursor.parenthesizedList(parseName);
  join.end = cursor.end;
}

/** One operand of a join, with the operators that follow it. */
export function parseSource(cursor: Cursor): FromItem {
  return cursor.nested(() => parseSuffixes(cursor, parseBareSource(cursor)));
}

function parseSuffixes(cursor: Cursor, input: FromItem): FromItem {
  if (atTableOperator(cursor)) {
    const operator = parseTableOperator(cursor);
    const alias = parseTableAlias(cursor);
    const start = input.start;
    return cursor.nested(() =>
      parseSuffixes(cursor, { kind: 'table-operator', start, input, ...operator, ...alias, end: cursor.end }),
    );
  }
  if (input.kind === 'join-chain' || input.kind === 'unnest' || !cursor.at('TABLESAMPLE')) return input;
  return { ...input, sample: parseSample(cursor), end: cursor.end };
}

function parseBareSource(cursor: Cursor): FromItem {
  const start = cursor.start;
  if (cursor.accept('UNNEST')) {
    const array = cursor.inParentheses(parseExpression);
    return { kind: 'unnest', start, array, ...parseTableAlias(cursor), offset: parseWithOffset(cursor), end: cursor.end };
  }
  if (cursor.at('(')) {
    const isTemplateAlone = cursor.peek(1).kind === 'template' && cursor.peek(2).key === ')';
    if (!isTemplateAlone && !atQuery(cursor, 1)) return parseParenthesizedJoin(cursor);
    const query = cursor.inParentheses(parseQuery);
    return { kind: 'derived-table', start, query, ...parseTableAlias(cursor), end: cursor.end };
  }
  if (cursor.at('GRAPH_TABLE')) return parseGraphTable(cursor);
  const name = parseTableName(cursor);
  if (cursor.at('(')) {
    const call = parseCall(cursor, name.parts, name);
    return { kind: 'table-function', start, call, ...parseTableAlias(cursor), end: cursor.end };
  }
  const { alias, aliasRange } = parseTableAlias(cursor);
  const table: Table = { kind: 'table', start, name, alias, aliasRange, end: cursor.end };
  table.offset = parseWithOffset(cursor);
  table.systemTime = parseSystemTime(cursor);
  table.end = cursor.end;
  return table;
}

function parseParenthesizedJoin(cursor: Cursor): JoinChain {
  const start = cursor.start;
  const inner = cursor.inParentheses(parseFrom);
  if (inner.kind !== 'join-chain') cursor.fail('Parentheses in `FROM` need a query or a join inside', inner);
  const comma = inner.joins.find((join) => join.type === 'COMMA');
  if (comma) cursor.fail('A comma join cannot be inside parentheses', comma);
  return { ...inner, start, end: cursor.end };
}

/** The graph language inside is not read: to the analysis this is a table function with no arguments. */
function parseGraphTable(cursor: Cursor): FromItem {
  const { start, end, key } = cursor.next();
  cursor.skipParentheses();
  const nameRange = { start, end };
  return {
    kind: 'table-function',
    start,
    call: { kind: 'call', start, end: cursor.end, name: key, nameRange, args: [], modifiers: [], modifierOperands: [] },
    ...parseTableAlias(cursor),
    end: cursor.end,
  };
}

function parseWithOffset(cursor: Cursor): Name | undefined {
  if (!cursor.at('WITH', 'OFFSET')) return undefined;
  cursor.next();
  const keyword = parseName(cursor);
  return parseAlias(cursor) ?? keyword;
}

export function parseSystemTime(cursor: Cursor): Expression | undefined {
  if (!cursor.accept('FOR', 'SYSTEM_TIME') && !cursor.accept('FOR', 'SYSTEM', 'TIME')) return undefined;
  cursor.expect('AS', 'OF');
  return parseExpression(cursor);
}
