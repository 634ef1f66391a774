import { NO_TABLES, type Catalog } from '../catalog/metadata';
import { lex, type Lexed, type Token } from '../syntax/lexer';
import { Cursor } from '../syntax/parser/cursor';
import { parseStatements } from '../syntax/parser/statement';
import { contains, startingIn, type Range } from '../syntax/range';
import type { Reading } from '../syntax/template/branches';
import { declaredBeforehand } from '../syntax/template/model';
import { parseTemplated, type Parsed } from '../syntax/template/read';
import type { Compound, CreateTable, Statement, SyntaxProblem, Table, TableName } from '../syntax/tree';
import type { Resolution } from './scope/model';
import { unitsOf } from './units';

const MAX_LENGTH = 4 * 1024 ** 2;

export interface Script extends Lexed {
  text: string;
  /** Whether it has a template expression or a tag outside its strings. */
  isTemplate: boolean;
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
  const otherBranches = hasChoice && reading === 'first' ? readScript(text, catalog, 'last') : undefined;
  return { ...lexed, text, statements, ...unitsOf(text, statements, catalog, declaredBeforehand(text, lexed)), otherBranches };
}

function parse(text: string, reading: Reading): Parsed & { hasChoice: boolean; isTemplate: boolean } {
  const refusal = refusalOf(text);
  const lexed = lex(text.length > MAX_LENGTH ? '' : text);
  const isTemplate = lexed.tags.length > 0 || lexed.tokens.some(({ kind }) => kind === 'template');
  if (isTemplate && !refusal) return { ...parseTemplated(text, lexed, reading), isTemplate };
  const statements: Statement[] = refusal
    ? [{ kind: 'unread', start: 0, end: text.length, problem: refusal }]
    : parseStatements(new Cursor(text, lexed.tokens), []);
  return { ...lexed, statements, hasChoice: false, isTemplate };
}

/** Why a whole text is not read. Legacy SQL can parse and mean something else: its comma is a union. */
export function refusalOf(text: string): SyntaxProblem | undefined {
  if (text.length > MAX_LENGTH)
    return { start: 0, end: 1, message: 'It is longer than 4 million characters, four times what BigQuery takes' };
  const end = /^\s*#legacySQL/i.exec(text)?.[0].length;
  return end === undefined ? undefined : { start: 0, end, message: 'It is legacy SQL' };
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

export function unitsIn({ units }: Script, range: Range): Unit[] {
  return startingIn(units, range, ({ statement }) => statement.start);
}

/** Whether `earlier` has surely run by the time that `later` does. */
export function alwaysPrecedes(earlier: Unit, later: Unit): boolean {
  const leadsThere = ({ form, bodies }: Compound): boolean => {
    const body = bodies.find((candidate) => contains(candidate, earlier.statement));
    return body !== undefined && (contains(body, later.statement) || (form === 'BEGIN' && body === bodies[0]));
  };
  return earlier.statement.start < later.statement.start && earlier.ancestors.every(leadsThere);
}

export function isDynamic(statement: Statement): boolean {
  return statement.kind === 'command' && (statement.verb === 'CALL' || statement.verb === 'EXECUTE');
}
