export interface NameLeeway {
  /** Whether a name without a dataset matches a table in any dataset. Otherwise it matches only another name without one. */
  mayLackDataset?: boolean;
  /** Whether two parts that are spelled differently still fit. Position 0 is the table, 1 its dataset and 2 its project. */
  fits?: (part: string, other: string, position: number) => boolean;
}

/** Whether two paths may name one table. A path without a project may be in any. */
export function mayBeSameTable(path: string[], other: string[], { mayLackDataset = false, fits }: NameLeeway = {}): boolean {
  const shared = Math.min(path.length, other.length);
  if (!mayLackDataset && shared < 2 && path.length !== other.length) return false;
  for (let position = 0; position < shared; position++) {
    const [part = '', otherPart = ''] = [path.at(-1 - position), other.at(-1 - position)];
    if (part !== otherPart && !fits?.(part, otherPart, position)) return false;
  }
  return true;
}
