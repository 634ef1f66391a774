/* eslint-disable @typescript-eslint/no-unsafe-enum-comparison -- The enums name values in arrays of numbers. */
import { Hash } from '../../format/hash';
import type { Unit } from '../../semantics/script';
import { Code, codeOf, wordsOf, type Words } from './words';

const codesOf = (text: string): number[] => text.split(' ').map((word) => codeOf(word));
const [NULL, TRUE, FALSE, IS, NOT, VALUES] = codesOf('NULL TRUE FALSE IS NOT VALUES');
const TYPES = new Set(codesOf('DATE TIME DATETIME TIMESTAMP NUMERIC BIGNUMERIC DECIMAL BIGDECIMAL JSON'));
const BEFORE_LISTS = codesOf('IN ANY SOME ALL');
const BEFORE_OPERANDS = new Set(
  codesOf('SELECT DISTINCT WHERE HAVING QUALIFY ON BY AND OR NOT BETWEEN CASE WHEN THEN ELSE INTERVAL DEFAULT RETURN IF WHILE'),
);
const LOOSE_ENDS: number[] = [Code.Number, Code.Comma, Code.Minus, Code.Dot];
const hash = new Hash();

/** Whether a statement can be a job that is worth matching. */
export function isRunnable({ statement, resolution, ancestors }: Unit): boolean {
  if (statement.kind === 'compound') return ancestors.length === 0;
  return resolution.scopes.length > 0 && statement.kind !== 'create-function';
}

/** Equal for SQL that differs only in comments, layout, case, backticks, literals, the length of lists, date shards and temporary names. */
export function fingerprintOf(sql: string): string {
  return hashOf(patternOf(sql)).toString(36);
}

/** Equal for SQL that differs only in comments, layout, backticks and the case of its words. */
export function textHashOf(sql: string): number {
  return wordsOf(sql).exact;
}

export function hashOf({ codes, count }: Pick<Words, 'codes' | 'count'>): number {
  return hash.start().addAll(codes, count).value;
}

/** An open bracket, or the rows after `VALUES`. */
interface Level {
  isList: boolean;
  isRows: boolean;
  /** True for a list, and for a bracket inside a list. */
  holdsValues: boolean;
  /** Where its previous and its current element begin. */
  previous: number;
  current: number;
}

/** The words of a text with one code for any literal, and without the elements of a list that repeat the one before. */
export function patternOf(sql: string): Words {
  const words = wordsOf(sql);
  const { codes, count } = words;
  const outer: Level[] = [];
  let level: Level = { isList: false, isRows: false, holdsValues: false, previous: -1, current: 0 };
  let end = 0;
  for (let at = 0; at < count; at++) {
    let code = codes[at] ?? 0;
    const last = end > 0 ? (codes[end - 1] ?? 0) : 0;
    if (level.isRows && code !== Code.Open && code !== Code.Comma) level = outer.pop() ?? level;
    if (code === Code.String) {
      if (last === Code.Number || TYPES.has(last)) end--;
      code = Code.Number;
    } else if (code === Code.Number) {
      if ((last === Code.Minus || last === Code.Plus) && (end < 2 || expectsOperand(codes[end - 2] ?? 0))) end--;
    } else if (code === TRUE || code === FALSE) {
      if (last !== IS && !(last === NOT && codes[end - 2] === IS)) code = Code.Number;
    } else if (code === NULL) {
      if (level.holdsValues && (last === Code.Comma || last === Code.Open || last === Code.OpenArray)) code = Code.Number;
    } else if (code === Code.Open || code === Code.OpenArray) {
      if (last === VALUES) {
        outer.push(level);
        level = { isList: false, isRows: true, holdsValues: true, previous: -1, current: end };
      }
      const isList = code === Code.OpenArray || BEFORE_LISTS.includes(last);
      outer.push(level);
      level = { isList, isRows: false, holdsValues: isList || level.holdsValues, previous: -1, current: end + 1 };
    } else if (code === Code.Comma) {
      if (level.isList) end = endOfElement(codes, level, end);
      level.current = end + 1;
    } else if (code === Code.Close || code === Code.CloseArray) {
      if (level.isList) end = endOfElement(codes, level, end);
      // Drop the only literal of an array, so that the array equals an empty one.
      if (code === Code.CloseArray && codes[end - 1] === Code.Number && codes[end - 2] === Code.OpenArray) end--;
      level = outer.pop() ?? level;
      if (level.isRows) {
        codes[end] = code;
        end = endOfElement(codes, level, end + 1);
        continue;
      }
    }
    codes[end++] = code;
  }
  words.count = end;
  words.isUnfinished ||= outer.length > (level.isRows ? 1 : 0);
  return words;
}

/** Hashes truncated SQL, so that texts that are cut at different places in the same list get the same hash. */
export function hashOfCut({ codes, count }: Words): number {
  const end = codes.subarray(0, count).findLastIndex((code) => !LOOSE_ENDS.includes(code)) + 1;
  return hashOf({ codes, count: end || count });
}

/** Drops the element that ends here, with its comma, if it repeats the one before. */
function endOfElement(codes: Int32Array, level: Level, end: number): number {
  const { previous, current } = level;
  let repeats = previous >= 0 && current - 1 - previous === end - current;
  for (let at = current; repeats && at < end; at++) repeats = codes[at] === codes[previous + at - current];
  if (repeats) return current - 1;
  level.previous = current;
  return end;
}

function expectsOperand(code: number): boolean {
  return code > 32 && code < 128 ? code !== Code.Close && code !== Code.CloseArray : BEFORE_OPERANDS.has(code);
}

/** An export may add "..." to SQL that it truncated. */
export function withoutEllipsis(sql: string): string {
  return sql.endsWith('...') ? sql.slice(0, -3) : sql;
}

/** For truncated SQL, returns the start of its pattern that is certain to match the pattern of the complete SQL. */
export function startOfPattern(sql: string): Int32Array {
  const { codes, count } = patternOf(withoutEllipsis(sql));
  // In the complete SQL, the last element of a truncated list might be dropped as a repeat.
  const open: number[] = [];
  for (let at = 0; at < count; at++) {
    const code = codes[at];
    if (code === Code.Open || code === Code.OpenArray) open.push(at);
    else if (code === Code.Close || code === Code.CloseArray) open.pop();
  }
  const list = open.find((at) => codes[at] === Code.OpenArray || BEFORE_LISTS.includes(codes[at - 1] ?? 0));
  const isQuery = (at: number): boolean => codes[at + 1] === codeOf('SELECT');
  const rows = codes.subarray(0, count).lastIndexOf(VALUES ?? 0);
  // The last word may be half of one, and the one before it a literal's type or sign.
  const end = Math.min(list === undefined || isQuery(list) ? count : list, rows < 0 ? count : rows, count - 2);
  return codes.slice(0, Math.max(end, 0));
}
