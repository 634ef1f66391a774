import { isAggregate, isMergeable } from '../../semantics/functions';
import { groupKeysOf } from '../../semantics/grouping';
import { columnKeyOf, comparisonsBetween, partnersOf, soleInputOf, type Comparison } from '../../semantics/joins/comparisons';
import { startOf } from '../../semantics/joins/sites';
import type { Condition } from '../../semantics/scope/conditions';
import { rightOf, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Range } from '../../syntax/range';
import type { Expression } from '../../syntax/tree';
import { shiftedIn } from '../joins/band';
import { searchOfJoins } from '../joins/pairing';
import { ownColumnsAt, type OwnColumns } from './own-columns';
import { ownTotalsAt, type OwnTotals } from './own-totals';
import { isSameSource } from './twins';

/** A join of `left` to rows that come from the same source. */
export interface SelfJoin<Purpose = OwnTotals | OwnColumns | Neighbour | { kind: 'running' }> extends Range {
  scope: SelectScope;
  join: ScopedJoin;
  left: Input;
  /** Totals are always the `right` side, even if they are written first. */
  right: Input;
  /** The columns that both sides share, in lower case. */
  keys: string[];
  /** The conditions that a window replaces. */
  equalities: Comparison[];
  purpose: Purpose;
}

/** The other row's `order` column is a fixed distance from this row's. `step` is the condition that says so. */
export interface Neighbour {
  kind: 'neighbour';
  order: string;
  step: Expression;
}

type Reading = Pick<SelfJoin, 'keys' | 'equalities' | 'purpose'>;

export const selfJoinsIn = searchOfJoins((semantics, scope): SelfJoin[] =>
  scope.joins.flatMap((join): SelfJoin | SelfJoin[] => {
    const [right, another] = rightOf(join);
    if (!right || another || right.kind === 'array' || /^(RIGHT|FULL)$/.test(join.node.type)) return [];
    const place = { start: startOf(join), end: join.node.end, scope, join, right };
    const derived = ownTotalsAt(semantics, join, right) ?? ownColumnsAt(semantics, join, right);
    if (derived) return { ...place, ...derived };
    if (join.node.type === 'CROSS') return [];
    return partnersOf(semantics, join, right)
      .flatMap((left) => {
        const reading = ownRows(semantics, scope, join, left, right);
        return reading ? { ...place, left, ...reading } : [];
      })
      .slice(0, 1);
  }),
);

/** The same rows on both sides, ordered by one column. */
function ownRows(semantics: Semantics, scope: SelectScope, join: ScopedJoin, left: Input, right: Input): Reading | undefined {
  if (!isSameSource(left, right)) return undefined;
  const comparisons = comparisonsBetween(semantics, left, right);
  const isSameColumn = ({ first, second }: Comparison): boolean =>
    columnKeyOf(semantics, first) !== undefined && columnKeyOf(semantics, first) === columnKeyOf(semantics, second);
  const equalities = comparisons.filter((each) => each.operator === '=' && isSameColumn(each));
  const [order, another] = comparisons.filter((each) => !equalities.includes(each));
  const others = semantics.conditionsOn(right).filter(({ node }) => !comparisons.some((each) => each.node === node));
  // A window reads every row, so a filter on the other side alone would no longer skip any.
  const mayPrune = ({ node }: Condition): boolean => node.kind !== 'is' && semantics.ownersIn(node).size === 1;
  if (!order || another || (order.operator === '=' ? others.some(mayPrune) : others.length > 0)) return undefined;

  const keys = [...join.using.map(({ name }) => name.key), ...equalities.map((each) => columnKeyOf(semantics, each.first) ?? '')];
  const reading = (purpose: SelfJoin['purpose']): Reading => ({ keys, equalities: comparisons, purpose });
  if (order.operator === '=') {
    const [first, second] = [order.first, order.second].map((operand) =>
      columnKeyOf(semantics, shiftedIn(semantics, operand).base),
    );
    return first && first === second ? reading({ kind: 'neighbour', order: first, step: order.node }) : undefined;
  }
  if (!isSameColumn(order)) return undefined;
  const multiRowCalls = semantics.multiRowCallsOf(scope.node).filter(isAggregate);
  const isRunning = multiRowCalls.length > 0 && multiRowCalls.every((call) => isMergeable(call));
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
