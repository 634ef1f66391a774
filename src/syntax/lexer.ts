import { RESERVED_WORDS } from './keywords';
import type { Range } from './range';
import { placeholdersOf, type Placeholders } from './template/placeholders';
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
  /** `{{ … }}`, `${ … }` or a placeholder such as `{name}`: a template fills it in. */
  | 'template'
  | 'invalid'
  | 'end';

export interface Token extends Range {
  kind: TokenKind;
  /** A word in upper case or a symbol, for the parser to match; empty for anything else. */
  key: string;
}

export interface Lexed {
  text: string;
  /** Ends with an `end` token. */
  tokens: Token[];
  comments: Range[];
  /** Template logic, such as `{% if %}` or `config { }`, which the parser does not see. */
  tags: Range[];
  /** Set if a program fills in the text, as Python's `str.format` does. */
  placeholders?: Placeholders;
}

const SPACE = /[\s\b\u200b]+/y;
const LINE_COMMENT = /[^\r\n]*/y;
const NUMBER = /0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?/y;
const INTEGER = /^(?:\d+|0[xX].*)$/;
const PARAMETER = /@@?(?:[A-Za-z_]\w*|`[^`\r\n]+`)|\?/y;
const SYMBOL = /\|>|\|\||<=|>=|<>|!=|<<|=>|->|[-+*/=<>()[\]{},.;:&|^~%$!]/y;
const STRING_PREFIX = /^(?:R|B|RB|BR)$/;
const NAME_KINDS: TokenKind[] = ['word', 'quoted', 'digit-word', 'template'];

/** What each ASCII character can be. A look-up is several times as fast as a pattern, and most tokens need no more. */
const [OTHER, BLANK, LONE_SYMBOL, DIGIT, LETTER] = [0, 1, 2, 3, 4];
const CLASSES = Uint8Array.from({ length: 128 }, (_, code) => {
  const patterns = [/[\s\b]/, /[(),;*+\]]/, /\d/, /[A-Za-z_]/];
  return patterns.findIndex((pattern) => pattern.test(String.fromCharCode(code))) + 1;
});

function classAt(text: string, index: number): number {
  const code = index < text.length ? text.charCodeAt(index) : 0;
  return code < CLASSES.length ? (CLASSES[code] as number) : OTHER;
}

/** Never fails: what is not GoogleSQL becomes an `invalid` token. */
export function lex(text: string): Lexed {
  const plain = lexWith(text, text.includes('{') ? new TemplateScanner(text) : undefined);
  const placeholders = placeholdersOf(text, plain.tokens);
  return placeholders ? { ...lexWith(text, new TemplateScanner(text, placeholders)), placeholders } : plain;
}

/** Lexes only the part of a Jinja or SQLX template that starts before `limit`. */
export function lexTemplateUpTo(text: string, limit: number): Lexed {
  return lexWith(text, new TemplateScanner(text), limit);
}

function lexWith(text: string, templates: TemplateScanner | undefined, limit = text.length): Lexed {
  const lexed: Lexed = { text, tokens: [], comments: [], tags: [] };
  const lastClose = text.includes('*/') ? text.lastIndexOf('*/') : -1;
  let start = spaceEnd(text, 0);
  while (start < limit) start = spaceEnd(text, scanNext(text, start, lexed, lastClose, templates));
  lexed.tokens.push({ kind: 'end', key: '', start, end: start });
  return lexed;
}

function spaceEnd(text: string, start: number): number {
  let end = start;
  while (classAt(text, end) === BLANK) end++;
  return end < text.length && text.charCodeAt(end) >= CLASSES.length ? matchEnd(SPACE, text, end) : end;
}

function wordEnd(text: string, start: number): number {
  let end = start;
  while (classAt(text, end) >= DIGIT) end++;
  return end;
}

function scanNext(text: string, start: number, lexed: Lexed, lastClose: number, templates: TemplateScanner | undefined): number {
  const { tokens } = lexed;
  const firstClass = classAt(text, start);
  if (firstClass === LONE_SYMBOL) {
    tokens.push({ kind: 'symbol', key: text.charAt(start), start, end: start + 1 });
    return start + 1;
  }
  const commentEnd = firstClass === OTHER ? scanComment(text, start, lastClose) : start;
  if (commentEnd > start) {
    lexed.comments.push({ start, end: commentEnd });
    return commentEnd;
  }
  const template = templates?.pieceAt(start);
  if (template) {
    const { kind, end } = template;
    if (kind === 'template') tokens.push({ kind, key: '', start, end });
    else (kind === 'tag' ? lexed.tags : lexed.comments).push({ start, end });
    return end;
  }
  const scan = firstClass === LETTER ? scanWord : scanOther;
  const token = scan(text, start, tokens.length > 0 ? tokens[tokens.length - 1] : undefined, templates);
  tokens.push(token);
  return token.end;
}

/** `lastClose` avoids a search to the end of the text for each comment that is never closed. */
function scanComment(text: string, start: number, lastClose: number): number {
  if (text[start] === '#' || text.startsWith('--', start)) return matchEnd(LINE_COMMENT, text, start);
  const close = start < lastClose && text.startsWith('/*', start) ? text.indexOf('*/', start + 2) : -1;
  return close < 0 ? start : close + 2;
}

function scanWord(text: string, start: number, previous: Token | undefined, templates: TemplateScanner | undefined): Token {
  const end = wordEnd(text, start);
  if (end - start <= 2 && isStringQuote(text[end])) {
    const prefix = text.slice(start, end).toUpperCase();
    if (STRING_PREFIX.test(prefix)) return scanQuoted(text, start, end, prefix.includes('B') ? 'bytes' : 'string', templates);
  }
  // After a dot a keyword is a plain name, and must not match as a keyword.
  if (previous?.key === '.') return { kind: 'word', key: '', start, end };
  const key = text.slice(start, end).toUpperCase();
  return { kind: RESERVED_WORDS.has(key) ? 'reserved' : 'word', key, start, end };
}

function scanOther(text: string, start: number, previous: Token | undefined, templates: TemplateScanner | undefined): Token {
  const token = (kind: TokenKind, end: number, key = ''): Token => ({ kind, key, start, end });
  const first = text.charAt(start);
  if (isStringQuote(first)) return scanQuoted(text, start, start, 'string', templates);
  if (first === '`') return scanQuoted(text, start, start, 'quoted', templates);
  if (first === '.' && previous?.end === start && NAME_KINDS.includes(previous.kind)) return token('symbol', start + 1, first);

  const numberEnd = matchEnd(NUMBER, text, start);
  if (numberEnd > start) {
    const tailEnd = wordEnd(text, numberEnd);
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

/** Whether a text has Jinja, SQLX or a placeholder of the `file` that it comes from, its strings and quoted names included. */
export function hasTemplate(text: string, file?: Lexed): boolean {
  return /\{[{%]|\$\{/.test(text) || (file?.placeholders?.piecesIn(text).length ?? 0) > 0;
}
