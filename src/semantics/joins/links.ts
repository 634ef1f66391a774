import { addTo } from '../../format/collections';
import { DisjointSets } from '../../format/disjoint-sets';
import { unparenthesized } from '../../syntax/predicates';
import { firstFrom } from '../../syntax/range';
import { conditionsOf, preserves, sideOf } from '../scope/conditions';
import { columnOf, type Column, type Input, type Scope, type ScopedJoin } from '../scope/model';
import type { Semantics } from '../semantics';
import { comparedForEquality, isConstantUsing, keysAmong } from './keys';

/** Returns a function that says whether the two sides of each of a scope's joins are tied: by an equality, or by a spatial test too. */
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

/** Which inputs of a scope are tied by something that BigQuery can join on without comparing every pair. */
function linkedInputs(semantics: Semantics, scope: Scope, countsSpatial: boolean): DisjointSets<Input> {
  const { inputsOf, tiedBy } = keysAmong(semantics, [scope], countsSpatial);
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
  for (const join of scope.joins)
    for (const column of join.using)
      if (!isConstantUsing(semantics, column))
        add(
          [column.left, column.right].flatMap(({ inputs }) => (isOuterJoin(join) ? inputs.slice(0, 1) : inputs)),
          join,
        );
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

function isOuterJoin(join: ScopedJoin): boolean {
  return preserves(join, 'left') || preserves(join, 'right');
}
