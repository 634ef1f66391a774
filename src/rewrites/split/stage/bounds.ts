import { termsOf, unparenthesized } from '../../../syntax/predicates';
import { textOf } from '../../../syntax/range';
import type { Input, NameUse } from '../../../semantics/scope/model';
import type { Expression } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { traitsOfCall } from '../analysis/calls';
import { comparedOperands, COMPARISONS } from '../analysis/null-rejection';
import { haveOneType, type Key } from '../analysis/equalities';
import type { Semantics } from '../../../semantics/semantics';
import type { Fragment } from '../../../syntax/fragment';

/** A condition that compares one column with constants, such as `DATE(ts) >= '2024-01-01'`. It rejects NULL. */
export interface Bound {
  node: Expression;
  use: NameUse;
  /** What is compared: the column, and before it `DATE(column)` if that is how it is written. */
  operands: Expression[];
  constants: Expression[];
  /** The items, such as `DATE(ts) AS day`, that compute the tested column from an input's. The last reads the input. */
  through: Expression[];
}

const DATE_FUNCTION = /^(CURRENT_|PARSE_)?(DATE|DATETIME|TIMESTAMP)(_\w+)?$/;
const PRUNING_FUNCTION = /^(DATE|DATETIME|TIMESTAMP)(_(TRUNC|ADD|SUB|DIFF))?$|^FORMAT_(DATE|DATETIME|TIMESTAMP)$/;

/** `isConstant` says which names do not vary with the row. */
export function boundOf(semantics: Semantics, node: Expression, isConstant: (use: NameUse) => boolean): Bound | undefined {
  const inner = unparenthesized(node);
  const uses = semantics.usesIn(inner).filter((candidate) => !isConstant(candidate));
  const tests = termsOf(inner, 'OR').map(unparenthesized);
  const [use] = uses;
  const isOneColumn = new Set(uses.map(({ path }) => semantics.signatureOf(path))).size === 1 && uses.length === tests.length;
  if (!use || !isOneColumn || !['column', 'alias'].includes(use.kind) || !isRepeatable(semantics, inner)) return undefined;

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

/** The one name in an item, where the item is that name or a date function of it. */
export function passedName(semantics: Semantics, item: Expression): NameUse | undefined {
  const [use, another] = semantics.usesIn(item);
  return !another && isDateOf(item, use) && isRepeatable(semantics, item) ? use : undefined;
}

export function signatureOfBound(semantics: Semantics, { node, through }: Bound, nameInput?: (input: Input) => string): string {
  return [node, ...through].map((part) => semantics.signatureOf(part, nameInput)).join(' of ');
}

/** The condition with `key` in the place of one of its operands. */
export function boundOn(semantics: Semantics, { node, through }: Bound, operand: Expression, key: Key): Fragment {
  const value = through.reduceRight(
    (text, item) =>
      substituted(
        item,
        semantics.usesIn(item).map(({ path }) => path),
        text,
      ),
    key.text,
  );
  const places: Expression[] = findAll(node, operand.kind).filter(
    (other) => semantics.usesIn(other).length > 0 && semantics.signatureOf(other) === semantics.signatureOf(operand),
  );
  const text = substituted(node, places, value);
  return node.kind === 'logical' ? ['(', ...text, ')'] : text;
}

function substituted(node: Expression, places: Expression[], text: Fragment): Fragment {
  const starts = [node.start, ...places.map(({ end }) => end)];
  return starts.flatMap((start, index) => [{ start, end: places[index]?.start ?? node.end }, ...(places[index] ? text : [])]);
}

/** Whether an expression is the name itself or one of the date functions of it that BigQuery prunes by. NULL gives NULL. */
function isDateOf(expression: Expression, use: NameUse | undefined): boolean {
  const inner = unparenthesized(expression);
  if (inner.kind === 'extract' || (inner.kind === 'cast' && inner.type.name === 'DATE')) return isDateOf(inner.operand, use);
  return inner.kind === 'call'
    ? PRUNING_FUNCTION.test(inner.name) && inner.args.some((arg) => isDateOf(arg, use))
    : inner === use?.path;
}

function isRepeatable(semantics: Semantics, node: Expression): boolean {
  const traits = findAll(node, 'call').map((call) => ({ ...traitsOfCall(call, semantics.script), over: call.over }));
  return (
    findAll(node, 'subquery').length === 0 &&
    traits.every(({ isRandom, isUserDefined, aggregates, over }) => !isRandom && !isUserDefined && aggregates === 'no' && !over)
  );
}

/**
 * Whether a bound on one key holds for a key that equals it. It may not where one ignores case, so without table
 * metadata only numbers and dates are carried, and the parameters and variables of columns named like a date.
 */
export function carries(semantics: Semantics, { use, constants }: Bound, keys: Key[]): boolean {
  if (keys.every(({ metadata }) => metadata)) return haveOneType(keys);
  const isNumberOrDate = (constant: Expression): boolean => {
    const inner = unparenthesized(constant);
    if (inner.kind === 'literal') return inner.type !== 'STRING' || /^.[\d-]+.$/.test(textOf(semantics.script.text, inner));
    if (inner.kind === 'call') return DATE_FUNCTION.test(inner.name) || inner.name === 'FORMAT_DATE';
    if (inner.kind === 'binary' || inner.kind === 'unary') return ['+', '-', '*', '/'].includes(inner.operator);
    return (
      semantics.useOf(inner)?.kind === 'clock' ||
      /(^|_)(date|day|dt|ds|ts|time|timestamp|month|at|suffix)(_|$)|_partition/.test(use.name.key)
    );
  };
  return constants.every(isNumberOrDate);
}
