import { contains, overlaps, type Range } from '../../syntax/range';
import type { ScopedJoin } from '../../semantics/scope/model';
import type { Script, Unit } from '../../semantics/script';

/** A join and the statement that holds it. */
export interface JoinSite {
  unit: Unit;
  join: ScopedJoin;
}

/** In the order written. */
export function joinSites({ units }: Script): JoinSite[] {
  return units
    .flatMap((unit) => unit.resolution.scopes.flatMap((scope) => scope.joins).map((join) => ({ unit, join })))
    .sort((first, second) => first.join.node.start - second.join.node.start);
}

/**
 * The joins that a place in the text points at: those that begin in it, or else the innermost around it.
 * Failing that, the joins of the innermost `SELECT` there.
 */
export function joinSitesAt(script: Script, range: Range): JoinSite[] {
  const sites = joinSites(script);
  const beginning = sites.filter(({ join }) => contains(range, { start: startOf(join), end: startOf(join) }));
  if (beginning.length > 0) return beginning;
  const length = ({ start, end }: Range): number => end - start;
  const around = sites
    .filter(({ join }) => overlaps(join.scope.node, range))
    .sort((first, second) => length(first.join.scope.node) - length(second.join.scope.node));
  const inScope = around.filter(({ join }) => join.scope === around[0]?.join.scope);
  const touched = inScope
    .filter(({ join }) => overlaps(join.node, range))
    .sort((first, second) => length(first.join.node) - length(second.join.node));
  return touched.length > 0 ? touched.slice(0, 1) : inScope;
}

/** A comma tends to end the line before the table that it joins. */
export function startOf({ node }: ScopedJoin): number {
  return node.type === 'COMMA' ? node.right.start : node.start;
}

/** Whether one side is only an `UNNEST`, which is no input of its own. */
export function joinsArray({ scope: { inputs }, start, middle, end }: ScopedJoin): boolean {
  const areArrays = (from: number, to: number): boolean =>
    inputs[from]?.kind === 'array' && inputs.slice(from, to).every(({ kind }) => kind === 'array');
  return areArrays(middle, end) || areArrays(start, middle);
}
