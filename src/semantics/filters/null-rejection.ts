import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { nullingJoin } from '../scope/conditions';
import { columnOf, soleOwner, type Input } from '../scope/model';
import type { Semantics } from '../semantics';
import { fieldsOf } from '../statement-index';

export const COMPARISONS = ['=', '!=', '<>', '<', '<=', '>', '>='];
/** Each of these returns NULL if any argument is NULL. */
const STRICT_FUNCTION =
  /^((DATE|DATETIME|TIMESTAMP)(_(TRUNC|ADD|SUB|DIFF))?|UNIX_\w+|LOWER|UPPER|PARSE_DATE|ABS|GREATEST|LEAST|ST_(DISTANCE|DWITHIN|INTERSECTS|CONTAINS|WITHIN|COVERS|COVEREDBY|GEOGPOINT))$/;

/**
 * Whether a condition is never true when the columns of `inputs` are NULL, as they are when an outer join finds no row. Without
 * `inputs`, all of its columns are NULL.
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

/** Returns the operands that keep a comparison from being true when they are NULL. */
export function comparedOperands(test: Expression): Expression[] {
  if (test.kind === 'binary') return [...COMPARISONS, 'LIKE', 'NOT LIKE'].includes(test.operator) ? [test.left, test.right] : [];
  if (test.kind === 'between') return [test.operand];
  // `NULL NOT IN (nothing)` is true.
  return test.kind === 'in' && test.operator === 'IN' && (test.form === 'list' || !test.negated) ? [test.operand] : [];
}

/** Whether a `WHERE` drops the rows in which a column is NULL, in its own query or in one that passes the column on. */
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
    // After a `*`, the expression belongs to a deeper query. Stop there, because the joins in between are not followed.
    expression = earlier.find((candidate) => semantics.ancestorsOf(candidate)[1] === input.query?.body);
  }
  return false;
}
