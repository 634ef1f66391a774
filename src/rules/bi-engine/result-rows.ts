import { sum } from '../../format/collections';
import { groupKeysOf } from '../../semantics/grouping';
import { soleInputOf } from '../../semantics/joins/comparisons';
import type { Input, Scope } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression, Query, QueryBody } from '../../syntax/tree';

/** The days of 27 years. */
const MOST_DATES = 10_000;

/** Returns the most rows that a query can return, by its SQL and table metadata, or Infinity if there is no limit. */
export function mostRowsOf(semantics: Semantics, result: Query): number {
  const known = new Map<Scope | undefined, number>();
  const ofBody = (body: QueryBody): number => {
    if (body.kind === 'set-operation') return sum(body.operands.map(ofBody));
    if (body.kind === 'parenthesized-query') return ofQuery(body.query);
    return (body.kind === 'select' ? known.get(semantics.resolution.scopeOf.get(body)) : undefined) ?? Infinity;
  };
  const ofQuery = (query: Query): number =>
    Math.min(finalLimitOf(semantics, query) ?? Infinity, query.pipes.length > 0 ? Infinity : ofBody(query.body));
  const ofInput = ({ query, metadata }: Input): number => (query ? ofQuery(query) : (metadata?.rows ?? Infinity));
  const valuesOf = (key: Expression): number => {
    const inner = unparenthesized(key);
    if (inner.kind === 'literal') return 1;
    const isDate =
      inner.kind === 'call' ? /^DATE(_TRUNC)?$/.test(inner.name) : inner.kind === 'cast' && inner.type.name === 'DATE';
    const input = soleInputOf(semantics, key);
    return Math.min(isDate ? MOST_DATES : Infinity, input ? ofInput(input) : Infinity);
  };
  const productOf = (counts: number[]): number => counts.reduce((product, count) => product * Math.max(1, count), 1);

  // Inner scopes come first.
  for (const scope of semantics.selects) {
    const { node } = scope;
    const keys = semantics.isAggregated(node)
      ? groupKeysOf(semantics, node)
      : node.distinct && node.items.map(({ expression }) => expression);
    known.set(scope, Math.min(productOf(scope.inputs.map(ofInput)), keys ? productOf(keys.map(valuesOf)) : Infinity));
  }
  return ofQuery(result);
}

/** Returns a query's final `LIMIT` if it is a number, in pipe syntax too. */
export function finalLimitOf(semantics: Semantics, { limit, pipes }: Query): number | undefined {
  const last = pipes.length > 0 ? pipes.at(-1)?.operands.find((operand) => operand.kind === 'limit') : limit;
  return last?.count.kind === 'literal' ? Number(semantics.textOf(last.count)) : undefined;
}
