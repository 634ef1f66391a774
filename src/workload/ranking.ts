import { dollarsForBytes, dollarsForSlots, type Prices } from '../format/prices';
import type { History } from './history';
import type { Period } from './report';
import { dollarsOf } from './tally';

/** These factors rank an unknown cost below the smallest possible bill, and a free run below an unknown cost. */
const [GUESS, FREE] = [1e-20, 1e-50];

/** Returns a run's weight in a ranking: its cost in dollars, or else a guess from the figures that it has. */
export function weightOf({ ledger, rows }: History, row: number, prices: Prices): number {
  const entry = ledger.entryOf(row);
  const dollars = dollarsOf(entry, prices);
  if (dollars >= 0) return dollars;
  const bytes = entry.bytesBilled || rows.figures.bytesProcessed.at(row);
  return dollarsForBytes(bytes, prices.perTiB) || dollarsForSlots(entry.slotMs, prices.perSlotHour) || entry.runs * 1e-9;
}

/** The numbers of the groups that ran in a period, most expensive first, then those of unknown cost, then the free ones. */
export function rankedGroups(
  history: History,
  prices: Prices,
  period: Period | undefined,
  most = Infinity,
): { listed: number[]; count: number } {
  const { ledger } = history;
  const { grouping } = ledger;
  const scores = new Float64Array(grouping.size + 1);
  let count = 0;
  for (let row = 1; row <= history.size; row++) {
    if (!ledger.isRun(row) || !ledger.isIn(row, period)) continue;
    const group = grouping.groups[row] ?? 0;
    const entry = ledger.entryOf(row);
    const dollars = dollarsOf(entry, prices);
    if (!scores[group]) count++;
    scores[group] =
      (scores[group] ?? 0) +
      (dollars || (Number.isNaN(dollars) ? GUESS * weightOf(history, row, prices) : 0) || FREE * entry.runs);
  }
  return { listed: heaviestOf(scores, most, (group) => grouping.hashOf(group)), count };
}

/** The indexes of the largest weights above 0, largest first. Sums of the same figures in another order differ in their last digits, and are a tie. */
export function heaviestOf(
  weights: Float64Array,
  most: number,
  tieOf: (index: number) => number,
  isWanted?: (index: number) => boolean,
): number[] {
  const order = (one: number, other: number): number => {
    const lead = (weights[other] ?? 0) - (weights[one] ?? 0);
    return Math.abs(lead) > 1e-12 * (weights[one] ?? 0) ? lead : tieOf(one) - tieOf(other);
  };
  let kept: number[] = [];
  let last: number | undefined;
  for (let index = 0; index < weights.length; index++) {
    if (!weights[index] || (last !== undefined && order(index, last) > 0) || isWanted?.(index) === false) continue;
    if (kept.push(index) < 4 * most) continue;
    kept = kept.sort(order).slice(0, most);
    last = kept.at(-1);
  }
  return kept.sort(order).slice(0, most);
}
