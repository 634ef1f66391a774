import { formatCount } from '../format/figures';
import { positionCounter } from '../format/lines';
import type { SplitResult } from '../service/file-splits';
import type { RewriteOffer, RewriteRefusal, Rewrites } from '../service/rewrites';
import type { SqlFile } from '../service/sql-file';
import type { Range } from '../syntax/range';
import type { Spelling } from './caller';

/** These rewrites apply to nearly any join under a `GROUP BY` or `DISTINCT`, but help only if the join multiplies rows. */
const FIT_HARMLESS_JOINS = ['aggregate-first', 'semi-join'];

export interface RewriteChoice {
  range?: Range;
  /** The rewrite's name. By default, the best that assumes nothing. */
  use?: string;
  types?: Record<string, string>;
}

/** A sentence, and the place in the file that it is about. */
export type Note = [offset: number | undefined, message: string];

/** `text` is the whole file after the rewrite, and `others` are the rewrites that were not chosen. */
export type Rewritten = { chosen: RewriteOffer; text: string; others: Note[] } | { reasons: Note[]; split?: Note };

/** Lists the rewrites that apply. If there is none, or some places were not tried, `reasons` says why. */
export function listRewrites(
  file: SqlFile,
  { range, use, types }: RewriteChoice,
  spelling: Spelling,
): { offers: RewriteOffer[]; reasons: Note[] } {
  const found = file.rewrites({ range, name: use, types, withSplit: true });
  const untried = found.refusals.filter(({ code }) => code === 'too-many-places');
  return {
    offers: found.offers,
    reasons: found.offers.length === 0 ? reasonsForNone(file, found, { range, use, types }, spelling) : untried.map(noteOf),
  };
}

/** Rewrites one place. The file itself never changes. */
export function rewriteOnce(file: SqlFile, { range, use, types }: RewriteChoice, spelling: Spelling): Rewritten {
  const choiceAmong = (some: RewriteOffer[]): RewriteOffer | undefined =>
    use === undefined ? byDefault(some) : some.find(({ edit }) => edit);
  const isGoodEnough = (some: RewriteOffer[]): boolean => {
    const choice = choiceAmong(some);
    return choice !== undefined && (use !== undefined || isFirstRate(choice));
  };
  const found = file.rewrites({ range, name: use, types, isGoodEnough });
  const { offers } = found;
  const chosen = choiceAmong(offers);
  if (!chosen?.edit) {
    const reasons = reasonsForNone(file, found, { range, use, types }, spelling);
    const split = use === undefined ? file.splits.offerAt(range ?? { start: 0, end: file.text.length }) : undefined;
    if (!split || split.refusal) return { reasons };
    return { reasons, split: [split.offset, `If this join spills, ${spelling.option('use', 'split')} runs it in chunks.`] };
  }
  const positionOf = positionCounter(file.text);
  const others = (use === undefined ? passedOver(offers, chosen) : offers.slice(0, offers.indexOf(chosen))).map((offer): Note => {
    const { line } = positionOf(offer.offset);
    const how =
      line === positionOf(chosen.offset).line ? 'by rewriting the output again' : `with ${spelling.option('line', line)}`;
    return [offer.offset, howToApply(offer, use, spelling) || `${offer.name} applies too. Apply it ${how}.`];
  });
  const { start, end, text } = chosen.edit;
  return { chosen, text: file.text.slice(0, start) + text + file.text.slice(end), others };
}

export function splitRefusalText(
  { message, question, code }: Extract<SplitResult, { refusal: object }>['refusal'],
  spelling: Spelling,
): string {
  return `${message} ${question ? `${spelling.howToAnswer(question)} ` : ''}[${code}]`;
}

/** Says why a rewrite is faster, and when it would not be. */
export function benefitOf({ benefit }: RewriteOffer): string[] {
  const { why, unless, pairs, whyNoGain } = benefit ?? {};
  return [
    why,
    pairs &&
      `Pairs of rows compared: ${formatCount(pairs.before)} before, and about ${formatCount(pairs.after)} after, ${pairs.basis}.`,
    whyNoGain ? `Not recommended: ${whyNoGain}` : unless,
  ].flatMap((note) => note ?? []);
}

