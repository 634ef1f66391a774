import { addTo, once, rankedBy } from '../../format/collections';

/** The rarest pairs of a job's words tell its file from the others. */
const PAIRS_USED = 100;
/** Pairs that most files contain are slow to count, and do not help to find a file. */
const MOST_COUNTED = 3000;
/** Enough to compare all near copies of a file, so that one of them is not mistaken for the only match. */
const MOST_CANDIDATES = 40;
/** Shares of the best file's score. A wrapper or a list of values can make the wrong file score highest. */
const LEAST_SCORE = 0.4;
const CLOSE_SCORE = 0.8;
const WORD = /\w+/g;

/** Finds the few files that are worth parsing for some jobs, by the pairs of words that they share with them. */
export class TextIndex {
  private readonly numbers = new Map<string, number>();
  private readonly filesByPair = new Map<number, string[]>();
  private count = 0;

  /** The index keeps only the word pairs that occur in the `wanted` texts. */
  constructor(wanted: string[]) {
    for (const text of wanted) {
      for (const word of wordsOf(text)) once(this.numbers, word, () => this.numbers.size + 1);
      for (const pair of this.pairsIn(text)) once(this.filesByPair, pair, () => []);
    }
  }

  add(file: string, text: string): void {
    this.count++;
    for (const pair of this.pairsIn(text)) if (this.filesByPair.has(pair)) addTo(this.filesByPair, pair, file);
  }

  /** Returns the likely files for one of the wanted texts, best first. */
  candidatesFor(text: string): { file: string; isClose: boolean }[] {
    const lists = [...this.pairsIn(text)].map((pair) => this.filesByPair.get(pair) ?? []).filter(({ length }) => length > 0);
    const scores = new Map<string, number>();
    let counted = 0;
    for (const files of rankedBy(lists, ({ length }) => -length).slice(0, PAIRS_USED)) {
      const weight = Math.log(1 + this.count / files.length);
      for (const file of files) scores.set(file, (scores.get(file) ?? 0) + weight);
      if ((counted += files.length) > MOST_COUNTED) break;
    }
    const ranked = rankedBy([...scores], ([, score]) => score).slice(0, MOST_CANDIDATES);
    const best = ranked[0]?.[1] ?? 0;
    return ranked.flatMap(([file, score]) => (score >= LEAST_SCORE * best ? { file, isClose: score >= CLOSE_SCORE * best } : []));
  }

  private pairsIn(text: string): Set<number> {
    const pairs = new Set<number>();
    let last: number | undefined;
    for (const word of wordsOf(text)) {
      const number = this.numbers.get(word);
      if (last && number) pairs.add(last * 2 ** 26 + number);
      last = number;
    }
    return pairs;
  }
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(WORD) ?? [];
}
