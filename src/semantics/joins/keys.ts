import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { isConstant, isConstantColumn } from '../constants';
import { isNeverTrue } from '../filters/empty-reads';
import { readsTable } from '../readers';
import { soleOwner, type Input, type Owner, type Scope, type UsingColumn } from '../scope/model';
import type { Semantics } from '../semantics';
import { spatialTestOf } from './spatial';

export interface Keys {
  /** The inputs that an expression may read. */
  inputsOf: (expression: Expression) => Input[];
  /** The inputs that BigQuery can join by a condition without comparing every pair. */
  tiedBy: (condition: Expression, isOuter: boolean) => Input[];
}

/** Finds join keys among the inputs of some scopes. A name with several possible owners ties them all, to avoid a false alarm. */
export function keysAmong(semantics: Semantics, scopes: Scope[], countsSpatial: boolean): Keys {
  const all = scopes.flatMap(({ inputs }) => inputs);
  const isAmong = (input: Input | undefined): boolean => input !== undefined && scopes.includes(input.scope);
  // A name that may be a subquery's own, or is a variable, ties nothing.
  const ownersIn = (expression: Expression): Owner[] =>
    semantics
      .usesIn(expression)
      .filter(({ kind, owner }) => kind !== 'variable' && isAmong(owner.inputs[0]))
      .map(({ owner }) => owner);
  const inputsOf = (expression: Expression): Input[] =>
    semantics.script.isTemplate && findAll(expression, 'template').length > 0
      ? all
      : ownersIn(expression).flatMap(({ inputs }) => inputs.filter(isAmong));
  const soleOwnerOf = (operand: Expression): Input | undefined => {
    const use = operand.kind === 'path' ? semantics.useOf(operand) : undefined;
    const input = use?.kind === 'column' ? soleOwner(use.owner) : undefined;
    return isAmong(input) ? input : undefined;
  };
  const tiedBy = (condition: Expression, isOuter: boolean): Input[] => {
    const test = unparenthesized(condition);
    if (test.kind === 'template' || isNeverTrue(semantics, test)) return all;
    if (test.kind === 'logical' && test.operator === 'OR') return tiedByEveryBranch(test, isOuter);
    const spatial = countsSpatial && !isOuter ? spatialTestOf(test) : undefined;
    const operands = spatial ? spatial.shapes.concat(spatial.distance ?? []) : comparedForEquality(test);
    if (operands.length === 0) return [];
    // Most conditions compare one column of each of two inputs.
    const [one, other] = spatial ? [] : operands.map(soleOwnerOf);
    if (one && other && one !== other) return constantKeyIn(semantics, test) ? [] : [one, other];
    const [first = [], second = []] = operands.map(inputsOf);
    // `a.k = COALESCE(b.k, a.k)` cannot be hashed, and a spatial join needs a constant distance.
    const [inFirst = [], inSecond = [], inDistance = []] = operands.map((operand) =>
      ownersIn(operand).flatMap((owner) => soleOwner(owner) ?? []),
    );
    const isMixed = inFirst.some((input) => inSecond.includes(input)) || inDistance.length > 0;
    const isKey = first.length > 0 && second.length > 0 && !isMixed && (spatial !== undefined || !constantKeyIn(semantics, test));
    return isKey ? [...first, ...second] : [];
  };
  // `a.k = b.k OR (a.k IS NULL AND b.k IS NULL)` is an equality too, as is one that every branch repeats.
  const tiedByEveryBranch = (test: Expression, isOuter: boolean): Input[] => {
    if (nullSafeKeyIn(semantics, test)?.isPlain === false) return [];
    const isNullTest = (term: Expression): boolean => {
      const inner = unparenthesized(term);
      return inner.kind === 'is' && !inner.negated;
    };
    const branches = termsOf(test, 'OR').map((branch) => termsOf(branch, 'AND'));
    const [first = [], ...others] = branches.filter((terms) => terms.length < 2 || !terms.every(isNullTest));
    const spelling = (term: Expression): string =>
      semantics.textOf(unparenthesized(term)).toLowerCase().replace(/\s/g, '').split('=').sort().join();
    return first
      .filter((term) => others.every((terms) => terms.some((other) => spelling(other) === spelling(term))))
      .flatMap((term) => tiedBy(term, isOuter));
  };
  return { inputsOf, tiedBy };
}

export function comparedForEquality(test: Expression): Expression[] {
  if (test.kind === 'binary' && ['=', 'IS NOT DISTINCT FROM'].includes(test.operator)) return [test.left, test.right];
  if (test.kind === 'in' && test.operator === 'IN' && !test.negated && test.form === 'list' && test.values.length === 1)
    return [test.operand, ...test.values];
  return [];
}

/**
 * Returns the side of an equality that is the same in all of a table's rows, as after `SELECT 1 AS one, …`. A single row of
 * settings does not count, because joining it only filters.
 */
export function constantKeyIn(semantics: Semantics, test: Expression): Expression | undefined {
  return comparedForEquality(unparenthesized(test)).find(
    (operand) => isConstant(semantics, operand) && readsTable(semantics, [...semantics.ownersIn(operand)]),
  );
}

export function isConstantUsing(semantics: Semantics, { name, left, right }: UsingColumn): boolean {
  return [left, right].some((owner) => isConstantColumn(semantics, owner, name.key) && readsTable(semantics, owner.inputs));
}

/** An equality under which two NULLs match. */
export interface NullSafeKey {
  term: Expression;
  operands: [Expression, Expression];
  /** Whether it is `IS NOT DISTINCT FROM`, under which two NaNs match too. Otherwise it is `a = b OR (a IS NULL AND b IS NULL)`. */
  isOperator: boolean;
  /** Whether both operands are bare columns. Only then does BigQuery take the `OR` for a key. */
  isPlain: boolean;
}

export function nullSafeKeyIn(semantics: Semantics, term: Expression): NullSafeKey | undefined {
  const test = unparenthesized(term);
  const keyOf = (left: Expression, right: Expression, isOperator: boolean): NullSafeKey => ({
    term,
    operands: [left, right],
    isOperator,
    isPlain: [left, right].every((operand) => /^(path|template)$/.test(unparenthesized(operand).kind)),
  });
  const negated = test.kind === 'unary' && test.operator === 'NOT' ? unparenthesized(test.operand) : undefined;
  if (negated?.kind === 'binary' && negated.operator === 'IS DISTINCT FROM') return keyOf(negated.left, negated.right, true);
  if (test.kind === 'binary' && test.operator === 'IS NOT DISTINCT FROM') return keyOf(test.left, test.right, true);

  const branches = termsOf(test, 'OR').map(unparenthesized);
  const equality = branches.length === 2 ? branches.find((branch) => branch.kind === 'binary') : undefined;
  if (equality?.operator !== '=') return undefined;
  const tested = termsOf(branches[1 - branches.indexOf(equality)], 'AND')
    .map(unparenthesized)
    .map((each) => (each.kind === 'is' && each.test === 'NULL' && !each.negated ? semantics.signatureOf(each.operand) : ''));
  const compared = [equality.left, equality.right].map((operand) => semantics.signatureOf(operand));
  return tested.sort().join('\n') === compared.sort().join('\n') ? keyOf(equality.left, equality.right, false) : undefined;
}
