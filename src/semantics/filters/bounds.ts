import type { Fragment } from '../../syntax/fragment';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Call, Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import type { Input, NameUse } from '../scope/model';
import type { Semantics } from '../semantics';
import { comparedOperands, COMPARISONS } from './null-rejection';

/** A condition that compares one column with constants, such as `DATE(ts) >= '2024-01-01'`. It rejects NULL. */
export interface Bound {
  node: Expression;
  use: NameUse;
  /** The values that can be replaced in the condition: `DATE(column)` if it is written so, and then the column. */
  operands: Expression[];
  constants: Expression[];
  /** The items, such as `DATE(ts) AS day`, that compute the tested column from an input's. The last reads the input. */
  through: Expression[];
  /** Whether it was pushed through a set operation as a test of dates. It may then be wrong for a text column. */
  isForDatesOnly?: boolean;
}

const PRUNING_FUNCTION = /^(DATE|DATETIME|TIMESTAMP)(_(TRUNC|ADD|SUB|DIFF))?$|^FORMAT_(DATE|DATETIME|TIMESTAMP)$/;

/** `isConstant` says which names do not vary with the row. */
export function boundOf(semantics: Semantics, node: Expression, isConstant: (use: NameUse) => boolean): Bound | undefined {
  const inner = unparenthesized(node);
  const uses = semantics.usesIn(inner).filter((candidate) => !isConstant(candidate));
  const tests = termsOf(inner, 'OR').map(unparenthesized);
  const [use] = uses;
  const isOneColumn = new Set(uses.map(({ path }) => semantics.signatureOf(path))).size === 1 && uses.length === tests.length;
  if (!use || !isOneColumn || !['column', 'alias'].includes(use.kind) || !isPlain(semantics, inner)) return undefined;

  const compared = tests.flatMap((test, index) => {
    const isComparison = test.kind !== 'binary' || COMPARISONS.includes(test.operator);
    return (isComparison ? comparedOperands(test).find((side) => isDateOf(side, uses[index])) : undefined) ?? [];
  });
  const [operand] = compared;
  if (!operand || compared.length < tests.length) return undefined;
  const isWrittenOneWay = compared.every((other) => semantics.signatureOf(other) === semantics.signatureOf(operand));
  const others = tests.flatMap((test) =>
    test.kind === 'between' ? [test.low, test.high] : test.kind === 'in' ? test.values : comparedOperands(test),
  );
  return {
    node: inner,
    use,
    operands: [...new Set(isWrittenOneWay ? [unparenthesized(operand), use.path] : [use.path])],
    constants: others.filter((other) => !compared.includes(other)),
    through: [],
  };
}

/** Returns the only name in an item, if the item is that name or a date function of it. */
export function passedName(semantics: Semantics, item: Expression): NameUse | undefined {
  const [use, another] = semantics.usesIn(item);
  return !another && isDateOf(item, use) && isPlain(semantics, item) ? use : undefined;
}

export function signatureOfBound(semantics: Semantics, { node, through }: Bound, nameInput?: (input: Input) => string): string {
  return [node, ...through].map((part) => semantics.signatureOf(part, nameInput)).join(' of ');
}

/** Writes the condition with `key` in place of one of its operands. */
export function boundOn(semantics: Semantics, { node, through }: Bound, operand: Expression, key: Fragment): Fragment {
  const value = through.reduceRight(
    (text, item) =>
      substituted(
        item,
        semantics.usesIn(item).map(({ path }) => path),
        text,
      ),
    key,
  );
  const places: Expression[] = findAll(node, operand.kind).filter(
    (other) => semantics.usesIn(other).length > 0 && semantics.signatureOf(other) === semantics.signatureOf(operand),
  );
  const text = substituted(node, places, value);
  return node.kind === 'logical' ? ['(', ...text, ')'] : text;
}

/** The functions that a bound puts around one of its operands: for each term of an `OR`, from the innermost outward. */
export function functionsAround(semantics: Semantics, { node, through }: Bound, operand: Expression): Expression[][] {
  const around = (root: Expression, isValue: (part: Expression) => boolean): Expression[][] => {
    const inner = unparenthesized(root);
    if (isValue(inner)) return [[]];
    if (inner.kind !== 'call' && inner.kind !== 'cast' && inner.kind !== 'extract') return [];
    const parts = inner.kind === 'call' ? inner.args : [inner.operand];
    return parts.flatMap((part) => around(part, isValue)).map((functions) => [...functions, inner]);
  };
  const passed = through.toReversed().flatMap((item) => around(item, (part) => part.kind === 'path').flat());
  const signature = semantics.signatureOf(operand);
  return termsOf(node, 'OR')
    .flatMap((test) => comparedOperands(unparenthesized(test)))
    .flatMap((side) => around(side, (part) => semantics.signatureOf(part) === signature))
    .map((functions) => [...passed, ...functions]);
}

function substituted(node: Expression, places: Expression[], text: Fragment): Fragment {
  const starts = [node.start, ...places.map(({ end }) => end)];
  return starts.flatMap((start, index) => [{ start, end: places[index]?.start ?? node.end }, ...(places[index] ? text : [])]);
}

/** Whether an expression is the name itself, or a date function of it that allows pruning. Each returns NULL for NULL. */
function isDateOf(expression: Expression, use: NameUse | undefined): boolean {
  const inner = unparenthesized(expression);
  if (inner.kind === 'extract' || (inner.kind === 'cast' && inner.type.name === 'DATE')) return isDateOf(inner.operand, use);
  return inner.kind === 'call'
    ? PRUNING_FUNCTION.test(inner.name) && inner.args.some((arg) => isDateOf(arg, use))
    : inner === use?.path;
}

function isPlain(semantics: Semantics, node: Expression): boolean {
  const isScalar = (call: Call): boolean => {
    const { isRandom, isUserDefined, aggregates } = semantics.traitsOf(call);
    return !isRandom && !isUserDefined && aggregates === 'no' && !call.over;
  };
  return findAll(node, 'subquery').length === 0 && findAll(node, 'call').every(isScalar);
}
