import { addTo, memoized } from '../../format/collections';
import { stableName } from '../../jobs/history/stable-name';
import { RESERVED_WORDS } from '../../syntax/keywords';
import type { Token } from '../../syntax/lexer';
import { contains, textOf, type Range } from '../../syntax/range';
import { modelNamedBy, OWN_MODEL } from '../../syntax/template/model';

/** SQL as words to compare, each between two spaces, without comments, case, backticks or values. */
export interface Shape {
  words: string;
  /** Its literals and date shards, as they are written. */
  values: string[];
}

/** Marks a place where a template fills in a name or a value. */
const VALUE_GAP = '\u0001';
/** Marks a place where a macro or a template block may write any SQL. */
const SQL_GAP = '\u0002';
const GAPS = new RegExp(`([${VALUE_GAP}${SQL_GAP}])`);
/** A placeholder in Jinja, JavaScript, Python or a shell. */
const PLACEHOLDER = /\{\{.*?\}\}|\$?\{[^{}]*\}|\$\w+|%\(\w+\)s/g;
const STARTS_CLAUSE = / (SELECT|FROM|WHERE|JOIN|GROUP|UNION|HAVING|QUALIFY|ORDER|LIMIT) /;
/** The string in an `EXTERNAL_QUERY` or an `EXECUTE IMMEDIATE` is SQL, and not just a value. */
const HOLDS_QUERY = /^\W*(SELECT|WITH|INSERT|CREATE|MERGE|UPDATE|DELETE)\s[^]*\bFROM\s/i;
const LITERAL_KINDS = ['int', 'float', 'string', 'bytes'];
const RESPELLINGS: [RegExp, string][] = [
  // A placeholder outside quotes is several tokens.
  [/(?: \$ )? \{ {2}(?:\w+ {2})?\} | % {2}\( {2}\w+ {2}\) {2}S | \$ {2}\w+ /g, VALUE_GAP],
  // What fills a gap brings its own spaces.
  [new RegExp(`(?<= ) (?=${VALUE_GAP})|(?<=${VALUE_GAP}) (?= )`, 'g'), ''],
  // A value with its type or its sign is one value, and so is a list of them.
  [/ (DATE|DATETIME|TIME|TIMESTAMP|NUMERIC|BIGNUMERIC) {2}\? /g, ' ? '],
  [/(?<= (?:[=<>(,[]|<=|>=|<>|!=|AND|BETWEEN|THEN|ELSE|INTERVAL) ) - {2}\? /g, ' ? '],
  [/( IN {2}\( | \[ ) \? (?: , {2}\? )+/g, '$1 ? '],
];
/** The first part of a path of three, which may have dashes. The other two are the second group. */
const PROJECT = new RegExp(
  String.raw`(?:(?<!\. ) ((?:[\w?]+ {2}- {2}){0,8}[\w?]+) |${VALUE_GAP}) \. (?= ([^\s.]+ {2}\. {2}[^\s.]+))`,
  'g',
);
/** A template with fewer names than this would match unrelated queries. */
const LEAST_NAMES = 3;

/** `blocks` are the parts of a template that may be left out or repeated. */
export function shapeOf(text: string, tokens: Token[], blocks: Range[] = []): Shape {
  const values: string[] = [];
  const value = (written: string, word = '?'): string => {
    values.push(written);
    return ` ${word} `;
  };
  const name = (part: string): string => {
    const stable = /^\d+$/.test(part) ? '?' : stableName(part);
    return stable === part ? ` ${part.toUpperCase()} ` : value(part, stable.toUpperCase());
  };
  const wordsOf = (token: Token): string => {
    const [{ kind, key }, written] = [token, textOf(text, token)];
    if (blocks.some((block) => contains(block, token))) return SQL_GAP;
    if (kind === 'template') return gapFor(written);
    if (kind === 'parameter') return ' ? ';
    if (kind === 'string' && HOLDS_QUERY.test(written) && written.search(PLACEHOLDER) < 0)
      return value(written, written.toUpperCase().replace(/[^A-Z_]+/g, '_'));
    if (LITERAL_KINDS.includes(kind) || key === 'TRUE' || key === 'FALSE') return value(written);
    if (kind !== 'quoted') return name(written);
    const path = written.slice(1, -1).replace(PLACEHOLDER, VALUE_GAP);
    return (path.match(/[.:*-]|[^.:*-]+/g) ?? []).map(name).join('');
  };
  const pieces = tokens.map((token, index) => {
    // A template may write a part of a name, as in `events_{{ day }}`.
    const touches = (other: Token | undefined): boolean =>
      other?.kind === 'template' && /word/.test(token.kind) && (other.end === token.start || other.start === token.end);
    return wordsOf(token).slice(touches(tokens[index - 1]) ? 1 : 0, touches(tokens[index + 1]) ? -1 : undefined);
  });
  return { words: RESPELLINGS.reduce((words, [pattern, plain]) => words.replace(pattern, plain), pieces.join('')), values };
}

function gapFor(template: string): string {
  const model = modelNamedBy(template);
  if (model === OWN_MODEL) return VALUE_GAP;
  if (model) return `${VALUE_GAP} ${model.split('.').at(-1)?.toUpperCase() ?? ''} `;
  if (/^\{\{-?\s*config\s*\(/.test(template)) return '';
  return template.includes('(') ? SQL_GAP : VALUE_GAP;
}

/** Splits a shape into alternating text and gaps. It is cached, because a file's statement is compared with many jobs. */
const partsOf = memoized(({ words }: Shape) => words.split(GAPS));

export function hasGaps(shape: Shape): boolean {
  return partsOf(shape).length > 1;
}

/** Returns the names of a shape's tables, columns and functions. */
export function namesIn(shape: Shape | undefined): Set<string> {
  return new Set(shape?.words.match(/\b[A-Z_]\w*/g)?.filter((word) => !RESERVED_WORDS.has(word)));
}

/**
 * Returns how many characters of a job's shape appear in a file's statement. Returns 0 unless the two are the same, apart from
 * values, template expressions, and a project that only one of them names. Truncated SQL may end anywhere.
 */
export function fitOf(written: Shape, ran: Shape, isCut: boolean): number {
  const fit = wordForWordFitOf(written, ran, isCut);
  if (fit > 0) return fit;
  const [own, other] = [withoutProjects(written), withoutProjects(ran)];
  const looseFit = wordForWordFitOf(own.shape, other.shape, isCut);
  const isElsewhere = ([table, projects]: [string, string[]]): boolean =>
    projects.some((project) => other.projects.get(table)?.includes(project) === false);
  return looseFit > 0 && ![...own.projects].some(isElsewhere) ? looseFit : 0;
}

/** Removes project names from a shape. Also returns the removed projects, by dataset and table. */
const withoutProjects = memoized(({ words, values }: Shape): { shape: Shape; projects: Map<string, string[]> } => {
  const projects = new Map<string, string[]>();
  const bare = words.replace(PROJECT, (_, project: string | undefined, table: string) => {
    if (project !== undefined) addTo(projects, table, project);
    return '';
  });
  return { shape: { words: bare, values }, projects };
});

function wordForWordFitOf(written: Shape, { words }: Shape, isCut: boolean): number {
  const [first = '', ...rest] = partsOf(written);
  if (isCut && first.startsWith(words)) return words.length;
  if (!words.startsWith(first) || (rest.length === 0 && words !== first)) return 0;
  let [at, fixed, mayHoldSql] = [first.length, first.length, false];
  for (let index = 0; index < rest.length; index += 2) {
    const [piece = '', isLast] = [rest[index + 1], index === rest.length - 2];
    mayHoldSql ||= rest[index] === SQL_GAP;
    if (piece === '' && !isLast) continue;
    const whole = !isLast ? words.indexOf(piece, at) : words.endsWith(piece) ? words.length - piece.length : -1;
    const start = whole < at && isCut ? startOfCut(words, piece, at) : whole;
    if (start < at || (!mayHoldSql && STARTS_CLAUSE.test(words.slice(at, start)))) return 0;
    const length = Math.min(piece.length, words.length - start);
    [at, fixed, mayHoldSql] = [start + length, fixed + length, false];
  }
  return rest.length === 0 || (fixed >= words.length / 2 && namesIn(written).size >= LEAST_NAMES) ? fixed : 0;
}

/** Returns the position from which the rest of `words` is a prefix of `piece`, or else the end of `words`. */
function startOfCut(words: string, piece: string, from: number): number {
  let start = Math.max(from, words.length - piece.length);
  while (!piece.startsWith(words.slice(start))) start++;
  return start;
}
