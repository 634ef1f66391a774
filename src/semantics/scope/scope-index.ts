import { addTo, memoized } from '../../format/collections';
import { firstFrom } from '../../syntax/range';
import { columnOf, type Input, type Scope, type ScopedJoin } from './model';

/** Up to this many inputs, a search is faster than building an index. */
const FEW_INPUTS = 24;

/** The first input from `start` up to `end` that is known to have a column. */
export function firstInputWith(key: string, scope: Scope, start: number, end: number): Input | undefined {
  if (scope.inputs.length <= FEW_INPUTS)
    return scope.inputs.find(({ index, shape }) => index >= start && index < end && columnOf(shape, key));
  const inputs = indexOf(scope).inputsByColumn.get(key) ?? [];
  const input = inputs[firstFrom(inputs, start, ({ index }) => index)];
  return input && input.index < end ? input : undefined;
}

/** The joins that may have a column in their `USING`, in the scope's order. */
export function joinsThatMayUse(key: string, scope: Scope): ScopedJoin[] {
  return scope.inputs.length <= FEW_INPUTS ? scope.joins : (indexOf(scope).joinsByColumn.get(key) ?? []);
}

interface ScopeIndex {
  inputsByColumn: Map<string, Input[]>;
  joinsByColumn: Map<string, ScopedJoin[]>;
  /** How many of each are in the index. */
  inputs: number;
  joins: number;
}

const indexes = memoized<Scope, ScopeIndex>(() => ({ inputsByColumn: new Map(), joinsByColumn: new Map(), inputs: 0, joins: 0 }));

/** A scope grows while its names are looked up, so each call adds what is new. */
function indexOf(scope: Scope): ScopeIndex {
  const index = indexes(scope);
  for (const input of scope.inputs.slice(index.inputs))
    for (const { name } of input.shape.columns) if (name) addTo(index.inputsByColumn, name.key, input);
  for (const join of scope.joins.slice(index.joins))
    for (const { name } of join.using) addTo(index.joinsByColumn, name.key, join);
  return Object.assign(index, { inputs: scope.inputs.length, joins: scope.joins.length });
}
