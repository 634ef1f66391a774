import { memoized } from '../../format/collections';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Scope } from '../scope/model';
import { givesNoRows } from '../sizes';
import type { Expression } from '../../syntax/tree';
import type { Semantics } from '../semantics';

/** The scopes that BigQuery need not run: under `WHERE FALSE` or `LIMIT 0`, their own or that of all their readers. */
export const emptyScopesOf = memoized((semantics: Semantics): Set<Scope> => {
  const empty = new Set<Scope>();
  // Reversed, readers come before what they read.
  for (const scope of semantics.resolution.scopes.toReversed()) {
    const { node, filters } = scope;
    const query = empty.size > 0 && (node.kind === 'select' || node.kind === 'query') ? semantics.outerQueryOf(node) : undefined;
    const readers = query ? semantics.readersOf(query) : [];
    if (
      // A `MERGE … ON FALSE` still reads the rows that match nothing.
      (node.kind !== 'merge' && filters.some((filter) => termsOf(filter, 'AND').some((term) => isNeverTrue(semantics, term)))) ||
      givesNoRows(semantics.script, semantics.resolution, node) ||
      (readers.length > 0 && readers.every((reader) => empty.has(reader.scope)))
    )
      empty.add(scope);
  }
  return empty;
});

export function isNeverTrue(semantics: Semantics, term: Expression): boolean {
  const test = unparenthesized(term);
  if (test.kind === 'literal') return /^(FALSE|NULL)$/i.test(semantics.textOf(test));
  if (test.kind !== 'binary' || ![test.left, test.right].every((side) => side.kind === 'literal' && side.type === 'INT64'))
    return false;
  const difference = Number(semantics.textOf(test.left)) - Number(semantics.textOf(test.right));
  return (
    !test.operator.replace('!=', '<>').includes(difference < 0 ? '<' : difference > 0 ? '>' : '=') &&
    !test.operator.startsWith('IS')
  );
}
