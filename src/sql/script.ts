import { NO_TABLES, type Catalog } from '../catalog/facts';
import { lex, type Lexed, type Token } from './lexer';
import { Cursor } from './parser/cursor';
import { parseStatements } from './parser/statement';
import { startingIn, type Range } from './range';
import type { Resolution } from './scope/model';
import { resolve } from './scope/resolve';
import type { Reading } from './template/branches';
import { declaredBeforehand } from './template/model';
import { parseTemplated, type Parsed } from './template/read';
import type { Compound, CreateTable, Statement, SyntaxProblem, Table, TableName } from './tree';

export interface Script extends Lexed {
  text: string;
  /** The top-level statements. */
  statements: Statement[];
  /** Every statement at any depth, in the order written. */
  units: Unit[];
  /** The statement that last made a table before this mention of it. */
  creatorOf: (table: TableName) => CreateTable | undefined;
  /** A template as it reads with the last branch of each `{% if %}`, where this has the first. */
  otherBranches?: Script;
}

/** A statement with what its names mean. */
export interface Unit {
  statement: Statement;
  /** The blocks and loops around it, outermost first. */
  ancestors: Compound[];
  resolution: Resolution;
  /** Why it cannot be read. Rules and rewrites leave such a statement alone. */
  problem?: SyntaxProblem;
}

/** Reads any text. What is not GoogleSQL comes back as a unit with a problem. */
export function readScript(text: string, catalog: Catalog = NO_TABLES, reading: Reading = 'first'): Script {
  const { statements, hasChoice, ...lexed } = parse(text, reading);
  const units: Unit[] = [];
  const creators = new Map<string, CreateTable[]>();
  // Saved facts describe a table as it was before the script made it anew.
  const current: Catalog = {
    model: (name) => catalog.model?.(name),
    table: (path) => (creators.has(keyOf({ parts: path })) ? undefined : catalog.table(path)),
  };

  const addUnits = (list: Statement[], ancestors: Compound[], inherited: string[]): void => {
    const variables = new Set(inherited);
    for (const statement of list) {
      const isFunction = statement.kind === 'create-function';
      const resolution = resolve(
        statement,
        current,
        isFunction ? new Set(statement.parameters.map(({ key }) => key)) : variables,
      );
      const problem = 'problem' in statement && statement.problem ? statement.problem : resolution.problems[0];
      units.push({ statement, ancestors, resolution, problem });
      if (statement.kind === 'declare') for (const { key } of statement.variables) variables.add(key);
      if (statement.kind === 'create-table') {
        const name = keyOf(statement.target);
        creators.set(name, [...(creators.get(name) ?? []), statement]);
      }
      if (statement.kind !== 'compound') continue;
      const visible = [...(statement.form === 'PROCEDURE' ? [] : variables), ...statement.variables.map(({ key }) => key)];
      for (const body of statement.bodies) addUnits(body.statements, [...ancestors, statement], visible);
    }
  };
  addUnits(statements, [], declaredBeforehand(text, lexed));
  const creatorOf: Script['creatorOf'] = (table) => creators.get(keyOf(table))?.findLast(({ end }) => end < table.start);
  const otherBranches = hasChoice && reading === 'first' ? readScript(text, catalog, 'last') : undefined;
  return { ...lexed, text, statements, units, creatorOf, otherBranches };
}

function parse(text: string, reading: Reading): Parsed & { hasChoice: boolean } {
  const lexed = lex(text);
  const legacy = legacyDialect(text);
  if (!legacy && (lexed.tags.length > 0 || lexed.tokens.some(({ kind }) => kind === 'hole')))
    return parseTemplated(text, lexed, reading);
  return { ...lexed, statements: legacy ?? parseStatements(new Cursor(text, lexed.tokens), []), hasChoice: false };
}

/** Legacy SQL can parse and mean something else: its comma is a union. */
function legacyDialect(text: string): Statement[] | undefined {
  const end = /^\s*#legacySQL/i.exec(text)?.[0].length;
  return end === undefined
    ? undefined
    : [{ kind: 'unread', start: 0, end: text.length, problem: { start: 0, end, message: 'It is legacy SQL' } }];
}

export function isLoop({ form }: Compound): boolean {
  return ['WHILE', 'LOOP', 'REPEAT', 'FOR'].includes(form);
}

/** The tokens that begin within a range. */
export function tokensIn({ tokens }: Script, range: Range): Token[] {
  return startingIn(tokens, range, ({ start }) => start);
}

/** The tables that a statement reads or changes, without its CTEs and arrays. */
export function tablesOf({ resolution }: Unit): Table[] {
  return resolution.scopes.flatMap(({ inputs }) =>
    inputs.flatMap(({ kind, node }) => (kind === 'table' && node.kind === 'table' ? node : [])),
  );
}

export function isTemporary({ creatorOf }: Script, table: TableName): boolean {
  return creatorOf(table)?.temporary ?? /^_SESSION$/i.test(table.parts[0] ?? '');
}

/** A temporary table may be named with or without `_SESSION.`. */
function keyOf({ parts, written }: Pick<TableName, 'parts' | 'written'>): string {
  return written ?? parts.join('.').replace(/^_SESSION\./i, '');
}
