import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { nullingJoin } from '../scope/conditions';
import { columnOf, soleOwner, type Input } from '../scope/model';
import type { Semantics } from '../semantics';
import { fieldsOf } from '../statement-index';

export const COMPARISONS = ['=', '!=', '<>', '<', '<=', '>', '>='];
/** Each is NULL where any argument is. */
const STRICT_FUNCTION =
  /^((DATE|DATETIME|TIMESTAMP)(_(TRUNC|ADD|SUB|DIFF))?|UNIX_\w+|LOWER|UPPER|PARSE_DATE|ABS|GREATEST|LEAST|ST_(DISTANCE|DWITHIN|INTERSECTS|CONTAINS|WITHIN|COVERS|COVEREDBY|GEOGPOINT))$/;

/**
 * Whether a condition is never true where the columns of some inputs are NULL, as they are where an outer join found no
 * row. By default, where all its columns are.
 */
export function rejectsNull(semantics: Semantics, node: Expression, inputs?: Input[]): boolean {
  const isStrict = (expression: Expression): boolean => {
    let inner = unparenthesized(expression);
    for (; inner.kind === 'binary' && /^[-+*/]$/.test(inner.operator); inner = unparenthesized(inner.left))
      if (isStrict(inner.right)) return true;
    if (inner.kind === 'cast' || inner.kind === 'extract') return isStrict(inner.operand);
    if (inner.kind === 'call') return STRICT_FUNCTION.test(inner.name) && inner.args.some(isStrict);
    const use = semantics.useOf(inner);
    return use?.kind === 'column' && (!inputs || use.owner.inputs.every((input) => inputs.includes(input)));
  };
  const inner = unparenthesized(node);
  if (inner.kind === 'logical') {
    const rejecting = inner.operands.map((operand) => rejectsNull(semantics, operand, inputs));
    return inner.operator === 'OR' ? rejecting.every(Boolean) : rejecting.some(Boolean);
  }
  if (inner.kind === 'is')
    return isStrict(inner.operand) && inner.negated === (inner.test === 'NULL' || inner.test === 'UNKNOWN');
  const bounds = inner.kind === 'between' && !inner.negated ? [inner.low, inner.high] : [];
  return isStrict(inner) || [...comparedOperands(inner), ...bounds].some(isStrict);
}

/** The operands whose being NULL keeps a comparison from being true. */
export function comparedOperands(test: Expression): Expression[] {
  if (test.kind === 'binary') return [...COMPARISONS, 'LIKE', 'NOT LIKE'].includes(test.operator) ? [test.left, test.right] : [];
  if (test.kind === 'between') return [test.operand];
  // `NULL NOT IN (nothing)` is true.
  return test.kind === 'in' && test.operator === 'IN' && (test.form === 'list' || !test.negated) ? [test.operand] : [];
}

/** Whether a `WHERE` drops the rows where a column is NULL: that of its own query, or of one that passes it on. */
export function isFilteredNotNull(semantics: Semantics, root: Expression): boolean {
  for (let expression: Expression | undefined = root; expression;) {
    const select = semantics.ancestorsOf(expression).find(({ kind }) => kind === 'select');
    const signature = semantics.signatureOf(expression);
    if (select?.kind !== 'select' || select.groupBy?.hasSets) return false;
    const isOnlyOf = (test: Expression): boolean =>
      semantics.usesIn(test).every(({ path }) => semantics.signatureOf(path) === signature);
    const isNullTest = (test: Expression): boolean =>
      test.kind === 'is' && test.negated && test.test === 'NULL' && semantics.signatureOf(test.operand) === signature;
    if (
      termsOf(select.where, 'AND')
        .map(unparenthesized)
        .some((test) => isNullTest(test) || (isOnlyOf(test) && rejectsNull(semantics, test)))
    )
      return true;

    const use = semantics.useOf(expression);
    const input = use?.kind === 'column' && fieldsOf(use).length === 0 ? soleOwner(use.owner) : undefined;
    if (!use || input?.query?.body.kind !== 'select' || nullingJoin(input)) return false;
    const earlier: Expression[] = columnOf(input.shape, use.name.key)?.expressions ?? [];
    // Through a `*` the expression is a deeper query's, and the joins between are not followed.
    expression = earlier.find((candidate) => semantics.ancestorsOf(candidate)[1] === input.query?.body);
  }
  return false;
}
