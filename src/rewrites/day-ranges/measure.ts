// Works out what the functions around a column preserve of its day. Each function is inverted, with a margin for the precision
// that it loses.
import { MOMENTS } from '../../semantics/types/type';
import { unparenthesized } from '../../syntax/predicates';
import type { Binary, Call, Cast, Expression, Extract } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { MONTHS } from '../rolling/months';
import { constantOf, dayOfTime, daysIn, literalOf, moved, type Clock, type Tools } from './constants';
import { dateTextOf, ISO_TEXT, prefixOf, type DateText } from './date-text';
import { periodEnd, shifted, widened, type Day, type End } from './days';
import { monthMadeIn, type Layer } from './levels';

/** How a value represents a day. */
export type Form = Time | DateText | Label | Count | DatePart;

export interface Time {
  kind: 'time';
  /** Undefined if it may be either kind. */
  clock?: Clock;
  /** Whether the value is certainly a DATE. */
  isDate?: boolean;
}

/** A whole date or month as text that does not sort, such as `01/03/2026`. */
export interface Label {
  kind: 'label';
  format: string;
  isMonth: boolean;
}

/** A number of time units since a fixed moment, or until that moment if `sign` is -1. */
export interface Count {
  kind: 'count';
  /** The length of one unit, in days. */
  length: number;
  origin: (end: End) => Day | undefined;
  sign: number;
  /** The margin, in days, for truncating to whole units. */
  slack: number;
  isAbsolute?: boolean;
  /** The value is an INTERVAL, so each constant has its own unit. */
  isInterval?: boolean;
}

/** `MONTH`, `QUARTER` or `DAY`. These limit the day only together with the larger parts of the same time. */
export interface DatePart {
  kind: 'part';
  node: Extract;
}

export interface Measure {
  form: Form;
  /** Converts a limit on the value's day to a limit on the column's day. */
  toColumn: (day: Day, end: End) => Day | undefined;
  /** The value may be non-NULL even if the column is NULL. */
  hidesNull?: boolean;
}

const EPOCH_PARTS: Record<string, string | undefined> = {
  DATE: 'DAY',
  SECONDS: 'SECOND',
  MILLIS: 'MILLISECOND',
  MICROS: 'MICROSECOND',
};
const YEAR_NUMBER: DateText = { ...ISO_TEXT, fields: 1, separator: '', isNumber: true };

export function bare(form: Form): Measure {
  return { form, toColumn: (day) => day };
}

export function sinceEpoch(part: string): Count {
  return { kind: 'count', length: daysIn(part) ?? NaN, origin: () => 0, sign: 1, slack: part === 'DAY' ? 0 : 1 };
}

/** Returns the unit that `UNIX_MICROS` or a similar function counts. */
export function epochPartOf({ name }: Call): string | undefined {
  return EPOCH_PARTS[/^UNIX_(\w+)$/.exec(name)?.[1] ?? ''];
}

/** Returns undefined if a layer does not preserve the order of days. */
export function measureOf(tools: Tools, root: Measure, layers: Layer[]): Measure | undefined {
  return layers.reduce<Measure | undefined>((inner, layer) => inner && around(tools, inner, layer), root);
}

function then(inner: Measure, form: Form | undefined, back: Measure['toColumn'] = (day) => day): Measure | undefined {
  const toColumn = (day: Day, end: End): Day | undefined => {
    const before = back(day, end);
    return before === undefined ? undefined : inner.toColumn(before, end);
  };
  return form && { ...inner, form, toColumn };
}

/** Converts a time to `clock`, with a margin of one day. Every time zone is less than a day from UTC. */
function on(clock: Clock, inner: Measure, form: Form | undefined): Measure | undefined {
  if (inner.form.kind !== 'time') return undefined;
  const slack = inner.form.clock === clock ? 0 : 1;
  const shown = form?.kind === 'text' && !form.isNumber ? { ...form, hasLongYears: slack > 0 } : form;
  return then(inner, shown, (day, end) => widened(day, end, slack));
}

