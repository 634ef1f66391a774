// Treats a column as the time of its row, which probably matches the row's shard or partition. Each guess made here becomes a
// stated assumption of the rewrite.
import { wildcardNameOf } from '../../semantics/filters/suffixes';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { fieldsOf } from '../../semantics/statement-index';
import { MOMENTS } from '../../semantics/types/type';
import type { Expression } from '../../syntax/tree';
import { writerFor } from '../rewrite';
import { daysIn, literalOf, numberOf, type Constant, type Tools } from './constants';
import { dateTextOf, ISO_TEXT, type DateText } from './date-text';
import { hasFirstDay, sourcesOf } from './day-range';
import type { Day, End } from './days';
import type { DayMapping } from './implied';
import { levelsOf, type Layer, type WrappedColumn } from './levels';
import { epochPartOf, measureOf, sinceEpoch, timeOf, type Form } from './measure';
import { rangesAt, type PlacedRange } from './placement';

const DIGITS: DateText = { ...ISO_TEXT, separator: '' };
/** The unit of a Unix time, by the number of digits that it has in recent years. */
const UNITS_BY_LENGTH: Record<number, string | undefined> = { 10: 'SECOND', 13: 'MILLISECOND', 16: 'MICROSECOND' };
/** The forms of the time columns in Google Analytics exports. */
const KNOWN_FORMS: Record<string, Form | undefined> = {
  event_date: DIGITS,
  event_timestamp: sinceEpoch('MICROSECOND'),
  visitstarttime: sinceEpoch('SECOND'),
};

/** A wildcard of Google Analytics, and a time of its rows. */
const ANALYTICS_TIME = /^events(_(intraday_)?\d*)?\*event_(date|timestamp)$|^ga_sessions\w*\*(date|visitstarttime)$/;

/**
 * Usual names for a row's own time, best first. Other names, such as `first_seen_at`, say nothing about where the row is
 * stored.
 */
const TIME_NAMES = [
  /^(event|partition|log|report|snapshot|data|submission)?_?(date|day|dt)$/,
  /^(event|log|request|server|receive|insert|ingestion|load|submission|visitstart|start)?_?(time|timestamp|ts|datetime)(_?(micros|millis|ms|utc))?$/,
  /^(created|received|logged|occurred|inserted|ingested|loaded|sent)(_?(at|on|time|date))?$/,
];

/** Any other name of a time column, except for an event in the row's past or future. */
export const ANY_TIME =
  /^(?!.*(first|last|birth|due|expir|valid|effective|updat|modif|sign|regist|cancel|delet|next|prev|end_)).*_(date|day|dt|at|time|timestamp|ts)$/;

/** Whether a column is named for the day of its row. */
export function isRowDay(column: string): boolean {
  return TIME_NAMES[0]?.test(column.toLowerCase()) ?? false;
}

/** The days that a table's rows are filtered to, and the times that the filters test. */
export interface RowDays {
  ranges: PlacedRange[];
  times: RowTime[];
}

/** Converts a limit on a row's time to a limit on the day of its partition or shard. */
export type ToStoredDay = (time: RowTime, day: Day, end: End) => Day | undefined;

/** Uses the column that is most likely to be the rows' own time. Prefers a column whose filter sets a first day. */
export function rowDaysOf(
  semantics: Semantics,
  table: Input,
  toStoredDay: ToStoredDay,
  otherNames: RegExp[] = [],
): RowDays | undefined {
  const names = [...TIME_NAMES, ...otherNames];
  const rankOf = (key: string): number => names.findIndex((name) => name.test(key.slice(key.lastIndexOf('.') + 1)));
  const levels = levelsOf(semantics)(table);
  const named = levels
    .flatMap(({ input }) => semantics.usesOf(input))
    .map((use) => [use.name.key, ...fieldsOf(use)].join('.').toLowerCase());
  const keys = [...new Set(named)].filter((key) => rankOf(key) >= 0).sort((first, second) => rankOf(first) - rankOf(second));
  const found = keys.flatMap((key): RowDays | [] => {
    const tools = { semantics, writer: writerFor(semantics) };
    const times = new Map<WrappedColumn, RowTime>();
    const mapping: DayMapping = {
      ...tools,
      hasFourDigitYears: true,
      allowsNull: () => false,
      measure(wrapped, constant) {
        if (wrapped.key !== key || wrapped.isDoubtful) return undefined;
        const time = rowTimeOf(tools, table, wrapped, constant);
        times.set(wrapped, time);
        return measureOf(tools, { form: time.form, toColumn: (day, end) => toStoredDay(time, day, end) }, time.outer);
      },
    };
    const ranges = rangesAt(mapping, levels[0]);
    const used = ranges.flatMap(({ range }) => sourcesOf(range)).flatMap(({ wrapped }) => times.get(wrapped) ?? []);
    return ranges.length > 0 ? { ranges, times: used } : [];
  });
  return found.find(({ ranges }) => ranges.some(({ range }) => hasFirstDay(range))) ?? found[0];
}

