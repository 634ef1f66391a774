import { unparenthesized } from '../../sql/predicates';
import { textOf } from '../../sql/range';
import type { NameUse } from '../../sql/scope/model';
import type { Expression } from '../../sql/tree';
import { findAll } from '../../sql/walk';
import { traitsOfCall } from '../analysis/calls';
import { comparedOperands, COMPARISONS } from '../analysis/null-rejection';
import { haveOneType, type Key } from '../analysis/equalities';
import type { StatementIndex } from '../analysis/statement';
import type { Fragment } from '../write/fragment';

/** A condition that compares one column with constants, such as `DATE(ts) >= '2024-01-01'`. It rejects NULL. */
export interface Bound {
  node: Expression;
  use: NameUse;
  /** What is compared: the column, and before it `DATE(column)` if that is how it is written. */
  operands: Expression[];
  constants: Expression[];
}

const DATE_FUNCTION = /^(CURRENT_|PARSE_)?(DATE|DATETIME|TIMESTAMP)(_\w+)?$/;

/** `isConstant` says which names do not vary with the row. */
export function boundOf(statement: StatementIndex, node: Expression, isConstant: (use: NameUse) => boolean): Bound | undefined {
  const inner = unparenthesized(node);
  const [use, another] = statement.usesIn(inner).filter((candidate) => !isConstant(candidate));
  if (use?.kind !== 'column' || another || findAll(inner, 'subquery').length > 0) return undefined;
  const isRepeatable = findAll(inner, 'call')
    .map((call) => traitsOfCall(call, statement.script))
    .every((traits) => !traits.isRandom && !traits.isUserDefined);
  if (!isRepeatable || (inner.kind === 'binary' && !COMPARISONS.includes(inner.operator))) return undefined;

  const operand = comparedOperands(inner).find(
    (side) => side === use.path || (side.kind === 'call' && side.name === 'DATE' && side.args[0] === use.path),
  );
  if (!operand) return undefined;
  const others =
    inner.kind === 'between' ? [inner.low, inner.high] : inner.kind === 'in' ? inner.values : comparedOperands(inner);
  return {
    node: inner,
    use,
    operands: [...new Set([operand, use.path])],
    constants: others.filter((other) => other !== operand),
  };
}

/** The condition with `key` in the place of one of its operands. */
export function boundOn({ node }: Bound, operand: Expression, key: Key): Fragment {
  return [{ start: node.start, end: operand.start }, ...key.text, { start: operand.end, end: node.end }];
}

/**
 * Whether a bound on one key holds for a key that equals it. It may not where one ignores case, so without table
 * facts only numbers and dates are carried, and the parameters and variables of columns named like a date.
 */
export function carries(statement: StatementIndex, { use, constants }: Bound, keys: Key[]): boolean {
  if (keys.every(({ facts }) => facts)) return haveOneType(keys);
  const isNumberOrDate = (constant: Expression): boolean => {
    const inner = unparenthesized(constant);
    if (inner.kind === 'literal') return inner.type !== 'STRING' || /^.[\d-]+.$/.test(textOf(statement.script.text, inner));
    if (inner.kind === 'call') return DATE_FUNCTION.test(inner.name) || inner.name === 'FORMAT_DATE';
    if (inner.kind === 'binary' || inner.kind === 'unary') return ['+', '-', '*', '/'].includes(inner.operator);
    return (
      statement.useOf(inner)?.kind === 'clock' ||
      /(^|_)(date|day|dt|ds|ts|time|timestamp|month|at|suffix)(_|$)|_partition/.test(use.name.key)
    );
  };
  return constants.every(isNumberOrDate);
}
