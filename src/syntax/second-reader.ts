import { runInNewContext } from 'node:vm';
import { RESERVED_WORDS } from './keywords';
import { textOf } from './range';
import type { Statement } from './tree';
import { findAll } from './walk';

/** node-sql-parser backtracks, and sixteen nested casts take it seconds. */
const TIME_LIMIT_MS = 1500;
const OUTER_JOINS = ['LEFT', 'RIGHT', 'FULL'];

/** What node-sql-parser sees in a statement. */
export interface SecondReading {
  /** The first word of each join: `LEFT`, `INNER` and so on. Comma joins are not among them. */
  joins: string[];
  /** The last part of each name in a `FROM`. */
  tables: string[];
}

/** A split depends on the tree's outer joins, so another parser checks them. Returns the difference, if there is one. */
export async function outerJoinDisagreement(text: string, statement: Statement): Promise<string | undefined> {
  const reading = await readAgain(textOf(text, statement));
  if (!reading) return undefined;
  const ours = findAll(statement, 'join').map(({ type }) => type);
  const count = (joins: string[], type: string): number => joins.filter((join) => join === type).length;
  const type = OUTER_JOINS.find((outer) => count(ours, outer) !== count(reading.joins, outer));
  return type && `one counts ${count(ours, type)} \`${type} JOIN\` and the other ${count(reading.joins, type)}`;
}

/** Returns undefined if node-sql-parser cannot read the statement within the time limit. */
export async function readAgain(sql: string): Promise<SecondReading | undefined> {
  const { default: library } = await import('node-sql-parser/build/bigquery.js');
  const read = (): unknown => new library.Parser().astify(sql, { database: 'bigquery' });
  let tree: unknown;
  try {
    tree = runInNewContext('read()', { read }, { timeout: TIME_LIMIT_MS });
  } catch {
    return undefined;
  }

  const reading: SecondReading = { joins: [], tables: [] };
  const reached = new Set([tree]);
  for (const node of reached) {
    if (typeof node !== 'object' || node === null) continue;
    const { join, as: alias, table, type } = node as Record<string, unknown>;
    // It takes the RIGHT of `t RIGHT JOIN` for an alias, and then has not read the statement.
    if (type === undefined && typeof alias === 'string' && RESERVED_WORDS.has(alias.toUpperCase())) return undefined;
    // It lists a set operand in parentheses as a join too.
    if (typeof join === 'string' && /JOIN$/i.test(join))
      reading.joins.push(join === 'JOIN' ? 'INNER' : (join.toUpperCase().split(' ')[0] ?? ''));
    if (type === undefined && typeof table === 'string' && table !== '') reading.tables.push(table.split('.').at(-1) ?? '');
    // `surround` holds a name's quotes.
    for (const [key, child] of Object.entries(node)) if (key !== 'surround') reached.add(child);
  }
  return reading;
}
