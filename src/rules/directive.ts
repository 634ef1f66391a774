import { typosBetween } from '../format/spelling';
import { textOf, type Range } from '../syntax/range';
import { FINDING_NAMES } from '.';

const OPENING = /^(?:--|#|\/\*|\{#[-+]?)\s*bqopt-ignore(-file)?(?![\w-])/;
const CLOSING = /(\*\/|[-+]?#\})$/;
const WORD = /[\p{L}\p{N}_]+(?:-+[\p{L}\p{N}_]+)*/gu;

/** A `bqopt-ignore` comment. */
export interface Directive extends Range {
  isForFile: boolean;
  /** The rule names in the comment, including misspelled ones. If there are none, the comment silences every rule. */
  names: (Range & { name: string })[];
}

export function directiveIn(text: string, comment: Range): Directive | undefined {
  const whole = textOf(text, comment);
  const [opening, file] = OPENING.exec(whole) ?? [];
  if (opening === undefined) return undefined;
  const names = namesIn(whole.slice(opening.length).replace(CLOSING, '')).map(({ 0: name, index }) => {
    const start = comment.start + opening.length + index;
    return { name, start, end: start + name.length };
  });
  return { ...comment, isForFile: file !== undefined, names };
}

/** Separates rule names from the words of a reason. A doubtful word counts as a name, because a wrong name is reported. */
function namesIn(rest: string): RegExpExecArray[] {
  const wordsIn = (part: string): RegExpExecArray[] => [...part.matchAll(WORD)];
  // A list of names may follow `bqopt-ignore`, up to the first other punctuation. A reason may follow without any.
  const [list] = /^[ \t,]+[\p{L}\p{N}_](?:[\p{L}\p{N}_ \t,]|(?<![ \t,])-)*/u.exec(rest) ?? [];
  if (list) {
    const items = new Set(list.split(',').map((item) => item.trim()));
    return wordsIn(list).filter(([word], index) => index === 0 || items.has(word) || resemblesName(word));
  }
  // Text after a colon is a reason, unless it contains rule names or only words that look like them.
  const head = /^\W*[^:]*/.exec(rest)?.[0] ?? '';
  const isList = head.split(',').every((item) => wordsIn(item).length <= 1) && wordsIn(head).every(([word]) => /[-_]/.test(word));
  const names = wordsIn(head).filter(([word]) => isList || resemblesName(word));
  if (names.length > 0) return names;
  // Such as `select star`.
  return resemblesName(head) ? [...head.matchAll(/\w[^]*\w/g)] : wordsIn(rest).filter(([word]) => resemblesName(word));
}

function resemblesName(word: string): boolean {
  return nameWithin(word, 1) !== undefined;
}

/** The name that was most likely meant, if any comes close. */
export function nearestName(word: string): string | undefined {
  const letters = lettersOf(word);
  const containsWord = (name: string): boolean => letters.length > 3 && lettersOf(name).includes(letters);
  return nameWithin(word, Math.ceil(letters.length / 4)) ?? FINDING_NAMES.find(containsWord);
}

/** Ignores case and separators. */
function nameWithin(word: string, mostTypos: number): string | undefined {
  const letters = lettersOf(word);
  return FINDING_NAMES.filter((name) => Math.abs(lettersOf(name).length - letters.length) <= mostTypos)
    .map((name) => ({ name, typos: typosBetween(letters, lettersOf(name)) }))
    .filter(({ typos }) => typos <= mostTypos)
    .sort((first, second) => first.typos - second.typos)[0]?.name;
}

function lettersOf(word: string): string {
  return word.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}
