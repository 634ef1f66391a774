import { isFilteredNotNull } from '../../../semantics/filters/null-rejection';
import type { Semantics } from '../../../semantics/semantics';
import { nameOfItem, unparenthesized } from '../../../syntax/predicates';
import type { Expression } from '../../../syntax/tree';
import { originsOf, sourcesOf } from './values';

const GIVES_NULL_ELEMENTS = /^(JSON_VALUE_ARRAY|JSON_EXTRACT_STRING_ARRAY|LAX_\w+_ARRAY|ARRAY_TRANSFORM)$/;

/** A query may compute an array with NULL elements, but a table rejects one. */
export function mayHoldNullElement(semantics: Semantics, array: Expression): boolean {
  const mayBeNull = (element: Expression): boolean => {
    const inner = unparenthesized(element);
    if (inner.kind === 'literal') return inner.type === 'NULL';
    if (inner.kind === 'call' && ['COALESCE', 'IFNULL'].includes(inner.name)) return inner.args.every(mayBeNull);
    const use = semantics.useOf(inner);
    const unnested = use?.kind === 'row' ? use.owner.inputs.flatMap((input) => input.array ?? []) : undefined;
    const isNullable = unnested ? originsOf(semantics, unnested).some((origin) => mayHoldNullElement(semantics, origin)) : true;
    return inner.kind !== 'struct' && isNullable && !isFilteredNotNull(semantics, inner);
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

/** Whether a value is an array that may get NULL elements out of sight: from a user's function, a variable or a struct field. */
export function isArrayFromOutside(semantics: Semantics, value: Expression): boolean {
  if (semantics.types.of(value)?.name !== 'ARRAY') return false;
  if (value.kind === 'call') return semantics.traitsOf(value).isUserDefined;
  const name = value.kind === 'field' ? value.name : value.kind === 'path' ? value.parts.at(-1) : undefined;
  const built = semantics
    .all('struct')
    .flatMap(({ fields }) => fields.filter((field) => name && nameOfItem(field)?.key === name.key));
  const origins = sourcesOf(
    semantics,
    built.map(({ expression }) => expression),
  );
  return semantics.useOf(value)?.kind === 'variable' || origins.some((origin) => mayHoldNullElement(semantics, origin));
}
