import { RESERVED_WORDS } from './keywords';
import type { Range } from './range';
import { TemplateScanner } from './template/scan';

export type TokenKind =
  | 'word'
  | 'reserved'
  | 'quoted'
  | 'int'
  | 'float'
  /** Such as `2024_sales`: legal inside a table name and nowhere else. */
  | 'digit-word'
  | 'string'
  | 'bytes'
  | 'parameter'
  | 'system-variable'
  | 'symbol'
  /** `{{ … }}` or `${ … }`: a template fills it in. */
  | 'template'
  | 'invalid'
  | 'end';

export interface Token extends Range {
  kind: TokenKind;
  /** A word in upper case or a symbol, for the parser to match; empty for anything else. */
  key: string;
}

export interface Lexed {
  /** Ends with an `end` token. */
  tokens: Token[];
  comments: Range[];
  /** Template logic, such as `{% if %}` or `config { }`, which the parser does not see. */
  tags: Range[];
}

const SPACE = /[\s\b\u200b]+/y;
const LINE_COMMENT = /[^\r\n]*/y;
const WORD = /[A-Za-z_]\w*/y;
const WORD_TAIL = /\w+/y;
const NUMBER = /0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?/y;
const INTEGER = /^(?:\d+|0[xX].*)$/;
const PARAMETER = /@@?(?:[A-Za-z_]\w*|`[^`\r\n]+`)|\?/y;
const SYMBOL = /\|>|\|\||<=|>=|<>|!=|<<|=>|->|[-+*/=<>()[\]{},.;:&|^~%$!]/y;
const STRING_PREFIX = /^(?:R|B|RB|BR)$/;

/** Never fails: what is not GoogleSQL becomes an `invalid` token. */
export function lex(text: string): Lexed {
  const lexed: Lexed = { tokens: [], comments: [], tags: [] };
  const templates = text.includes('{') ? new TemplateScanner(text) : undefined;
  const lastClose = text.lastIndexOf('*/');
  let start = matchEnd(SPACE, text, 0);
  while (start < text.length) {
    start = matchEnd(SPACE, text, scanNext(text, start, lexed, lastClose, templates));
  }
  lexed.tokens.push({ kind: 'end', key: '', start, end: start });
  return lexed;
}

function scanNext(text: string, start: number, lexed: Lexed, lastClose: number, templates: TemplateScanner | undefined): number {
  const commentEnd = scanComment(text, start, lastClose);
  if (commentEnd > start) {
    lexed.comments.push({ start, end: commentEnd });
    return commentEnd;
  }
  const template = templates?.pieceAt(start);
  if (template) {
    const range = { start, end: template.end };
    if (template.kind === 'template') lexed.tokens.push({ kind: 'template', key: '', ...range });
    else (template.kind === 'tag' ? lexed.tags : lexed.comments).push(range);
    return template.end;
  }
  const token = scanToken(text, start, lexed.tokens.at(-1), templates);
  lexed.tokens.push(token);
  return token.end;
}

/** `lastClose` spares each comment that is never closed a search to the end of the text. */
function scanComment(text: string, start: number, lastClose: number): number {
  if (text[start] === '#' || text.startsWith('--', start)) return matchEnd(LINE_COMMENT, text, start);
  const close = start < lastClose && text.startsWith('/*', start) ? text.indexOf('*/', start + 2) : -1;
  return close < 0 ? start : close + 2;
}

function scanToken(text: string, start: number, previous: Token | undefined, templates: TemplateScanner | undefined): Token {
  const token = (kind: TokenKind, end: number, key = ''): Token => ({ kind, key, start, end });
  const first = text.charAt(start);

  const wordEnd = matchEnd(WORD, text, start);
  if (wordEnd > start) {
    const key = text.slice(start, wordEnd).toUpperCase();
    if (isStringQuote(text[wordEnd]) && STRING_PREFIX.test(key)) {
      return scanQuoted(text, start, wordEnd, key.includes('B') ? 'bytes' : 'string', templates);
    }
    // After a dot a keyword is a plain name, and must not match as a keyword.
    if (previous?.key === '.') return token('word', wordEnd);
    return token(RESERVED_WORDS.has(key) ? 'reserved' : 'word', wordEnd, key);
  }
  if (isStringQuote(first)) return scanQuoted(text, start, start, 'string', templates);
  if (first === '`') return scanQuoted(text, start, start, 'quoted', templates);

  const followsName = previous?.end === start && ['word', 'quoted', 'digit-word', 'template'].includes(previous.kind);
  const numberEnd = first === '.' && followsName ? start : matchEnd(NUMBER, text, start);
  if (numberEnd > start) {
    const tailEnd = matchEnd(WORD_TAIL, text, numberEnd);
    if (tailEnd > numberEnd) return token('digit-word', tailEnd);
    return token(INTEGER.test(text.slice(start, numberEnd)) ? 'int' : 'float', numberEnd);
  }

  const parameterEnd = matchEnd(PARAMETER, text, start);
  if (parameterEnd > start) return token(text.startsWith('@@', start) ? 'system-variable' : 'parameter', parameterEnd);

  if (text.startsWith('/*', start)) return token('invalid', start + 2);
  const symbolEnd = matchEnd(SYMBOL, text, start);
  if (symbolEnd > start) return token('symbol', symbolEnd, text.slice(start, symbolEnd));
  return token('invalid', start + String.fromCodePoint(text.codePointAt(start) ?? 0).length);
}

function scanQuoted(
  text: string,
  start: number,
  quoteStart: number,
  kind: TokenKind,
  templates: TemplateScanner | undefined,
): Token {
  const quote = text.charAt(quoteStart);
  const isTriple = kind !== 'quoted' && text.startsWith(quote.repeat(3), quoteStart);
  const delimiter = isTriple ? quote.repeat(3) : quote;
  const contentStart = quoteStart + delimiter.length;
  for (let index = contentStart; index < text.length; index++) {
    const character = text[index];
    if (character === '\\') index++;
    else if (templates && (character === '{' || character === '$')) index = (templates.endInString(index) ?? index + 1) - 1;
    else if (!isTriple && (character === '\n' || character === '\r')) break;
    else if (character === quote && text.startsWith(delimiter, index)) {
      return { kind, key: '', start, end: index + delimiter.length };
    }
  }
  // Only the opening quote is invalid, so that the `;` after a half-typed string still ends its statement.
  return { kind: 'invalid', key: '', start, end: contentStart };
}

function isStringQuote(character: string | undefined): boolean {
  return character === "'" || character === '"';
}

function matchEnd(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : start;
}

/** Whether a Jinja or SQLX template opens anywhere in a text, its strings and quoted names included. */
export function hasTemplate(text: string): boolean {
  return /\{[{%]|\$\{/.test(text);
}
