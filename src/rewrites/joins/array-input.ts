// The checks needed to replace a joined input with `UNNEST` of an array of structs.
import { isPseudoColumn, type Input } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { refuse } from '../refusal';
import { isUnnestedByPath } from '../rows/uses';
import { hiddenSqlIn } from './owners';

/** Without a match, an input's row is a struct of NULLs, and an array's element is NULL. */
export function requireNoWholeRow(semantics: Semantics, input: Input): void {
  const row = semantics.usesOfColumn(input).find(({ path }) => semantics.parentOf(path)?.kind !== 'star');
  if (row ?? input.shape.isValueTable)
    refuse('query-shape', `${semantics.nameOf(input)} is read as a whole row. List its columns instead.`);
  if (isUnnestedByPath(semantics, input)) refuse('array-join', "Qualify the joined array with its table's alias.");
}

/** The columns that the query reads of an input. */
export function columnsReadOf(semantics: Semantics, input: Input): string[] {
  const { scope } = input;
  if (semantics.isStarred(input) || hiddenSqlIn(semantics, scope as SelectScope))
    refuse('column-names', `A \`*\` or a template may read any column of ${semantics.nameOf(input)}. List the columns.`);
  const named = [
    ...semantics.usesOf(input).filter(({ kind }) => kind === 'column'),
    ...scope.joins.flatMap(({ using }) =>
      using.flatMap(({ name, left, right }) => [left, right].map((owner) => ({ name, owner }))),
    ),
  ].filter(({ owner }) => owner.inputs.includes(input));
  const unsure = named.find(({ owner }) => !owner.certain);
  const names = new Map(named.flatMap(({ name, owner }) => (owner.certain ? [[name.key, name.value] as const] : [])));
  const doubtful = unsure && named.find(({ name }) => !names.has(name.key));
  if (doubtful) refuse('ambiguous-name', `Qualify ${semantics.quote(doubtful.name)} with its table's alias.`);
  const pseudo = [...names.keys()].find(isPseudoColumn);
  if (pseudo)
    refuse('pseudo-column', `The rewrite collects rows in an array, which cannot include the pseudo-column \`${pseudo}\`.`);
  return [...names.values()];
}
