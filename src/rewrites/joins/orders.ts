import type { Semantics } from '../../semantics/semantics';
import { assertedBy, inequalityIn, isBoolean, termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';

/** `small <= large` of any two expressions, or with `isNegated` only that `small > large` is false, as it is of NaN. */
export interface Order {
  small: Expression;
  large: Expression;
  isNegated: boolean;
  /** The operands whose being NULL lets a pair pass. */
  escapes: Expression[];
  compared: Expression[];
}

/** The orders that hold wherever a condition is true, or with `isNegated` false. */
export function ordersIn(semantics: Semantics, condition: Expression, isNegated: boolean): Order[] {
  const { text } = semantics.script;
  const test = isNegated ? unparenthesized(condition) : assertedBy(text, condition);
  const order = (small: Expression, large: Expression): Order => ({
    small: unparenthesized(small),
    large: unparenthesized(large),
    isNegated,
    escapes: [],
    compared: [small, large],
  });
  const within = (point: Expression, low: Expression, high: Expression): Order[] =>
    [order(low, point), order(point, high)].map((each) => ({ ...each, isNegated: false, compared: [point, low, high] }));
  const [orNull, fallback] = test.kind === 'call' && /^(IFNULL|COALESCE)$/.test(test.name) ? test.args.map(unparenthesized) : [];
  // `IFNULL(x < hi, TRUE)` passes where either is NULL.
  if (!isNegated && orNull && inequalityIn(orNull) && isBoolean(text, fallback, true))
    return ordersIn(semantics, orNull, false).map((each) => ({ ...each, escapes: [each.small, each.large] }));
  if (test.kind === 'unary' && test.operator === 'NOT') return ordersIn(semantics, test.operand, !isNegated);
  if (test.kind === 'between') return test.negated === isNegated ? within(test.operand, test.low, test.high) : [];
  if (test.kind === 'in') {
    // Without a step of its own, the array counts up.
    const [array] =
      test.form === 'unnest' && test.operator === 'IN' && !test.negated && !isNegated ? test.values.map(unparenthesized) : [];
    const [low, high, step] = array?.kind === 'call' && /^GENERATE_(DATE_)?ARRAY$/.test(array.name) ? array.args : [];
    const isUpward = !step || /^(INTERVAL\s+)?[1-9]\d*(\s+\w+)?$/i.test(semantics.textOf(step));
    return low && high && isUpward ? within(test.operand, low, high) : [];
  }
  if (test.kind === 'binary') {
    const { operator, left, right } = test;
    const [bucket, number] = semantics.textOf(left) === '1' ? [unparenthesized(right), left] : [unparenthesized(left), right];
    const [point, ends] = bucket.kind === 'call' && bucket.name === 'RANGE_BUCKET' ? bucket.args : [];
    const [low, high, third] = ends?.kind === 'array' ? ends.elements : [];
    if (operator === '=' && !isNegated && point && low && high && !third && semantics.textOf(number) === '1')
      return within(point, low, high);
    if (operator === '=' && !isNegated)
      return (differenceIn(left) ?? differenceIn(right)) ? [order(left, right), order(right, left)] : [];
    const { small, large } = inequalityIn(test) ?? {};
    if (!small || !large) return [];
    return [isNegated ? order(large, small) : order(small, large)];
  }
  if (test.kind === 'logical' && (test.operator === 'AND') !== isNegated)
    return test.operands.flatMap((operand) => ordersIn(semantics, operand, isNegated));
  return isNegated ? [] : ordersInAll(semantics, passableBranchesOf(text, test));
}

/** Some terms of which one must hold, however that is spelled. Each branch is a list of terms that hold together. */
export function passableBranchesOf(text: string, test: Expression): Expression[][] {
  return branchesOf(test).filter((terms) => !terms.some((term) => isBoolean(text, term, false)));
}

function branchesOf(test: Expression): Expression[][] {
  if (test.kind === 'logical') return termsOf(test, 'OR').map((branch) => termsOf(branch, 'AND'));
  const [conditions, results] =
    test.kind === 'case' && !test.operand
      ? [test.conditions, test.results]
      : test.kind === 'call' && test.name === 'IF'
        ? [test.args.slice(0, 1), test.args.slice(1)]
        : [[], []];
  return results.map((result, index) => [...termsOf(conditions[index], 'AND'), ...termsOf(result, 'AND')]);
}

/** The orders that every branch has, or makes up for by an operand that is NULL: `hi IS NULL OR x < hi`. */
function ordersInAll(semantics: Semantics, branches: Expression[][]): Order[] {
  const orders = branches.map((terms) => terms.flatMap((term) => ordersIn(semantics, term, false)));
  const nulls = branches.map((terms) =>
    terms
      .map(unparenthesized)
      .flatMap((term) => (term.kind === 'is' && term.test === 'NULL' && !term.negated ? term.operand : [])),
  );
  const isSame = (one: Expression, other: Expression): boolean => semantics.signatureOf(one) === semantics.signatureOf(other);
  return orders.flat().flatMap((order, index, all) => {
    const isTwin = (other: Order): boolean => isSame(other.small, order.small) && isSame(other.large, order.large);
    if (all.findIndex(isTwin) < index) return [];
    const escapes = orders.map((own, branch) =>
      own.some(isTwin)
        ? []
        : nulls[branch]?.filter((value) => [order.small, order.large].some((operand) => isNullWith(semantics, operand, value))),
    );
    const isImplied = orders.every((own, branch) => own.some(isTwin) || (escapes[branch]?.length ?? 0) > 0);
    const twins = all.filter(isTwin);
    return isImplied
      ? {
          ...order,
          isNegated: twins.some((twin) => twin.isNegated),
          compared: twins.flatMap((twin) => twin.compared),
          escapes: [...twins.flatMap((twin) => twin.escapes), ...escapes.flatMap((each) => each ?? [])],
        }
      : [];
  });
}

/** Whether an expression is NULL wherever a part of it is. */
export function isNullWith(semantics: Semantics, whole: Expression, part: Expression): boolean {
  const inner = unparenthesized(whole);
  if (semantics.signatureOf(inner) === semantics.signatureOf(part)) return true;
  const isStrictCall = inner.kind === 'call' && /^((DATE|DATETIME|TIMESTAMP)(_(TRUNC|ADD|SUB))?|UNIX_\w+)$/.test(inner.name);
  const operands =
    inner.kind === 'cast'
      ? [inner.operand]
      : inner.kind === 'binary' && /^[-+]$/.test(inner.operator)
        ? [inner.left, inner.right]
        : isStrictCall
          ? inner.args.slice(0, 1)
          : [];
  return operands.some((operand) => isNullWith(semantics, operand, part));
}

/** `a - b`, or a `_DIFF` function. */
export function differenceIn(expression: Expression): { from: Expression; to: Expression; part?: string } | undefined {
  const inner = unparenthesized(expression);
  if (inner.kind === 'binary' && inner.operator === '-')
    return { from: unparenthesized(inner.left), to: unparenthesized(inner.right) };
  const [from, to, part] = inner.kind === 'call' && /^(DATE|DATETIME|TIMESTAMP)_DIFF$/.test(inner.name) ? inner.args : [];
  const word = part?.kind === 'keyword' ? part.word : part?.kind === 'call' && part.name === 'WEEK' ? part.name : undefined;
  return from && to && word ? { from: unparenthesized(from), to: unparenthesized(to), part: word } : undefined;
}
