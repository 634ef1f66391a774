import { addTo } from '../../format/collections';
import { DisjointSets } from '../../format/disjoint-sets';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import { firstFrom, textOf } from '../../syntax/range';
import { conditionsOf, preserves, sideOf } from '../scope/conditions';
import { columnOf, soleOwner, type Column, type Input, type Owner, type Scope, type ScopedJoin } from '../scope/model';

import type { Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import type { Semantics } from '../semantics';
import { spatialTestOf } from './spatial';

/** Tells whether the two sides of each of a scope's joins are tied: by an equality, or by a spatial test too. */
export function tiesIn(semantics: Semantics, scope: Scope, countsSpatial = true): (join: ScopedJoin) => boolean {
  const links = linkedInputs(semantics, scope, countsSpatial);
  const groups = new Map<Input, number[]>();
  for (const input of scope.inputs) addTo(groups, links.leaderOf(input), input.index);
  return ({ start, middle, end }) =>
    scope.inputs.slice(middle, end).some((input) => {
      const indexes = groups.get(links.leaderOf(input)) ?? [];
      return (indexes[firstFrom(indexes, start, (index) => index)] ?? middle) < middle;
    });
}

/**
 * Which inputs of a scope are tied by something that BigQuery can join on without comparing every pair. Where a
 * name may be any of several inputs', it ties them all: in doubt, there is no finding.
 */
function linkedInputs(semantics: Semantics, scope: Scope, countsSpatial: boolean): DisjointSets<Input> {
  const [{ uses }, { text }] = [semantics.resolution, semantics.script];
  // A name that may be a subquery's own, or is a variable, ties nothing.
  const ownersIn = (expression: Expression): Owner[] =>
    findAll(expression, 'path')
      .flatMap((path) => uses.get(path) ?? [])
      .flatMap(({ kind, owner }) => (kind !== 'variable' && owner.inputs[0]?.scope === scope ? owner : []));
  const inputsOf = (expression: Expression): Input[] =>
    findAll(expression, 'template').length > 0
      ? scope.inputs
      : ownersIn(expression).flatMap(({ inputs }) => inputs.filter((input) => input.scope === scope));
  const tiedBy = (condition: Expression, isOuter: boolean): Input[] => {
    const test = unparenthesized(condition);
    if (test.kind === 'template' || (test.kind === 'literal' && !/^true$/i.test(textOf(text, test)))) return scope.inputs;
    if (test.kind === 'logical' && test.operator === 'OR') return tiedByEveryBranch(test, isOuter);
    const spatial = countsSpatial && !isOuter ? spatialTestOf(test) : undefined;
    const operands = spatial ? spatial.shapes.concat(spatial.distance ?? []) : comparedForEquality(test);
    const [first = [], second = []] = operands.map(inputsOf);
    // `a.k = COALESCE(b.k, a.k)` cannot be hashed, and a spatial join needs a constant distance.
    const [inFirst = [], inSecond = [], inDistance = []] = operands.map((operand) =>
      ownersIn(operand).flatMap((owner) => soleOwner(owner) ?? []),
    );
    const isMixed = inFirst.some((input) => inSecond.includes(input)) || inDistance.length > 0;
    return first.length > 0 && second.length > 0 && !isMixed ? [...first, ...second] : [];
  };
  // `a.k = b.k OR (a.k IS NULL AND b.k IS NULL)` is an equality too, as is one that every branch repeats.
  const tiedByEveryBranch = (test: Expression, isOuter: boolean): Input[] => {
    const isNullTest = (term: Expression): boolean => {
      const inner = unparenthesized(term);
      return inner.kind === 'is' && !inner.negated;
    };
    const branches = termsOf(test, 'OR').map((branch) => termsOf(branch, 'AND'));
    const [first = [], ...others] = branches.filter((terms) => terms.length < 2 || !terms.every(isNullTest));
    const spelling = (term: Expression): string =>
      textOf(text, unparenthesized(term)).toLowerCase().replace(/\s/g, '').split('=').sort().join();
    return first
      .filter((term) => others.every((terms) => terms.some((other) => spelling(other) === spelling(term))))
      .flatMap((term) => tiedBy(term, isOuter));
  };

  const links = new DisjointSets<Input>();
  const linkedOuterJoins = new Set<ScopedJoin>();
  const add = (inputs: Input[], join: ScopedJoin | undefined): void => {
    if (!join || !isOuterJoin(join)) {
      links.join(inputs);
      return;
    }
    // An outer join ties its two sides once, and does nothing for the joins within a side.
    const inOrder = inputs.toSorted((first, second) => first.index - second.index);
    const pair = ['left', 'right'].flatMap((side) => inOrder.find((input) => sideOf(join, input) === side) ?? []);
    if (pair.length < 2 || linkedOuterJoins.has(join)) return;
    linkedOuterJoins.add(join);
    links.join(pair);
  };
  for (const input of scope.inputs) if (input.array) links.join([input, ...inputsOf(input.array)]);
  for (const join of scope.joins) for (const { left, right } of join.using) add([...left.inputs, ...right.inputs], join);
  for (const { node, join } of conditionsOf(scope)) add(tiedBy(node, join !== undefined && isOuterJoin(join)), join);
  for (const columns of equatedByReader(semantics, scope)) {
    // A column that comes through a `*` may be any input's.
    add(
      columns.flatMap((column) => (column ? column.expressions.flatMap(inputsOf) : scope.inputs)),
      undefined,
    );
  }
  return links;
}

/** The pairs of a query's own columns that its one reader sets equal. BigQuery can move such a filter into the join. */
function equatedByReader(semantics: Semantics, scope: Scope): (Column | undefined)[][] {
  const { uses } = semantics.resolution;
  const query = semantics.parentOf(scope.node);
  const [reader, another] = query?.kind === 'query' ? semantics.readersOf(query) : [];
  if (!reader || another || reader.query?.limit) return [];
  return conditionsOf(reader.scope).flatMap(({ node }) => {
    const operands = comparedForEquality(unparenthesized(node));
    const names = operands.flatMap((operand) => (operand.kind === 'path' ? (uses.get(operand) ?? []) : []));
    const isPair = names.length === 2 && names.every(({ kind, owner }) => kind === 'column' && owner.inputs.includes(reader));
    return isPair ? [names.map(({ name }) => columnOf(reader.shape, name.key))] : [];
  });
}

function comparedForEquality(test: Expression): Expression[] {
  if (test.kind === 'binary' && ['=', 'IS NOT DISTINCT FROM'].includes(test.operator)) return [test.left, test.right];
  if (test.kind === 'in' && test.operator === 'IN' && !test.negated && test.form === 'list' && test.values.length === 1)
    return [test.operand, ...test.values];
  return [];
}

function isOuterJoin(join: ScopedJoin): boolean {
  return preserves(join, 'left') || preserves(join, 'right');
}
