import type { Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { isUncollated, MOMENTS } from '../../semantics/types/type';
import { inequalityIn, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';

/** `small <= large`, or `<`. Unlike a `Limit`, it is all that its term says, or one half of a `BETWEEN`. */
export interface Comparison {
  term: Expression;
  small: Expression;
  large: Expression;
  isStrict: boolean;
  /** All that is brought to one type for it. */
  operands: Expression[];
}

/** Real times are not nested deeper than this, and a long sum would be slow to follow. */
export const MAX_DEPTH = 12;
const DATE_OR_TIME_FUNCTION = /^((DATE|DATETIME|TIMESTAMP)(_(TRUNC|ADD|SUB))?|UNIX_\w+|CURRENT_(DATE|DATETIME|TIMESTAMP))$/;

export function comparisonsIn(term: Expression): Comparison[] {
  const test = unparenthesized(term);
  const of = (small: Expression, large: Expression, isStrict: boolean, operands = [small, large]): Comparison => ({
    term,
    small: unparenthesized(small),
    large: unparenthesized(large),
    isStrict,
    operands: operands.map(unparenthesized),
  });
  if (test.kind === 'between' && !test.negated) {
    const { low, operand, high } = test;
    return [of(low, operand, false, [low, operand, high]), of(operand, high, false, [low, operand, high])];
  }
  const inequality = inequalityIn(test);
  return inequality ? [of(inequality.small, inequality.large, inequality.isStrict)] : [];
}

export function areSame(semantics: Semantics, one: Expression, other: Expression): boolean {
  return semantics.signatureOf(one) === semantics.signatureOf(other);
}

/**
 * Whether `outer` is `inner`, perhaps shifted, truncated or converted, so that it is NULL or NaN whenever `inner` is. With
 * `byLiterals`, the reverse must be true too. That rules out a shift by a parameter, which may be NULL.
 */
export function isMadeFrom(semantics: Semantics, outer: Expression, inner: Expression, byLiterals: boolean): boolean {
  for (let [value, depth]: [Expression | undefined, number] = [outer, 0]; value && depth < MAX_DEPTH; depth++) {
    const layer: Expression = unparenthesized(value);
    if (areSame(semantics, layer, inner)) return true;
    const [first, ...others]: Expression[] =
      layer.kind === 'call' && DATE_OR_TIME_FUNCTION.test(layer.name) && !/^safe\W/i.test(semantics.textOf(layer))
        ? layer.args
        : layer.kind === 'binary' && /^[-+]$/.test(layer.operator)
          ? [layer.left, layer.right]
          : layer.kind === 'cast' && !layer.safe && MOMENTS.includes(layer.type.name)
            ? [layer.operand]
            : [];
    const isConstant = (part: Expression): boolean =>
      (byLiterals ? [...semantics.usesIn(part), ...findAll(part, 'parameter')] : semantics.columnsIn(part)).length === 0;
    value = others.every(isConstant) ? first : undefined;
  }
  return false;
}

/** Whether some compared values are dates or times. It is enough that one of them is known to be. */
export function areDatesOrTimes(types: Types, values: Expression[]): boolean {
  return values.some(
    (value) =>
      MOMENTS.includes(types.of(value)?.name ?? '') ||
      (value.kind === 'call' && DATE_OR_TIME_FUNCTION.test(value.name) && !value.name.startsWith('UNIX')) ||
      (value.kind === 'binary' && unparenthesized(value.right).kind === 'interval'),
  );
}

/** Whether comparing `own` with `other` is sure to follow the sort order of `own`. A collation could change the order. */
export function comparesAsSorted(semantics: Semantics, types: Types, own: Expression, other: Expression): boolean {
  const isNoString = (value: Expression): boolean =>
    (types.of(value)?.name ?? 'STRING') !== 'STRING' || (value.kind === 'binary' && /^[-+*/]$/.test(value.operator));
  return areDatesOrTimes(types, [own, other]) || [own, other].some(isNoString) || isUncollated(semantics.types.of(other));
}
