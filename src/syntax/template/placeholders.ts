import { lazily } from '../../format/collections';
import type { Token } from '../lexer';
import { firstFrom } from '../range';

/** The forms that a program fills in before it runs a file. `special` are the characters that such a file must escape. */
const STYLES = [
  // Python's str.format: `{name}`, `{name.attribute}`, `{day:%Y%m%d}`, `{0}` and `{}`.
  { opening: '{', form: String.raw`\{(?:\w+(?:\.\w+|\[[\w'"]+\])*)?(?:![rsa])?(?::[^\s{}'"][^\n{}'"]*)?\}`, special: '{}' },
  // Python's `%` operator and database drivers: `%(name)s` and `%s`.
  { opening: '%', form: String.raw`%(?:\(\w+\)[sdf]|[sd](?![A-Za-z]))`, special: '%' },
  // envsubst and Python's string.Template: `$NAME`. Two dollar signs quote a string in other dialects.
  { opening: '$', form: String.raw`\$(?<!\$\$)[A-Za-z]\w*\b(?!\$[\s;])`, special: '$' },
  // sed, or a person: `<NAME>`.
  {
    opening: '<',
    form: String.raw`<(?<!(?:<|\bTABLE|\b(?:ARRAY|STRUCT|RANGE|MAP)\s{0,99})<)[A-Za-z][\w-]*>`,
    special: '',
  },
  // A search and replace in a table's name: `@project.@dataset.table`. A query parameter has no field that starts with `@`.
  { opening: '@', form: String.raw`@(?:(?<=\.@)[A-Za-z_]\w*|[A-Za-z_]\w*(?=\.@\w))`, special: '' },
];
const ANY_FORM = STYLES.map(({ form }) => form).join('|');
const ANY_PLACEHOLDER = new RegExp(ANY_FORM, 'i');
const POSITIONAL = /^(\{[}!:]|%[sd])/;

const BEFORE_TABLE = /^(FROM|JOIN|TABLE|INTO|UPDATE|MERGE|USING|VIEW|EXISTS)$/;
const TAKES_TYPES = /^(ARRAY|STRUCT|RANGE|MAP)$/;
const DATE_TYPE = /^(DATE|DATETIME|TIMESTAMP)$/;
/** These have braces of their own, as in `PATTERN (up{2})` or `(n {id:1})`. */
const USES_BRACES = /^(MATCH_RECOGNIZE|GRAPH|GRAPH_TABLE)$/;

/** The placeholders of one file. They count in its strings and quoted names too. */
export class Placeholders {
  private readonly sticky: RegExp;
  /** Matches a placeholder, or a character that is doubled to escape it. */
  private readonly all: RegExp;
  private readonly special: string[];

  constructor(styles: typeof STYLES) {
    const forms = styles.map(({ form }) => form);
    this.special = styles.flatMap(({ special }) => special.split(''));
    this.sticky = new RegExp(forms.join('|'), 'iy');
    this.all = new RegExp([...this.special.map((character) => `[${character}]{2}`), ...forms].join('|'), 'gi');
  }

  /** Where the placeholder ends that begins at `start`, if one does. */
  endAt(text: string, start: number): number | undefined {
    this.sticky.lastIndex = start;
    return this.sticky.test(text) ? this.sticky.lastIndex : undefined;
  }

  /** The parts of a text that change when the file is filled in. */
  piecesIn(text: string): string[] {
    return text.match(this.all) ?? [];
  }

  /** Returns a placeholder that is filled in by its position, as `{}` and `%s` are. Two of those may have different values. */
  positionalIn(text: string): string | undefined {
    return this.piecesIn(text).find((piece) => POSITIONAL.test(piece));
  }

  /** Returns a character of new text that would be taken for a part of a placeholder. Pieces of `original` may be copied. */
  unescapedIn(text: string, original: string): string | undefined {
    const rest = text.replace(this.all, (piece) => (original.includes(piece) ? '' : piece));
    return this.special.find((character) => rest.includes(character));
  }
}

