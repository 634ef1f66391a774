import { memoized } from '../../format/collections';
import { atomsOf, termsOf, unparenthesized } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Expression, Path } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { columnKeyOf, equalitiesIn, soleInputOf } from '../joins/comparisons';
import { inputsUnder, plainSelectOf } from '../readers';
import { conditionsOf } from '../scope/conditions';
import { columnOf, soleOwner, type Input, type NameUse, type Scope, type UsingColumn } from '../scope/model';
import type { Semantics } from '../semantics';
import { isQualified } from '../statement-index';
import { isTarget } from '../targets';
import type { Filter } from './possible';

/**
 * Whether a filter only matches a column with another table's values, in a place where BigQuery may not prune by them: in the
 * target of a statement, against an aggregate, or in an incremental model, which pays for it on every run.
 */
export function onlyMatches(semantics: Semantics, { node, paths, input }: Filter): boolean {
  const varies = (other: Input): boolean => {
    if (isTarget(input)) return true;
    return (
      (isOneAggregate(semantics, other) || semantics.context.model === 'incremental') &&
      inputsUnder(semantics, [other]).some(({ kind }) => kind === 'table')
    );
  };
  // A bare name that no schema shows may be a variable of the session.
  const isOthers = (use: NameUse): boolean => {
    const owner = soleOwner(use.owner) ?? input;
    return owner !== input && (isQualified(use) || columnOf(owner.shape, use.name.key) !== undefined) && varies(owner);
  };
  if (!isTarget(input) && !semantics.columnsIn(node).some(isOthers)) return false;
  const mayBound = (atom: Expression): boolean => {
    const subqueries = findAll(atom, 'subquery');
    const isOutside = (path: Path): boolean => contains(atom, path) && !subqueries.some((subquery) => contains(subquery, path));
    // Beside an equality, `IS NULL` only makes it match NULLs.
    if (!paths.some(isOutside) || (atom.kind === 'is' && atom !== unparenthesized(node))) return false;
    return !semantics.columnsIn(atom).some((use) => isOutside(use.path) && isOthers(use)) || isCarried(semantics, atom, input);
  };
  return keepsEveryRow(node) || !atomsOf(node).some(mayBound);
}

/** Like `onlyMatches`, for a `USING` key in an incremental model that no other condition names. */
export function onlyMatchesBy(semantics: Semantics, { name, left, right }: UsingColumn, input: Input): boolean {
  if (semantics.context.model !== 'incremental') return false;
  const others = [...left.inputs, ...right.inputs].filter((other) => other !== input);
  const isTested = conditionsOf(input.scope).some(({ node }) =>
    semantics.columnsIn(node).some((use) => use.name.key === name.key),
  );
  return !isTested && inputsUnder(semantics, others).some(({ kind }) => kind === 'table');
}

/** Whether an input is one `SELECT` that aggregates with no `GROUP BY`. */
export function isOneAggregate(semantics: Semantics, input: Pick<Input, 'query'>): boolean {
  const select = plainSelectOf(semantics, input)?.node;
  return select !== undefined && !select.groupBy && semantics.isAggregated(select);
}

/** Whether each template expression among a scope's conditions is given the aliases of two inputs, and so matches their rows. */
export function onlyMacrosMatch(semantics: Semantics, scope: Scope): boolean {
  if (semantics.isObscured(scope.node)) return false;
  const macros = conditionsOf(scope).flatMap(({ node }) => atomsOf(node).filter(({ kind }) => kind === 'template'));
  return macros.every((macro) => {
    const [, ...given] = /\(\s*["'](\w+)["']\s*,\s*["'](\w+)["']/.exec(semantics.textOf(macro).toLowerCase()) ?? [];
    return given.length > 0 && given.every((alias) => aliasesIn(semantics).has(alias));
  });
}

const aliasesIn = memoized(
  (semantics: Semantics) => new Set(semantics.inputs.map((input) => semantics.qualifierOf(input)?.toLowerCase())),
);

/** Whether the same condition has a test of the equal column alone, which BigQuery may carry over. */
function isCarried(semantics: Semantics, equality: Expression, input: Input): boolean {
  const { first, second } = equalitiesIn(input.scope).find(({ node }) => unparenthesized(node) === equality) ?? {};
  return [first, second].some((side) => {
    const [other, key] = side ? [soleInputOf(semantics, side), columnKeyOf(semantics, side)] : [];
    const testsIt = (term: Expression): boolean =>
      unparenthesized(term).kind !== 'is' &&
      semantics.columnsIn(term).every(({ name, owner }) => name.key === key && soleOwner(owner) === other);
    return other !== undefined && other !== input && semantics.conditionsOn(other).some(({ node }) => testsIt(node));
  });
}

/** `day IS NULL OR day IS NOT NULL`, which dbt adds to satisfy a table that requires a partition filter. */
export function keepsEveryRow(term: Expression): boolean {
  const tests = termsOf(term, 'OR').map(unparenthesized);
  return [true, false].every((negated) =>
    tests.some((test) => test.kind === 'is' && test.test === 'NULL' && test.negated === negated),
  );
}
