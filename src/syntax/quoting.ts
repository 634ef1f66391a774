import { RESERVED_WORDS } from './keywords';

const CONTROLS: Record<string, string | undefined> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const ESCAPE = /\\(?:([0-3][0-7]{2})|[xX]([\da-fA-F]{2})|u([\da-fA-F]{4})|U(00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|(.))/g;

export function quoteName(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) && !RESERVED_WORDS.has(name.toUpperCase()) ? name : quoted(name, '`');
}

/** Always in backticks, as a table's dotted name is written. */
export function quotePath(parts: string[]): string {
  return quoted(parts.join('.'), '`');
}

export function quoteString(text: string): string {
  return quoted(text, "'");
}

function quoted(text: string, quote: string): string {
  const escaped = text.replace(new RegExp(`[\\\\${quote}]`, 'g'), '\\$&');
  return quote + escaped.replace(/\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`) + quote;
}

/** Decodes the escapes in the text between two quotes. */
export function unescaped(written: string): string {
  if (!written.includes('\\')) return written;
  return written.replace(ESCAPE, (_, octal?: string, byte?: string, short?: string, long?: string, other: string = '') => {
    const digits = octal ?? byte ?? short ?? long;
    return digits ? String.fromCodePoint(parseInt(digits, octal ? 8 : 16)) : (CONTROLS[other] ?? other);
  });
}