/** For the name of a table or a type, where GoogleSQL allows none of these forms. */
export function nameHasPlaceholder(name: string): boolean {
  return ANY_PLACEHOLDER.test(name);
}

/**
 * A file uses a style only if one of its placeholders stands where it cannot be GoogleSQL: outside strings, in a quoted table
 * name or in a date. So `r'\d{4}'` and `'{name}'` stay plain strings in any valid file. `tokens` are read without placeholders.
 */
export function placeholdersOf(text: string, tokens: Token[]): Placeholders | undefined {
  if (!ANY_PLACEHOLDER.test(text)) return undefined;
  const usesBraces = lazily(() => tokens.some(({ key }) => USES_BRACES.test(key)));
  const isInvalid = ({ 0: written, index }: RegExpExecArray): boolean => {
    const at = firstFrom(tokens, index + 1, ({ start }) => start) - 1;
    const [token, before = '', earlier = ''] = [tokens[at], tokens[at - 1]?.key, tokens[at - 2]?.key];
    if (!token || token.end <= index) return false;
    if (token.key === '<' && TAKES_TYPES.test(before)) return false;
    if (token.kind === 'parameter') return true;
    if (token.kind === 'symbol') return !/^\{(\d*\}|.*:)/.test(written) || !usesBraces();
    const quoted = text.slice(token.start, token.end);
    const isTable = token.kind === 'quoted' && (BEFORE_TABLE.test(before) || quoted.includes('.'));
    const isDate = token.kind === 'string' && DATE_TYPE.test(before === '(' ? earlier : before);
    // It may belong to a template expression, as in `'{{ day.strftime("%d") }}'`.
    return (isTable || isDate) && !/\{[{%]|\$\{/.test(quoted);
  };
  const openings = new Set<string>();
  for (const match of text.matchAll(new RegExp(ANY_FORM, 'gi')))
    if (!openings.has(text.charAt(match.index)) && isInvalid(match)) openings.add(text.charAt(match.index));
  return placeholdersOpening(openings);
}

/** In strings: `{name}` but not the `\p{L}` of a pattern, `%(name)s`, and `'{0}'` or `'$NAME'` as a whole string. */
const OPENING_IN_STRING =
  /\{(?<!\\[pPx]\{)(?=[A-Za-z_][\w.]*[}:!])|%(?=\(\w+\)[sd])|\{(?<=['"]\{)(?=\d\}['"])|\$(?<=['"]\$)(?=[A-Z][A-Z\d_]*['"])/g;
/** No one compares with the text `%s`, or sorts by an empty JSON object. */
const COMPARED_POSITIONAL = /(?:[<>=]|BETWEEN)\s*['"](%s)['"]|(?:<=?|(?<!<)>=?|BETWEEN)\s*['"](\{\})['"]/i;
/** Jinja and SQLX leave `'{name}'` alone. For Python, `{{2}}` is a pair of escaped braces. */
const OTHER_TEMPLATE = /\{\{-?\s*[A-Za-z_(]|\{%|\$\{/;

/** Returns a placeholder such as the one in `day >= '%s'`, which leaves the file valid GoogleSQL. */
export function possiblePositionalIn(text: string): string | undefined {
  const [, percent, braces] = COMPARED_POSITIONAL.exec(text) ?? [];
  return percent ?? braces;
}

/** A file whose only sign of Python is a string such as `'{start}'` is read as plain SQL, but a fix must still not break it. */
export function possiblePlaceholdersOf(text: string): Placeholders | undefined {
  return OTHER_TEMPLATE.test(text) ? undefined : placeholdersOpening(new Set(text.match(OPENING_IN_STRING)));
}

function placeholdersOpening(openings: Set<string>): Placeholders | undefined {
  return openings.size > 0 ? new Placeholders(STYLES.filter(({ opening }) => openings.has(opening))) : undefined;
}
