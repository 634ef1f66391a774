import { once } from '../../format/collections';
import { tableKeyOf } from './table-names';
import type { Usage } from './usage';

/** This share of the billed queries must list their tables. */
const LEAST_LISTING = 0.95;
/** BigQuery lists at most this many tables for one job. */
const MOST_LISTED = 50;

/**
 * Returns the keys of the tables that no job reads, inside or outside the period. Returns none if the export cannot show reads.
 */
export function unreadAmong(keys: string[], usage: Usage): string[] {
  const samples = keys.length > 0 ? sampleJobs(usage) : undefined;
  if (!samples) return [];
  const { history } = usage;
  const { rows } = history;
  const read = new Set<string>();
  const names = keys.map((key) => ({ key, word: key.split('.').at(-1)?.split('*')[0] ?? '' }));
  for (const row of samples) {
    if (/^(unit_)?test[._]/.test(history.modelOf(row)?.id ?? '')) continue;
    const own = tableKeyOf(usage.destinationOf(row) ?? '');
    const listed = rows.tablesOf(rows.integers.tables.get(row)).map(tableKeyOf);
    // A cache hit lists no tables, and nor may a script, so their text is searched.
    const text =
      listed.length === 0 || listed.length >= MOST_LISTED ? history.samples.textOf(rows.integers.query.get(row)) : undefined;
    const lower = text?.toLowerCase();
    const named = lower ? names.flatMap(({ key, word }) => (!read.has(key) && lower.includes(word) ? key : [])) : [];
    for (const key of [...listed, ...named]) if (key !== own) read.add(key);
  }
  const prefixes = [...read].flatMap((key) => /^(.*?)\d*\*/.exec(key)?.[1] ?? []);
  return keys.filter((key) => !read.has(key) && !prefixes.some((prefix) => key.startsWith(prefix)));
}

/** Returns one sample job for each combination of group, tables read and table written. */
function sampleJobs(usage: Usage): number[] | undefined {
  const { rows, ledger } = usage.history;
  const { tables, destination } = rows.integers;
  const users = new Set<string | undefined>();
  const samples: number[] = [];
  const seen = new Map<number, Set<number>>();
  let [billed, listing, group] = [0, 0, 0];
  for (const row of ledger.rows) {
    const { type, user, statementType } = rows.traitsOf(row);
    const listed = tables.get(row);
    if (users.size < 2) users.add(user);
    if (type === 'QUERY' && statementType !== 'SCRIPT' && usage.bytesOf(row) > 0) {
      billed++;
      if (listed !== 0) listing++;
    }
    // The rows come group by group.
    if (group !== ledger.grouping.groups[row]) seen.clear();
    group = ledger.grouping.groups[row] ?? 0;
    const written = once(seen, listed, () => new Set());
    if (!written.has(destination.get(row))) samples.push(row);
    written.add(destination.get(row));
  }
  // One account's jobs say nothing of what the others read.
  const isOneAccount = users.size === 1 && !users.has(undefined);
  return listing > 0 && listing >= billed * LEAST_LISTING && !isOneAccount ? samples : undefined;
}
