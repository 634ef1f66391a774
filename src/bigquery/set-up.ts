import { excerpt } from '../format/figures';
import { InputError } from '../format/input-error';
import { alwaysPrecedes, isDynamic, isTemporary, tablesOf, type Script, type Unit } from '../semantics/script';
import { targetOf } from '../semantics/targets';
import { contains, textOf } from '../syntax/range';
import type { Node, Query, Statement, TableName } from '../syntax/tree';
import { findAll } from '../syntax/walk';
import type { Definitions } from './dry-run/definitions';
import { variablesIn } from './dry-run/inliner';

const CALLS_PAID_SERVICE = /^(AI\.|ML\.(GENERATE_\w+|ANNOTATE_IMAGE|PROCESS_DOCUMENT|TRANSCRIBE|TRANSLATE|UNDERSTAND_TEXT)$)/;

/**
 * Returns the statements that must run before a script's query can, in order. They can only set a variable or create a
 * temporary function or table, so none changes a table of the user's. The caller sets the `supplied` variables in the query
 * itself.
 */
export function setUpFor(definitions: Definitions, holder: Unit, query: Query, supplied: string[] = []): Unit[] {
  const { script } = definitions;
  if (definitions.datasetChange < holder.statement.start)
    throw new InputError('The script changes the default dataset, so its query cannot run on its own.');
  const roots = new Map<Unit, Node>([[holder, query]]);
  for (const [unit, root] of roots) {
    const paid = findAll(root, 'call').find(({ name }) => CALLS_PAID_SERVICE.test(name));
    if (paid)
      throw new InputError(
        `Nothing was run. \`${paid.name}\` is billed separately from the bytes read, so a cap on bytes would not limit its cost.`,
      );
    const variables = variablesIn(root, unit).filter(({ name }) => unit !== holder || !supplied.includes(name.key));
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
      if (!isPlain || isDynamic(statement) || !alwaysPrecedes(earlier, holder))
        throw new InputError(
          `The query needs ${excerpt(textOf(script.text, statement))}, which is not safe to run outside its script.`,
        );
      roots.set(earlier, statement);
    }
  }
  roots.delete(holder);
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

/** A query's columns may lack names or share them, and a table's may not. A union takes its names from its first operand. */
export function withNumberedColumns(sql: string, columnCount: number): string {
  if (columnCount === 0) return sql;
  const names = Array.from({ length: columnCount }, (_, index) => `NULL AS column_${index + 1}`);
  return `SELECT ${names.join(', ')} FROM (SELECT 1) WHERE FALSE\nUNION ALL (${sql})`;
}
