import { overlaps, type Range } from '../sql/range';
import type { ScopedJoin } from '../sql/scope/model';
import type { Script, Unit } from '../sql/script';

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
 * The joins that a place in the text points at, best first: those that begin in it, then the innermost around it.
 * Failing those, the joins of the innermost `SELECT` there.
 */
export function joinSitesAt(script: Script, range: Range): JoinSite[] {
  const sites = joinSites(script);
  const length = ({ start, end }: Range): number => end - start;
  const beginning = sites.filter(({ join: { node } }) => node.start >= range.start && node.start <= range.end);
  if (beginning.length > 0) return beginning;
  const around = sites.filter(({ join }) => overlaps(join.node, range) || overlaps(join.scope.node, range));
  const innermost = Math.min(...around.map(({ join }) => length(join.scope.node)));
  const inScope = around.filter(({ join }) => length(join.scope.node) === innermost);
  const touched = inScope.filter(({ join }) => overlaps(join.node, range));
  return touched.length > 0 ? touched.sort((first, second) => length(first.join.node) - length(second.join.node)).slice(0, 1) : inScope;
}
