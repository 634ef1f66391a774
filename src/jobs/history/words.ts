/* eslint-disable @typescript-eslint/no-unsafe-enum-comparison -- The enums name values in arrays of numbers. */
import { stableName } from './stable-name';

/**
 * SQL as one number for each word or symbol. The scan accepts any text, even truncated SQL, and is much faster than the lexer.
 */
export interface Words {
  /** The first `count` are in use, until the next scan. */
  codes: Int32Array;
  count: number;
  /** A hash of the words as they are written, with the literals' values. */
  exact: number;
  /** True if the text ends inside a string or with "...". `patternOf` also sets it for an unclosed bracket. */
  isUnfinished: boolean;
}

/**
 * A symbol's code is its character code. A parameter is a `Number`, and a column position is stored negated. The bundler
 * inlines enum values, which makes the scan fast.
 */
export const enum Code {
  Number = 1,
  String = 2,
  Newline = 10,
  Return = 13,
  Space = 32,
  DoubleQuote = 34,
  Hash = 35,
  Dollar = 36,
  Quote = 39,
  Open = 40,
  Close = 41,
  Star = 42,
  Plus = 43,
  Comma = 44,
  Minus = 45,
  Dot = 46,
  Slash = 47,
  Colon = 58,
  Semicolon = 59,
  Question = 63,
  At = 64,
  OpenArray = 91,
  Backslash = 92,
  CloseArray = 93,
  Backtick = 96,
  B = 98,
  E = 101,
  R = 114,
  X = 120,
}

const enum Kind {
  Sign,
  Letter,
  Digit,
}

const KINDS = Uint8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  return /\d/.test(character) ? Kind.Digit : byte > 127 || /\w/.test(character) ? Kind.Letter : Kind.Sign;
});
const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
const words: Words = { codes: new Int32Array(0), count: 0, exact: 0, isUnfinished: false };
const stableCodes = new Map<number, number>();
let buffer = new Uint8Array(0);
const [BY, SELECT, IMMEDIATE, FORMAT, EXTERNAL_QUERY] = ['BY', 'SELECT', 'IMMEDIATE', 'FORMAT', 'EXTERNAL_QUERY'].map(codeOf);

/** Ignores case. */
export function codeOf(word: string): number {
  return encoder.encode(word).reduce((code, byte) => mixed(code, byte | 32), 0);
}

export function wordsOf(sql: string): Words {
  const length = encode(sql);
  const bytes = buffer;
  const kinds = KINDS;
  const { codes } = words;
  let count = 0;
  let exact = 0;
  let inBackticks = false;
  let inString = false;
  for (let at = 0; at < length;) {
    const start = at;
    let code = bytes[at++] ?? 0;
    if (code <= Code.Space) continue;
    const kind = kinds[code];
    if (kind === Kind.Letter || (kind === Kind.Digit && (inBackticks || isInPath(bytes, start)))) {
      let digits = 0;
      let byte = code;
      code = 0;
      for (let next: number = kind; next !== Kind.Sign; next = kinds[(byte = bytes[at++] ?? 0)] ?? 0) {
        digits += next >> 1;
        code = mixed(code, byte | 32);
      }
      at--;
      if (isQuote(byte) && isStringPrefix(bytes, start, at)) continue;
      exact = mixed(exact, code) ^ (exact >>> 15);
      if (digits >= 2 && at - start >= 6) code = stableCodeOf(code, start, at);
      if (byte === Code.Dollar) while (kinds[bytes[++at] ?? 0]) exact = mixed(exact, bytes[at] ?? 0);
      // `@name` is a parameter, but `@@name` is a system variable.
      if (count > 1 && codes[count - 1] === Code.At && codes[count - 2] !== Code.At) {
        code = Code.Number;
        count--;
      }
    } else if (code === Code.Backtick) {
      inBackticks = !inBackticks;
      continue;
    } else if (inBackticks) {
      exact = mixed(exact, code);
    } else if (kind === Kind.Digit || isQuote(code) || (code === Code.Dot && startsFraction(bytes, start))) {
      at = isQuote(code) ? endOfString(bytes, start, length) : endOfNumber(bytes, start);
      inString = at > length;
      if (isQuote(code)) code = takesSql(codes, count) ? codeOfSqlIn(start, at) : Code.String;
      else code = at - start <= 2 && code !== Code.Dot && takesPosition(codes, count) ? positionIn(start, at) : Code.Number;
      for (let each = start; each < at; each++) exact = mixed(exact, bytes[each] ?? 0);
    } else if (startsComment(code, bytes[at] ?? 0)) {
      at = endOfComment(bytes, start, length);
      continue;
    } else if (code !== Code.Semicolon) {
      exact = mixed(exact, code);
      if (code === Code.Question) code = Code.Number;
    }
    codes[count++] = code;
  }
  while (count > 0 && codes[count - 1] === Code.Semicolon) count--;
  words.count = count;
  words.exact = exact;
  words.isUnfinished = inString || (codes[count - 1] === Code.Dot && codes[count - 2] === Code.Dot);
  return words;
}

