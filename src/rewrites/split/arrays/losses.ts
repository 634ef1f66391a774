import type { Semantics } from '../../../semantics/semantics';
import type { Expression } from '../../../syntax/tree';
import { refuse } from '../../refusal';
import type { Flow } from './flow';
import type { ArrayLoss } from './guards';
import { nestedArraysOf } from './nested';
import { isArrayFromOutside, mayHoldNullElement } from './null-elements';
import { riskOfExpression, sourcesOf, type NullArrayRisk } from './values';

/** A value that is about to be stored: what computes it, whether it can be a NULL array, and where it goes from there. */
export interface StoredValue {
  column: string;
  expressions: Expression[];
  risk: NullArrayRisk;
  flow: Flow;
}

/** Returns the ways in which storing would change a value. Refuses an array inside a struct, which a flag cannot protect. */
export function arrayLossesOf(semantics: Semantics, value: StoredValue, nested = nestedArraysOf(semantics, value)): ArrayLoss[] {
  const { column, expressions, risk, flow } = value;
  if (nested[0]) refuse('null-array', nested[0].problem);
  const hasNullElements = sourcesOf(semantics, expressions).some(
    (origin) => mayHoldNullElement(semantics, origin) || isArrayFromOutside(semantics, origin),
  );
  return hasNullElements || flow.mustKeepNull(risk) ? [{ column, hasNullElements }] : [];
}

export function arrayLossesOfExpression(semantics: Semantics, column: string, expression: Expression, flow: Flow): ArrayLoss[] {
  return arrayLossesOf(semantics, { column, expressions: [expression], risk: riskOfExpression(semantics, expression), flow });
}
