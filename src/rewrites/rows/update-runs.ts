import { memoized } from '../../format/collections';
import { tablesOf, tokensIn, type Script, type Unit } from '../../semantics/script';
import { tableKeyOf } from '../../semantics/units';
import type { Expression, Update } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';

export type UpdateUnit = Unit & { statement: Update };

/**
 * Returns each run of consecutive `UPDATE`s of one table, keyed by its first statement. No statement in a run reads a column
 * that an earlier one sets.
 */
export const updateRunsIn = memoized((script: Script) => {
  const runs = new Map<Unit, UpdateUnit[]>();
  let [run, written] = [[] as UpdateUnit[], new Set<string>()];
  for (const unit of script.units.filter((each): each is UpdateUnit => each.statement.kind === 'update' && !each.problem)) {
    const [{ statement }, last] = [unit, run.at(-1)?.statement];
    const table = tableKeyOf(statement.target.name);
    const follows =
      last &&
      tableKeyOf(last.target.name) === table &&
      tokensIn(script, { start: last.end, end: statement.start }).length === 1 &&
      tablesOf(unit).filter(({ name }) => tableKeyOf(name) === table).length === 1 &&
      !readsAny(unit, written);
    if (!follows) {
      [run, written] = [[], new Set()];
      runs.set(unit, run);
    }
    run.push(unit);
    for (const path of assignmentsOf(statement).flatMap(({ column }) => findAll(column, 'path')))
      written.add((unit.resolution.uses.get(path)?.name ?? path.parts[0]).key);
  }
  return runs;
});

export function assignmentsOf({ assignments }: Update): { column: Expression; value: Expression }[] {
  return assignments.flatMap((each) => (each.kind === 'binary' ? { column: each.left, value: each.right } : []));
}

function readsAny({ statement, resolution }: UpdateUnit, columns: Set<string>): boolean {
  const written = new Set(assignmentsOf(statement).map(({ column }) => column));
  return [...resolution.uses.values()].some(
    ({ kind, name, path, owner }) =>
      !written.has(path) &&
      owner.inputs.some(({ node }) => node === statement.target) &&
      (kind === 'row' || columns.has(name.key)),
  );
}
