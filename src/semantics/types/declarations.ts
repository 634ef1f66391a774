import { addTo, memoized } from '../../format/collections';
import type { CreateTable, Declare, TableName } from '../../syntax/tree';
import { changeBy } from '../changes';
import { alwaysPrecedes, unitsIn, type Script, type Unit } from '../script';
import { isLoop, procedureAmong } from '../units';

/** Returns the `DECLARE` of a variable that a statement sees, or undefined for a parameter or the variable of a `FOR`. */
export function declarationOf({ units }: Script, at: Unit, key: string): (Unit & { statement: Declare }) | undefined {
  const isParameter =
    at.statement.kind === 'create-function' || at.ancestors.some(({ variables }) => variables.some((name) => name.key === key));
  const procedure = procedureAmong(at.ancestors);
  const isVisible = ({ statement, ancestors }: Unit): boolean =>
    statement.end <= at.statement.start &&
    ancestors.every((block) => at.ancestors.includes(block)) &&
    (!procedure || ancestors.includes(procedure));
  return isParameter ? undefined : declarationsIn(units).get(key)?.findLast(isVisible);
}

const declarationsIn = memoized((units: Unit[]) => {
  const byName = new Map<string, (Unit & { statement: Declare })[]>();
  for (const unit of units)
    if (unit.statement.kind === 'declare')
      for (const { key } of unit.statement.variables) addTo(byName, key, unit as Unit & { statement: Declare });
  return byName;
});

/** The statement that certainly gave a table the columns that it has where `at` reads it. */
export function creationOf(script: Script, at: Unit, table: TableName): (Unit & { statement: CreateTable }) | undefined {
  const creator = script.creatorOf(table);
  const unit = creator && !creator.ifNotExists && !creator.origin ? unitsIn(script, creator)[0] : undefined;
  if (
    !creator ||
    !unit ||
    !alwaysPrecedes(unit, at) ||
    at.ancestors.some((block) => block.form === 'PROCEDURE' && !unit.ancestors.includes(block))
  )
    return undefined;
  // In a loop, the statements after the read also run before it, in the previous pass.
  const { end } = at.ancestors.find(isLoop) ?? { end: at.statement.start };
  const mayChangeIt = ({ statement }: Unit): boolean =>
    (statement.kind === 'opaque' && statement.verb === 'TEMPLATE') || changeBy(script.text, statement)?.(table.parts) === true;
  return unitsIn(script, { start: creator.end, end }).some(mayChangeIt) ? undefined : (unit as Unit & { statement: CreateTable });
}
