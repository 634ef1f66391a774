import { isSameSource } from '../../rewrites/self-join/twins';
import { isAggregate, isMergeable } from '../../semantics/functions';
import { groupKeysOf, keepsRows } from '../../semantics/grouping';
import { columnKeyOf, comparisonsBetween, partnersOf } from '../../semantics/joins/comparisons';
import { itemNamed, plainSelectOf } from '../../semantics/readers';
import { rightOf, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';

/**
 * Returns the input that a join matches with its own totals, if those totals are not grouped directly from it. Either other
 * queries compute columns in between, or the totals repeat the joins before this one.
 */
export function inputOfDistantTotals(semantics: Semantics, join: ScopedJoin): Input | undefined {
  const [right, another] = rightOf(join);
  const inner = right && !another && /^(INNER|LEFT)$/.test(join.node.type) ? plainSelectOf(semantics, right) : undefined;
  if (!right?.query || !inner?.node.groupBy || inner.node.groupBy.hasSets || !isUnfiltered(semantics, inner)) return undefined;
  const multiRowCalls = semantics.multiRowCallsOf(inner.node);
  const areWindows = multiRowCalls.length > 0 && multiRowCalls.every((call) => isAggregate(call) && isMergeable(call));
  if (!areWindows || semantics.readersOf(right.query).length > 1) return undefined;
  const groups = groupKeysOf(semantics, inner.node).map((key) => columnKeyOf(semantics, key));
  return partnersOf(semantics, join, right).find((left) => {
    const equal = comparisonsBetween(semantics, left, right).flatMap(({ operator, first, second }) =>
      operator === '=' && columnKeyOf(semantics, first) === columnKeyOf(semantics, second) ? columnKeyOf(semantics, first) : [],
    );
    const keys = [...join.using.map(({ name }) => name.key), ...equal];
    const isOnGroups = groups.length > 0 && groups.every((key) => key !== undefined && keys.includes(key));
    return isOnGroups && (repeatsJoins(semantics, join, inner) || isComputedFrom(semantics, inner, left, groups));
  });
}

function isUnfiltered(semantics: Semantics, { node }: SelectScope): boolean {
  return !node.where && !node.having && !node.qualify && !semantics.isObscured(node);
}

/** Whether a query's `FROM` has the same text as everything before a join. */
function repeatsJoins(semantics: Semantics, join: ScopedJoin, { node, joins }: SelectScope): boolean {
  const first = join.scope.inputs[0];
  if (!node.from || !first || joins.length === 0 || joins.length !== join.middle - 1) return false;
  const [own, other] = [node.from, { start: first.node.start, end: join.node.start }].map((range) =>
    semantics.tokensIn(range).map((token) => semantics.textOf(token).replace(/^\w+$/, (word) => word.toUpperCase())),
  );
  return own?.join(' ') === other?.join(' ');
}

/** Whether a query reads an input's rows through others, which keep every row and the keys as they are. */
function isComputedFrom(semantics: Semantics, { inputs }: SelectScope, source: Input, keys: (string | undefined)[]): boolean {
  const [input, another] = inputs;
  const step = input && !another ? plainSelectOf(semantics, input) : undefined;
  if (!input || !step || step.node.end > input.node.end || step.inputs.length !== 1) return false;
  if (!keepsRows(semantics, step) || !isUnfiltered(semantics, step) || semantics.multiRowCallsOf(step.node).length > 0)
    return false;
  const passesOn = (key: string | undefined): boolean => {
    const item = itemNamed(step.node, key);
    return !item || columnKeyOf(semantics, item.expression) === key;
  };
  return keys.every(passesOn) && (isSameSource(source, step.inputs[0]) || isComputedFrom(semantics, step, source, keys));
}
