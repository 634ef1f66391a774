import path from 'node:path';
import { CodeActionKind, type Command } from 'vscode-languageserver/node';
import { DEFAULT_CHUNKS } from '../../format/chunks';
import { excerpt, listed } from '../../format/figures';
import { InputError } from '../../format/input-error';
import type { Finding } from '../../service/findings';
import type { RewriteOffer } from '../../service/rewrites';
import type { SqlFile } from '../../service/sql-file';
import type { Range } from '../../syntax/range';
import { FIX_ALL_KIND, FIX_ALL_TITLE, isBestAmong, reasonsOf, titleAmong, turnOffTitle } from '../action-parts';
import { pathOf, type OpenFile } from '../documents';
import type { Change } from './edits';
import { TURN_OFF_COMMAND } from './turn-off';

/** Each answer is an action of its own, so a rewrite that asks several questions could fill the whole menu. */
const MOST_ANSWERS = 16;
/** A cursor in a select list points at all of its joins. */
const MOST_PLACES_WITH_QUESTIONS = 3;

/** A code action, before it is fitted to what the editor supports. */
export type Choice = {
  title: string;
  /** The action gets the first of these kinds that the editor asks for. */
  kinds: CodeActionKind[];
  /** Where the action applies. The offset and the title identify the action when it is resolved. */
  offset?: number;
  findings?: Finding[];
  isPreferred?: boolean;
  /** Whether writing its edit takes too long to do for every menu. */
  isSlow?: boolean;
} & ({ write: () => Change | Promise<Change> } | { command: Command } | { reason: string });

type StatedTypes = [columns: string[], type: string][];
interface Answered {
  offer: RewriteOffer;
  types: StatedTypes;
}

/** Lists the actions for a range. Other editors have no preview, so each title says what its change assumes. */
export function choicesAt(open: OpenFile, range: Range, canCreateFiles: boolean): Choice[] {
  const { document, file } = open;
  const { offers, refusals } = file.rewrites({ range, isAtCursor: true });
  const placesWithQuestions = [...new Set(offers.filter(({ question }) => question).map(({ offset }) => offset))];
  const rewrites = offers.flatMap((offer): Choice[] => {
    if (offer.question && placesWithQuestions.indexOf(offer.offset) >= MOST_PLACES_WITH_QUESTIONS) return [];
    const title = titleAmong(offers, offer, document);
    if (offer.newFile && !canCreateFiles)
      return [unavailable(title, 'This editor cannot create the new file. Run bqopt rewrite with --create.')];
    const answers = answersTo(file, offer);
    const isPreferred = isBestAmong(offers, offer) && !offer.question && offer.assumes.length === 0;
    return answers.length > 0
      ? answers.map((answered) => ({ ...rewriteChoice(title, answered), isPreferred }))
      : [unavailable(title, 'It needs the types of several columns. Add table metadata, or run bqopt rewrite with --type.')];
  });
  const silences = file.silencesAt(range);
  const findings = [...new Set(silences.map(({ finding }) => finding))];
  const kinds = [CodeActionKind.QuickFix];
  const hasSafeFix = offers.some(({ isMajor, assumes, question }) => !isMajor && !question && assumes.length === 0);
  return [
    ...rewrites,
    ...splitChoices(open, range),
    // Some editors cannot ask for a source action, so fix-all is also listed beside each safe fix.
    ...(hasSafeFix ? [fixAllChoice(file)] : []),
    ...silences.map(({ title, edit, finding }) => ({ title, kinds, findings: [finding], write: () => ({ edit }) })),
    ...findings.map((finding) => {
      const title = turnOffTitle(finding.rule);
      const command = { title, command: TURN_OFF_COMMAND, arguments: [{ uri: document.uri, rule: finding.rule }] };
      return { title, kinds, findings: [finding], command };
    }),
    ...reasonsOf(refusals).map((reason) => unavailable('Cannot rewrite', reason)),
  ];
}

export function fixAllChoice(file: SqlFile): Choice {
  const write = (): Change => {
    const fixed = file.safeFixes();
    if (!fixed) throw new InputError('Nothing in this file has a safe fix.');
    return { edit: fixed.edit };
  };
  return { title: FIX_ALL_TITLE, kinds: [FIX_ALL_KIND], isSlow: true, write };
}

