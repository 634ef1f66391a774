import type { Fragment } from '../../syntax/fragment';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Call, Expression, Node } from '../../syntax/tree';
import { findAll, walk } from '../../syntax/walk';
import { resultOf } from '../functions';
import type { Input, NameUse } from '../scope/model';
import type { Semantics } from '../semantics';
import { literalIn } from '../types/supertype';
import { areSameType, formatType, MOMENTS, type SqlType } from '../types/type';
import { comparedOperands, COMPARISONS } from './null-rejection';

/** A condition that compares one column with constants, such as `DATE(ts) >= '2024-01-01'`. It rejects NULL. */
export interface Bound {
  node: Expression;
  use: NameUse;
  /** What is compared: the column, and before it `DATE(column)` if that is how it is written. */
  operands: Expression[];
  constants: Expression[];
  /** The items, such as `DATE(ts) AS day`, that compute the tested column from an input's. The last reads the input. */
  through: Expression[];
  /** It has crossed to a column of unknown type, which is taken for a date because its constants are spelled as dates. */
  assumesDate?: boolean;
}

const DAY_PARTS = /^(DAY\w*|(ISO)?(WEEK|YEAR)|MONTH|QUARTER)$/;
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

/** The one name in an item, where the item is that name or a date function of it. */
export function passedName(semantics: Semantics, item: Expression): NameUse | undefined {
  const [use, another] = semantics.usesIn(item);
  return !another && isDateOf(item, use) && isPlain(semantics, item) ? use : undefined;
}

export function signatureOfBound(semantics: Semantics, { node, through }: Bound, nameInput?: (input: Input) => string): string {
  return [node, ...through].map((part) => semantics.signatureOf(part, nameInput)).join(' of ');
}

/** The condition with `key` in the place of one of its operands. */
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

function isPlain(semantics: Semantics, node: Expression): boolean {
  const isScalar = (call: Call): boolean => {
    const { isRandom, isUserDefined, aggregates } = semantics.traitsOf(call);
    return !isRandom && !isUserDefined && aggregates === 'no' && !call.over;
  };
  return findAll(node, 'subquery').length === 0 && findAll(node, 'call').every(isScalar);
}

/**
 * Whether a bound that holds for a value holds for an equal one, where the two have these types. A float rounds, a
 * collation ignores case and a date has no hour, so it is `unknown` unless the types are alike or the bound counts days.
 */
export function carried(semantics: Semantics, bound: Bound, types: (SqlType | undefined)[]): Bound | 'no' | 'unknown' {
  const names = types.flatMap((type) => type?.name ?? []);
  // These equal no value of another type.
  if (areSameType(types) || names.some((name) => ['TIMESTAMP', 'TIME', 'BOOL', 'BYTES'].includes(name))) return bound;
  const forMoments = names.every((name) => MOMENTS.includes(name)) && carriedAsMoment(semantics, bound, names.length > 0);
  return forMoments || (types.some((type) => formatType(type).includes('?')) ? 'unknown' : 'no');
}

/** For a bound that tests a date or a time, and gives the same for a `DATE` as for the `DATETIME` that equals it. */
function carriedAsMoment(semantics: Semantics, bound: Bound, isKnownMoment: boolean): Bound | false {
  const { node, constants, through } = bound;
  const own: Node[] = [];
  for (const root of [node, ...through]) {
    walk(root, (part) => {
      if (constants.includes(part as Expression)) return false;
      if (['call', 'cast', 'extract', 'interval', 'keyword'].includes(part.kind)) own.push(part);
      return true;
    });
  }
  const countsDays = (part: Node): boolean => {
    if (part.kind === 'call') return /^DATE(_(ADD|SUB|DIFF|TRUNC))?$/.test(part.name);
    return part.kind === 'keyword' ? DAY_PARTS.test(part.word) : part.kind !== 'interval' || DAY_PARTS.test(part.part);
  };
  const texts = constants.filter((constant) => literalIn(constant)?.type === 'STRING');
  const constantTypes = constants.map((constant) => typeOfConstant(semantics, constant)?.name ?? '');
  if (own.length === 0 && constantTypes.includes('TIMESTAMP')) return bound;
  if (!own.every(countsDays) || !texts.every((text) => /^.\d{4}-\d\d?-\d\d?.$/.test(semantics.textOf(text)))) return false;
  const values = constants.map(unparenthesized);
  if (isKnownMoment || own.length > 0 || constantTypes.some((name) => MOMENTS.includes(name)) || values.some(isDateArithmetic))
    return bound;
  return (texts.length > 0 || values.some((value) => isDateParameter(semantics, value))) && { ...bound, assumesDate: true };
}

/** A bound holds only where no column hides its variables, so those are taken at their word. */
export function typeOfConstant(semantics: Semantics, constant: Expression): SqlType | undefined {
  const use = semantics.useOf(constant);
  return use?.kind === 'variable' && use.path.parts.length === 1
    ? semantics.types.ofVariable(use.name.key)
    : semantics.types.of(constant);
}

function isDateArithmetic(node: Node): boolean {
  return node.kind === 'call' && resultOf(node) === 'moment';
}

/** A parameter that the statement elsewhere takes for a date is one, or text that is spelled as one. */
function isDateParameter(semantics: Semantics, value: Expression): boolean {
  const name = value.kind === 'parameter' ? value.name?.toLowerCase() : undefined;
  const isDate = (operand: Expression): boolean => semantics.types.of(operand)?.name === 'DATE';
  return semantics.all('parameter').some((other) => {
    const parent = name && other.name?.toLowerCase() === name ? semantics.parentOf(other) : undefined;
    if (parent?.kind === 'call') return parent.args[0] === other && isDateArithmetic(parent);
    return (parent?.kind === 'binary' || parent?.kind === 'between') && comparedOperands(parent).some(isDate);
  });
}
