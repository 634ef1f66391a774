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

/** The index of the first element that starts at or after `offset`, in a list sorted by start. */
export function firstFrom<Element>(sorted: Element[], offset: number, startOf: (element: Element) => number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (startOf(sorted[middle] as Element) < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The elements that start within a range, from a list sorted by start. */
export function startingIn<Element>(sorted: Element[], { start, end }: Range, startOf: (element: Element) => number): Element[] {
  return sorted.slice(firstFrom(sorted, start, startOf), firstFrom(sorted, end, startOf));
}