export function offerAsJson(
  { name, offset, title, assumes, newFile, question, untyped, benefit }: RewriteOffer,
  lineOf: (offset: number) => number,
): object {
  const whyNoGain = benefit?.whyNoGain;
  return {
    name,
    line: lineOf(offset),
    title,
    assumes,
    ...(question && { needsType: { ...question, columns: untyped } }),
    ...(newFile && { newFile: newFile.name }),
    ...(whyNoGain && { whyNoGain }),
  };
}

function byDefault(offers: RewriteOffer[]): RewriteOffer | undefined {
  const safe = offers.filter(({ edit, assumes, benefit }) => edit && assumes.length === 0 && !benefit?.whyNoGain);
  // If a better rewrite of the join only needs a type, it is better to ask for the type.
  const isSecondBest = ({ name, offset }: RewriteOffer): boolean =>
    FIT_HARMLESS_JOINS.includes(name) &&
    offers.some((other) => other.offset === offset && other.isAtJoin && !other.edit && !FIT_HARMLESS_JOINS.includes(other.name));
  const major = safe.filter((offer) => offer.isMajor && !isSecondBest(offer));
  return major.find(isFirstRate) ?? major[0] ?? safe.find(({ isMajor }) => !isMajor);
}

/** Returns true if no rewrite later in the file would be chosen instead. */
function isFirstRate({ isMajor, isAtJoin, name, findings }: RewriteOffer): boolean {
  const alwaysPays = isAtJoin === true && !FIT_HARMLESS_JOINS.includes(name);
  return alwaysPays || (isMajor && findings.some(({ severity }) => severity !== 'hint'));
}

/** At each place, the best major rewrite, if it may gain more than the one chosen: it ranks above it, or fixes another finding. */
function passedOver(offers: RewriteOffer[], chosen: RewriteOffer): RewriteOffer[] {
  const worthwhile = offers.filter(({ isMajor, benefit }) => isMajor && !benefit?.whyNoGain);
  return worthwhile
    .filter((offer, index) => offer !== chosen && offer.offset !== worthwhile[index - 1]?.offset)
    .filter(({ offset, findings }) => offset === chosen.offset || findings.length > 0);
}

/** The reasons that an option would remove come first. */
function reasonsForNone(file: SqlFile, { offers, refusals }: Rewrites, choice: RewriteChoice, spelling: Spelling): Note[] {
  const { use } = choice;
  const reasons = [...offers.map((offer): Note => [offer.offset, howToApply(offer, use, spelling)]), ...refusals.map(noteOf)];
  const nothing =
    use === undefined ? 'No rewrite applies to this SQL, and no finding has a fix.' : `There is nothing for ${use} to rewrite.`;
  if (reasons.length > 0) return reasons;
  const steps = nextStepsAt(file, choice, spelling);
  return steps.length > 0 ? steps : [[undefined, nothing]];
}

/** For each finding on the chosen line, names another rewrite that fixes it, or says what to change by hand. */
function nextStepsAt(file: SqlFile, { range, use, types }: RewriteChoice, spelling: Spelling): Note[] {
  const findings = range ? file.lint().filter(({ start, end }) => start <= range.end && range.start <= end) : [];
  const offers = findings.length > 0 ? file.rewrites({ range, types }).offers : [];
  return findings.map(({ start, rule, message }): Note => {
    const fix = offers.find((offer) => offer.findings.some((each) => each.start === start && each.rule === rule));
    const step = fix
      ? `${fix.name} does. Apply it with ${spelling.option('use', fix.name)}.`
      : `it needs a change by hand. ${message}`;
    return [start, `${use ?? 'bqopt'} does not fix this ${rule} finding, ${fix ? 'but' : 'so'} ${step}`];
  });
}

function howToApply(
  { name, assumes, benefit, question, untyped = [] }: RewriteOffer,
  use: string | undefined,
  spelling: Spelling,
): string {
  const doubt = benefit?.whyNoGain
    ? `gains nothing here. ${benefit.whyNoGain}`
    : assumes.length > 0
      ? `needs your review. ${assumes.join(' ')}`
      : '';
  const advice = doubt && use === undefined ? `${name} ${doubt} Apply it with ${spelling.option('use', name)}.` : '';
  if (!question) return advice;
  return `${name} needs a type. ${spelling.howToAnswer({ ...question, columns: untyped })} ${advice && `${advice} `}[unknown-type]`;
}

function noteOf({ name, offset, message, code }: RewriteRefusal): Note {
  return [offset, `${name ? `${name}: ` : ''}${message} [${code}]`];
}
