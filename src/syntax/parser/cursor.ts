import type { Token } from '../lexer';
import { textOf, type Range } from '../range';
import type { SyntaxProblem } from '../tree';

/** Far above what people write, and far below what overflows the call stack. */
export const MAX_NESTING = 200;

/** Abandons the statement being read. */
export class ParseFailure extends Error {
  constructor(readonly problem: SyntaxProblem) {
    super(problem.message);
  }
}

/** A position among the tokens, with the small steps that all grammar files share. */
export class Cursor {
  index = 0;
  private depth = 0;
  private readonly endToken: Token;
  private closers?: Map<number, number>;

  constructor(
    readonly text: string,
    private readonly tokens: Token[],
  ) {
    this.endToken = { kind: 'end', key: '', start: text.length, end: text.length };
  }

  get start(): number {
    return this.peek().start;
  }

  /** Where the last consumed token ends. */
  get end(): number {
    return this.index > 0 ? this.peek(-1).end : 0;
  }

  peek(ahead = 0): Token {
    const index = this.index + ahead;
    // Reading outside an array makes V8 give up its fast code.
    return index >= 0 && index < this.tokens.length ? (this.tokens[index] as Token) : this.endToken;
  }

  next(): Token {
    const token = this.peek();
    if (token.kind !== 'end') this.index++;
    return token;
  }

  /** Whether these keywords or symbols come next, in this order. */
  at(first: string, second?: string, third?: string): boolean {
    return (
      this.peek().key === first &&
      (second === undefined || this.peek(1).key === second) &&
      (third === undefined || this.peek(2).key === third)
    );
  }

  atAny(...keys: string[]): boolean {
    return keys.includes(this.peek().key);
  }

  atStatementEnd(): boolean {
    return this.at(';') || this.peek().kind === 'end';
  }

  accept(first: string, second?: string, third?: string): boolean {
    if (!this.at(first, second, third)) return false;
    this.index += third === undefined ? (second === undefined ? 1 : 2) : 3;
    return true;
  }

  acceptAny<Key extends string>(...keys: Key[]): Key | undefined {
    return keys.includes(this.peek().key as Key) ? (this.next().key as Key) : undefined;
  }

  expect(...keys: string[]): void {
    for (const key of keys) if (!this.accept(key)) this.expected(`\`${key}\``);
  }

  expectAny<Key extends string>(...keys: Key[]): Key {
    return this.acceptAny(...keys) ?? this.expected(keys.map((key) => `\`${key}\``).join(' or '));
  }

  /** How far ahead the `)` is that closes the `(` at `ahead`. */
  closerOf(ahead: number): number | undefined {
    if (this.peek(ahead).key !== '(') return undefined;
    const closer = (this.closers ??= closersIn(this.tokens)).get(this.index + ahead);
    return closer === undefined ? undefined : closer - this.index;
  }

  /** Skips a parenthesized part that no analysis looks into. */
  skipParentheses(): void {
    this.index += (this.closerOf(0) ?? this.expected('a part in parentheses')) + 1;
  }

  commaList<Element>(parse: (cursor: Cursor) => Element): Element[] {
    const elements = [parse(this)];
    while (this.accept(',')) elements.push(parse(this));
    return elements;
  }

  /** A list and its closing symbol. It may be empty. */
  listUntil<Element>(close: string, parse: (cursor: Cursor) => Element): Element[] {
    const elements = this.at(close) ? [] : this.commaList(parse);
    this.expect(close);
    return elements;
  }

  inParentheses<Result>(parse: (cursor: Cursor) => Result): Result {
    this.expect('(');
    const result = parse(this);
    this.expect(')');
    return result;
  }

  parenthesizedList<Element>(parse: (cursor: Cursor) => Element): Element[] {
    return this.inParentheses(() => this.commaList(parse));
  }

  nested<Result>(parse: (cursor: Cursor, argument: number) => Result, argument = 0): Result {
    if (this.depth >= MAX_NESTING) this.fail(`The SQL is nested more than ${MAX_NESTING} levels deep`);
    this.depth++;
    try {
      return parse(this, argument);
    } finally {
      this.depth--;
    }
  }

  textOf(range: Range): string {
    return textOf(this.text, range);
  }

  expected(what: string): never {
    const token = this.peek();
    if (token.kind === 'end') this.fail(`Expected ${what} but the text ends`, this.tokens[this.index - 1]);
    const found = this.textOf(token).replace(/\s+/g, ' ').slice(0, 40);
    if (token.kind === 'invalid') this.fail(describeInvalid(found));
    this.fail(`Expected ${what} but found ${found.includes('`') ? found : `\`${found}\``}`);
  }

  fail(message: string, { start, end }: Range = this.peek()): never {
    throw new ParseFailure({ message, start, end });
  }
}

/** Maps the index of each `(` to the index of its `)`. */
function closersIn(tokens: Token[]): Map<number, number> {
  const closers = new Map<number, number>();
  const open: number[] = [];
  tokens.forEach(({ key }, index) => {
    if (key === '(') open.push(index);
    else if (key === ')') closers.set(open.pop() ?? -1, index);
    else if (key === ';') open.length = 0;
  });
  return closers;
}

function describeInvalid(text: string): string {
  if (text === '/*') return 'A comment is not closed';
  if (text === '`') return 'A name in backticks is not closed';
  const code = text.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
  if (/^\p{C}$/u.test(text)) return `The invisible character U+${code} is not GoogleSQL`;
  return /['"]$/.test(text) ? 'A string is not closed' : `The character \`${text}\` is not GoogleSQL`;
}
