import { conditionsOf, sideOf } from '../../semantics/scope/conditions';
import type { Input, ScopedJoin } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import { soleInputOf } from '../../semantics/joins/comparisons';
import { largestTableOf } from '../analysis/sizes';
import { spatialTestOf, type SpatialTest } from '../../semantics/joins/spatial';

export interface SpatialJoin extends SpatialTest {
  left: Input;
  right: Input;
}

/** The spatial test between a join's two sides, if it has one. */
export function spatialJoinOf(semantics: Semantics, join: ScopedJoin, right: Input): SpatialJoin | undefined {
  for (const { node } of semantics.conditionsOn(right)) {
    const test = spatialTestOf(node);
    const inputs = test?.shapes.map((shape) => soleInputOf(semantics, shape)) ?? [];
    const left = inputs.find((input) => input && sideOf(join, input) === 'left');
    if (test && left && inputs.includes(right)) return { ...test, left, right };
  }
  return undefined;
}

/**
 * Whether a join pairs the rows of one table with their neighbours. Against another table, such as zones, a row has few
 * matches.
 */
export function pairsNeighbours(semantics: Semantics, { left, right, distance }: SpatialJoin): boolean {
  if (!distance || Number(semantics.textOf(distance)) === 0) return false;
  const [one, other] = [left, right].map((input) => {
    const { node, metadata } = largestTableOf(semantics, [input]) ?? {};
    return metadata ?? (node?.kind === 'table' ? semantics.textOf(node.name).replaceAll('`', '') : undefined);
  });
  // The neighbours of one row are few, but both sides may be cut to one city by its id.
  return one !== undefined && one === other && isPickedById(semantics, left) === isPickedById(semantics, right);
}

function isPickedById(semantics: Semantics, input: Input): boolean {
  return conditionsOf(input.scope).some(({ node }) => {
    const test = unparenthesized(node);
    const [use, another] = test.kind === 'binary' && test.operator === '=' ? semantics.columnsIn(test) : [];
    return use !== undefined && !another && use.owner.inputs.includes(input) && /(^|_)id$/.test(use.name.key);
  });
}
