import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { differenceIn, isNullWith, ordersIn, type Order } from './orders';
import { opposite, sourceOf, type Pairing, type Side } from './pairing';

/** A value of one side of a join. */
export interface Value {
  node: Expression;
  /** Where `node` is a `RANGE`, the function that gives the value. */
  bound?: 'RANGE_START' | 'RANGE_END';
  side: Side;
  /** Whether the side is only inferred, from the name or template that it is compared with. */
  isSideInferred: boolean;
  /** Whether its being NULL or NaN lets a pair pass, whatever the other value is. */
  isOpen: boolean;
}

/** A length along the compared values. */
export interface Distance {
  amount: Expression;
  sign: 1 | -1;
  /** The date part that it counts. Without one, a date counts days. */
  part?: string;
  /** Whether it limits a `_DIFF` function, which drops up to one part. */
  isRounded: boolean;
}

/** What a term implies of every pair that passes it: `small <= large + distance`. */
export interface Limit {
  term: Expression;
  small: Value;
  large: Value;
  distance?: Distance;
  /** The other operands of the comparison, such as the third operand of a `BETWEEN`, which can widen the type. */
  compared: Expression[];
}

/** The limits that a join's terms put on one side's values by the other's. */
export function limitsOf(semantics: Semantics, pairing: Pairing, terms = pairing.terms): Limit[] {
  const orders = terms.flatMap((term) => ordersIn(semantics, term, false).map((order) => ({ term, order })));
  const limitsBy = (inferred: Value[]): Limit[] =>
    orders.flatMap(({ term, order }) => limitsIn(semantics, pairing, term, order, inferred));
  const limits = limitsBy([]);
  // In `x >= r.lo AND x <= hi`, the first term places `x`, which then places `hi`.
  const inferred = limits.flatMap(({ small, large }) => [small, large]).filter(({ isSideInferred }) => isSideInferred);
  return inferred.length > 0 ? limitsBy(inferred) : limits;
}

