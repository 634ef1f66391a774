import { unknownAsNull } from '../commands/json';
import { counted } from '../format/figures';

/** About 12,000 tokens. Clients cut or refuse a result that is much longer. */
export const MOST_CHARACTERS = 40_000;
const MOST_INNER_ITEMS = 10;
const MOST_TEXT = 2000;

interface SizeOptions {
  mostText?: number;
  /** How many items are already missing from a list, by its name. */
  notListed?: Record<string, number>;
}

export function jsonOf(value: object): string {
  return JSON.stringify(value, unknownAsNull);
}

/**
 * Cuts the lists of a result to `limit` items, the lists inside those to a few, and long texts to their start. It cuts
 * further until the whole fits. `leftOut` counts the items cut from each list, so put what matters most first.
 */
export function fitted(result: object, limit: number, { mostText = MOST_TEXT, notListed = {} }: SizeOptions = {}): object {
  let [outer, inner] = [limit, Math.max(limit, MOST_INNER_ITEMS)];
  for (;;) {
    const leftOut = { ...notListed };
    const cut = (value: unknown, place: string, most: number): unknown => {
      if (typeof value === 'string') return firstCharacters(value, mostText);
      if (typeof value !== 'object' || value === null) return value;
      if (!Array.isArray(value))
        return Object.fromEntries(
          Object.entries(value).map(([key, each]) => [key, cut(each, place ? `${place}.${key}` : key, most)]),
        );
      // A list of sentences, such as assumptions, counts as an inner list at any depth.
      const kept = typeof value[0] === 'string' ? inner : most;
      if (value.length > kept) leftOut[place] = (leftOut[place] ?? 0) + value.length - kept;
      return value.slice(0, kept).map((each) => cut(each, place, inner));
    };
    const smaller = { ...(cut(result, '', outer) as object), ...(Object.keys(leftOut).length > 0 && { leftOut }) };
    if (jsonOf(smaller).length <= MOST_CHARACTERS || inner === 1) return smaller;
    if (outer > 1) outer = Math.floor(outer * 0.75);
    else inner = Math.floor(inner * 0.75);
  }
}

/** Limits the notes beside a result, so that they leave room for the result. */
export function shortened(sentences: string[]): string[] {
  const more = sentences.length - MOST_INNER_ITEMS;
  const shown = sentences.slice(0, MOST_INNER_ITEMS).map((sentence) => firstCharacters(sentence, MOST_TEXT / 2));
  return more > 0 ? [...shown, `And ${more} more.`] : shown;
}

export function firstCharacters(text: string, length: number): string {
  return text.length > length + 50 ? `${text.slice(0, length)}… (${counted(text.length - length, 'more character')})` : text;
}
