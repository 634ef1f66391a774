import { termsOf } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Expression, Merge, Path } from '../../syntax/tree';
import { isPseudoColumn, type Input } from '../scope/model';
import type { Semantics } from '../semantics';
import { isTarget } from '../targets';
import { isNeverTrue } from './empty-reads';
import { onlyMatches } from './matching';
import type { Filter } from './possible';

/**
 * Returns the filters that may limit what a `MERGE`, an `UPDATE` or a `DELETE` reads of one of its inputs. `paths` are the uses
 * of the column. Returns undefined if the statement is clearly meant to read all rows or none.
 */
export function filtersInChange(semantics: Semantics, input: Input, paths: Path[]): Filter[] | undefined {
  const filtersIn = (condition: Expression | undefined): Filter[] =>
    termsOf(condition, 'AND')
      .map((node) => ({ node, paths: paths.filter((path) => contains(node, path)), input }))
      .filter((filter) => filter.paths.length > 0 && !onlyMatches(semantics, filter));
  const { node, filters } = input.scope;
  if (node.kind !== 'merge') return filtersIn(filters[0]);

  const side = isTarget(input) ? 'target' : 'source';
  const ofClauses = (rows: string): Filter[][] =>
    node.clauses.filter((clause) => clause.rows === rows).map(({ condition }) => filtersIn(condition));
  const unmatched = ofClauses(side);
  if (neverMatches(semantics, node)) return unmatched.flat().length > 0 ? unmatched.flat() : undefined;
  // A clause for the other side's unmatched rows needs every match, whatever the `WHEN MATCHED` clauses ask for.
  const needsEveryMatch = node.clauses.some(({ rows }) => rows !== side && rows !== 'matched');
  const inOn = filtersIn(node.on);
  const needs = [...unmatched, ...(inOn.length > 0 || needsEveryMatch ? [inOn] : ofClauses('matched'))];
  return needs.every((need) => need.length > 0) ? needs.flat() : [];
}

/** Whether a `MERGE` has a `WHEN NOT MATCHED BY SOURCE` that does not test a column of its target. */
export function changesAnyPartition(semantics: Semantics, { scope: { node } }: Input, column: string): boolean {
  const testsIt = (condition: Expression): boolean =>
    semantics.usesIn(condition).some(({ name }) => name.key === column.toLowerCase() || isPseudoColumn(name.key));
  return (
    node.kind === 'merge' && node.clauses.some(({ rows, condition }) => rows === 'target' && !(condition && testsIt(condition)))
  );
}

function neverMatches(semantics: Semantics, { on }: Merge): boolean {
  return termsOf(on, 'AND').some((term) => isNeverTrue(semantics, term));
}