export function timeOf(type: string): Time {
  return { kind: 'time', clock: type === 'TIMESTAMP' ? 'instant' : 'civil', isDate: type === 'DATE' };
}

function around(tools: Tools, inner: Measure, { node, operand }: Layer): Measure | undefined {
  if (monthMadeIn(tools.semantics, node)) {
    const month = on('civil', inner, node.kind === 'call' ? timeOf('DATE') : { ...YEAR_NUMBER, fields: 2 });
    return month?.form.kind === 'time' ? truncated(month, month.form, 'MONTH') : month;
  }
  if (inner.form.kind === 'count') return then(inner, recounted(tools, inner.form, { node, operand }));
  if (node.kind === 'cast') return cast(tools, inner, node);
  if (node.kind === 'binary') return arithmetic(tools, inner, node, operand);
  if (node.kind === 'extract') {
    const { word } = node.part;
    if (word === 'ISOYEAR') return ofIsoYear(inner, YEAR_NUMBER);
    if (word === 'DATE' || word === 'DATETIME') return on('civil', inner, timeOf(word));
    return on(
      'civil',
      inner,
      word === 'YEAR' ? YEAR_NUMBER : /^(MONTH|QUARTER|DAY)$/.test(word) ? { kind: 'part', node } : undefined,
    );
  }
  if (node.kind !== 'call' || node.over || tools.semantics.traitsOf(node).isUserDefined) return undefined;
  if (/^(IFNULL|COALESCE)$/.test(node.name))
    return inner.form.kind === 'time' && isNullOnlyByColumn(tools, operand)
      ? { ...inner, form: { ...inner.form, isDate: false }, hidesNull: true }
      : undefined;
  const { form } = inner;
  return form.kind === 'time'
    ? ofTime(tools, inner, form, node, operand)
    : form.kind === 'text'
      ? ofText(tools, inner, form, node, operand)
      : undefined;
}

/** Whether the value is NULL only if the column is. A NULL time zone or interval would make it NULL for any day. */
function isNullOnlyByColumn({ semantics }: Tools, value: Expression): boolean {
  const unknowns = (['path', 'parameter', 'template'] as const).flatMap((kind) => findAll<typeof kind>(value, kind));
  return unknowns.length === 1 && !/\b(NULL|SAFE|CASE)/i.test(semantics.textOf(value));
}

/** An ISO year begins and ends within a few days of the calendar's. */
function ofIsoYear(inner: Measure, form: Form | undefined): Measure | undefined {
  const year = on('civil', inner, form);
  return year && then(year, year.form, (day, end) => widened(day, end, 3));
}

/** A count in larger or smaller units, rounded, or without its sign. */
function recounted({ semantics }: Tools, count: Count, { node, operand }: Layer): Count | undefined {
  const name =
    node.kind === 'binary' ? node.operator : node.kind === 'call' ? node.name : node.kind === 'cast' ? node.type.name : '';
  const [first, second] = node.kind === 'binary' ? [node.left, node.right] : node.kind === 'call' ? node.args : [operand];
  if (count.isInterval === true || operand !== first) return undefined;
  if (name === 'ABS') return { ...count, isAbsolute: true };
  const factor = second ? Number(semantics.textOf(second)) : 1;
  const isRounded = !second && /^(FLOOR|CEIL(ING)?|ROUND|TRUNC|INT(64|EGER)?)$/.test(name);
  const length =
    name === '*' ? count.length / factor : isRounded || /^(\/|DIV|SAFE_DIVIDE)$/.test(name) ? count.length * factor : NaN;
  return length > 0 && length < 400 ? { ...count, length, slack: count.slack + Math.ceil(length) } : undefined;
}

