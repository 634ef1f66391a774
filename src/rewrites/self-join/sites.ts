import { isAggregate, isMergeable } from '../../semantics/functions';
import { groupKeysOf } from '../../semantics/grouping';
import { columnKeyOf, comparisonsBetween, partnersOf, soleInputOf, type Comparison } from '../../semantics/joins/comparisons';
import { startOf } from '../../semantics/joins/sites';
import { itemNamed, plainSelectOf } from '../../semantics/readers';
import { rightOf, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import type { Range } from '../../syntax/range';
import type { Expression } from '../../syntax/tree';

/** A join of `left` to rows that come from the same source. */
export interface SelfJoin extends Range {
  scope: SelectScope;
  join: ScopedJoin;
  left: Input;
  right: Input;
  /** The columns that both sides share, in lower case. */
  keys: string[];
  /** The conditions that a window stands for. */
  equalities: Comparison[];
  /** For a neighbour, the other row's `order` is `steps` from this one's. */
  purpose:
    | { kind: 'totals'; inner: SelectScope }
    | { kind: 'neighbour'; order: string; steps: number }
    | { kind: 'extreme' | 'running' };
}

type Reading = Pick<SelfJoin, 'keys' | 'equalities' | 'purpose'>;

export function selfJoinsIn(semantics: Semantics): SelfJoin[] {
  return semantics.selects.flatMap((scope) =>
    scope.joins.flatMap((join) => {
      const [right, another] = rightOf(join);
      if (!right || another || right.kind === 'array' || !['INNER', 'LEFT', 'COMMA'].includes(join.node.type)) return [];
      return partnersOf(semantics, join, right)
        .flatMap((left) => {
          const reading = ownTotals(semantics, join, left, right) ?? ownRows(semantics, scope, join, left, right);
          return reading ? { start: startOf(join), end: join.node.end, scope, join, left, right, ...reading } : [];
        })
        .slice(0, 1);
    }),
  );
}

function isSameSource(one: Input, other: Input | undefined): boolean {
  if (one.cte) return one.cte === other?.cte;
  const [first, second] = [one.node, other?.node];
  const isPlain =
    first.kind === 'table' &&
    second?.kind === 'table' &&
    [first, second].every(({ systemTime, sample }) => !systemTime && !sample);
  return (
    one.kind === 'table' &&
    other?.kind === 'table' &&
    isPlain &&
    (first.name.written ?? first.name.parts.join()) === (second.name.written ?? second.name.parts.join())
  );
}

/** `t JOIN (SELECT k, SUM(x) FROM t GROUP BY k) USING (k)`. */
function ownTotals(semantics: Semantics, join: ScopedJoin, left: Input, right: Input): Reading | undefined {
  const inner = plainSelectOf(semantics, right);
  if (!inner?.node.groupBy || inner.inputs.length !== 1 || !isSameSource(left, inner.inputs[0]) || !right.query) return undefined;
  const { where, having, qualify, groupBy } = inner.node;
  const folds = semantics.foldsOf(inner.node);
  const areWindows = folds.length > 0 && folds.every((call) => isAggregate(call) && isMergeable(call));
  if (
    where ||
    having ||
    qualify ||
    groupBy.hasSets ||
    !areWindows ||
    semantics.readersOf(right.query).length > 1 ||
    semantics.isObscured(inner.node)
  )
    return undefined;

  const sourceOf = (key: string | undefined): string | undefined => {
    const item = itemNamed(inner.node, key);
    return item && columnKeyOf(semantics, item.expression);
  };
  const equalities = comparisonsBetween(semantics, left, right).filter(
    ({ operator, first, second }) =>
      operator === '=' &&
      columnKeyOf(semantics, first) !== undefined &&
      columnKeyOf(semantics, first) === sourceOf(columnKeyOf(semantics, second)),
  );
  const keys = [
    ...join.using.flatMap(({ name }) => (sourceOf(name.key) === name.key ? name.key : [])),
    ...equalities.map(({ first }) => columnKeyOf(semantics, first) ?? ''),
  ];
  const groups = groupKeysOf(semantics, inner.node).map((key) => columnKeyOf(semantics, key));
  if (groups.length === 0 || !groups.every((key) => key !== undefined && keys.includes(key))) return undefined;
  return { keys, equalities, purpose: { kind: 'totals', inner } };
}

/** The same rows on both sides, ordered by one column. */
function ownRows(semantics: Semantics, scope: SelectScope, join: ScopedJoin, left: Input, right: Input): Reading | undefined {
  if (!isSameSource(left, right)) return undefined;
  const comparisons = comparisonsBetween(semantics, left, right);
  const isSameColumn = ({ first, second }: Comparison): boolean =>
    columnKeyOf(semantics, first) !== undefined && columnKeyOf(semantics, first) === columnKeyOf(semantics, second);
  const equalities = comparisons.filter((each) => each.operator === '=' && isSameColumn(each));
  const [order, another] = comparisons.filter((each) => !equalities.includes(each));
  const others = semantics.conditionsOn(right).filter(({ node }) => !comparisons.some((each) => each.node === node));
  const isAntiJoin =
    join.node.type === 'LEFT' &&
    others.length === 1 &&
    others.every(({ node, join: holder }) => !holder && node.kind === 'is' && !node.negated);
  if (!order || another || (others.length > 0 && !isAntiJoin)) return undefined;

  const keys = [...join.using.map(({ name }) => name.key), ...equalities.map((each) => columnKeyOf(semantics, each.first) ?? '')];
  const reading = (purpose: SelfJoin['purpose']): Reading => ({ keys, equalities: comparisons, purpose });
  if (order.operator === '=') {
    const [first, second] = [order.first, order.second].map((operand) => shiftOf(semantics, operand));
    if (!first || !second || first.key !== second.key || isAntiJoin) return undefined;
    return reading({ kind: 'neighbour', order: first.key, steps: first.steps - second.steps });
  }
  if (!isSameColumn(order)) return undefined;
  if (isAntiJoin) return reading({ kind: 'extreme' });
  const folds = semantics.foldsOf(scope.node).filter(isAggregate);
  const isRunning = folds.length > 0 && folds.every((call) => isMergeable(call));
  const isGroupedBy = (input: Input, operand: Expression): boolean => {
    const groups = groupKeysOf(semantics, scope.node);
    return (
      groups.some((key) => semantics.signatureOf(key) === semantics.signatureOf(operand)) &&
      groups.every((key) => soleInputOf(semantics, key) === input)
    );
  };
  return isRunning && (isGroupedBy(left, order.first) || isGroupedBy(right, order.second))
    ? reading({ kind: 'running' })
    : undefined;
}

/** `n`, `n + 1` or `DATE_SUB(day, INTERVAL 1 DAY)`. The steps of a date are not counted. */
function shiftOf(semantics: Semantics, expression: Expression): { key: string; steps: number } | undefined {
  const inner = unparenthesized(expression);
  const [column, amount] =
    inner.kind === 'binary' && /^[-+]$/.test(inner.operator)
      ? [inner.left, inner.right]
      : inner.kind === 'call' && /^DATE_(ADD|SUB)$/.test(inner.name)
        ? inner.args
        : [inner];
  const key = column && columnKeyOf(semantics, column);
  const count = amount?.kind === 'interval' ? amount.operand : amount;
  if (!key || (count && (count.kind !== 'literal' || count.type !== 'INT64'))) return undefined;
  const sign = inner.kind === 'binary' && inner.operator === '-' ? -1 : 1;
  return { key, steps: !amount ? 0 : amount === count ? sign * Number(semantics.textOf(amount)) : NaN };
}
