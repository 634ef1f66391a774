import { rankedBy } from '../format/collections';
import { DAY_MS } from '../format/dates';
import { counted, formatDollars } from '../format/figures';
import type { Prices } from '../format/prices';
import type { History } from './history';
import type { Change, Period } from './report';
import type { Version } from './statements';
import { dollarsOf } from './tally';

/** Tables grow, so the cost before an edit is taken from the days just before it. */
const BASELINE_MS = 7 * DAY_MS;

export interface Edit extends Required<Pick<Change, 'editedMs'>>, Pick<Change, 'perRun' | 'saving'> {
  /** How much more the runs after the edit cost than they would have without it. Negative for a saving. */
  dollars: number;
}

/** The edit that changed the cost of a run most, among those made before the period ended. */
export function editOf(history: History, versions: Version[], prices: Prices, period: Period): Edit | undefined {
  const edits = versions.slice(1).flatMap((version, at): (Edit & { step: number })[] => {
    const { firstMs: editedMs = Infinity } = version.main.group;
    if (editedMs >= period.endMs) return [];
    const { lastMs = 0 } = versions[at]?.main.group ?? {};
    const old = costOf(history, versions.slice(at, at + 1), prices, { startMs: lastMs - BASELINE_MS + 1, endMs: Infinity });
    const own = costOf(history, [version], prices, period);
    const since = costOf(history, versions.slice(at + 1), prices, period);
    if (old.runs === 0 || since.runs === 0) return [{ editedMs, dollars: 0, step: -1 }];
    const perRun = { before: old.dollars / old.runs, after: since.dollars / since.runs };
    const dollars = since.dollars - perRun.before * since.runs;
    const how = `A run cost ${formatDollars(perRun.before)} before the edit and ${formatDollars(perRun.after)} after it, and there ${since.runs === 1 ? 'has' : 'have'} been ${counted(since.runs, 'run')} since.`;
    const saving = dollars < 0 ? { dollars: -dollars, accuracy: 'about' as const, how } : undefined;
    return [{ editedMs, perRun, saving, dollars, step: Math.abs(own.dollars / own.runs - perRun.before) || 0 }];
  });
  return rankedBy(edits, ({ step }) => step)[0];
}

/** Sums the runs that finished, were not cache hits, and have a known cost. */
function costOf(
  { ledger, rows }: History,
  versions: Version[],
  prices: Prices,
  period: Period,
): { runs: number; dollars: number } {
  const cost = { runs: 0, dollars: 0 };
  for (const { main, companions } of versions)
    for (const text of [main, ...companions])
      for (const row of text.runs) {
        const { state = 'done', isCacheHit } = rows.traitsOf(row);
        const entry = ledger.entryOf(row);
        const dollars = dollarsOf(entry, prices);
        if (state !== 'done' || isCacheHit || Number.isNaN(dollars) || !ledger.isIn(row, period)) continue;
        cost.dollars += dollars;
        if (text === main) cost.runs += entry.runs;
      }
  return cost;
}
