import { assertedBy, termsOf, unparenthesized } from '../../syntax/predicates';
import { quoteString } from '../../syntax/quoting';
import type { Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { isSetting } from '../joins/templates';
import { comparisonsIn, type Choice, type Comparison } from './comparisons';
import { constantOf, dayOfTime, daysIn, moved, numberOf, type Constant, type Tools } from './constants';
import { dayOfText, missortedYearsIn } from './date-text';
import { allOf, anyOf, sourcesOf, spanOf, type DayRange, type Source } from './day-range';
import { computed, dayOf, LAST_DAY, otherEnd, periodEnd, widened, type Day, type End } from './days';
import { areOfOneTime, unwrapped, type Level, type WrappedColumn } from './levels';
import { epochPartOf, type Count, type DatePart, type Form, type Label, type Measure } from './measure';

/** A longer list becomes one range, from its first day to its last. */
const MAX_SPANS = 4;
const YEAR_1000 = dayOf(1000) ?? 0;

/** Selects the values that a range is derived from, and says how each relates to the column's day. */
export interface DayMapping extends Tools {
  /** `constant` is a constant that the value is compared with. Returns undefined to ignore the value. */
  measure(wrapped: WrappedColumn, constant: Constant | undefined): Measure | undefined;
  /** Whether all of the column's years have four digits. */
  hasFourDigitYears?: boolean;
  /** Whether the range may say that the column is NULL. */
  allowsNull(wrapped: WrappedColumn): boolean;
}

/** Returns the range that a column's day must be in if all the conditions are true. */
export function rangeImplied(mapping: DayMapping, level: Level, conditions: Expression[]): DayRange | undefined {
  const { semantics, writer } = mapping;
  const ofAll = (terms: Expression[], isNegated: boolean): DayRange | undefined =>
    allOf(terms.map((term) => of(term, isNegated, isNegated ? [] : terms)).filter((range) => range?.kind !== 'setting'));

  function of(condition: Expression, isNegated: boolean, siblings: Expression[]): DayRange | undefined {
    const test = isNegated ? unparenthesized(condition) : assertedBy(semantics.script.text, condition);
    const setting =
      findAll(test, 'template').every((each) => isSetting(semantics, each)) && test.kind !== 'template'
        ? constantOf(mapping, test)
        : undefined;
    if (setting)
      return {
        kind: 'setting',
        sql: isNegated ? writer.sql`NOT (${setting.sql})` : test.kind === 'logical' ? `(${setting.sql})` : setting.sql,
      };
    if (test.kind === 'unary' && test.operator === 'NOT') return of(test.operand, !isNegated, []);
    if (test.kind === 'logical') {
      const terms = termsOf(test, test.operator);
      return (test.operator === 'AND') === isNegated
        ? anyOf(terms.map((term) => of(term, isNegated, siblings)))
        : ofAll(terms, isNegated);
    }
    if (test.kind === 'is' && test.test === 'NULL' && test.negated === isNegated) {
      const wrapped = unwrapped(semantics, test.operand, level);
      return wrapped?.layers.length === 0 && mapping.allowsNull(wrapped) ? { kind: 'null' } : undefined;
    }
    return allOf(
      comparisonsIn(mapping, test, isNegated).map((comparison) => ofComparison(mapping, level, test, comparison, siblings)),
    );
  }
  return allOf(conditions.map((condition) => of(condition, false, conditions)).filter((each) => sourcesOf(each).length > 0));
}

function ofComparison(
  mapping: DayMapping,
  level: Level,
  test: Expression,
  { value, choices }: Comparison,
  siblings: Expression[],
): DayRange | undefined {
  const wrapped = unwrapped(mapping.semantics, value, level);
  const measure = wrapped && mapping.measure(wrapped, choices[0]?.low ?? choices[0]?.high);
  if (!wrapped || !measure || (measure.hidesNull && !mapping.allowsNull(wrapped))) return undefined;
  const { form, toColumn } = measure;
  const sources: Source[] = [{ test, wrapped }];
  const spanOfDays = (low: Day | undefined, high: Day | undefined): DayRange | undefined =>
    spanOf(low === undefined ? low : toColumn(low, 'low'), high === undefined ? high : toColumn(high, 'high'), sources);
  const dayAt = (choice: Choice, end: End): Day | undefined => {
    if (form.kind === 'count') return dayOfCount(mapping, form, choice, end);
    if (form.kind === 'label') return dayOfLabel(mapping, form, choice, end);
    const constant = endOf(mapping, form, choice, end);
    if (!constant) return undefined;
    if (form.kind === 'part') return dayOfPart(mapping, form, constant, end, siblings);
    if (form.kind === 'text') return dayOfText(mapping, form, constant, end, choice);
    const day = dayOfTime(mapping, constant, form.clock, end);
    const isBeforeMidnight = choice.isStrict && form.clock === 'civil' && /^[\d-]+$/.test(constant.literal ?? '');
    return isBeforeMidnight && typeof day === 'number' ? day - 1 : day;
  };
  if (form.kind !== 'text' && choices.some(({ isPrefix }) => isPrefix)) return undefined;
  const range = anyOf(
    choices.map((choice) => spanOfDays(dayAt(choice, 'low'), dayAt(choice, 'high'))),
    MAX_SPANS,
  );
  const odd = form.kind === 'text' ? choices.map((choice) => missortedYearsIn(mapping, form, choice)) : [];
  const exceptions = [
    ...(odd.some(({ short }) => short) ? [spanOfDays(undefined, YEAR_1000 - 1)] : []),
    ...(odd.some(({ long }) => long) ? [spanOfDays(LAST_DAY, undefined)] : []),
  ];
  return anyOf([
    range,
    ...(mapping.hasFourDigitYears ? [] : exceptions),
    ...(measure.hidesNull ? [{ kind: 'null' } as const] : []),
  ]);
}

/**
 * For a template expression in a list, uses the least or greatest value that it generates. The first argument sets the type of
 * quoted dates.
 */
function endOf({ writer }: Tools, form: Form, choice: Choice, end: End): Constant | undefined {
  const constant = choice[end];
  if (!constant || !choice.isList) return constant;
  const type = form.kind === 'time' && form.clock ? (form.clock === 'civil' ? 'DATETIME' : 'TIMESTAMP') : undefined;
  const edge = quoteString(
    end === 'low'
      ? `9999-12-31 23:59:59.999999${type === 'TIMESTAMP' ? '+00' : ''}`
      : `0001-01-01 00:00:00${type === 'TIMESTAMP' ? '+00' : ''}`,
  );
  const items = type ? `${writer.keyword(type)} ${edge}, ${constant.sql}` : constant.sql;
  return { sql: `${writer.keyword(end === 'low' ? 'LEAST' : 'GREATEST')}(${items})`, type, isNearNow: false };
}

function dayOfCount(tools: Tools, count: Count, choice: Choice, end: End): Day | undefined {
  const { sign, slack, isAbsolute, isInterval, origin } = count;
  const given = endOf(tools, count, choice, isAbsolute ? 'high' : sign > 0 ? end : otherEnd(end));
  const [node, start] = [given?.node, origin(end)];
  const interval = isInterval && node?.kind === 'interval' && (daysIn(node.part) ?? Infinity) <= 7 ? node : undefined;
  const [constant, length] = isInterval
    ? [constantOf(tools, interval?.operand), daysIn(interval?.part ?? '')]
    : [given, count.length];
  if (!constant || constant.type === 'STRING' || !length || start === undefined) return undefined;
  // `UNIX_MICROS(x)` on both sides compares the times themselves.
  const part = node?.kind === 'call' ? epochPartOf(node) : undefined;
  const isSameCount = start === 0 && sign > 0 && !isAbsolute && daysIn(part ?? '') === length;
  const time = isSameCount && node?.kind === 'call' ? constantOf(tools, node.args[0]) : undefined;
  const direction = isAbsolute ? (end === 'low' ? -1 : 1) : sign;
  const day = time
    ? dayOfTime(tools, time, part === 'DAY' ? 'civil' : 'instant', end)
    : moved(tools, start, constant, direction * length, end);
  return day === undefined ? day : widened(day, end, slack);
}

/** If a date's format does not sort by date, only an equality limits the day. */
function dayOfLabel(
  { writer }: Tools,
  { format, isMonth }: Label,
  { low, high, isPrefix, isList }: Choice,
  end: End,
): Day | undefined {
  if (!low || low !== high || isPrefix === true || isList) return undefined;
  const day = computed(writer.sql`SAFE.PARSE_DATE(${quoteString(format)}, ${low.sql})`);
  return isMonth && end === 'high' ? periodEnd(day, 1) : day;
}

function dayOfPart(tools: Tools, { node }: DatePart, constant: Constant, end: End, siblings: Expression[]): Day | undefined {
  const { semantics, writer } = tools;
  const fixed = (word: string): Constant | undefined =>
    siblings
      .flatMap((sibling) => comparisonsIn(tools, unparenthesized(sibling), false))
      .flatMap(({ value, choices: [choice, another] }) => {
        const other = unparenthesized(value);
        const isIt = other.kind === 'extract' && other.part.word === word && areOfOneTime(semantics, other, node);
        return isIt && !another && choice?.low && choice.low === choice.high && !choice.isList ? choice.low : [];
      })[0];
  const { word } = node.part;
  const fields = [fixed('YEAR'), ...(word === 'DAY' ? [fixed('MONTH')] : []), constant].flatMap((field) => field ?? []);
  if (fields.length < (word === 'DAY' ? 3 : 2)) return undefined;
  const [year, month, day = 1] = fields.map((field) => numberOf(field) ?? NaN);
  const [yearSql, monthSql, daySql = '1'] = fields.map((field) =>
    field.type === 'INT64' ? field.sql : writer.sql`SAFE_CAST(${field.sql} AS INT64)`,
  );
  const firstMonth = word === 'QUARTER' ? writer.sql`SAFE_SUBTRACT(SAFE_MULTIPLY(${monthSql ?? ''}, 3), 2)` : (monthSql ?? '');
  const start = [year, month, day].some(Number.isNaN)
    ? computed(writer.sql`SAFE.DATE(${yearSql ?? ''}, ${firstMonth}, ${daySql})`)
    : dayOf(year ?? 0, word === 'QUARTER' ? (month ?? 0) * 3 - 2 : month, day);
  return start === undefined || end === 'low' || word === 'DAY' ? start : periodEnd(start, word === 'QUARTER' ? 3 : 1);
}
