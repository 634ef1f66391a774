/** Columns grow by pages, so that nothing is copied, and a page that holds no value takes no memory. */
const enum Page {
  Bits = 12,
  Size = 4096,
}

/** Whole numbers of 32 bits, 0 where none was set. */
export class Integers {
  constructor(readonly pages: (Int32Array | undefined)[] = []) {}

  get(row: number): number {
    return this.pages[row >> Page.Bits]?.[row & (Page.Size - 1)] ?? 0;
  }

  set(row: number, value: number): void {
    const page =
      this.pages[row >> Page.Bits] ?? (value === 0 ? undefined : (this.pages[row >> Page.Bits] = new Int32Array(Page.Size)));
    if (page) page[row & (Page.Size - 1)] = value;
  }
}

/** Figures that may be unknown. */
export class Figures {
  constructor(readonly pages: (Float64Array | undefined)[] = []) {}

  /** Returns NaN if the figure is unknown, which is faster than `undefined` in a loop over all jobs. */
  at(row: number): number {
    return this.pages[row >> Page.Bits]?.[row & (Page.Size - 1)] ?? NaN;
  }

  get(row: number): number | undefined {
    return known(this.at(row));
  }

  set(row: number, value: number | undefined): void {
    const page =
      this.pages[row >> Page.Bits] ??
      (value === undefined ? undefined : (this.pages[row >> Page.Bits] = new Float64Array(Page.Size).fill(NaN)));
    if (page) page[row & (Page.Size - 1)] = value ?? NaN;
  }
}

export function known(figure: number): number | undefined {
  return Number.isNaN(figure) ? undefined : figure;
}
