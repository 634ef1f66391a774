import { counted } from '../format/figures';
import type { Prices } from '../format/prices';
import { Breakdowns } from './breakdowns';
import { Calendar } from './calendar';
import { changesOf } from './changes';
import { GroupSum } from './group-sum';
import type { History } from './history';
import { periodsToCompare, type Compared } from './periods';
import { rankedGroups } from './ranking';
import type { Changes, Period, QueryGroup, WorkloadReport } from './report';
import { Tally } from './tally';
import { totalsOf } from './totals';

const DEFAULT_GROUPS = 500;
const CHARTED_GROUPS = 5;

export interface SummaryOptions {
  prices: Prices;
  /** Without it, all jobs count, also those with no time. */
  period?: Period;
  /** What to compare `period` with. */
  before?: Period;
  maxGroups?: number;
  /** Returns the file that contains a group's SQL. It is called only for groups that may be versions of one statement. */
  fileOf?: (group: QueryGroup) => string | undefined;
}

/** A history's report, without files, findings and advice. */
export function summarize(history: History, options: SummaryOptions): WorkloadReport {
  const { prices, maxGroups = DEFAULT_GROUPS } = options;
  const { ledger } = history;
  const { span, hasSums } = spanOf(history);
  const period = options.period ?? span;
  const calendar = new Calendar(period, hasSums);
  const { listed, count } = rankedGroups(history, prices, options.period, maxGroups);
  const sums = new Map(listed.map((group) => [group, new GroupSum(history, prices, calendar)]));
  const breakdowns = new Breakdowns(history, prices);
  const other = new Tally();
  // The rows are read in their own order, which is several times as fast as group by group.
  for (let row = 1; row <= history.size; row++) {
    if (!ledger.isRun(row) || !ledger.isIn(row, options.period)) continue;
    const group = ledger.grouping.groups[row] ?? 0;
    const sum = sums.get(group);
    if (sum) sum.add(row);
    else other.add(ledger.entryOf(row));
    breakdowns.add(row, sum ? group : 0);
  }
  const groups = Array.from(sums.values(), (sum) => sum.group());
  const dropped = listed.filter((group, at) => ledger.grouping.isWhole(group) && groups[at]?.sql === undefined).length;
  const { totals, points, notes } = totalsOf(history, calendar, prices, options.period);
  const { changes, replaced, note } = comparisonOf(history, options, span);
  for (const group of groups) if (replaced?.has(group.key)) group.hasNewerText = true;
  return {
    period,
    prices,
    totals,
    timeline: {
      step: calendar.step,
      points: points.map(({ jobs, tally }, point) => ({
        startMs: calendar.startOf(point),
        jobs,
        ...tally.spend(prices),
        topDollars: groups.slice(0, CHARTED_GROUPS).map(({ trend }) => trend[point] ?? 0),
      })),
    },
    groups,
    otherGroups: other.runs > 0 ? { groups: count - groups.length, runs: other.runs, ...other.spend(prices) } : undefined,
    ...breakdowns.finish(maxGroups),
    fixFirst: [],
    changes,
    tableAdvice: [],
    queues: [],
    notes: notes.concat(
      note ?? [],
      dropped > 0 ? `To save memory, the SQL of ${counted(dropped, 'cheap query', 'cheap queries')} was not kept.` : [],
    ),
  };
}

/** The report's `changes` alone. `span` is from the first job to the last. */
export function comparisonOf(
  history: History,
  options: SummaryOptions,
  span = spanOf(history).span,
): { changes?: Changes; replaced?: Set<string>; note?: string } {
  if (!span) return {};
  const { prices, period = span, fileOf } = options;
  const { compared, longer, note } = periodsToCompare(history, span, options.period, options.before);
  const changesIn = (periods?: Compared): ReturnType<typeof changesOf> | undefined =>
    periods && changesOf(history, { ...periods, prices, period, fileOf });
  const recent = changesIn(compared);
  // After a quiet week, the bill may still have changed earlier in the month.
  const wider = recent?.changes.statements.length === 0 ? changesIn(longer) : undefined;
  return { ...(wider?.changes.statements.length ? wider : recent), note };
}

export function spanOf({ size, rows, ledger }: History): { span?: Period; hasSums: boolean } {
  let [startMs, lastMs, hasSums] = [Infinity, -Infinity, false];
  for (let row = 1; row <= size; row++) {
    const time = ledger.timeOf(row);
    if (Number.isNaN(time)) continue;
    startMs = Math.min(startMs, rows.figures.firstMs.at(row) || time);
    lastMs = Math.max(lastMs, time);
    hasSums ||= rows.integers.runs.get(row) > 1;
  }
  return { span: startMs <= lastMs ? { startMs, endMs: lastMs + 1 } : undefined, hasSums };
}