/** The innermost part of a value that shows a time. */
export interface RowTime {
  node: Expression;
  form: Form;
  /** Whether the value is a date, which needs no margin. The day of a time depends on the time zone. */
  isDay: boolean;
  outer: Layer[];
  /**
   * The form is inferred only from the compared constant. Users do compare `20260301` with `2026-03-01`, or microseconds with
   * seconds.
   */
  isSpellingGuessed?: boolean;
  /** The form is inferred only from the column's name, or the functions around it. */
  isFormGuessed?: boolean;
}

function rowTimeOf(tools: Tools, table: Input, { layers, path, key }: WrappedColumn, constant: Constant | undefined): RowTime {
  const { semantics } = tools;
  const at = layers.findIndex(
    ({ node }) =>
      (node.kind === 'call' &&
        /^(TIMESTAMP_(SECONDS|MILLIS|MICROS)|DATE_FROM_UNIX_DATE|PARSE_(DATE|DATETIME|TIMESTAMP))$/.test(node.name)) ||
      (node.kind === 'cast' && node.format && MOMENTS.includes(node.type.name)),
  );
  const type = semantics.types.of(path)?.name ?? '';
  const parser = MOMENTS.includes(type) ? undefined : layers[at]?.node;
  if (parser) {
    const form = timeOf(semantics.types.of(parser)?.name ?? '');
    return { node: parser, form, isDay: form.isDate === true, outer: layers.slice(at + 1) };
  }
  if (MOMENTS.includes(type)) return { node: path, form: timeOf(type), isDay: type === 'DATE', outer: layers };
  const isBare = layers.length === 0 && /^(STRING|INT64)$/.test(constant?.type ?? '');
  const known = isBare && ANALYTICS_TIME.test(`${wildcardNameOf(table) ?? ''}${key}`) ? (KNOWN_FORMS[key] ?? DIGITS) : undefined;
  // A table of the same name may have a time or a number in a column that is text in Google's export.
  const isAsKnown = known !== undefined && (known.kind === 'text') === (constant?.type === 'STRING');
  const form = isAsKnown ? known : formShownBy(tools, key, layers[0]?.node, constant);
  const isFormGuessed = form.kind !== 'time' && (!isBare || form === KNOWN_FORMS[key] || isAsKnown);
  return { node: path, form, isDay: form.kind === 'text', outer: layers, isSpellingGuessed: isBare && !isAsKnown, isFormGuessed };
}

export function assumedOfSpelling(semantics: Semantics, times: RowTime[]): string[] {
  return times.flatMap(({ node, form, isSpellingGuessed, isFormGuessed }) => {
    const name = semantics.quote(node);
    if (isFormGuessed && form.kind === 'text')
      return `${name} contains dates in the format ${['YYYY', 'MM', 'DD'].join(form.separator)}.`;
    const unit = Object.values(UNITS_BY_LENGTH).find((part = '') => form.kind === 'count' && form.length === daysIn(part));
    if (isFormGuessed && unit) return `${name} counts ${unit.toLowerCase()}s since 1970.`;
    if (!isSpellingGuessed && !isFormGuessed) return [];
    return form.kind === 'count'
      ? `${name} is in the same unit as the number that it is compared with.`
      : `If ${name} is a string, it has the same date format as the value that it is compared with.`;
  });
}

function formShownBy({ semantics }: Tools, key: string, layer: Expression | undefined, constant: Constant | undefined): Form {
  const unknown: Form = { kind: 'time' };
  const known = KNOWN_FORMS[key];
  if (layer && known) return known;
  if (layer) {
    const isOfText =
      layer.kind === 'cast' ? /INT/.test(layer.type.name) : layer.kind === 'call' && /^(LEFT|SUBSTR(ING)?)$/.test(layer.name);
    return !isOfText ? unknown : layer.kind === 'cast' || !constant?.literal?.includes('-') ? DIGITS : ISO_TEXT;
  }
  const { node, literal = '', type = '' } = constant ?? {};
  if (MOMENTS.includes(type) || /^\d{4}-\d\d?-\d/.test(literal)) return unknown;
  if (constant && numberOf(constant) !== undefined) {
    const part = UNITS_BY_LENGTH[literal.length];
    return part ? sinceEpoch(part) : { ...DIGITS, isNumber: true };
  }
  if (/^\d{4}/.test(literal)) return literal[4] === '-' ? ISO_TEXT : DIGITS;
  const name = node?.kind === 'call' ? node.name : '';
  const part = node?.kind === 'call' ? epochPartOf(node) : undefined;
  const format = node?.kind === 'call' && name.startsWith('FORMAT_') ? dateTextOf(literalOf(semantics, node.args[0])) : undefined;
  return (part ? sinceEpoch(part) : format) ?? known ?? unknown;
}
