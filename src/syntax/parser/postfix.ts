import type { Expression, Name } from '../tree';
import { parseCall } from './call';
import type { Cursor } from './cursor';
import { parseExpression } from './expression';
import { atTemplatedName, nameOf, parseName, parseTemplatedName } from './names';
import { parsePrimary } from './primary';

/** A primary expression with its fields, subscripts and calls. It stops before `.*`. */
export function parsePostfix(cursor: Cursor): Expression {
  let operand = parsePrimary(cursor);
  for (;;) {
    const start = operand.start;
    if (cursor.accept('[')) {
      const index = parseExpression(cursor);
      cursor.expect(']');
      operand = { kind: 'subscript', start, operand, index, end: cursor.end };
    } else if (cursor.at('(') && operand.kind === 'path') {
      operand = parseCall(
        cursor,
        operand.parts.map((part) => part.value),
        operand,
      );
    } else if (cursor.at('.') && cursor.peek(1).key !== '*') {
      cursor.next();
      operand = parseAfterDot(cursor, operand);
    } else {
      return operand;
    }
  }
}

function parseAfterDot(cursor: Cursor, operand: Expression): Expression {
  const start = operand.start;
  if (atTemplatedName(cursor)) {
    const { end } = parseTemplatedName(cursor);
    return cursor.at('(') ? parseCall(cursor, ['{}', '{}'], { start, end }) : { kind: 'template', start, end };
  }
  // A chained call, `(x).UPPER()` or `(x).(SAFE.LEFT)(2)`, takes what is before the dot as its first argument.
  if (cursor.at('(')) {
    const nameStart = cursor.start;
    const parts = cursor.inParentheses(parseDottedNames).map((part) => part.value);
    return parseCall(cursor, parts, { start: nameStart, end: cursor.end }, operand);
  }
  const name = parseFieldName(cursor);
  if (operand.kind === 'path') {
    operand.parts.push(name);
    operand.end = name.end;
    return operand;
  }
  if (cursor.at('(')) return parseCall(cursor, [name.value], name, operand);
  return { kind: 'field', start, operand, name, end: name.end };
}

function parseFieldName(cursor: Cursor): Name {
  return ['int', 'digit-word'].includes(cursor.peek().kind) ? nameOf(cursor, cursor.next()) : parseName(cursor);
}

function parseDottedNames(cursor: Cursor): Name[] {
  const names = [parseName(cursor)];
  while (cursor.accept('.')) names.push(parseName(cursor));
  return names;
}
