import type { Expression } from '../../syntax/tree';
import { FIRST_DAY, LAST_DAY, type Day } from './days';
import type { WrappedColumn } from './levels';

/** The days that a column must be in for a row to pass some conditions. If any day can pass, there is no range. */
export type DayRange =
  | Span
  | { kind: 'AND' | 'OR'; parts: DayRange[] }
  | { kind: 'null' }
  /** A test that reads no column, such as `@since IS NULL`, as SQL. */
  | { kind: 'setting'; sql: string };

/** A range of days that includes both ends. */
export interface Span {
  kind: 'span';
  low?: Day;
  high?: Day;
  sources: Source[];
}

/** A condition that a span is derived from. */
export interface Source {
  test: Expression;
  wrapped: WrappedColumn;
}

const FAR_FUTURE = LAST_DAY - 36_500;

type KnownSpan = Span & { low?: number; high?: number };

/** Leaves out an end that every date passes, and returns undefined if no end is left. */
export function spanOf(low: Day | undefined, high: Day | undefined, sources: Source[]): Span | undefined {
  // A range that lies wholly outside the calendar keeps its nearest day, which can be written.
  const from = typeof low !== 'number' ? low : low > FIRST_DAY ? Math.min(low, LAST_DAY) : undefined;
  const to = typeof high !== 'number' ? high : high < LAST_DAY ? Math.max(high, FIRST_DAY) : undefined;
  return from === undefined && to === undefined ? undefined : { kind: 'span', low: from, high: to, sources };
}

function isKnown(range: DayRange): range is KnownSpan {
  return range.kind === 'span' && typeof range.low !== 'object' && typeof range.high !== 'object';
}

function joined(kind: 'AND' | 'OR', parts: DayRange[]): DayRange | undefined {
  return parts.length > 1 ? { kind, parts } : parts[0];
}

export function allOf(ranges: (DayRange | undefined)[]): DayRange | undefined {
  const parts = ranges.flatMap((range) => (range?.kind === 'AND' ? range.parts : (range ?? [])));
  const known = parts.filter(isKnown);
  const common = spanOf(
    known.reduce((latest, { low = -Infinity }) => Math.max(latest, low), -Infinity),
    known.reduce((earliest, { high = Infinity }) => Math.min(earliest, high), Infinity),
    known.flatMap(({ sources }) => sources),
  );
  return joined('AND', [...(common ? [common] : []), ...parts.filter((part) => !isKnown(part))]);
}

/** Merges the spans that touch. If more than `most` remain, merges them all into one. */
export function anyOf(ranges: (DayRange | undefined)[], most = Infinity): DayRange | undefined {
  if (ranges.includes(undefined)) return undefined;
  const parts = ranges.flatMap((range) => (range?.kind === 'OR' ? range.parts : (range ?? [])));
  const known = parts.filter(isKnown).sort((first, second) => (first.low ?? FIRST_DAY) - (second.low ?? FIRST_DAY));
  const merged = (gap: number): (Span | undefined)[] => {
    const spans: { low: number; high: number; sources: Source[] }[] = [];
    for (const { low = FIRST_DAY, high = LAST_DAY, sources } of known) {
      const last = spans.at(-1);
      if (last && low <= last.high + gap) {
        last.high = Math.max(last.high, high);
        last.sources.push(...sources);
      } else spans.push({ low, high, sources: [...sources] });
    }
    return spans.map(({ low, high, sources }) => spanOf(low, high, sources));
  };
  const spans = merged(1).length > most ? merged(Infinity) : merged(1);
  if (spans.includes(undefined)) return undefined;
  return joined('OR', [...parts.filter((part) => !isKnown(part)), ...spans.flatMap((span) => span ?? [])]);
}

export function sourcesOf(range: DayRange | undefined): Source[] {
  if (range?.kind === 'span') return range.sources;
  return range && 'parts' in range ? range.parts.flatMap(sourcesOf) : [];
}

/** Whether any part of a range has a first day. A span that only keeps the end of the year 9999 does not count. */
export function hasFirstDay(range: DayRange | undefined): boolean {
  if (range?.kind === 'span') return typeof range.low === 'number' ? range.low < FAR_FUTURE : range.low !== undefined;
  return range !== undefined && 'parts' in range && range.parts.some(hasFirstDay);
}

/** Returns the SQL terms of a range, to be joined by `AND`. `termsOf` writes a span, or `IS NULL` if it gets no span. */
export function rangeTerms(range: DayRange, keyword: (word: string) => string, termsOf: (span?: Span) => string[]): string[] {
  if (range.kind === 'span' || range.kind === 'null') return termsOf(range.kind === 'span' ? range : undefined);
  if (range.kind === 'setting') return [range.sql];
  const parts = range.parts.map((part) => rangeTerms(part, keyword, termsOf));
  if (range.kind === 'AND') return [...new Set(parts.flat())];
  const branches = parts.map((terms) => (terms.length > 1 ? `(${terms.join(keyword(' AND '))})` : terms.join('')));
  return [`(${[...new Set(branches)].join(keyword(' OR '))})`];
}
