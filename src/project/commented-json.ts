import { parseTree, printParseErrorCode, type Node, type ParseError } from 'jsonc-parser';
import { excerpt } from '../format/figures';
import { InputError } from '../format/input-error';
import { positionCounter } from '../format/lines';

export { getNodeValue as valueOf, type Node } from 'jsonc-parser';

const SYNTAX_PROBLEMS: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  PropertyNameExpected: 'A name in double quotes is missing here.',
  ValueExpected: 'A value is missing here.',
  ColonExpected: 'A colon is missing before this.',
  CommaExpected: 'A comma is missing before this.',
  CloseBraceExpected: 'A closing } is missing.',
  CloseBracketExpected: 'A closing ] is missing.',
  EndOfFileExpected: 'There is more text after the end of the settings.',
  UnexpectedEndOfComment: 'This comment has no closing */.',
  UnexpectedEndOfString: 'This string has no closing quote.',
  InvalidEscapeCharacter: 'This string has a backslash that JSON does not allow. Write paths with /.',
  InvalidUnicode: 'This string has a backslash that JSON does not allow. Write paths with /.',
  InvalidCharacter: 'This string has a tab or another control character.',
};

/** A JSON file that may have comments and trailing commas. It keeps each value's offset, for errors and edits. */
export class CommentedJson {
  /** Undefined if the text has no value. */
  readonly root?: Node;

  /** Throws an `InputError` for the first syntax error. */
  constructor(
    private readonly text: string,
    private readonly source: string,
  ) {
    const errors: ParseError[] = [];
    try {
      this.root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    } catch (error) {
      throw error instanceof RangeError ? this.errorAt(0, 'The values in this file are nested too deeply.') : error;
    }
    const [first] = errors;
    if (first) throw this.errorAt(first.offset, `This is not JSON. ${syntaxProblemOf(first, text)}`);
  }

  /** Finds the node at a path of names and indexes. If a name occurs twice, the last one counts. */
  nodeAt(path: PropertyKey[]): Node | undefined {
    let node = this.root;
    for (const step of path)
      node =
        typeof step === 'number'
          ? node?.children?.[step]
          : node?.children?.findLast(({ children }) => children?.[0]?.value === step)?.children?.[1];
    return node;
  }

  errorAt(offset: number | undefined, problem: string): InputError {
    const { line, column } = positionCounter(this.text)(offset ?? 0);
    return new InputError(`${this.source}:${line}:${column}: ${problem}`);
  }
}

function syntaxProblemOf({ error, offset, length }: ParseError, text: string): string {
  const found = text.slice(offset, offset + length);
  const known = SYNTAX_PROBLEMS[printParseErrorCode(error)];
  if (known) return known;
  if (/^(#|--)/.test(found)) return 'A comment begins with //.';
  const invisible = /^[\s\p{C}]/u.exec(found)?.[0].codePointAt(0);
  return invisible === undefined
    ? `${excerpt(found)} is not expected here. Put names and strings in straight double quotes (").`
    : `Delete the invisible character U+${invisible.toString(16).toUpperCase().padStart(4, '0')}.`;
}
