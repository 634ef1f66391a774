import { addTo, memoized } from '../../format/collections';
import { termsOf } from '../../syntax/predicates';
import type { Expression, Name } from '../../syntax/tree';
import { ownerAfterFullJoin, type Input, type Owner, type Scope, type ScopedJoin } from './model';

/** One of the terms that `AND` joins in a `WHERE` or an `ON`. */
export interface Condition {
  node: Expression;
  /** The join whose `ON` contains it. Undefined in `WHERE`. */
  join?: ScopedJoin;
}

export const conditionsOf = memoized(({ joins, filters }: Scope): readonly Condition[] => {
  const conditions: Condition[] = [];
  for (const join of joins) for (const node of termsOf(join.node.on, 'AND')) conditions.push({ node, join });
  for (const filter of filters) for (const node of termsOf(filter, 'AND')) conditions.push({ node, join: undefined });
  return conditions;
});

export function sideOf({ scope, start, middle, end }: ScopedJoin, input: Input): 'left' | 'right' | undefined {
  if (input.scope !== scope || input.index < start || input.index >= end) return undefined;
  return input.index < middle ? 'left' : 'right';
}

/** Whether a join keeps the rows of this side that match nothing. */
export function preserves({ node: { type } }: ScopedJoin, side: 'left' | 'right' | undefined): boolean {
  return side !== undefined && (type === 'FULL' || type === side.toUpperCase());
}

/** The outer join that can put NULLs in place of the input's row, before `WHERE` or before the `ON` of `below`. */
export function nullingJoin(input: Input, below?: ScopedJoin): ScopedJoin | undefined {
  const join = innermostNullingJoins(input.scope)[input.index];
  return join && (!below || (join !== below && isWithin(join, below))) ? join : undefined;
}

/** By the index of an input. */
const innermostNullingJoins = memoized(({ inputs, joins }: Scope) => {
  const found = inputs.map((): ScopedJoin | undefined => undefined);
  // For the start of each side, how far its inputs are already filled. This keeps a long chain of joins linear.
  const doneUpTo = new Map<number, number>();
  const fill = (join: ScopedJoin, from: number, to: number): void => {
    for (let index = doneUpTo.get(from) ?? from; index < to; index++) found[index] ??= join;
    doneUpTo.set(from, to);
  };
  for (const join of joins) {
    if (preserves(join, 'right')) fill(join, join.start, join.middle);
    if (preserves(join, 'left')) fill(join, join.middle, join.end);
  }
  return found;
});

/** One side of a `USING` column. */
export interface UsingSide {
  name: Name;
  owner: Owner;
}

/**
 * The sides of `USING` columns that are, or may be, this input's, in the order of the joins. A side that only repeats the
 * name of an earlier `FULL JOIN` is left out: in a chain, every input would have one for each later join.
 */
export function usingSidesOf(input: Input): UsingSide[] {
  return usingSidesIn(input.scope).get(input) ?? [];
}

const usingSidesIn = memoized(({ joins }: Scope) => {
  const sides = new Map<Input, UsingSide[]>();
  const mergedNames = new Map<Owner, string>();
  for (const { node, using } of joins)
    for (const column of using) {
      const { name, left, right } = column;
      for (const owner of [left, right]) {
        if (mergedNames.get(owner) === name.value) continue;
        mergedNames.delete(owner);
        for (const input of owner.inputs) addTo(sides, input, { name, owner });
      }
      if (node.type === 'FULL') mergedNames.set(ownerAfterFullJoin(column), name.value);
    }
  return sides;
});

/** Whether a row of the input that fails a condition at this place can still reach the output. */
export function survivesFailing(input: Input, join: ScopedJoin | undefined): boolean {
  return join !== undefined && preserves(join, sideOf(join, input));
}

/** Whether a join of a scope is another, or a part of one of its sides. */
export function isWithin(inner: ScopedJoin, outer: ScopedJoin): boolean {
  return inner.start >= outer.start && inner.end <= outer.end;
}
