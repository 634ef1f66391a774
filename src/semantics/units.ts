import type { Catalog } from '../catalog/metadata';
import { addTo } from '../format/collections';
import { firstFrom } from '../syntax/range';
import type { Variables } from './scope/lookup';
import { resolve } from './scope/resolve';
import type { Script, Unit } from './script';
import type { Compound, CreateTable, Statement, TableName } from '../syntax/tree';

/** Resolves each statement with the variables and tables that those before it define. `known` ones are taken as they are. */
export function unitsOf(
  statements: Statement[],
  catalog: Catalog,
  declared: string[],
  known?: Map<Statement, Unit>,
): Pick<Script, 'units' | 'creatorOf'> {
  const units: Unit[] = [];
  const creators = new Map<string, CreateTable[]>();
  // Saved metadata describes a table as it was before the script made it anew.
  const current: Catalog = {
    model: (name) => catalog.model?.(name),
    table: (parts) => (creators.has(tableKeyOf({ parts })) ? undefined : catalog.table(parts)),
  };
  const unitOf = (statement: Statement, ancestors: Compound[], variables: Variables): Unit => {
    const resolution = resolve(
      statement,
      current,
      statement.kind === 'create-function' ? new Set(statement.parameters.map(({ key }) => key)) : variables,
    );
    return {
      statement,
      ancestors,
      resolution,
      problem: ('problem' in statement ? statement.problem : undefined) ?? resolution.problems[0],
    };
  };

  const addUnits = (list: Statement[], ancestors: Compound[], names: string[], outer?: Variables): void => {
    const own = new Set(names);
    const variables: Variables = { has: (key) => own.has(key) || outer?.has(key) === true };
    for (const statement of list) {
      units.push(known?.get(statement) ?? unitOf(statement, ancestors, variables));
      if (statement.kind === 'declare') for (const { key } of statement.variables) own.add(key);
      if (statement.kind === 'create-table') addTo(creators, tableKeyOf(statement.target), statement);
      if (statement.kind !== 'compound') continue;
      const keys = statement.variables.map(({ key }) => key);
      for (const body of statement.bodies)
        addUnits(body.statements, [...ancestors, statement], keys, statement.form === 'PROCEDURE' ? undefined : variables);
    }
  };
  addUnits(statements, [], declared);
  const creatorOf: Script['creatorOf'] = (table) => {
    const all = creators.size > 0 ? creators.get(tableKeyOf(table)) : undefined;
    return all?.[firstFrom(all, table.start, ({ end }) => end) - 1];
  };
  return { units, creatorOf };
}

/** A temporary table may be named with or without `_SESSION.`. */
export function tableKeyOf({ parts, written }: Pick<TableName, 'parts' | 'written'>): string {
  return written ?? parts.join('.').replace(/^_SESSION\./i, '');
}
