import { NO_TABLES, type Catalog } from '../catalog/metadata';
import { lazily, memoized } from '../format/collections';
import { hasTemplate, type Lexed, type Token } from '../syntax/lexer';
import { parseText, type OtherParse } from '../syntax/parsed-text';
import { contains, firstFrom, startingIn, textOf, type Range, type RangeSet } from '../syntax/range';
import type { Branch } from '../syntax/template/branches';
import { wholeQueryOf } from '../syntax/template/macros';
import { declaredBeforehand, OWN_MODEL } from '../syntax/template/model';
import type { Parsed } from '../syntax/template/read';
import type { Compound, CreateTable, Query, Statement, SyntaxProblem, Table, TableName } from '../syntax/tree';
import { configInSource } from './models/source-config';
import type { Input, Resolution } from './scope/model';
import { unitsOf } from './units';

export interface Script extends Lexed {
  catalog: Catalog;
  /** Whether it has a template expression or a tag outside its strings. */
  isTemplate: boolean;
  /** The top-level statements. */
  statements: Statement[];
  /** Every statement at any depth, in the order written. */
  units: Unit[];
  /** The statement that last made a table before this mention of it. */
  creatorOf: (table: TableName) => CreateTable | undefined;
  /** The branches of a template that this reading includes. */
  branches: Branch[];
  /** This script has the first branch of each `{% if %}`. The other readings have the remaining branches, and the macros. */
  otherReadings: OtherReading[];
  /** Set in another reading: the branches that no earlier reading has. */
  newBranches?: RangeSet;
  /** Set in a reading that has only the body of one macro. */
  macro?: MacroBody;
}

export interface MacroBody {
  query: Query;
  /** Unless its own `config` makes it a table, it is like a view: its callers may pick columns and filter rows. */
  model: 'whole' | 'incremental' | 'view';
}

export interface OtherReading {
  /** It is parsed on first use. */
  readonly script: Script;
  /** Whether its new branches contain only constants, such as `WHERE TRUE`. They then have nothing to find or to rewrite. */
  isConstant: boolean;
  /** Whether a part begins in a branch that no earlier reading has. */
  isNew: (range: Range) => boolean;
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
export function readScript(
  text: string,
  catalog: Catalog = NO_TABLES,
  parsedText = parseText(text, () => isOfModel(catalog)),
): Script {
  const { isTemplate } = parsedText;
  const scriptOf = (parsed: Parsed, branches: Branch[]): Script => {
    const { tokens, comments, tags, placeholders, statements } = parsed;
    const { units, creatorOf } = unitsOf(text, statements, catalog, declaredBeforehand(parsed));
    // A spread would give each script a shape of its own in V8, which slows every rule that reads these fields.
    return {
      tokens,
      comments,
      tags,
      placeholders,
      statements,
      text,
      catalog,
      isTemplate,
      units,
      creatorOf,
      branches,
      otherReadings: [],
    };
  };
  const script = scriptOf(parsedText.parsed, parsedText.branches);
  script.otherReadings = parsedText.others.map((other) => otherReading(other, () => scriptOf(other.parsed(), other.branches)));
  return script;
}

/** Whether the project says that the file is a dbt or Dataform model. */
export function isOfModel(catalog: Catalog): boolean {
  return catalog.config?.(OWN_MODEL) !== undefined;
}

function otherReading({ newBranches, isConstant, isMacro }: OtherParse, read: () => Script): OtherReading {
  const script = lazily(() => Object.assign(isMacro ? asMacro(read()) : read(), { newBranches }));
  return {
    get script() {
      return script();
    },
    isConstant,
    isNew: ({ start }) => newBranches.contains({ start, end: start }),
  };
}

/** A macro that is only a part of a query has no statement to check. */
function asMacro(body: Script): Script {
  const query = wholeQueryOf(body.text, body.statements);
  if (!query) return { ...body, statements: [], units: [] };
  const { materialized } = configInSource(body);
  const model = materialized === 'table' ? 'whole' : materialized === 'incremental' ? materialized : 'view';
  return { ...body, macro: { query, model } };
}

/** The template expressions, and the strings and quoted names that contain one. */
export const templatedTokensOf = memoized((script: Script): Token[] => {
  const { text, tokens } = script;
  return hasTemplate(text, script) ? tokens.filter((token) => hasTemplate(textOf(text, token), script)) : [];
});

/** The statements that are read although no `;` separates them from the next. Their author runs them one at a time. */
export const unendedIn = memoized(({ statements, tokens, isTemplate }: Script): Set<Statement> => {
  const isUnended = ({ kind, end }: Statement): boolean =>
    kind !== 'unread' && kind !== 'compound' && tokens[firstFrom(tokens, end, ({ start }) => start)]?.key !== ';';
  return new Set(isTemplate ? [] : statements.slice(0, -1).filter(isUnended));
});

/** The tokens that begin within a range. */
export function tokensIn({ tokens }: Script, range: Range): Token[] {
  return startingIn(tokens, range, ({ start }) => start);
}

/** The inputs of all of a statement's scopes. */
export const inputsOf = memoized(({ resolution }: Unit): Input[] => resolution.scopes.flatMap(({ inputs }) => inputs));

/** The tables that a statement reads or changes, without its CTEs and arrays. */
export function tablesOf(unit: Unit): Table[] {
  return inputsOf(unit).flatMap(({ kind, node }) => (kind === 'table' && node.kind === 'table' ? node : []));
}

export function isTemporary({ creatorOf }: Script, table: TableName): boolean {
  return creatorOf(table)?.temporary ?? /^_SESSION$/i.test(table.parts[0] ?? '');
}

export function unitsIn({ units }: Script, range: Range): Unit[] {
  return startingIn(units, range, ({ statement }) => statement.start);
}

/** Whether `earlier` has certainly run by the time that `later` does. */
export function alwaysPrecedes(earlier: Unit, later: Unit): boolean {
  const leadsThere = ({ form, bodies }: Compound): boolean => {
    const body = bodies.find((candidate) => contains(candidate, earlier.statement));
    return body !== undefined && (contains(body, later.statement) || (form === 'BEGIN' && body === bodies[0]));
  };
  return earlier.statement.start < later.statement.start && earlier.ancestors.every(leadsThere);
}

/** Tells the user why a statement cannot be read. */
export function unreadMessage({ message }: SyntaxProblem): string {
  return `This statement cannot be read as GoogleSQL. ${message}.`;
}

export function isDynamic(statement: Statement): boolean {
  return statement.kind === 'command' && (statement.verb === 'CALL' || statement.verb === 'EXECUTE');
}