function limitsIn(semantics: Semantics, pairing: Pairing, term: Expression, order: Order, inferred: Value[]): Limit[] {
  const { small, large, isNegated, escapes } = order;
  const sourceIn = (node: Expression): ReturnType<typeof sourceOf> => sourceOf(semantics, pairing, node);
  const between = (low: Expression, high: Expression, distance?: Distance): Limit[] => {
    const [first, second] = [low, high].map(
      (node) =>
        inferred.find((value) => semantics.signatureOf(value.node) === semantics.signatureOf(node))?.side ?? sourceIn(node),
    );
    const side =
      first === 'left' || first === 'right'
        ? first
        : first === 'unsure' && (second === 'left' || second === 'right')
          ? opposite(second)
          : undefined;
    if (!side || (second !== opposite(side) && second !== 'unsure')) return [];
    const isOpen = (node: Expression): boolean => isNegated || escapes.some((value) => isNullWith(semantics, node, value));
    const valueOf = (node: Expression, own: Side): Value => ({
      node,
      side: own,
      isSideInferred: sourceIn(node) === 'unsure',
      isOpen: isOpen(node),
    });
    // An escape must leave one of the two NULL, which the first argument of an `IFNULL` need not be.
    const isCovered = escapes.every((value) => isNullWith(semantics, low, value) || isNullWith(semantics, high, value));
    return isCovered
      ? [
          {
            term,
            small: valueOf(low, side),
            large: valueOf(high, opposite(side)),
            distance,
            compared: distance ? [low, high] : order.compared,
          },
        ]
      : [];
  };
  const apart = (difference: Expression, bound: Expression, sign: 1 | -1): Limit[] => {
    const absolute = sign === 1 && difference.kind === 'call' && difference.name === 'ABS' ? difference.args[0] : undefined;
    const found = differenceIn(absolute ?? difference);
    // An escape may be the bound itself, and NaN passes a negated test at any distance.
    if (!found || isNegated || escapes.length > 0 || !['constant', 'left', 'right'].includes(sourceIn(bound))) return [];
    const { from, to, part } = found;
    const distance: Distance =
      bound.kind === 'interval'
        ? { amount: bound.operand, sign, part: bound.part, isRounded: false }
        : { amount: bound, sign, part, isRounded: part !== undefined };
    return [...(sign === 1 ? between(from, to, distance) : []), ...(sign === -1 || absolute ? between(to, from, distance) : [])];
  };
  const direct = between(small, large);
  if (direct.length > 0) return direct;
  const [low, high] = [small, large].map((end) => (sourceIn(end) === 'mixed' ? unlessNull(semantics, end) : undefined));
  if (low ?? high)
    return limitsIn(
      semantics,
      pairing,
      term,
      {
        ...order,
        small: low ?? small,
        large: high ?? large,
        escapes: [...escapes, ...[low ?? [], high ?? []].flat()],
      },
      inferred,
    );
  const partsOf = (end: Expression, name: string): Expression[] =>
    end.kind === 'call' && end.name === name && !isNegated && sourceIn(end) === 'mixed' ? end.args.map(unparenthesized) : [end];
  const [lows, highs] = [partsOf(small, 'GREATEST'), partsOf(large, 'LEAST')];
  if (lows.length + highs.length > 2) return lows.flatMap((one) => highs.flatMap((other) => between(one, other)));
  // In `x <= lo + n`, the length can be of the same side as `x`.
  const lengthened = (end: Expression, direction: 1 | -1): Limit[] => {
    const shift = !isNegated && escapes.length === 0 && sourceIn(end) === 'mixed' ? shiftIn(end) : undefined;
    if (!shift || !['left', 'right'].includes(sourceIn(shift.distance.amount))) return [];
    const distance: Distance = { ...shift.distance, sign: shift.distance.sign === direction ? 1 : -1 };
    const found = direction === 1 ? between(small, shift.base, distance) : between(shift.base, large, distance);
    return found.map((limit) => ({ ...limit, compared: [...limit.compared, ...order.compared] }));
  };
  const differences = [...apart(small, large, 1), ...apart(large, small, -1)];
  return differences.length > 0 ? differences : [...lengthened(large, 1), ...lengthened(small, -1)];
}

/** The value that an expression has unless that is NULL. So `x <= IFNULL(hi, x)` is `hi IS NULL OR x <= hi`, or narrower. */
function unlessNull(semantics: Semantics, expression: Expression): Expression | undefined {
  const args = (
    expression.kind === 'call'
      ? expression.args
      : expression.kind === 'case' && !expression.operand
        ? [...expression.conditions, ...expression.results]
        : []
  ).map(unparenthesized);
  const [test, ...results] = args;
  if (expression.kind === 'call' && expression.name !== 'IF')
    return /^(IFNULL|COALESCE)$/.test(expression.name) ? test : undefined;
  const value = test?.kind === 'is' && test.test === 'NULL' && results.length === 2 ? results[test.negated ? 0 : 1] : undefined;
  return value && test?.kind === 'is' && semantics.signatureOf(test.operand) === semantics.signatureOf(value) ? value : undefined;
}

/** `base + n`, `base - INTERVAL n DAY` or `DATE_ADD(base, INTERVAL n DAY)`. With `isTurned`, `n + base`. */
export function shiftIn(value: Expression, isTurned = false): { base: Expression; distance: Distance } | undefined {
  const isCall = value.kind === 'call' && /^(DATE|DATETIME|TIMESTAMP)_(ADD|SUB)$/.test(value.name);
  const operands =
    value.kind === 'binary' && /^[-+]$/.test(value.operator) ? [value.left, value.right] : isCall ? value.args : [];
  const isTaken = value.kind === 'binary' ? value.operator === '-' : isCall && value.name.endsWith('SUB');
  const [base, added] = (isTurned ? operands.toReversed() : operands).map(unparenthesized);
  if (!base || !added || (isTurned && isTaken)) return undefined;
  const [amount, part] = added.kind === 'interval' ? [added.operand, added.part] : [added];
  return { base, distance: { amount, part, sign: isTaken ? -1 : 1, isRounded: false } };
}
