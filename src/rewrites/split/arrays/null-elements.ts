import { termsOf, unparenthesized } from '../../../syntax/predicates';
import { nullingJoin } from '../../../semantics/scope/conditions';
import { columnOf, soleOwner } from '../../../semantics/scope/model';
import type { Expression } from '../../../syntax/tree';
import { rejectsNull } from '../analysis/null-rejection';
import type { Semantics } from '../../../semantics/semantics';
import { fieldsOf } from '../../../semantics/statement-index';

const GIVES_NULL_ELEMENTS = /^(JSON_VALUE_ARRAY|JSON_EXTRACT_STRING_ARRAY|LAX_\w+_ARRAY|ARRAY_TRANSFORM)$/;

/** A query may compute an array with NULL elements, but a table rejects one. */
export function mayHoldNullElement(semantics: Semantics, array: Expression): boolean {
  const mayBeNull = (element: Expression): boolean => {
    const inner = unparenthesized(element);
    if (inner.kind === 'literal') return inner.type === 'NULL';
    if (inner.kind === 'call' && ['COALESCE', 'IFNULL'].includes(inner.name)) return inner.args.every(mayBeNull);
    return inner.kind !== 'struct' && semantics.useOf(inner)?.kind !== 'row' && !isFilteredNotNull(semantics, inner);
  };
  if (array.kind === 'array') return array.elements.some(mayBeNull);
  if (array.kind === 'call') {
    if (array.name === 'ARRAY_AGG') return !array.modifiers.includes('IGNORE NULLS') && array.args.some(mayBeNull);
    return (
      GIVES_NULL_ELEMENTS.test(array.name) || (array.name === 'APPROX_QUANTILES' && array.modifiers.includes('RESPECT NULLS'))
    );
  }
  if (array.kind !== 'subquery' || array.form !== 'array') return false;
  const { body } = array.query;
  if (body.kind === 'select' && body.valueTable === 'VALUE') return body.items.some(({ expression }) => mayBeNull(expression));
  const shape = semantics.resolution.shapes.get(array.query);
  return shape?.isValueTable !== true && (shape?.columns[0]?.expressions.some(mayBeNull) ?? true);
}

/** Whether a `WHERE` drops the rows where a column is NULL: that of its own query, or of one that passes it on. */
function isFilteredNotNull(semantics: Semantics, root: Expression): boolean {
  for (let expression: Expression | undefined = root; expression;) {
    const select = semantics.ancestorsOf(expression).find(({ kind }) => kind === 'select');
    const signature = semantics.signatureOf(expression);
    if (select?.kind !== 'select' || select.groupBy?.hasSets) return false;
    const isOnlyOf = (test: Expression): boolean =>
      semantics.usesIn(test).every(({ path }) => semantics.signatureOf(path) === signature);
    if (termsOf(select.where, 'AND').some((test) => isOnlyOf(test) && rejectsNull(semantics, test))) return true;

    const use = semantics.useOf(expression);
    const input = use?.kind === 'column' && fieldsOf(use).length === 0 ? soleOwner(use.owner) : undefined;
    if (!use || input?.query?.body.kind !== 'select' || nullingJoin(input)) return false;
    const earlier: Expression[] = columnOf(input.shape, use.name.key)?.expressions ?? [];
    // Through a `*` the expression is a deeper query's, and the joins between are not followed.
    expression = earlier.find((candidate) => semantics.ancestorsOf(candidate)[1] === input.query?.body);
  }
  return false;
}
