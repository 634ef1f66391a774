import type { Catalog } from '../catalog/metadata';
import { addTo } from '../format/collections';
import { hasTemplate } from '../syntax/lexer';
import { firstFrom } from '../syntax/range';
import { changeBy, afterPossibleChange, type Change } from './changes';
import type { Variables } from './scope/lookup';
import { resolve } from './scope/resolve';
import type { Script, Unit } from './script';
import type { Compound, CreateTable, Statement, TableName } from '../syntax/tree';

/** Resolves each statement with the variables and tables that those before it define. `known` ones are taken as they are. */
export function unitsOf(
  text: string,
  statements: Statement[],
  catalog: Catalog,
  declared: string[],
  known?: Map<Statement, Unit>,
): Pick<Script, 'units' | 'creatorOf'> {
  const units: Unit[] = [];
  const creators = new Map<string, CreateTable[]>();
  const firstChangeOf = firstChangesIn(text, statements);
  // Metadata describes a table as it was before the script ran.
  const catalogAt = (offset: number): Catalog => ({
    believes: catalog.believes,
    model: (name, schema) => catalog.model?.(name, schema),
    templated: (name) => (creators.has(name) ? undefined : catalog.templated?.(name)),
    table(parts) {
      const metadata = creators.has(tableKeyOf({ parts })) ? undefined : catalog.table(parts);
      return metadata && !metadata.origin && firstChangeOf(parts, metadata.type === 'VIEW') < offset
        ? afterPossibleChange(metadata)
        : metadata;
    },
  });
  const unitOf = (statement: Statement, ancestors: Compound[], variables: Variables): Unit => {
    const resolution = resolve(
      statement,
      catalogAt(endOfPast(statement, ancestors)),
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

/** Returns the procedure among the blocks around a statement. */
export function procedureAmong(blocks: Compound[]): Compound | undefined {
  return blocks.find(({ form }) => form === 'PROCEDURE');
}

export function isLoop({ form }: Compound): boolean {
  return ['WHILE', 'LOOP', 'REPEAT', 'FOR'].includes(form);
}

/** Returns the end of the text that may have run before a statement. A loop repeats, and a routine can be called at any time. */
function endOfPast(statement: Statement, ancestors: Compound[]): number {
  const blocks = statement.kind === 'compound' ? [...ancestors, statement] : ancestors;
  if (statement.kind === 'create-function' || blocks.some(({ form }) => form === 'PROCEDURE')) return Infinity;
  return blocks.find(isLoop)?.end ?? statement.start;
}

/** Returns a function that finds the start of the first statement that may change a table. */
function firstChangesIn(text: string, statements: Statement[]): (parts: string[], isView: boolean) => number {
  const changesIn = (list: Statement[]): { start: number; change: Change }[] =>
    list.flatMap((statement) => {
      if (statement.kind === 'compound') return statement.bodies.flatMap((body) => changesIn(body.statements));
      const change = changeBy(text, statement);
      return change ? { start: statement.start, change } : [];
    });
  const changes = changesIn(statements);
  const starts = new Map<string, number>();
  return (parts, isView) => {
    const key = parts.join('.');
    const start = starts.get(key) ?? changes.find(({ change }) => change(parts, isView))?.start ?? Infinity;
    starts.set(key, start);
    return start;
  };
}

/** A temporary table may be named with or without `_SESSION.`. */
export function tableKeyOf({ parts, written, start }: Pick<TableName, 'parts'> & Partial<TableName>): string {
  // Each `{}` or `%s` gets a value of its own.
  if (written && !hasTemplate(written) && /\{\}|%s/.test(written)) return `${written} ${start ?? ''}`;
  return written ?? parts.join('.').replace(/^_SESSION\./i, '');
}
