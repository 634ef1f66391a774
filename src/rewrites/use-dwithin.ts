import { spatialTestOf } from '../semantics/joins/spatial';
import { conditionsOf } from '../semantics/scope/conditions';
import type { Scope } from '../semantics/scope/model';
import type { Semantics } from '../semantics/semantics';
import { replacing } from '../syntax/edit';
import { hasPositionalParameter, unparenthesized } from '../syntax/predicates';
import { contains, type Range } from '../syntax/range';
import type { Binary, Expression } from '../syntax/tree';
import { findAll } from '../syntax/walk';
import { standsAlone } from './joins/templates';
import { refuse } from './refusal';
import { writerFor, type Rewrite } from './rewrite';

/** A term of a `WHERE` or an inner `ON` that puts a constant limit on `ST_DISTANCE`. */
interface DistanceLimit extends Range {
  scope: Scope;
  test: Binary;
  shapes: Expression[];
  distance: Expression;
}

/** `ST_DISTANCE(a, b) <= d` becomes `ST_DWITHIN(a, b, d)`. For an empty geography one is NULL and one false: neither keeps the row. */
export const useDwithin: Rewrite<DistanceLimit, DistanceLimit & { keepsTest: boolean }> = {
  sites: (semantics) =>
    semantics.all('call').some(({ name }) => name === 'ST_DISTANCE')
      ? semantics.resolution.scopes.flatMap((scope) => limitsIn(semantics, scope))
      : [],
  plan(semantics, site) {
    const { test } = site;
    // ST_DWITHIN includes the distance itself, so a strict comparison is kept. So is a comparison that contains a comment.
    const keepsTest = !test.operator.endsWith('=') || semantics.script.comments.some((each) => contains(test, each));
    if (!standsAlone(semantics, test)) refuse('template', `A template may change ${semantics.quote(test)}.`);
    if (hasPositionalParameter(test)) refuse('positional-parameter', 'A positional parameter (`?`) cannot be moved or repeated.');
    if (keepsTest && !semantics.isRepeatable(test))
      refuse('unrepeatable', `${semantics.quote(test)} would be evaluated twice, and may return different values.`);
    return { ...site, keepsTest };
  },
  write(semantics, { test, shapes, distance, keepsTest }) {
    const { sql } = writerFor(semantics);
    const within = sql`ST_DWITHIN(${[...shapes, distance].map((arg) => semantics.textOf(arg)).join(', ')})`;
    const text = keepsTest ? sql`${within} AND ${semantics.textOf(test)}` : within;
    return { title: 'Use ST_DWITHIN', assumes: [], edits: [replacing(test, text)] };
  },
};

function limitsIn(semantics: Semantics, scope: Scope): DistanceLimit[] {
  const limits = conditionsOf(scope).flatMap(({ node, join }) => {
    const test = unparenthesized(node);
    const { shapes = [], distance } = (join && join.node.type !== 'INNER' ? undefined : spatialTestOf(test)) ?? {};
    const signature = [...shapes, distance ?? []]
      .flat()
      .map((part) => semantics.signatureOf(part))
      .join();
    return distance ? { start: test.start, end: test.end, scope, test, shapes, distance, signature } : [];
  });
  return limits.flatMap(({ test, signature, ...limit }) => {
    const { distance } = limit;
    const isConstant =
      semantics.usesIn(distance).every(({ kind }) => kind === 'variable') &&
      findAll(distance, 'call').length + findAll(distance, 'subquery').length === 0;
    const isWritten = limits.some((other) => other.test.kind === 'call' && other.signature === signature);
    return test.kind === 'binary' && isConstant && !isWritten ? { ...limit, test } : [];
  });
}
