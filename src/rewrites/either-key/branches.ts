import type { SelectScope, Semantics } from '../../semantics/semantics';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { equalitiesOf } from '../joins/keys';
import { passableBranchesOf } from '../joins/orders';
import { opposite, pairingsIn, sourceOf, type Pairing, type Side } from '../joins/pairing';
import type { SafeText } from '../joins/safe-text';

/** One way for a pair to match. */
export interface Branch {
  /** The branch's terms. Empty for a value of an `IN` list, which is fully described by its key. */
  terms: Expression[];
  keys: Record<Side, Expression>[];
}

/** A join with a term that holds where any of several equalities does. */
export interface EitherJoin extends Pairing {
  term: Expression;
  branches: Branch[];
}

export function eitherJoinsIn(semantics: Semantics, selects?: SelectScope[]): EitherJoin[] {
  return pairingsIn(semantics, selects).flatMap((pairing) => {
    const found = pairing.terms
      .map((term) => ({
        ...pairing,
        term,
        branches: termsOf(term, 'OR').flatMap((branch) => branchesOf(semantics, pairing, branch)),
      }))
      .filter(({ branches }) => branches.some(({ keys }) => keys.length > 0) && !shareKey(semantics, branches));
    return found.find(({ branches }) => branches.every(({ keys }) => keys.length > 0)) ?? found.slice(0, 1);
  });
}

function branchesOf(semantics: Semantics, pairing: Pairing, branch: Expression): Branch[] {
  const test = unparenthesized(branch);
  const [array] = test.kind === 'in' && test.form === 'unnest' ? test.values : [];
  const values =
    test.kind === 'in' && test.form === 'list' ? test.values : array?.kind === 'array' && !array.type ? array.elements : [];
  if (test.kind === 'in' && test.operator === 'IN' && !test.negated && values.length > 0) {
    const side = sourceOf(semantics, pairing, test.operand);
    if ((side === 'left' || side === 'right') && values.every((value) => sourceOf(semantics, pairing, value) === opposite(side)))
      return values.map((value) => ({
        terms: [],
        keys: [side === 'left' ? { left: test.operand, right: value } : { left: value, right: test.operand }],
      }));
  }
  const branchOf = (terms: Expression[]): Branch => ({ terms, keys: equalitiesOf(semantics, pairing, terms) });
  // A pair that passes a `CASE` or an `IF` passes one of its branches, and still meets the user's own condition.
  const cases = test.kind === 'logical' ? [] : passableBranchesOf(semantics.script.text, test).map(branchOf);
  return cases.length > 0 && cases.every(({ keys }) => keys.length > 0) ? cases : [branchOf(termsOf(branch, 'AND'))];
}

/** BigQuery hashes an equality that every branch has, and `a.k = b.k OR (a.k IS NULL AND b.k IS NULL)` too. */
function shareKey(semantics: Semantics, branches: Branch[]): boolean {
  const keyed = branches
    .flatMap(({ keys }) => keys)
    .flatMap(({ left, right }) => [left, right].map((value) => semantics.signatureOf(value)));
  const isNullTest = (term: Expression): boolean => {
    const test = unparenthesized(term);
    return test.kind === 'is' && !test.negated && keyed.includes(semantics.signatureOf(test.operand));
  };
  const [first = [], ...others] = branches
    .filter(({ terms }) => terms.length < 2 || !terms.every(isNullTest))
    .map(({ keys }) => keys.map(({ left, right }) => `${semantics.signatureOf(left)} = ${semantics.signatureOf(right)}`));
  return first.some((key) => others.every((keys) => keys.includes(key)));
}

/** The terms of a branch, for use away from the join. */
export function termsOfBranch(safe: SafeText, { terms, keys }: Branch): string[] {
  return terms.length > 0
    ? terms.map((term) => safe.ofTerm(term))
    : keys.map(({ left, right }) => `${safe.of(left)} = ${safe.of(right)}`);
}
