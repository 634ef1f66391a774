import { wordSet } from '../keywords';
import type { Opaque } from '../tree';
import type { Cursor } from './cursor';
import { parseTableName } from './names';

const OBJECTS = wordSet(`
  AGGREGATE ALL ASSIGNMENT BI_CAPACITY CAPACITY CONNECTION DATA DATA_POLICY EXTERNAL FUNCTION MATERIALIZED MODEL
  ORGANIZATION PROCEDURE PROJECT PROPERTY RESERVATION ROW SCHEMA SEARCH SNAPSHOT TABLE VECTOR VIEW`);

/** Takes a statement whole, checking only what it acts on and that its quotes and parentheses close. */
export function parseOpaque(cursor: Cursor): Opaque {
  const { start, key: verb } = cursor.next();
  cursor.accept('OR', 'REPLACE');
  const object = cursor.peek().key;
  if (!['GRANT', 'REVOKE', 'GRAPH'].includes(verb)) {
    if (!OBJECTS.has(object)) cursor.expected(`a kind of object that BigQuery can ${verb.toLowerCase()}`);
    cursor.next();
  }
  if (cursor.atStatementEnd()) cursor.expected('a name');
  const dropsTable = verb === 'DROP' && object === 'TABLE' && !cursor.at('FUNCTION');
  if (dropsTable) cursor.accept('IF', 'EXISTS');
  const dropped = dropsTable ? parseTableName(cursor) : undefined;
  const mayHoldQuery = object === 'MODEL' || verb === 'GRAPH';
  while (!cursor.atStatementEnd()) {
    const opensNextStatement = !mayHoldQuery && cursor.atAny('SELECT', 'CREATE', 'MERGE');
    if (opensNextStatement || cursor.at(')') || cursor.peek().kind === 'invalid') cursor.expected('`;`');
    if (cursor.at('(')) cursor.skipParentheses();
    else cursor.next();
  }
  return { kind: 'opaque', start, verb, dropped, end: cursor.end };
}
