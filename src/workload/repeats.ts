import { addTo, once } from '../format/collections';
import { DAY_MS } from '../format/dates';
import { Hash } from '../format/hash';
import type { Period } from './report';
import { mayBeSamePlace, UNSEEN, type Rows } from './store/rows';

const hash = new Hash();

/** Returns 1 for each row whose jobs are already counted in another row with a different id. */
export function repeatsOf(rows: Rows): Uint8Array {
  const repeats = new Uint8Array(rows.ids.size + 1);
  const [sums, withoutId]: [number[], number[]] = [[], []];
  for (let row = 1; row < repeats.length; row++) {
    if (rows.integers.runs.get(row)) sums.push(row);
    else if (rows.ids.isEmpty(row)) withoutId.push(row);
  }
  if (withoutId.length > 0 && withoutId.length + sums.length < rows.ids.size) markRowsWithoutId(rows, withoutId, repeats);
  if (sums.length > 0) {
    markShorterSums(rows, sums, repeats);
    markSummed(rows, sums, repeats);
  }
  return repeats;
}

/** One export may have ids and another not. */
function markRowsWithoutId(rows: Rows, withoutId: number[], repeats: Uint8Array): void {
  const { query, textHash } = rows.integers;
  const keyOf = (row: number): number =>
    hash
      .start()
      .addNumber(rows.timeOf(row) / 1000)
      .add(query.get(row))
      .add(textHash.get(row))
      .addNumber(rows.figures.bytesBilled.get(row)).value;
  const unmatched = new Map<number, number[]>();
  for (const row of withoutId) if (rows.timeOf(row)) addTo(unmatched, keyOf(row), row);
  for (let row = 1; row < repeats.length; row++) {
    const copy = rows.ids.isEmpty(row) ? undefined : unmatched.get(keyOf(row))?.pop();
    if (copy) repeats[copy] = 1;
  }
}

/** If the summary query is run again later, the rows for its last day have more runs. Only the row with the most runs counts. */
function markShorterSums(rows: Rows, sums: number[], repeats: Uint8Array): void {
  const { traits, query, queryHash, labels, runs } = rows.integers;
  const longest = new Map<string, number>();
  for (const row of sums) {
    const firstMs = rows.figures.firstMs.get(row);
    if (firstMs === undefined) continue;
    const key = [firstMs, ...[traits, query, queryHash, labels].map((column) => column.get(row))].join();
    const other = once(longest, key, () => row);
    if (runs.get(row) === runs.get(other)) continue;
    const isLonger = runs.get(row) > runs.get(other);
    repeats[isLonger ? other : row] = 1;
    if (isLonger) longest.set(key, row);
  }
}

/** A summary has all the jobs of its project and location, on each day from its first job to its last. */
function markSummed(rows: Rows, sums: number[], repeats: Uint8Array): void {
  const days = new Map<number, Map<string, Period & { row: number }>>();
  for (const row of sums) {
    const endMs = rows.timeOf(row) + 1;
    const startMs = rows.figures.firstMs.get(row) ?? Math.floor(rows.timeOf(row) / DAY_MS) * DAY_MS;
    const { project, location } = rows.traitsOf(row);
    for (let day = Math.floor(startMs / DAY_MS); day * DAY_MS < endMs; day++) {
      const places = once(days, day, () => new Map<string, Period & { row: number }>());
      const covered = once(places, `${project} ${location}`, () => ({ startMs, endMs, row }));
      covered.startMs = Math.min(covered.startMs, startMs);
      covered.endMs = Math.max(covered.endMs, endMs);
    }
  }
  for (let row = 1; row < repeats.length; row++) {
    const traits = rows.traitsOf(row);
    if (rows.integers.runs.get(row) || traits.type === UNSEEN) continue;
    const time = rows.timeOf(row);
    // bq writes times without their fraction of a second.
    const latest = time % 1000 === 0 ? time + 999 : time;
    for (const covered of days.get(Math.floor(time / DAY_MS))?.values() ?? [])
      if (latest >= covered.startMs && time < covered.endMs && mayBeSamePlace(traits, rows.traitsOf(covered.row)))
        repeats[row] = 1;
  }
}
