import { memoized } from '../../format/collections';
import { termsOf } from '../../syntax/predicates';
import type { Join, Subquery } from '../../syntax/tree';
import type { Input, Scope, ScopedJoin } from '../scope/model';
import type { Semantics } from '../semantics';

/** A scope's joins, and the implied join of target and source in a `MERGE` or an `UPDATE … FROM`, which only rules use. */
export const joinsWithImplied = memoized((scope: Scope): ScopedJoin[] => {
  const { node, inputs, joins } = scope;
  const source = node.kind === 'merge' ? node.source : node.kind === 'update' ? node.from : undefined;
  if (!source) return joins;
  const end = node.kind === 'merge' ? node.on.end : source.end;
  const implied: Join = { kind: 'join', type: 'COMMA', natural: false, right: source, start: source.start, end };
  return [...joins, { node: implied, scope, start: 0, middle: 1, end: inputs.length, using: [] }];
});

export function isImplied(join: ScopedJoin): boolean {
  return join.start === 0 && (join.scope.node.kind === 'merge' || join.scope.node.kind === 'update');
}

/** A subquery whose `WHERE` reads the row around it. BigQuery runs it as a join. */
export interface Correlation {
  subquery: Subquery;
  scope: Scope;
  outer: Input;
}

export function correlationsIn(semantics: Semantics): Correlation[] {
  return semantics.all('subquery').flatMap((subquery) => {
    const { body } = subquery.query;
    const scope = body.kind === 'select' ? semantics.resolution.scopeOf.get(body) : undefined;
    if (!scope?.inputs.some(({ kind }) => kind !== 'array')) return [];
    const outer = scope.filters
      .flatMap((filter) => termsOf(filter, 'AND'))
      .flatMap((term) => semantics.columnsIn(term))
      .flatMap(({ owner }) => (owner.certain ? owner.inputs : []))
      .find(({ scope: { node } }) => node.start < subquery.start);
    return outer ? { subquery, scope, outer } : [];
  });
}
