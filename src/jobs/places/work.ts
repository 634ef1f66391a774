import { groupKeysOf, itemOfKey, windowChainOf } from '../../semantics/grouping';
import { isImplied } from '../../semantics/joins/implied';
import { conditionsOf, sideOf } from '../../semantics/scope/conditions';
import type { Input, Scope, ScopedJoin } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { atomsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression, Node, Query, Select, Subquery } from '../../syntax/tree';
import { findAll, outsideSubqueries } from '../../syntax/walk';
import type { Span, Value, Work } from './model';
import { merged, type Names, type Rows } from './values';

/** Work with the node by which its operation is found. */
export type Unplaced = Omit<Work, 'operation'> & { node: Node };

interface Equality {
  operands: [Expression, Expression];
  owners: [Input[], Input[]];
  /** Every row must pass it, so BigQuery joins on it. */
  isRequired: boolean;
  join?: ScopedJoin;
}

function equalitiesOf({ resolution }: Semantics, scope: Scope): Equality[] {
  const ownersOf = (node: Node): Input[] =>
    findAll(node, 'path', outsideSubqueries).flatMap((path) => resolution.uses.get(path)?.owner.inputs ?? []);
  return conditionsOf(scope).flatMap(({ node, join }) =>
    atomsOf(node).flatMap((test): Equality | [] => {
      if (test.kind !== 'binary' || !/^(=|IS NOT DISTINCT FROM)$/.test(test.operator)) return [];
      const isRequired = test === unparenthesized(node) && test.operator === '=';
      return { operands: [test.left, test.right], owners: [ownersOf(test.left), ownersOf(test.right)], isRequired, join };
    }),
  );
}

/** An equality in `WHERE`, or in a later `ON`, is a key of the first join that contains both of its sides. */
export function joinWork(semantics: Semantics, scope: Scope, joins: ScopedJoin[], names: Names): Unplaced[] {
  const spanOf = (first: number, end: number): Span => {
    const [from, to] = [scope.inputs[first], scope.inputs[end - 1]].map((input) => input && names.rowsOf(input));
    return { from: from?.from ?? 0, to: to?.to ?? 0 };
  };
  const works = new Map(
    joins.map((join) => {
      const pairs = join.using.map(({ name, left, right }): [Value, Value] => [
        names.columnOf(left.inputs, name.key),
        names.columnOf(right.inputs, name.key),
      ]);
      const sides: [Span, Span] = [spanOf(join.start, join.middle), spanOf(join.middle, join.end)];
      return [join, { type: isImplied(join) ? 'ANY' : join.node.type, sides, pairs, needsKeys: pairs.length > 0 }];
    }),
  );
  for (const { operands, owners, isRequired, join: holder } of joins.length > 0 ? equalitiesOf(semantics, scope) : []) {
    const crosses = (join: ScopedJoin, [left, right]: Input[][]): boolean =>
      left?.some((input) => sideOf(join, input) === 'left') === true &&
      right?.some((input) => sideOf(join, input) === 'right') === true;
    const holds = (join: ScopedJoin): boolean => crosses(join, owners) || crosses(join, owners.toReversed());
    // Without a schema, an unqualified name may belong to any input.
    for (const join of holder && holds(holder) ? [holder] : joins.filter(holds)) {
      const work = works.get(join);
      if (!work) continue;
      const [first, second] = [names.valueOf(operands[0]), names.valueOf(operands[1])];
      if (crosses(join, owners)) work.pairs.push([first, second]);
      if (crosses(join, owners.toReversed())) work.pairs.push([second, first]);
      work.needsKeys ||= isRequired && (join === holder || owners.every(({ length }) => length === 1));
    }
  }
  return [...works].map(([{ node, start, end }, join]) => ({ node, kind: 'join', ...spanOf(start, end), join }));
}

/** `names` are those inside the subquery, and `outer` has the scans of the query around it. */
export function subqueryWork(semantics: Semantics, node: Subquery, names: Names, outer: Span, rows: Rows): Unplaced {
  const { body } = node.query;
  const scope = body.kind === 'select' ? semantics.resolution.scopeOf.get(body) : undefined;
  const pairs = (scope ? equalitiesOf(semantics, scope) : []).flatMap(({ operands, owners }) =>
    [0, 1].flatMap((side): [Value, Value][] => {
      const [around, inside] = [operands[side], operands[1 - side]];
      const isCorrelated = owners[side]?.some((input) => input.scope !== scope) && owners[1 - side]?.length;
      return around && inside && isCorrelated ? [[names.valueOf(around), names.valueOf(inside)]] : [];
    }),
  );
  const test = semantics.parentOf(node);
  if (test?.kind === 'in') pairs.push([names.valueOf(test.operand), merged(rows.columns?.() ?? [rows.named('*')])]);
  const needsKeys = test?.kind === 'in' && !test.negated;
  return { node, kind: 'join', from: outer.from, to: rows.to, join: { type: 'ANY', sides: [outer, rows], pairs, needsKeys } };
}

/** A `SELECT`'s grouping, windows and `DISTINCT`. */
export function aggregateAndWindowWork(semantics: Semantics, select: Select, names: Names, rows: Rows): Unplaced[] {
  const span = { from: rows.from, to: rows.to };
  const valuesOf = (nodes: Node[]): Value[] => nodes.map((node) => names.valueOf(node));
  const multiRowCalls = semantics.multiRowCallsOf(select);
  const aggregates = multiRowCalls.filter(({ over }) => !over);
  const works = multiRowCalls.flatMap((call): Unplaced | [] => {
    if (!call.over) return [];
    const chain = windowChainOf(select, call.over);
    const keys = valuesOf(chain.flatMap(({ partitionBy }) => partitionBy));
    const operands = merged(valuesOf([...call.args, ...chain.flatMap(({ orderBy }) => orderBy)]));
    return { node: call, kind: 'window', ...span, keys, operands, functions: [call.name] };
  });
  const node = select.groupBy ?? aggregates[0];
  if (node) {
    const isUnknown = select.groupBy?.hasSets === true || (select.groupBy !== undefined && !rows.columns);
    works.push({
      ...{ node, kind: 'aggregate', ...span, functions: aggregates.map(({ name }) => name) },
      keys: isUnknown ? undefined : valuesOf(groupKeysOf(semantics, select)),
      extraKeys: valuesOf(aggregates.filter(({ modifiers }) => modifiers.includes('DISTINCT'))),
      operands: merged(valuesOf(aggregates)),
    });
  }
  if (select.distinct && !rows.columns) rows.named('*');
  if (select.distinct) works.push({ node: select, kind: 'aggregate', ...span, keys: rows.columns?.(), functions: [] });
  return works;
}

export function sortWork(semantics: Semantics, node: Query, names: Names, { from, to, named, columns }: Rows): Unplaced {
  const { body, orderBy, limit } = node;
  const keys = orderBy.map(({ expression }) => {
    if (expression.kind === 'literal') return columns?.()[Number(semantics.textOf(expression)) - 1] ?? named('*');
    if (body.kind === 'select') return names.valueOf(itemOfKey(semantics, body, expression) ?? expression);
    return merged(findAll(expression, 'name').map(({ key }) => named(key)));
  });
  return { node, kind: 'sort', from, to, keys, limit: limit && semantics.textOf(limit.count) };
}
