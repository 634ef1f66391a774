import { groupedBy, maxOf, memoized } from '../../format/collections';
import { slotContention } from '../../jobs/findings/slot-contention';
import { StageGraph } from '../../jobs/graph';
import type { Period, QueryGroup } from '../report';
import type { Traits } from '../store/rows';
import type { Usage } from './usage';

const LONG_WAIT_MS = 30_000;
/** Reading a plan is slow, so only the worst runs of the first groups are read. */
const MOST_PLANS = 20;

/** A period in which at least one job was always waiting for the same pool of slots. */
export interface Waits extends Period {
  pool: string;
  /** The jobs that waited. */
  rows: number[];
  totalMs: number;
  longestMs: number;
}

/** On demand, each project has slots of its own in each location. */
const poolOfTraits = memoized(
  ({ reservation, project, location }: Traits) => reservation ?? `${project ?? ''} ${location?.toLowerCase() ?? ''}`,
);

/** Returns undefined for a load job in the free shared pool, and for a row that sums jobs, because it has no exact times. */
export function poolOf(usage: Usage, row: number): string | undefined {
  const traits = usage.history.rows.traitsOf(row);
  return (traits.type === 'QUERY' || traits.reservation) && usage.runsOf(row) === 1 ? poolOfTraits(traits) : undefined;
}

export function waitsIn(usage: Usage, groups: QueryGroup[]): Waits[] {
  const { createdMs, startMs, endMs } = usage.history.rows.figures;
  const starved = starvedRuns(usage, groups);
  const beginOf = (row: number): number => createdMs.at(row) || startMs.at(row);
  const waitOf = (row: number): number => startMs.at(row) - beginOf(row) + (starved.get(row) ?? 0);
  const waiting: number[] = [];
  for (const row of usage.rows) if (waitOf(row) >= LONG_WAIT_MS) waiting.push(row);

  return [...groupedBy(waiting, (row) => poolOf(usage, row))].flatMap(([pool, rows]) => {
    if (pool === undefined) return [];
    const stretches: Waits[] = [];
    for (const row of rows.sort((first, second) => beginOf(first) - beginOf(second))) {
      let last = stretches.at(-1);
      if (!last || beginOf(row) > last.endMs)
        stretches.push((last = { pool, rows: [], startMs: beginOf(row), endMs: 0, totalMs: 0, longestMs: 0 }));
      last.rows.push(row);
      last.endMs = Math.max(last.endMs, (starved.has(row) ? endMs : startMs).at(row));
      last.totalMs += waitOf(row);
      last.longestMs = Math.max(last.longestMs, waitOf(row));
    }
    return stretches;
  });
}

/** By row, for how long a job's plan shows that it lacked slots after it started. */
function starvedRuns({ history }: Usage, groups: QueryGroup[]): Map<number, number> {
  const starved = new Map<number, number>();
  for (const { worstRun } of groups.slice(0, MOST_PLANS)) {
    const row = worstRun && history.rowOf(worstRun.key);
    const job = row === undefined ? undefined : history.plan(row);
    if (row === undefined || job?.endMs === undefined) continue;
    const [finding] = slotContention({ graph: new StageGraph(job) });
    const waitMs = maxOf([finding?.magnitude, ...(finding?.stages ?? []).map(({ phases }) => phases.wait.maxMs)]) ?? 0;
    if (waitMs >= LONG_WAIT_MS) starved.set(row, waitMs);
  }
  return starved;
}
