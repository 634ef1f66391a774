import type { Body, Compound } from '../tree';
import { ParseFailure, type Cursor } from './cursor';
import { parseExpression } from './expression';
import { isName, parseName } from './names';
import { parseQuery } from './query';
import { parseStatements } from './statement';

export function atCompound(cursor: Cursor): boolean {
  if (cursor.at('BEGIN')) return !['TRANSACTION', ';'].includes(cursor.peek(1).key) && cursor.peek(1).kind !== 'end';
  return atLabel(cursor) || cursor.atAny('IF', 'CASE', 'WHILE', 'LOOP', 'REPEAT', 'FOR');
}

export function parseCompound(cursor: Cursor): Compound {
  const start = cursor.start;
  const isLabelled = atLabel(cursor);
  if (isLabelled) cursor.index += 2;
  const compound = cursor.at('BEGIN') ? parseBlock(cursor) : parseControlFlow(cursor);
  if (isLabelled && isName(cursor.peek())) cursor.next();
  return { ...compound, start, end: cursor.end };
}

export function parseBlock(cursor: Cursor): Compound {
  const block = open(cursor, 'BEGIN');
  block.bodies.push(parseBody(cursor, 'END', 'EXCEPTION'));
  if (cursor.accept('EXCEPTION', 'WHEN', 'ERROR')) {
    cursor.expect('THEN');
    block.bodies.push(parseBody(cursor, 'END'));
  }
  return close(cursor, block, 'END');
}

function parseControlFlow(cursor: Cursor): Compound {
  const compound = open(cursor, 'IF', 'CASE', 'WHILE', 'LOOP', 'REPEAT', 'FOR');
  const { form, conditions, bodies } = compound;
  const condition = (): unknown => conditions.push(parseExpression(cursor));
  if (form === 'IF' || form === 'CASE') {
    const branch = form === 'IF' ? 'ELSEIF' : 'WHEN';
    if (form === 'CASE' && !cursor.accept('WHEN')) parseHeader(cursor, compound, 'WHEN', condition);
    do {
      parseHeader(cursor, compound, 'THEN', condition);
      bodies.push(parseBody(cursor, branch, 'ELSE', 'END'));
    } while (cursor.accept(branch));
    if (cursor.accept('ELSE')) bodies.push(parseBody(cursor, 'END'));
  } else if (form === 'REPEAT') {
    bodies.push(parseBody(cursor, 'UNTIL', 'END'));
    tolerate(compound, () => {
      cursor.expect('UNTIL');
      condition();
    });
  } else {
    if (form === 'WHILE') parseHeader(cursor, compound, 'DO', condition);
    if (form === 'FOR') {
      compound.variables.push(parseName(cursor));
      cursor.expect('IN');
      parseHeader(cursor, compound, 'DO', () => conditions.push(cursor.inParentheses(parseQuery)));
    }
    bodies.push(parseBody(cursor, 'END'));
  }
  return close(cursor, compound, 'END', form);
}

function atLabel(cursor: Cursor): boolean {
  return isName(cursor.peek()) && cursor.peek(1).key === ':';
}

function open(cursor: Cursor, ...forms: Compound['form'][]): Compound {
  const start = cursor.start;
  return {
    kind: 'compound',
    start,
    form: cursor.expectAny(...forms),
    variables: [],
    conditions: [],
    bodies: [],
    end: cursor.end,
  };
}

function close(cursor: Cursor, compound: Compound, ...keys: string[]): Compound {
  tolerate(compound, () => {
    cursor.expect(...keys);
  });
  return { ...compound, end: cursor.end };
}

/** A broken condition is skipped up to its `THEN` or `DO`, so that the statements below it are still read. */
function parseHeader(cursor: Cursor, compound: Compound, terminator: string, parse: () => unknown): void {
  const first = cursor.index;
  const isRead = tolerate(compound, () => {
    parse();
    cursor.expect(terminator);
  });
  if (isRead) return;
  cursor.index = first;
  while (!cursor.atStatementEnd() && !cursor.accept(terminator)) cursor.next();
  cursor.accept(';');
}

function tolerate(compound: Compound, parse: () => void): boolean {
  try {
    parse();
    return true;
  } catch (error) {
    if (!(error instanceof ParseFailure)) throw error;
    compound.problem ??= error.problem;
    return false;
  }
}

function parseBody(cursor: Cursor, ...terminators: string[]): Body {
  return {
    kind: 'body',
    start: cursor.end,
    statements: cursor.nested(() => parseStatements(cursor, terminators)),
    end: cursor.end,
  };
}