function cast(tools: Tools, inner: Measure, { type: { name }, format }: Cast): Measure | undefined {
  const { form } = inner;
  if (/^(DATE|DATETIME|TIMESTAMP)$/.test(name)) return converted(inner, name, format ? undefined : ISO_TEXT);
  if (form.kind === 'time' && name === 'STRING')
    return on(
      'civil',
      inner,
      format ? dateTextOf(literalOf(tools.semantics, format), true) : { ...ISO_TEXT, isWhole: form.isDate === true },
    );
  if (form.kind === 'text' && form.isNumber && form.fields === 1 && name === 'STRING' && !format)
    return then(inner, { ...form, isNumber: false, hasShortYears: true, hasLongYears: true });
  const isDigits = form.kind === 'text' && form.isWhole && form.separator === '' && !format;
  // A number has no leading zeros, and sorts correctly without them.
  return isDigits && /^(INT(64|EGER)?|BIGINT|NUMERIC)$/.test(name)
    ? then(inner, {
        ...form,
        isNumber: true,
        hasShortYears: form.hasShortYears && form.isCut === true,
        hasLongYears: form.hasLongYears && form.isCut,
      })
    : undefined;
}

/** A time of another type, or one that is parsed from text as `format`. */
function converted(inner: Measure, type: string, format: DateText | undefined): Measure | undefined {
  const [{ form }, time] = [inner, timeOf(type)];
  if (form.kind === 'time') return on(time.clock ?? 'civil', inner, time);
  const isReadRightly =
    form.kind === 'text' && !form.isNumber && form.fields === 3 && format?.fields === 3 && form.separator === format.separator;
  // Without separators, a short year is read as another date.
  if (!isReadRightly || !form.isWhole || !format.isWhole || (form.hasShortYears && form.separator === '')) return undefined;
  return then(inner, time, (day, end) => widened(day, end, time.clock === 'instant' ? 1 : 0));
}

function ofTime(tools: Tools, inner: Measure, form: Time, call: Call, operand: Expression): Measure | undefined {
  const { name, args } = call;
  const [first, second, third] = args;
  const [, family = '', verb] = /^(DATE|DATETIME|TIMESTAMP)(?:_(ADD|SUB|TRUNC|DIFF))?$/.exec(name) ?? [];
  if (verb === 'DIFF') {
    const count = difference(tools, form, operand === first ? second : first, operand === first ? 1 : -1, partOf(third));
    const isExact = family === 'DATE' && form.clock === 'civil' && count?.length === 1;
    return then(inner, isExact ? { ...count, slack: 0 } : count);
  }
  if (/^FORMAT_(DATE|DATETIME|TIMESTAMP)$/.test(name) && operand === second) {
    const format = literalOf(tools.semantics, first);
    if (format?.startsWith('%G')) return ofIsoYear(inner, dateTextOf(format === '%G' ? '%Y' : '%Y%V'));
    return on('civil', inner, dateTextOf(format) ?? labelOf(format));
  }
  if (operand !== first) return undefined;
  const result = { ...form, isDate: form.isDate && family === 'DATE' };
  if (verb === 'TRUNC') return truncated(inner, result, partOf(second));
  if (verb) return added(tools, inner, result, second, verb === 'ADD' ? 1 : -1);
  if (family) return converted(inner, family, undefined);
  if (name.endsWith('_BUCKET') && second?.kind === 'interval') {
    const length = Math.ceil(Number(literalOf(tools.semantics, second.operand)) * (daysIn(second.part) ?? NaN));
    return length > 0
      ? then(inner, form, (day, end) => (end === 'low' ? day : shifted(day, length + (length > 7 ? 7 : 0))))
      : undefined;
  }
  if (name === 'STRING') return on('civil', inner, { ...ISO_TEXT, isWhole: false });
  if (name === 'LAST_DAY') {
    const length = Math.ceil(daysIn(second ? partOf(second) : 'MONTH') ?? NaN) + 6;
    return length && form.clock === 'civil'
      ? then(inner, timeOf('DATE'), (day, end) => (end === 'low' ? shifted(day, -length) : day))
      : undefined;
  }
  const part = epochPartOf(call);
  return part ? on(part === 'DAY' ? 'civil' : 'instant', inner, sinceEpoch(part)) : undefined;
}

