import { memoized, once } from '../../format/collections';
import { rejectsNull } from '../../semantics/filters/null-rejection';
import { startOf } from '../../semantics/joins/sites';
import { preserves, sideOf } from '../../semantics/scope/conditions';
import { leftOf, rightOf, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { isGeneratedName, mayHaveGeneratedNames } from '../../syntax/generated';
import { termsOf } from '../../syntax/predicates';
import { contains, type Range } from '../../syntax/range';
import type { Expression, Select } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { decidedOnce, refuse } from '../refusal';
import { assumedOfClause, isFixedWith, isSetting } from './templates';
import { ownModelOf } from '../../semantics/models/own-model';

export type Side = 'left' | 'right';
export const SIDES: Side[] = ['left', 'right'];

/** A join of two sides that can each be read without the other. It starts where the join does. */
export interface Pairing extends Range {
  scope: SelectScope;
  join: ScopedJoin;
  /** The sides whose unmatched rows reach the result. An outer join whose NULL rows `WHERE` drops keeps none. */
  kept: Side[];
  /** The terms that a pair must pass: those of `ON`, and those of `WHERE` that could be moved to this join's `ON`. */
  terms: Expression[];
  /** Whether the join's rows go on as they are: no later join puts NULLs in their place. */
  isNeverNulled: boolean;
}

/** Wraps `find` so that it searches each `SELECT` only once. The result searches the given `SELECT`s, or all of them. */
export function searchOfJoins<Site>(
  find: (semantics: Semantics, scope: SelectScope) => Site[],
): (semantics: Semantics, selects?: SelectScope[]) => Site[] {
  // eslint-disable-next-line no-restricted-syntax -- Only the top level of a file calls `searchOfJoins`.
  const known = memoized<Semantics, Map<SelectScope, Site[]>>(() => new Map());
  return (semantics, selects = semantics.selects) =>
    selects.flatMap((scope) => (scope.joins.length > 0 ? once(known(semantics), scope, () => find(semantics, scope)) : []));
}

/** The joins that a rewrite can apply to, without those that a rewrite has already changed or added. */
export const pairingsIn = searchOfJoins((semantics, scope): Pairing[] => {
  const filters = filtersByLastInput(semantics, scope);
  // The last comes first, as it holds the most of a chain.
  const nulling = scope.joins
    .filter((join) => join.node.type === 'RIGHT' || join.node.type === 'FULL' || join.end > join.middle + 1)
    .reverse();
  return scope.joins.flatMap(
    (join) => pairingOf(semantics, scope, join, filters.slice(join.middle, join.end).flat(), nulling) ?? [],
  );
});

/** Each term of `WHERE` under the last input that it may read, so that a long chain is not searched for each join. */
function filtersByLastInput(semantics: Semantics, scope: SelectScope): Expression[][] {
  const filters = scope.inputs.map((): Expression[] => []);
  for (const term of termsOf(scope.node.where, 'AND')) {
    const indexes = [...semantics.ownersIn(term)].flatMap((input) => (input.scope === scope ? input.index : []));
    filters[Math.max(...indexes)]?.push(term);
  }
  return filters;
}

function pairingOf(
  semantics: Semantics,
  scope: SelectScope,
  join: ScopedJoin,
  filters: Expression[],
  nulling: ScopedJoin[],
): Pairing | undefined {
  const { node } = join;
  if ([...semantics.ownersIn(node.right)].some((input) => sideOf(join, input) === 'left')) return undefined;
  const isNeverNulled = !nulling.some(
    (outer) =>
      outer !== join &&
      outer.start <= join.start &&
      join.end <= outer.end &&
      preserves(outer, join.start < outer.middle ? 'right' : 'left'),
  );
  const isThere = (term: Expression): boolean => isFixedWith(semantics, node, term);
  const later =
    isNeverNulled && filters.length > 0 && !semantics.isObscured({ start: node.end, end: scope.node.from?.end ?? 0 })
      ? filters.filter(isThere)
      : [];
  // An `OR` that a template adds to `WHERE` could let the NULL rows pass after all.
  const rejects = (side: Side): boolean =>
    assumedOfClause(semantics, scope.node.where).length === 0 &&
    later.some((term) => rejectsNull(semantics, term, inputsOn(join, side)));
  const kept = SIDES.filter((side) => preserves(join, side) && (node.type === 'FULL' || !rejects(opposite(side))));
  const terms = [...termsOf(node.on, 'AND').filter(isThere), ...(kept.length === 0 ? later : [])];
  const isRewritten =
    mayHaveGeneratedNames(semantics.script) &&
    terms.some((term) => findAll(term, 'name').some(({ value }) => isGeneratedName(value)));
  return isRewritten ? undefined : { start: startOf(join), end: node.end, scope, join, kept, terms, isNeverNulled };
}

export function opposite(side: Side): Side {
  return side === 'left' ? 'right' : 'left';
}

export function inputsOn(join: ScopedJoin, side: Side): Input[] {
  return side === 'left' ? leftOf(join) : rightOf(join);
}

/**
 * Which side an expression's value comes from. It is `unsure` where an unqualified name or a template could be either
 * side's, and `mixed` where it reads both, or something else that varies.
 */
export function sourceOf(
  semantics: Semantics,
  { join }: Pairing,
  expression: Expression,
): Side | 'constant' | 'unsure' | 'mixed' {
  if (findAll(expression, 'subquery').length > 0) return 'mixed';
  const possible = semantics.columnsIn(expression).map(({ owner }) => new Set(owner.inputs.map((input) => sideOf(join, input))));
  const [side, another] = new Set(possible.flatMap((sides) => (sides.size === 1 ? [...sides] : [])));
  if (another || possible.some((sides) => sides.has(undefined))) return 'mixed';
  const isUnsure =
    possible.some(({ size }) => size > 1) || findAll(expression, 'template').some((part) => !isSetting(semantics, part));
  return isUnsure ? 'unsure' : (side ?? 'constant');
}

/** Refuses the places where a join can take no further inputs, or its text cannot be copied. */
export function requireRewritable(semantics: Semantics, { scope, join }: Pick<Pairing, 'scope' | 'join'>): void {
  if (join.node.natural)
    refuse(
      'natural-join',
      'A `NATURAL` join would also match on the columns that the rewrite adds. Write the join with `USING`.',
    );
  scopeChecksIn(semantics)(scope);
}

const scopeChecksIn = memoized((semantics: Semantics) =>
  decidedOnce((scope: SelectScope) => requireRewritableSelect(semantics, scope.node)),
);

function requireRewritableSelect(semantics: Semantics, select: Select): void {
  const isOuter = ({ scope: { node } }: Input): boolean => !contains(select, node);
  if (select.privacy) refuse('privacy-clause', 'A query with a privacy clause allows only certain joins.');
  requireNoMaterializedView(semantics);
  if (semantics.all('parameter').some(({ name }) => !name))
    refuse('positional-parameter', 'A positional parameter (`?`) cannot be repeated. Use named parameters.');
  if (semantics.inputsIn(select).some(({ cte }) => cte && contains(cte, select)))
    refuse(
      'recursive-cte',
      'The recursive part of a CTE may read the CTE only once, and not in a subquery, so the rewrite cannot read it again.',
    );
  if (semantics.columnsIn(select).some(({ owner }) => owner.inputs.length > 0 && owner.inputs.every(isOuter)))
    refuse(
      'correlated-subquery',
      'The join is in a correlated subquery. After the rewrite, BigQuery could no longer turn that subquery into a join.',
    );
}

export function requireNoMaterializedView({ node, script }: Semantics): void {
  if ((node.kind === 'create-view' && node.materialized) || ownModelOf(script)?.config.materialized === 'materialized_view')
    refuse('view', 'A materialized view allows only plain joins and aggregates.');
}