/** The text with a space in place of each comment, and with `?` in place of each string if `hidesStrings`. */
export function codeIn(sql: string, hidesStrings = false): string {
  const length = encode(sql);
  const bytes = buffer;
  let [kept, inBackticks] = [0, false];
  for (let at = 0; at < length;) {
    const code = bytes[at] ?? 0;
    if (code === Code.Backtick) inBackticks = !inBackticks;
    if (!inBackticks && isQuote(code)) {
      const end = Math.min(length, endOfString(bytes, at, length));
      if (hidesStrings) [bytes[kept++], at] = [Code.Question, end];
      else while (at < end) bytes[kept++] = bytes[at++] ?? 0;
    } else if (!inBackticks && startsComment(code, bytes[at + 1] ?? 0)) {
      at = endOfComment(bytes, at, length);
      bytes[kept++] = Code.Space;
    } else bytes[kept++] = bytes[at++] ?? 0;
  }
  return decoder.decode(bytes.subarray(0, kept));
}

/** Whether a number here stands for a column, as in `GROUP BY day, 2`. */
function takesPosition(codes: Int32Array, count: number): boolean {
  if (codes[count - 1] !== Code.Comma) return codes[count - 1] === BY;
  for (let at = count - 2; at >= 0; at--) {
    const code = codes[at] ?? 0;
    if (code === BY || (code < 0 && code > -100)) return true;
    if (code === SELECT || (code >= 0 && code < 128 && code !== Code.Comma && code !== Code.Dot)) break;
  }
  return false;
}

function positionIn(start: number, end: number): number {
  const digit = (at: number): number => (buffer[at] ?? 0) & 15;
  return -(end - start === 1 ? digit(start) : 10 * digit(start) + digit(start + 1)) || Code.Number;
}

/** Whether a string at this position contains SQL, and is not just a value. */
function takesSql(codes: Int32Array, count: number): boolean {
  if (count < 4) return count > 0 && codes[count - 1] === IMMEDIATE;
  const isFormatted = codes[count - 3] === IMMEDIATE && codes[count - 2] === FORMAT;
  return codes[count - 1] === IMMEDIATE || isFormatted || codes[count - 4] === EXTERNAL_QUERY;
}

