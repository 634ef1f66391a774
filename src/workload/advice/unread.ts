import { groupedBy, rankedBy } from '../../format/collections';
import { DAY_MS } from '../../format/dates';
import { counted, formatDollars } from '../../format/figures';
import type { TableAdvice } from '../report';
import { isWorthwhile, type Context } from './context';
import { unreadAmong } from './readers';
import { isLastingTable } from './table-names';
import { writeCountOf, type Writes } from './usage';

const LEAST_WRITES = 3;
/** The table must be old enough for a weekly query to have read it. */
const LEAST_AGE_MS = 6 * DAY_MS;
/** With at least this many tables, if more than half seem unread, their readers are probably in another project. */
const MANY_TABLES = 6;
/** Matches temporary tables, and tables such as backups that are rarely read on purpose. */
const NOT_FOR_READING =
  /(^|[._-])(te?mp|scratch|stag(e|ing)|stg|backups?|bak|archives?|snapshots?|assertions|dbt_test)\d*([._-]|$)/i;

/** The tables that jobs keep writing and that nothing reads. */
export function unreadAdvice(context: Context): TableAdvice[] {
  const { usage, report } = context;
  const { startMs = NaN, endMs = NaN } = report.period ?? {};
  // A short period cannot show a weekly reader, which the advice then says.
  const isShort = endMs - startMs < LEAST_AGE_MS;
  const leastAgeMs = isShort ? Math.max(DAY_MS, (endMs - startMs) / 2) : LEAST_AGE_MS;
  const written = [...usage.writes].flatMap(([key, writes]) => {
    const isWrittenRegularly =
      writeCountOf(writes) >= LEAST_WRITES && writes.rows.some((row) => endMs - firstTimeOf(row, context) >= leastAgeMs);
    return isWrittenRegularly && isLastingTable(key) && !NOT_FOR_READING.test(key) ? key : [];
  });
  const unread = unreadAmong(written, usage);
  if (written.length >= MANY_TABLES && unread.length > written.length / 2) return [];
  return unread.flatMap((key) => adviceFor(usage.writesTo(key), isShort, context) ?? []);
}

function adviceFor(writes: Writes, isShort: boolean, context: Context): TableAdvice | undefined {
  const { usage } = context;
  const { rows, ledger } = usage.history;
  const spend = usage.spendOf(writes.rows);
  const { dollars = 0 } = spend;
  if (!isWorthwhile(dollars, context)) return undefined;
  const byGroup = groupedBy(writes.rows, (row) => ledger.groupKeyOf(row));
  const jobs = counted(writeCountOf(writes), 'job');
  const isReserved = writes.rows.some((row) => rows.traitsOf(row).reservation);
  const how = `That is the cost of the jobs that wrote the table.${isReserved ? ' On a reservation, using fewer slots saves money only if the reservation scales down.' : ''}`;
  return {
    kind: 'unread',
    table: writes.name,
    title: 'Check whether this table is still needed',
    reason: `${jobs} wrote this table at a cost of ${formatDollars(dollars)}, and no other query in this report read it.${isShort ? ' The period is shorter than a week, so a weekly query may be missing.' : ''} The report cannot see reads from other projects, through the Storage Read API, or by copy and extract jobs. Ask the table's owner before you stop the jobs.`,
    groups: rankedBy([...byGroup], ([, own]) => usage.spendOf(own).dollars).map(([key]) => key),
    spend,
    saving: { dollars, accuracy: 'at most', how },
  };
}

function firstTimeOf(row: number, { usage: { history } }: Context): number {
  return history.rows.figures.firstMs.get(row) ?? history.rows.timeOf(row);
}
