import { bothWays, columnKeyOf, comparisonsIn } from '../../semantics/joins/comparisons';
import { itemNamed, plainSelectOf, starredInputs, starsOf } from '../../semantics/readers';
import { conditionsOf } from '../../semantics/scope/conditions';
import { soleOwner } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { dropsColumn, timeUnderDate } from '../../syntax/predicates';
import type { Expression, Query } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { readsClock } from '../moments';

/** A constant lower bound on a model's column. */
export interface LowerBound {
  value: Expression;
  /** What it bounds: the column, the column's date, or the time that the column is the date of. */
  of: 'column' | 'date' | 'time';
}

/** The lower bound that a query's filters put on one of its columns, followed down through its CTEs. */
export function lowerBoundOf(semantics: Semantics, query: Query | undefined, key: string): LowerBound | undefined {
  const scope = plainSelectOf(semantics, { query });
  if (!scope) return undefined;
  const item = itemNamed(scope.node, key);
  const passed = item ? columnKeyOf(semantics, item.expression) : key;
  // A `*` passes on the column only from its own inputs, and only if it does not replace or drop it.
  const isReplaced = starsOf(scope.node).some((star) => dropsColumn(star, key));
  const starred = isReplaced ? [] : starredInputs(semantics, scope.node);
  const isColumn = (side: Expression): boolean =>
    item
      ? semantics.signatureOf(side) === semantics.signatureOf(item.expression)
      : columnKeyOf(semantics, side) === key &&
        (semantics.useOf(side)?.owner.inputs.every((input) => starred.includes(input)) ?? false);
  const bounds = conditionsOf(scope)
    .filter(({ join }) => !join)
    .flatMap(comparisonsIn)
    .flatMap(bothWays)
    .filter(({ operator, second }) => /^(>|>=|=)$/.test(operator) && isConstant(semantics, second))
    .flatMap(({ first, second: value }): LowerBound | [] => {
      const time = timeUnderDate(first);
      if (isColumn(first)) return { value, of: 'column' };
      if (time && isColumn(time)) return { value, of: 'date' };
      // The column is the date of the time that is filtered.
      const under = item && timeUnderDate(item.expression);
      return under && semantics.signatureOf(under) === semantics.signatureOf(first) ? { value, of: 'time' } : [];
    });
  const use = item && semantics.useOf(item.expression);
  const [input, another] = item ? [use && soleOwner(use.owner)] : starred;
  return bounds.at(-1) ?? (passed && input && !another ? lowerBoundOf(semantics, input.query, passed) : undefined);
}

/** Whether a value is constant within a run, but changes between runs. A fixed first day would skip nothing. */
function isConstant(semantics: Semantics, value: Expression): boolean {
  const moves = readsClock(semantics, value) || semantics.usesIn(value).length > 0 || semantics.hasTemplateIn(value);
  return (
    moves && semantics.columnsIn(value).length === 0 && findAll(value, 'subquery').length === 0 && semantics.isRepeatable(value)
  );
}
