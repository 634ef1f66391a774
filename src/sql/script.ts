import { NO_TABLES, type Catalog } from '../catalog/facts';
import { lex, type Lexed } from './lexer';
import { Cursor } from './parser/cursor';
import { parseStatements } from './parser/statement';
import type { Resolution } from './scope/model';
import { resolve } from './scope/resolve';
import type { Compound, Statement, SyntaxProblem } from './tree';

export interface Script extends Lexed {
  text: string;
  /** The top-level statements. */
  statements: Statement[];
  /** Every statement at any depth, in the order written. */
  units: Unit[];
  /** The tables that the script creates, as written. */
  createdTables: ReadonlySet<string>;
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
export function readScript(text: string, catalog: Catalog = NO_TABLES): Script {
  const lexed = lex(text);
  const statements = parseStatements(new Cursor(text, lexed.tokens), []);
  const units: Unit[] = [];
  const createdTables = new Set<string>();
  // Saved facts describe a table as it was before the script made it anew.
  const current: Catalog = { table: (path) => (createdTables.has(path.join('.')) ? undefined : catalog.table(path)) };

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
      if (statement.kind === 'create-table') createdTables.add(statement.target.parts.join('.'));
      if (statement.kind !== 'compound') continue;
      const visible = [...(statement.form === 'PROCEDURE' ? [] : variables), ...statement.variables.map(({ key }) => key)];
      for (const body of statement.bodies) addUnits(body.statements, [...ancestors, statement], visible);
    }
  };
  addUnits(statements, [], []);
  return { ...lexed, text, statements, units, createdTables };
}
