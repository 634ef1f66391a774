/** How many letters must be added, dropped, changed or swapped to turn one word into another. */
export function typosBetween(one: string, other: string): number {
  const rows: number[][] = [];
  const at = (i: number, j: number): number => (i < 0 || j < 0 ? Math.max(i, j) + 1 : (rows[i]?.[j] ?? 0));
  for (let i = 0; i < one.length; i++) {
    const row: number[] = (rows[i] = []);
    for (let j = 0; j < other.length; j++) {
      const changed = at(i - 1, j - 1) + Number(one[i] !== other[j]);
      const swapped = one[i] === other[j - 1] && one[i - 1] === other[j] ? at(i - 2, j - 2) + 1 : Infinity;
      row.push(Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, changed, swapped));
    }
  }
  return at(one.length - 1, other.length - 1);
}
