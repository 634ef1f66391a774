import { unparenthesized } from '../../syntax/predicates';
import type { Expression, Node } from '../../syntax/tree';
import { resultOf } from '../functions';
import type { Semantics } from '../semantics';
import { coerces, literalIn } from '../types/supertype';
import { areSameType, formatType, MOMENTS, type SqlType } from '../types/type';
import { functionsAround, type Bound } from './bounds';
import { comparedOperands } from './null-rejection';

/** Whether a bound is also true for another column. `uncollated` means yes, unless they are text and one has a collation. */
export type Carrying = 'yes' | 'no' | 'uncollated' | 'unknown';

const DAY_PARTS = /^(DAY\w*|(ISO)?(WEEK|YEAR)|MONTH|QUARTER)$/;

/**
 * Whether a bound on a value of the first type is also valid and true for an equal value of the other types. Floats round,
 * collations ignore case and dates have no time of day, so the types must be the same or the bound must count whole days.
 */
export function carried(semantics: Semantics, bound: Bound, operand: Expression, types: (SqlType | undefined)[]): Carrying {
  const names = types.flatMap((type) => type?.name ?? []);
  // A value of these types can only equal a value of the same type.
  if (areSameType(types) || names.some((name) => ['TIMESTAMP', 'TIME', 'BOOL', 'BYTES'].includes(name))) return 'yes';
  const forMoments = names.every((name) => MOMENTS.includes(name)) && carriedAsMoment(semantics, bound, operand, types);
  return forMoments || (types.some((type) => formatType(type).includes('?')) ? 'unknown' : 'no');
}

/** Whether a bound on a `DATE` does not suit a key that may be a `DATETIME`. It is still true for that key's date. */
export function needsDate(semantics: Semantics, bound: Bound, operand: Expression, types: (SqlType | undefined)[]): boolean {
  const [from, to] = types;
  const isBare = functionsAround(semantics, bound, operand).flat().length === 0;
  const isInDates = isBare && bound.constants.some((constant) => typeOfConstant(semantics, constant)?.element?.name === 'DATE');
  return (
    (from ? from.name === 'DATE' : isInDates) &&
    (!to || MOMENTS.includes(to.name)) &&
    carried(semantics, bound, operand, types) !== 'yes'
  );
}

/** Which values can make a bound raise an error. Rows that never join may contain any value in their key. */
export function raisesOn(semantics: Semantics, bound: Bound, operand: Expression): 'none' | 'text' | 'any' {
  const terms = functionsAround(semantics, bound, operand);
  if (!terms.flat().every(takesEveryMoment)) return 'any';
  return terms.some(([innermost]) => innermost && isConversion(innermost)) ? 'text' : 'none';
}

/** A bound is used only if no column hides its variables, so their declared types can be trusted. */
export function typeOfConstant(semantics: Semantics, constant: Expression): SqlType | undefined {
  const use = semantics.useOf(constant);
  return use?.kind === 'variable' && use.path.parts.length === 1
    ? semantics.types.ofVariable(use.name.key)
    : semantics.types.of(constant);
}

/** Handles a bound on a date or a time that returns the same for a `DATE` as for the equal `DATETIME`. */
function carriedAsMoment(
  semantics: Semantics,
  bound: Bound,
  operand: Expression,
  types: (SqlType | undefined)[],
): Carrying | false {
  const terms = functionsAround(semantics, bound, operand);
  // After the first function that returns one type for both, the remaining functions see the same value.
  const settling = terms.map((functions) => functions.find((part) => !movesByDays(part)));
  if (!settling.every((part) => !part || readsDays(semantics, part))) return false;
  const values = bound.constants.map(unparenthesized);
  const names = values.map((value) => typeOfConstant(semantics, value)?.name ?? '');
  if (settling.every(Boolean) || names.includes('TIMESTAMP')) return 'yes';

  const [from, ...to] = types.map((type) => type?.name);
  const widens = from === 'DATE' || to.every((name) => name === 'DATETIME');
  const isDay = (value: Expression): boolean =>
    (literalIn(value)?.type === 'STRING' && /^.\d{4}-\d\d?-\d\d?.$/.test(semantics.textOf(value))) ||
    isDateParameter(semantics, value);
  // A string with a time of day is not a valid `DATE`, and an array of dates is not coerced as a single date is.
  const fitsBoth = (value: Expression): boolean =>
    widens || isDay(value) || !coerces(value) || MOMENTS.includes(typeOfConstant(semantics, value)?.name ?? '');
  const hasArray = values.some((value) => {
    const parent = semantics.ancestorsOf(value).find(({ kind }) => kind !== 'parenthesized');
    return parent?.kind === 'in' && parent.form === 'unnest';
  });
  if (hasArray || !values.every(fitsBoth)) return false;
  const isMoment = types.some(Boolean) || terms.flat().length > 0 || names.some((name) => MOMENTS.includes(name));
  return isMoment || values.some(isDateArithmetic) ? 'yes' : values.some(isDay) && 'uncollated';
}

/** The date part that a function takes, as its last argument or in an interval there. */
function partOf(node: Expression): string {
  const last = node.kind === 'extract' ? node.part : node.kind === 'call' ? node.args.at(-1) : undefined;
  return last?.kind === 'keyword' ? last.word : last?.kind === 'interval' ? last.part : '';
}

function movesByDays(node: Expression): boolean {
  return node.kind === 'call' && /^DATE_(ADD|SUB|TRUNC)$/.test(node.name) && DAY_PARTS.test(partOf(node));
}

function readsDays(semantics: Semantics, node: Expression): boolean {
  if (node.kind !== 'call') return node.kind === 'cast' || DAY_PARTS.test(partOf(node));
  // `DATE_DIFF` takes a date in quotes only beside a `DATE`.
  const isTyped = (arg: Expression): boolean => !coerces(arg) || typeOfConstant(semantics, arg)?.name === 'DATE';
  return node.name === 'DATE' || (node.name === 'DATE_DIFF' && DAY_PARTS.test(partOf(node)) && node.args.every(isTyped));
}

function isConversion(node: Expression): boolean {
  return node.kind === 'cast' || (node.kind === 'call' && MOMENTS.includes(node.name));
}

/** An interval, a time zone or the start of a week can take `0001-01-01` or `9999-12-31` out of range. */
function takesEveryMoment(node: Expression): boolean {
  if (node.kind !== 'call') return !('timeZone' in node && node.timeZone);
  if (node.name.endsWith('_TRUNC')) return node.args.length === 2 && !['', 'WEEK'].includes(partOf(node));
  return node.name.endsWith('_DIFF') || node.args.length === (node.name.startsWith('FORMAT_') ? 2 : 1);
}

function isDateArithmetic(node: Node): boolean {
  return node.kind === 'call' && resultOf(node) === 'moment';
}

/** If the statement uses a parameter as a date elsewhere, it is a date, or a string that spells one. */
function isDateParameter(semantics: Semantics, value: Expression): boolean {
  const name = value.kind === 'parameter' ? value.name?.toLowerCase() : undefined;
  const isDate = (operand: Expression): boolean => semantics.types.of(operand)?.name === 'DATE';
  return semantics.all('parameter').some((other) => {
    const parent = name && other.name?.toLowerCase() === name ? semantics.parentOf(other) : undefined;
    if (parent?.kind === 'call') return parent.args[0] === other && parent.name.startsWith('DATE_') && isDateArithmetic(parent);
    return (parent?.kind === 'binary' || parent?.kind === 'between') && comparedOperands(parent).some(isDate);
  });
}
