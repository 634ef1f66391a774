import { hourNow, hourOf, HOURS } from '../../semantics/constants';
import { filtersOn, operandsOf, type Filter } from '../../semantics/filters/possible';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { isReadWhole } from '../../semantics/filters/pruning';

/** An estimated amount. `likely` follows the evidence, and `most` is the upper limit if evidence is missing. */
export interface Estimate {
  likely: number;
  most: number;
}

/** Returns the share of a table that a query reads. It assumes partitions of equal size, and none in the future. */
export function shareRead(semantics: Semantics, input: Input): Estimate {
  const { partitioning, clustering = [] } = input.metadata ?? {};
  if (!partitioning || isReadWhole(semantics, input)) return { likely: 1, most: 1 };
  const { column, unit, count } = partitioning;
  // If a subquery or CTE has two readers, a filter in one of them does not limit what the other reads.
  const isShared = semantics.inputs.some(({ query }) => query && semantics.readersOf(query).length > 1);
  const filters = filtersOn(semantics, input, column === '_PARTITIONTIME' ? [column, '_PARTITIONDATE'] : [column]) ?? [];
  const limiting = filters.filter((filter) => !filter.follows && (filter.input === input || !isShared));
  const { partitions, hasUnreadFilter } = partitionsLeftBy(semantics, limiting, HOURS[unit]);
  if (partitions === Infinity || !count) return { likely: 0, most: 1 };
  const most = Math.min(1, partitions / count);
  const mayReadLess =
    hasUnreadFilter || limiting.length < filters.length || filtersOn(semantics, input, clustering)?.length !== 0;
  return { likely: mayReadLess ? 0 : most, most };
}

function partitionsLeftBy(
  semantics: Semantics,
  filters: Filter[],
  hoursEach: number | undefined,
): { partitions: number; hasUnreadFilter: boolean } {
  const now = hourNow();
  let [from, to, listed, hasUnreadFilter] = [-Infinity, now, Infinity, false];
  for (const { node, paths } of filters) {
    for (const test of termsOf(node, 'AND').map(unparenthesized)) {
      const operands = operandsOf(test).map(unparenthesized);
      const isColumn = (operand: Expression | undefined): boolean => paths.some((path) => path === operand);
      const isItsDate = (operand: Expression): boolean =>
        operand.kind === 'call' && operand.name === 'DATE' && isColumn(operand.args[0]);
      const side = operands.find((operand) => isColumn(operand) || isItsDate(operand));
      const values = operands.filter((operand) => operand !== side);
      const isPlain =
        side &&
        semantics.columnsIn(test).length === 1 &&
        findAll(test, 'subquery').length + findAll(test, 'template').length === 0 &&
        !('negated' in test && test.negated) &&
        (test.kind === 'binary' || side === operands[0]);
      const operator = !isPlain ? '' : 'operator' in test ? test.operator : 'BETWEEN';
      const times = values.map((value) => hourOf(semantics, value, now));
      // One value of `DATE(column)` or of `_PARTITIONDATE` spans a day.
      const span = side && (isItsDate(side) || /_partitiondate/i.test(semantics.textOf(side))) ? 24 : 0;
      if (operator === '=' || (operator === 'IN' && test.kind === 'in' && test.form === 'list')) {
        listed = Math.min(listed, values.length * Math.max(1, Math.ceil(span / (hoursEach ?? Infinity))));
      } else if (/^([<>]=?|BETWEEN)$/.test(operator) && !times.some(Number.isNaN)) {
        const isLowerBound = operator.startsWith('>') === (side === operands[0]);
        const [low = -Infinity, high = Infinity] = operator === 'BETWEEN' || isLowerBound ? times : [-Infinity, ...times];
        [from, to] = [Math.max(from, low), Math.min(to, high + span)];
      } else {
        hasUnreadFilter = true;
      }
    }
  }
  // A range can begin and end within a partition.
  const inRange = hoursEach ? Math.ceil(Math.max(0, to - from) / hoursEach) + 1 : Infinity;
  return { partitions: Math.min(listed, inRange), hasUnreadFilter };
}
