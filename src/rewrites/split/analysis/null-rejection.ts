import { unparenthesized } from '../../../syntax/predicates';
import type { Expression } from '../../../syntax/tree';
import type { Semantics } from '../../../semantics/semantics';

export const COMPARISONS = ['=', '!=', '<>', '<', '<=', '>', '>='];
const STRICT_FUNCTION = /^(DATE|DATETIME|TIMESTAMP|(DATE|DATETIME|TIMESTAMP)_(TRUNC|ADD|SUB)|LOWER|UPPER|PARSE_DATE)$/;

/** Whether a condition is never true where all its columns are NULL, as they are where an outer join found no row. */
export function rejectsNull(semantics: Semantics, node: Expression): boolean {
  const isStrict = (expression: Expression): boolean => {
    const inner = unparenthesized(expression);
    if (inner.kind === 'cast' || inner.kind === 'extract') return isStrict(inner.operand);
    if (inner.kind === 'call') return STRICT_FUNCTION.test(inner.name) && inner.args.some(isStrict);
    return semantics.useOf(inner)?.kind === 'column';
  };
  const inner = unparenthesized(node);
  if (inner.kind === 'logical') {
    const rejecting = inner.operands.map((operand) => rejectsNull(semantics, operand));
    return inner.operator === 'OR' ? rejecting.every(Boolean) : rejecting.some(Boolean);
  }
  if (inner.kind === 'is')
    return isStrict(inner.operand) && inner.negated === (inner.test === 'NULL' || inner.test === 'UNKNOWN');
  return isStrict(inner) || comparedOperands(inner).some(isStrict);
}

/** The operands whose being NULL keeps a comparison from being true. */
export function comparedOperands(test: Expression): Expression[] {
  if (test.kind === 'binary') return [...COMPARISONS, 'LIKE', 'NOT LIKE'].includes(test.operator) ? [test.left, test.right] : [];
  if (test.kind === 'between') return [test.operand];
  // `NULL NOT IN (nothing)` is true.
  return test.kind === 'in' && test.operator === 'IN' && (test.form === 'list' || !test.negated) ? [test.operand] : [];
}