/** Returns one code for all the names in a string that contains SQL. */
function codeOfSqlIn(start: number, end: number): number {
  const inner = decoder.decode(buffer.subarray(start, end)).replace(/^('''|"""|['"])/, '');
  const names = inner.replace(/\\?(['"]).*?\1/g, ' ').match(/\b[a-z_]\w*/gi) ?? [];
  return codeOf(names.map(stableName).join(' '));
}

/** Bytes are read faster than a string. Zeros follow them, so that a look ahead needs no check. */
function encode(sql: string): number {
  if (buffer.length < 3 * sql.length + 4) {
    buffer = new Uint8Array(4 * sql.length + 4096);
    words.codes = new Int32Array(buffer.length / 2);
  }
  let { written } = encoder.encodeInto(sql, buffer);
  if (written > sql.length) ({ written } = encoder.encodeInto(sql.replace(/[^\S\n\r]/g, ' '), buffer));
  buffer[written] = buffer[written + 1] = buffer[written + 2] = 0;
  return written;
}

function stableCodeOf(code: number, start: number, end: number): number {
  let stable = stableCodes.get(code);
  if (stable === undefined) {
    if (stableCodes.size > 10_000) stableCodes.clear();
    const word = decoder.decode(buffer.subarray(start, end));
    const name = stableName(word);
    stableCodes.set(code, (stable = name === word ? code : codeOf(name)));
  }
  return stable;
}

function mixed(hash: number, value: number): number {
  return Math.imul(hash ^ value, 0x01000193);
}

function isQuote(byte: number): boolean {
  return byte === Code.Quote || byte === Code.DoubleQuote;
}

function isStringPrefix(bytes: Uint8Array, start: number, end: number): boolean {
  const isMark = (at: number): boolean => ((bytes[at] ?? 0) | 32) === Code.R || ((bytes[at] ?? 0) | 32) === Code.B;
  return end - start <= 2 && isMark(start) && isMark(end - 1);
}

function kindAt(bytes: Uint8Array, at: number): number {
  return at < 0 ? Kind.Sign : (KINDS[bytes[at] ?? 0] ?? Kind.Sign);
}

/** Whether digits are part of a name, as in `shop-123.sales.2020_orders`. */
function isInPath(bytes: Uint8Array, start: number): boolean {
  if (start < 2) return false;
  if (bytes[start - 1] !== Code.Minus || !kindAt(bytes, start - 2)) return bytes[start - 1] === Code.Dot;
  let at = start;
  while (at < start + 64 && (kindAt(bytes, at) || bytes[at] === Code.Minus)) at++;
  return (
    (bytes[at] === Code.Dot || bytes[at] === Code.Colon) &&
    (kindAt(bytes, at + 1) === Kind.Letter || bytes[at + 1] === Code.Backtick)
  );
}

function startsFraction(bytes: Uint8Array, dot: number): boolean {
  return kindAt(bytes, dot + 1) === Kind.Digit && !kindAt(bytes, dot - 1) && bytes[dot - 1] !== Code.Backtick;
}

function endOfNumber(bytes: Uint8Array, start: number): number {
  let at = start + 1;
  for (; ; at++) {
    if (kindAt(bytes, at) || bytes[at] === Code.Dot) continue;
    const isSign = bytes[at] === Code.Minus || bytes[at] === Code.Plus;
    if (!isSign || ((bytes[at - 1] ?? 0) | 32) !== Code.E || ((bytes[start + 1] ?? 0) | 32) === Code.X) return at;
  }
}

function startsComment(byte: number, next: number): boolean {
  return byte === Code.Hash || (byte === Code.Minus && next === Code.Minus) || (byte === Code.Slash && next === Code.Star);
}

function endOfComment(bytes: Uint8Array, start: number, length: number): number {
  let at = start + 1;
  if (bytes[start] !== Code.Slash) while (at < length && bytes[at] !== Code.Newline && bytes[at] !== Code.Return) at++;
  else for (at += 3; at < length && !(bytes[at - 1] === Code.Slash && bytes[at - 2] === Code.Star);) at++;
  return at;
}

/** Returns a position past the end of the text if the string is not closed. A backslash escapes a quote even in a raw string. */
function endOfString(bytes: Uint8Array, start: number, length: number): number {
  const quote = bytes[start];
  const isTriple = bytes[start + 1] === quote && bytes[start + 2] === quote;
  for (let at = start + (isTriple ? 3 : 1); at < length; at++) {
    if (bytes[at] === Code.Backslash) at++;
    else if (bytes[at] !== quote) continue;
    else if (!isTriple) return at + 1;
    else if (bytes[at + 1] === quote && bytes[at + 2] === quote) return at + 3;
  }
  return length + 1;
}
