import type { Range } from './range';

export interface Edit extends Range {
  text: string;
}

export function replacing({ start, end }: Range, text: string): Edit {
  return { start, end, text };
}

export function inserting(offset: number, text: string): Edit {
  return { start: offset, end: offset, text };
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

/** One edit that makes several, which do not overlap. */
export function merged(text: string, edits: Edit[]): Edit {
  const range = {
    start: edits.reduce((least, { start }) => Math.min(least, start), Infinity),
    end: edits.reduce((most, { end }) => Math.max(most, end), -Infinity),
  };
  return replacing(range, edited(text, edits, range));
}

/** One edit from the first line that differs to the last, so that the rest keeps its cursors and folds. */
export function narrowed(before: string, after: string): Edit {
  const [old = [], fresh = []] = [before, after].map((text) => text.split(/(?<=\n)/));
  const most = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === fresh[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const start = old.slice(0, head).join('').length;
  return {
    start,
    end: start + old.slice(head, old.length - tail).join('').length,
    text: fresh.slice(head, fresh.length - tail).join(''),
  };
}
