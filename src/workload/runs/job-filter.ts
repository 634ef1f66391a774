import { once } from '../../format/collections';
import { DAY_MS, formatDay } from '../../format/dates';
import type { RunIndex } from './run-index';

/** A date in the list's format, such as "Jun 15", counts as one search word. */
const SHOWN_DAY = /^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* 0?(\d\d?),?$/;

/** Returns a test for whether a job has all the words in its SQL, user, id, model, labels, state or UTC date, ignoring case. */
export function jobFilterOf(index: RunIndex, words: string): (row: number) => boolean {
  const phrases = words.toLowerCase().match(/\S+(?: \d\d?,?(?!\S))?/g) ?? [];
  const tests = phrases.flatMap((phrase) => {
    const [, month, day] = SHOWN_DAY.exec(phrase) ?? [];
    return month ? dayTestOf(index, `${month} ${day ?? ''}`) : phrase.split(' ').map((word) => testOf(index, word));
  });
  return (row) => tests.every((test) => test(row));
}

function dayTestOf({ ledger }: RunIndex, shown: string): (row: number) => boolean {
  const answers = new Map<number, boolean>();
  return (row) => {
    const day = Math.floor(ledger.timeOf(row) / DAY_MS);
    return once(answers, day, () => !Number.isNaN(day) && formatDay(day * DAY_MS).toLowerCase() === shown);
  };
}

function testOf({ history: { rows, samples }, ledger }: RunIndex, word: string): (row: number) => boolean {
  const has = (text: string | undefined): boolean => text?.toLowerCase().includes(word) ?? false;
  // Many jobs share a text, which is searched once.
  const searchOf = (textOf: (number: number) => string | undefined): ((number: number) => boolean) => {
    const answers = new Map<number, boolean>();
    return (number) => answers.get(number) ?? answers.set(number, has(textOf(number))).get(number) === true;
  };
  const inSql = searchOf((query) => samples.textOf(query));
  const inName = searchOf((name) => rows.names.get(name));
  const inLabels = searchOf((labels) =>
    rows
      .labelPairsOf(labels)
      .map((pair) => pair.join('='))
      .join(' '),
  );
  const inDay = searchOf((day) => (Number.isNaN(day) ? undefined : new Date(day * DAY_MS).toJSON().slice(0, 10)));
  const inTraits = searchOf((traits) => `${rows.traits[traits]?.user ?? ''} ${rows.traits[traits]?.state ?? ''}`);
  const { query, traits, model, labels, destination } = rows.integers;
  return (row) =>
    inTraits(traits.get(row)) ||
    inSql(query.get(row)) ||
    inName(model.get(row)) ||
    inName(destination.get(row)) ||
    inLabels(labels.get(row)) ||
    // A short word would match almost any job id by chance.
    (word.length >= 4 && has(rows.ids.get(row))) ||
    (/^\d{4}-/.test(word) && inDay(Math.floor(ledger.timeOf(row) / DAY_MS)));
}
