import { isAggregate } from '../../semantics/functions';
import { unparenthesized } from '../../syntax/predicates';

import { rightOf, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { Expression } from '../../syntax/tree';
import {
  columnKeyOf,
  comparisonsBetween,
  groupKeysOf,
  itemNamed,
  partnersOf,
  plainSelectOf,
  soleInputOf,
  type Comparison,
} from '../analysis/keys';
import { largestTableOf } from '../analysis/sizes';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { reportAt, type Report, type Rule } from '../rule';
import { joinRange } from './expensive-join';
import { neighbourAsWindow, totalsAsWindows, type SelfJoin } from './window-rewrites';

const WINDOW_AGGREGATES = /^(SUM|COUNT|COUNTIF|MIN|MAX|AVG|LOGICAL_AND|LOGICAL_OR)$/;

export const windowableSelfJoin: Rule = {
  name: 'windowable-self-join',
  severity: 'info',
  doc: {
    harm: "A table is joined to itself for its group's totals, its neighbouring row, a running total or its latest row. A window function reads and shuffles it once. The first two have a fix, where the join is all of the `FROM` and has no other filter.",
    example:
      'SELECT c.id, c.spent / r.total AS share\nFROM shop.customers AS c\nJOIN (SELECT region, SUM(spent) AS total FROM shop.customers GROUP BY region) AS r ON r.region = c.region',
    silent:
      'where the two sides are filtered apart, or joined on different columns, as a child to its parent. By default it is also silent on aggregated rows, and among other joins',
  },
  check: (semantics) =>
    semantics.selects.flatMap((scope) =>
      scope.joins.flatMap((join) => {
        const [right, another] = rightOf(join);
        if (!right || another || right.kind === 'array' || !['INNER', 'LEFT', 'COMMA'].includes(join.node.type)) return [];
        return partnersOf(semantics, join, right)
          .flatMap((left) => {
            const report = semantics.isLarge(left)
              ? (ownTotals(semantics, scope, join, left, right) ?? ownRows(semantics, scope, join, left, right))
              : undefined;
            const isPlain = scope.inputs.length === 2 && largestTableOf(semantics, [left]) !== undefined;
            return report ? { ...report, isGuess: !isPlain } : [];
          })
          .slice(0, 1);
      }),
    ),
};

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
function ownTotals(semantics: Semantics, scope: SelectScope, join: ScopedJoin, left: Input, right: Input): Report | undefined {
  const inner = plainSelectOf(semantics, right);
  if (!inner?.node.groupBy || inner.inputs.length !== 1 || !isSameSource(left, inner.inputs[0]) || !right.query) return undefined;
  const { where, having, qualify, groupBy } = inner.node;
  const folds = semantics.foldsOf(inner.node);
  const areWindows =
    folds.length > 0 &&
    folds.every((call) => isAggregate(call) && WINDOW_AGGREGATES.test(call.name) && call.modifiers.length === 0);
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
  const message = `${semantics.nameOf(left)} is read and shuffled twice, to join it to its own totals. A window function, \`OVER (PARTITION BY …)\`, does it once.`;
  return reportAt(joinRange(semantics, join), message, {
    fix: () => totalsAsWindows(semantics, { scope, join, left, right, keys, equalities }, inner),
  });
}

/** The same rows on both sides, ordered by one column. */
function ownRows(semantics: Semantics, scope: SelectScope, join: ScopedJoin, left: Input, right: Input): Report | undefined {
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

  const report = (purpose: string, advice: string, fix?: Report['fix']): Report =>
    reportAt(
      joinRange(semantics, join),
      `${semantics.nameOf(left)} is joined to itself for ${purpose}. ${advice} reads and shuffles it once.`,
      { fix },
    );
  if (order.operator === '=') {
    const [first, second] = [order.first, order.second].map((operand) => shiftOf(semantics, operand));
    if (!first || !second || first.key !== second.key || isAntiJoin) return undefined;
    const keys = [
      ...join.using.map(({ name }) => name.key),
      ...equalities.map((each) => columnKeyOf(semantics, each.first) ?? ''),
    ];
    const selfJoin: SelfJoin = { scope, join, left, right, keys, equalities: comparisons };
    return report('a neighbouring row', '`LAG` or `LEAD`', () =>
      neighbourAsWindow(semantics, selfJoin, first.key, first.steps - second.steps),
    );
  }
  if (!isSameColumn(order)) return undefined;
  if (isAntiJoin) return report('its first or last row, by comparing every pair of a group', '`QUALIFY RANK() OVER (…) = 1`');
  const folds = semantics.foldsOf(scope.node).filter(isAggregate);
  const isRunning = folds.length > 0 && folds.every((call) => WINDOW_AGGREGATES.test(call.name) && call.modifiers.length === 0);
  const isGroupedBy = (input: Input, operand: Expression): boolean => {
    const keys = groupKeysOf(semantics, scope.node);
    return (
      keys.some((key) => semantics.signatureOf(key) === semantics.signatureOf(operand)) &&
      keys.every((key) => soleInputOf(semantics, key) === input)
    );
  };
  return isRunning && (isGroupedBy(left, order.first) || isGroupedBy(right, order.second))
    ? report('a running total, which pairs each row with all before it', 'An aggregate `OVER (… ORDER BY …)`')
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
