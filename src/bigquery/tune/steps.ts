import { excerpt } from '../../format/figures';
import { InputError } from '../../format/input-error';
import { alwaysPrecedes, isDynamic, isTemporary, tablesOf, type Script, type Unit } from '../../semantics/script';
import { targetOf } from '../../semantics/targets';
import { edited, replacing } from '../../syntax/edit';
import { isGeneratedName, unusedPrefix } from '../../syntax/generated';
import { contains, textOf } from '../../syntax/range';
import type { Node, Statement, TableName } from '../../syntax/tree';
import type { Definitions } from '../dry-run/definitions';
import { variablesIn } from '../dry-run/inliner';
import type { SplitLoop } from './loop';

/**
 * The statements that must run before a chunk can, in their order. Only those that give a value to a variable, a
 * temporary function or a temporary table can be among them, so none touches a table of the user's.
 */
export function setUpFor(definitions: Definitions, { insert, chunk, names }: SplitLoop): Unit[] {
  const { script } = definitions;
  if (definitions.datasetChange < insert.statement.start)
    throw new InputError('The script changes the default dataset, so its chunks cannot be tried alone.');
  const roots = new Map<Unit, Node>([[insert, chunk]]);
  for (const [unit, root] of roots) {
    const variables = variablesIn(root, unit).filter(({ name }) => name.key !== names.size && name.key !== names.start);
    const temporary = tablesOf(unit).filter((table) => contains(root, table) && isTemporary(script, table.name));
    const needed = [
      ...variables.flatMap(({ name }) => definitions.writersOf(name.key, unit, true)),
      ...definitions.functionsFor([root], unit.statement).flatMap((definition) => definitions.unitOf(definition) ?? []),
      ...temporary.flatMap(({ name }) => writersOfTable(script, name)),
    ];
    for (const earlier of needed) {
      const { statement } = earlier;
      const isPlain =
        statement.kind === 'create-table'
          ? statement.query !== undefined
          : ['declare', 'command', 'create-function'].includes(statement.kind);
      if (!isPlain || isDynamic(statement) || !alwaysPrecedes(earlier, insert))
        throw new InputError(`A chunk needs ${excerpt(textOf(script.text, statement))}, which a trial cannot safely run alone.`);
      roots.set(earlier, statement);
    }
  }
  roots.delete(insert);
  return [...roots.keys()].sort((first, second) => first.statement.start - second.statement.start);
}

/** The statement that made a temporary table, and those that changed it before it is read. */
function writersOfTable({ units, creatorOf }: Script, table: TableName): Unit[] {
  const creator = creatorOf(table);
  const changes = (statement: Statement): boolean => {
    const target = statement.kind === 'create-table' ? undefined : targetOf(statement);
    return target !== undefined && statement.end < table.start && creatorOf(target) === creator;
  };
  return creator ? units.filter(({ statement }) => statement === creator || changes(statement)) : [];
}

/** The query of the first chunk at a size. */
export function chunkSql({ text }: Script, { insert, chunk, names }: SplitLoop, size: number): string {
  const values = new Map([
    [names.start, '0'],
    [names.size, String(size)],
  ]);
  const edits = variablesIn(chunk, insert).flatMap(({ name }) =>
    values.has(name.key) ? replacing(name, values.get(name.key) ?? '') : [],
  );
  return edited(text, edits, chunk);
}

/** One chunk, written to a temporary table in place of the destination. */
export function trialSql(script: Script, loop: SplitLoop, size: number, columnCount = 0): string {
  const head = `CREATE OR REPLACE TEMP TABLE ${unusedPrefix(script.text)}trial AS\n`;
  const chunk = chunkSql(script, loop, size);
  const { statement } = loop.insert;
  if (columnCount === 0 || (statement.kind === 'insert' && isGeneratedName(statement.target.parts.at(-1) ?? '')))
    return head + chunk;
  // The columns of the user's own INSERT may lack names or share them. A union takes its names from its first operand.
  const names = Array.from({ length: columnCount }, (_, index) => `NULL AS column_${index + 1}`);
  return `${head}SELECT ${names.join(', ')} FROM (SELECT 1) WHERE FALSE\nUNION ALL (${chunk})`;
}
