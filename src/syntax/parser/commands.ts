import type { Command, Declare, Expression, Transaction } from '../tree';
import { parseItemWithAs } from './constructors';
import { acceptConnection } from './create';
import type { Cursor } from './cursor';
import { parseExpression } from './expression';
import { isName, parseName, parseTableName } from './names';
import { parsePostfix } from './postfix';
import { parseQuery } from './query';
import { parseOptions, parseType } from './types';

export function parseDeclare(cursor: Cursor): Declare {
  const { start } = cursor.next();
  const variables = cursor.commaList(parseName);
  const type = cursor.at('DEFAULT') ? undefined : parseType(cursor);
  const value = cursor.accept('DEFAULT') ? parseExpression(cursor) : undefined;
  return { kind: 'declare', start, variables, type, value, end: cursor.end };
}

export function parseTransaction(cursor: Cursor): Transaction {
  const start = cursor.start;
  const action = cursor.expectAny('BEGIN', 'COMMIT', 'ROLLBACK');
  cursor.accept('TRANSACTION');
  return { kind: 'transaction', start, action, end: cursor.end };
}

type OperandParser = (cursor: Cursor) => Command['operands'];

const COMMANDS = new Map<string, OperandParser>([
  ['SET', parseSet],
  ['CALL', parseProcedureCall],
  ['EXECUTE', parseExecute],
  ['ASSERT', (cursor) => [parseExpression(cursor), ...parseAfter(cursor, 'AS')]],
  ['RAISE', (cursor) => parseAfter(cursor, 'USING', 'MESSAGE', '=')],
  ['RETURN', () => []],
  ['EXPORT', parseExportData],
  ...['BREAK', 'LEAVE', 'CONTINUE', 'ITERATE'].map((verb): [string, OperandParser] => [verb, parseJump]),
]);

export function parseCommand(cursor: Cursor): Command {
  const { start, key: verb } = cursor.peek();
  const parseOperands = COMMANDS.get(verb) ?? cursor.expected('a statement');
  cursor.next();
  return { kind: 'command', start, verb, operands: parseOperands(cursor), end: cursor.end };
}

function parseAfter(cursor: Cursor, ...keys: [string, string?, string?]): Expression[] {
  return cursor.accept(...keys) ? [parseExpression(cursor)] : [];
}

function parseSet(cursor: Cursor): Expression[] {
  const target = parsePostfix(cursor);
  cursor.expect('=');
  return [target, parseExpression(cursor)];
}

function parseProcedureCall(cursor: Cursor): Expression[] {
  parseTableName(cursor);
  cursor.expect('(');
  return cursor.listUntil(')', parseExpression);
}

function parseExecute(cursor: Cursor): Expression[] {
  cursor.expect('IMMEDIATE');
  const sql = parseExpression(cursor);
  if (cursor.accept('INTO')) cursor.commaList(parseName);
  const bound = cursor.accept('USING') ? cursor.commaList(parseItemWithAs) : [];
  return [sql, ...bound.map((item) => item.expression)];
}

function parseExportData(cursor: Cursor): Command['operands'] {
  cursor.expect('DATA');
  acceptConnection(cursor);
  parseOptions(cursor);
  cursor.expect('AS');
  return [parseQuery(cursor)];
}

function parseJump(cursor: Cursor): Expression[] {
  if (isName(cursor.peek())) cursor.next();
  return [];
}
