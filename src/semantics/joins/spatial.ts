import { inequalityIn, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';

/** The predicates for which BigQuery documents an optimized spatial join, inner or cross, besides `ST_DWITHIN`. */
const PREDICATES = /^ST_(INTERSECTS|CONTAINS|WITHIN|COVERS|COVEREDBY|EQUALS|TOUCHES)$/;

export interface SpatialTest {
  shapes: Expression[];
  /** How far apart they may be. A join is optimized only where this is constant. */
  distance?: Expression;
}

/** A condition that BigQuery can run as a spatial join. It reads an upper limit on `ST_DISTANCE` as `ST_DWITHIN` itself. */
export function spatialTestOf(condition: Expression): SpatialTest | undefined {
  const test = unparenthesized(condition);
  if (test.kind === 'call' && test.name === 'ST_DWITHIN') return { shapes: test.args.slice(0, 2), distance: test.args[2] };
  if (test.kind === 'call' && PREDICATES.test(test.name)) return { shapes: test.args };
  const { small: near, large: distance } = inequalityIn(test) ?? {};
  if (!near) return undefined;
  const call = unparenthesized(near);
  // A third argument can ask for the spheroid, which ST_DWITHIN does not offer.
  return call.kind === 'call' && call.name === 'ST_DISTANCE' && call.args.length === 2
    ? { shapes: call.args, distance }
    : undefined;
}