function labelOf(format = ''): Label | undefined {
  const isDate = /^(%d[-/. ]%[mbB]|%[mbB][-/. ]%d,?|%[mbB])[-/. ]%Y$/.test(format);
  return isDate ? { kind: 'label', format, isMonth: !format.includes('%d') } : undefined;
}

/** `WEEK(MONDAY)` is `WEEK`. */
function partOf(node: Expression | undefined): string {
  return (node?.kind === 'keyword' ? node.word : node?.kind === 'call' ? node.name : '').replace(/\W.*/s, '');
}

function truncated(inner: Measure, form: Time, part: string): Measure | undefined {
  const [length, months] = [daysIn(part), MONTHS[part]];
  if (!length) return undefined;
  const days = part === 'ISOYEAR' ? 371 : Math.ceil(length);
  return then(inner, form, (day, end) => {
    if (end === 'low') return day;
    // The period is in some time zone, so it begins within a day of its date in UTC.
    if (form.clock !== 'civil')
      return months ? shifted(periodEnd(shifted(day, 1), months), 1) : shifted(day, days + (length < 1 ? 0 : 1));
    return months ? periodEnd(day, months) : shifted(day, days - 1);
  });
}

function added(tools: Tools, inner: Measure, form: Time, step: Expression | undefined, sign: number): Measure | undefined {
  const interval = step && unparenthesized(step);
  const count = constantOf(tools, interval?.kind === 'interval' ? interval.operand : interval);
  // A string or a parameter may be an `INTERVAL`.
  if (!count || count.type === 'STRING' || (interval?.kind !== 'interval' && count.type !== 'INT64')) return undefined;
  const length = daysIn(interval?.kind === 'interval' ? interval.part : 'DAY');
  return length ? then(inner, form, (day, end) => moved(tools, day, count, -sign * length, end)) : undefined;
}

function arithmetic(tools: Tools, inner: Measure, { operator, left, right }: Binary, operand: Expression): Measure | undefined {
  const [{ form }, other] = [inner, operand === left ? right : left];
  if (form.kind !== 'time' || !/^[-+]$/.test(operator)) return undefined;
  if (operator === '-' && (operand === right || MOMENTS.includes(tools.semantics.types.of(other)?.name ?? ''))) {
    const count = difference(tools, form, other, operand === left ? 1 : -1, 'DAY');
    return then(inner, count && { ...count, isInterval: true });
  }
  return added(tools, inner, { ...form, isDate: false }, other, operator === '+' ? 1 : -1);
}

function difference(tools: Tools, { clock }: Time, other: Expression | undefined, sign: number, part: string): Count | undefined {
  const [fixed, length] = [constantOf(tools, other), daysIn(part)];
  if (!fixed || !length) return undefined;
  const slack = Math.ceil(length) + (length > 7 ? 7 : 0);
  return { kind: 'count', length, sign, slack, origin: (end) => dayOfTime(tools, fixed, clock, end) };
}

function ofText(tools: Tools, inner: Measure, text: DateText, { name, args }: Call, operand: Expression): Measure | undefined {
  const [first, second, third] = args.map((arg) => literalOf(tools.semantics, arg));
  const parsed = /^PARSE_(DATE|DATETIME|TIMESTAMP)$/.exec(name)?.[1];
  if (parsed) return operand === args[1] ? converted(inner, parsed, dateTextOf(first)) : undefined;
  if (operand !== args[0]) return undefined;
  if (/^(DATE|DATETIME|TIMESTAMP)$/.test(name)) return converted(inner, name, ISO_TEXT);
  if (name === 'LEFT') return then(inner, prefixOf(text, Number(second)));
  if (/^SUBSTR(ING)?$/.test(name)) return /^[01]$/.test(second ?? '') ? then(inner, prefixOf(text, Number(third))) : undefined;
  return name === 'REPLACE' && second === text.separator && third === '' ? then(inner, { ...text, separator: '' }) : undefined;
}
