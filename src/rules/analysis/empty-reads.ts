import { memoized } from '../../format/collections';
import { termsOf, unparenthesized } from '../../sql/predicates';
import type { Scope } from '../../sql/scope/model';
import { givesNoRows } from '../../sql/scope/size';
import type { Expression } from '../../sql/tree';
import type { Subject } from './subject';

/** The scopes that BigQuery need not run: under `WHERE FALSE` or `LIMIT 0`, their own or that of all their readers. */
export const emptyScopesOf = memoized((subject: Subject): Set<Scope> => {
  const empty = new Set<Scope>();
  // Reversed, readers come before what they read.
  for (const scope of subject.resolution.scopes.toReversed()) {
    const { node, filters } = scope;
    const query = node.kind === 'select' || node.kind === 'query' ? subject.outerQueryOf(node) : undefined;
    const readers = query ? subject.readersOf(query) : [];
    if (
      filters.some((filter) => termsOf(filter, 'AND').some((term) => isNeverTrue(subject, term))) ||
      givesNoRows(subject.script, subject.resolution, node) ||
      (readers.length > 0 && readers.every((reader) => empty.has(reader.scope)))
    )
      empty.add(scope);
  }
  return empty;
});

function isNeverTrue(subject: Subject, term: Expression): boolean {
  const test = unparenthesized(term);
  if (test.kind === 'literal') return /^(FALSE|NULL)$/i.test(subject.textOf(test));
  if (test.kind !== 'binary' || ![test.left, test.right].every((side) => side.kind === 'literal' && side.type === 'INT64'))
    return false;
  const difference = Number(subject.textOf(test.left)) - Number(subject.textOf(test.right));
  return (
    !test.operator.replace('!=', '<>').includes(difference < 0 ? '<' : difference > 0 ? '>' : '=') &&
    !test.operator.startsWith('IS')
  );
}
