import type { Range } from './range';

export interface Edit extends Range {
  text: string;
}

export function replacing({ start, end }: Range, text: string): Edit {
  return { start, end, text };
}

/** The text of `range` with edits that lie inside it and do not overlap. */
export function edited(text: string, edits: Edit[], range: Range = { start: 0, end: text.length }): string {
  let [result, position] = ['', range.start];
  for (const edit of edits.toSorted((first, second) => first.start - second.start)) {
    result += text.slice(position, edit.start) + edit.text;
    position = edit.end;
  }
  return result + text.slice(position, range.end);
}
