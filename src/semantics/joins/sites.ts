import { memoized } from '../../format/collections';
import { overlaps, startingIn, type Range } from '../../syntax/range';
import type { ScopedJoin } from '../scope/model';
import type { Script, Unit } from '../script';
import type { Semantics } from '../semantics';

/** A join and the statement that contains it. */
export interface JoinSite extends Range {
  unit: Unit;
  join: ScopedJoin;
}

/** In the order written. */
export const joinSites = memoized(({ units }: Script): JoinSite[] =>
  units.flatMap((unit) => joinSitesIn({ unit })).sort((first, second) => first.start - second.start),
);

export function joinSitesIn({ unit }: { unit: Unit }): JoinSite[] {
  return unit.resolution.scopes.flatMap(({ joins }) =>
    joins.map((join) => ({ start: startOf(join), end: join.node.end, unit, join })),
  );
}

/**
 * The joins that a place in the text points at: those that begin in it, or else the innermost around it.
 * Failing that, the joins of the innermost `SELECT` there.
 */
export function joinSitesAt(script: Script, range: Range): JoinSite[] {
  const sites = joinSites(script);
  const beginning = startingIn(sites, { start: range.start, end: range.end + 1 }, ({ start }) => start);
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

/** The range to underline. A subquery on the right can be pages long, so then only the join's keywords are underlined. */
export function joinRange(semantics: Semantics, join: ScopedJoin): Range {
  const { node } = join;
  if (node.right.kind === 'table') return { start: startOf(join), end: node.end };
  if (node.type === 'COMMA') return { start: node.right.start, end: node.right.start + 1 };
  return { start: node.start, end: semantics.tokenAt(node.right.start, -1).end };
}
