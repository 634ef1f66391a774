/** Offsets into the text, in UTF-16 units. The end is exclusive. */
export interface Range {
  start: number;
  end: number;
}

export function contains(outer: Range, inner: Range): boolean {
  return outer.start <= inner.start && inner.end <= outer.end;
}

export function overlaps(first: Range, second: Range): boolean {
  return first.start <= second.end && second.start <= first.end;
}

export function textOf(text: string, range: Range): string {
  return text.slice(range.start, range.end);
}