/** Returns an offer for each combination of column types that allows the rewrite, or none if there are too many. */
function answersTo(file: SqlFile, first: RewriteOffer): Answered[] {
  const { name, offset } = first;
  const answer = ({ offer, types: earlier }: Answered): Answered[] => {
    const { question } = offer;
    if (!question) return [{ offer, types: earlier }];
    return question.choices.flatMap((choice) => {
      const types: StatedTypes = [...earlier, [question.columns, choice]];
      const stated = Object.fromEntries(types.flatMap(([columns, type]) => columns.map((column) => [column, type])));
      const { offers } = file.rewrites({ range: { start: offset, end: offset }, name, types: stated, isAtCursor: true });
      return offers.filter((each) => each.offset === offset).map((each) => ({ offer: each, types }));
    });
  };
  let answers: Answered[] = [{ offer: first, types: [] }];
  while (answers.some(({ offer }) => offer.question)) {
    answers = answers.flatMap(answer);
    if (answers.length > MOST_ANSWERS) return [];
  }
  return answers;
}

function rewriteChoice(label: string, { offer, types }: Answered): Choice {
  const { offset, assumes, benefit, newFile, findings, isMajor } = offer;
  const conditions = types.map(
    ([columns, type]) => `${listed(columns.map(excerpt))} ${columns.length > 1 ? 'are' : 'is'} ${type}`,
  );
  const notes = [
    benefit?.whyNoGain && `Not recommended: ${benefit.whyNoGain}`,
    assumes.length > 0 && `Review: ${assumes.join(' ')}`,
    newFile && `It creates ${newFile.name}.`,
  ].filter(Boolean);
  const title = `${label}${conditions.length > 0 ? `, if ${conditions.join(' and ')}` : ''}${notes.length > 0 ? ` (${notes.join(' ')})` : ''}`;
  const review = assumes.length > 0 ? { label, description: assumes.join(' ') } : undefined;
  const write = (): Change => {
    if (!offer.edit) throw new Error(`The rewrite ${offer.name} has neither an edit nor a question.`);
    return { edit: offer.edit, newFile, review };
  };
  return { title, kinds: kindsOf(findings, isMajor), offset, findings, write };
}

/** Uses the defaults of `bqopt split`. The other strategies need that command's flags. */
function splitChoices({ document, file }: OpenFile, range: Range): Choice[] {
  const offer = file.splits.offerAt(range, { isAtCursor: true });
  if (!offer) return [];
  const { offset, refusal, isNewFile, fixes } = offer;
  const label = `Split join into a script of ${DEFAULT_CHUNKS} chunks`;
  if (refusal) return [unavailable(label, refusal)];
  // A script beside a dbt model would be run as a model.
  if (isNewFile) {
    const command = `bqopt split ${path.basename(pathOf(document) ?? '')} --line ${document.positionAt(offset).line + 1}`;
    return [unavailable(label, `A dbt file cannot contain a script. Run ${command} to print the script.`)];
  }
  const write = async (): Promise<Change> => {
    const split = await file.splits.write({}, { start: offset, end: offset });
    if ('refusal' in split) throw new InputError(split.refusal.message);
    if (!split.edit) throw new Error('The split has no edit.');
    return { edit: split.edit, review: { label, description: [...split.summary.work, ...split.summary.price].join(' ') } };
  };
  const findings = file.lint().filter(({ rule, start }) => fixes.includes(rule) && start === offset);
  const title = `${label} (The script may bill more than the query. Its first comment says how much.)`;
  return [{ title, kinds: kindsOf(findings, true), offset, findings, isSlow: true, write }];
}

function kindsOf(findings: Finding[], isMajor: boolean): CodeActionKind[] {
  if (findings.length === 0) return [CodeActionKind.RefactorRewrite];
  return isMajor ? [CodeActionKind.QuickFix, CodeActionKind.RefactorRewrite] : [CodeActionKind.QuickFix];
}

/** Editors grey out such an action, and most do not show its reason. */
function unavailable(label: string, reason: string): Choice {
  return { title: `${label}: ${reason}`, kinds: [CodeActionKind.RefactorRewrite], reason };
}
