import { addTo, lazily } from '../../format/collections';
import { groupKeysOf } from '../../semantics/grouping';
import { columnKeyOf, comparisonsBetween, partnersOf, soleInputOf } from '../../semantics/joins/comparisons';
import { rightOf, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import { hasOneRowFor } from '../analysis/builders';
import { largestTableOf } from '../analysis/sizes';

/** The aggregates that make sense only over several rows. `MAX` and `ANY_VALUE` often just pass one row's value on. */
const COLLECTS = /^(COUNT|COUNTIF|SUM|AVG|ARRAY_AGG|STRING_AGG|APPROX_COUNT_DISTINCT)$/;

/** Two inputs that each have many rows for one row of a third input. The later join pairs all those rows with each other. */
export interface IndependentMatches {
  join: ScopedJoin;
  inputs: [Input, Input];
  /** Whether the aggregates read one of the inputs only through the tables that are joined to it. */
  isIndirect: boolean;
}

/** A key is taken to have many rows in an input if the query groups by that key and aggregates the input's other columns. */
export function independentMatchesIn(semantics: Semantics, scope: SelectScope): IndependentMatches | undefined {
  const select = scope.node;
  if (scope.joins.length < 2 || !select.groupBy || select.groupBy.hasSets) return undefined;
  const groupKeys = groupKeysOf(semantics, select);
  const grouped = new Set(groupKeys.map((key) => semantics.signatureOf(key)));
  const groupedInputs = new Set(groupKeys.flatMap((key) => [...semantics.ownersIn(key)]));
  const collected = new Map<Input, string[]>();
  for (const call of semantics.multiRowCallsOf(select)) {
    const input = !call.over && COLLECTS.test(call.name) ? soleInputOf(semantics, call) : undefined;
    if (input) for (const { name } of semantics.columnsIn(call)) addTo(collected, input, name.key);
  }

  // An input also counts if the query aggregates a table that is joined to it.
  const leading = new Set<Input>();
  for (const join of collected.size > 1 ? scope.joins.toReversed() : []) {
    const [input] = rightOf(join);
    const [parent, another] = input && (collected.has(input) || leading.has(input)) ? partnersOf(semantics, join, input) : [];
    if (parent && !another && !collected.has(parent)) leading.add(parent);
  }

  const earlier = new Map<Input, { input: Input; join: ScopedJoin; isMany: () => boolean }[]>();
  for (const join of scope.joins) {
    const [input, another] = rightOf(join);
    if (
      !input ||
      another ||
      !(collected.has(input) || leading.has(input)) ||
      groupedInputs.has(input) ||
      !largestTableOf(semantics, [input])
    )
      continue;
    const [parent, otherPartner] = partnersOf(semantics, join, input);
    const equalities =
      parent && !otherPartner ? comparisonsBetween(semantics, parent, input).filter(({ operator }) => operator === '=') : [];
    const keys = [...equalities.map(({ second }) => columnKeyOf(semantics, second)), ...join.using.map(({ name }) => name.key)];
    const isGroupedByKey =
      equalities.every(({ first }) => grouped.has(semantics.signatureOf(first))) &&
      join.using.every(({ name }) => groupKeys.some((key) => columnKeyOf(semantics, key) === name.key));
    if (
      !parent ||
      otherPartner ||
      keys.length === 0 ||
      !isGroupedByKey ||
      (collected.get(input)?.every((name) => keys.includes(name)) ?? keys.includes('id'))
    )
      continue;
    const isMany = lazily(() => !hasOneRowFor(semantics, input, keys));
    const sibling = earlier.get(parent)?.find((each) => !excludeEachOther(semantics, each.join, join) && each.isMany());
    if (sibling && isMany())
      return { join, inputs: [sibling.input, input], isIndirect: leading.has(sibling.input) || leading.has(input) };
    addTo(earlier, parent, { input, join, isMany });
  }
  return undefined;
}

/** Whether two joins ask for different constants in one column, so that no row has matches in both. */
function excludeEachOther(semantics: Semantics, ...joins: [ScopedJoin, ScopedJoin]): boolean {
  const [first = [], second = []] = joins.map(({ node }) =>
    termsOf(node.on, 'AND')
      .map(unparenthesized)
      .flatMap((term) => {
        const isEquality = term.kind === 'binary' && term.operator === '=';
        const sides = isEquality
          ? [term.left, term.right]
          : term.kind === 'in' && !term.negated
            ? [term.operand, ...term.values]
            : [];
        const [column, another] = sides.filter(({ kind }) => kind !== 'literal');
        const values = sides.flatMap((side) => (side === column ? [] : semantics.textOf(side).replace(/^['"]|['"]$/g, '')));
        return column && !another ? { column: semantics.signatureOf(column), values } : [];
      }),
  );
  return first.some(({ column, values }) =>
    second.some((other) => other.column === column && !other.values.some((value) => values.includes(value))),
  );
}
