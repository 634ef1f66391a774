import { once, rankedBy, sum } from '../../format/collections';
import type { Queue } from '../report';
import type { Context } from './context';
import type { Usage } from './usage';
import { poolOf, waitsIn, type Waits } from './waits';

const MOST_QUEUES = 10;
const MOST_HOLDERS = 5;
const MOST_GROUPS = 20;
/** If the running jobs used fewer slots than this on average, they did not cause the wait. */
const LEAST_SLOTS = 20;
const LEAST_SHARE = 0.02;

/** The slot time that a group's jobs used during a queue, and the job that used most. */
interface SlotUse {
  slotMs: number;
  row: number;
  rowSlotMs: number;
}

/** The times when jobs waited longest, the worst first. */
export function queuesOf(context: Context): Queue[] {
  const { usage, report } = context;
  // Take extra, because some of these waits will turn out to have another cause.
  const worst = rankedBy(waitsIn(usage, report.groups), ({ totalMs }) => totalMs).slice(0, 2 * MOST_QUEUES);
  return slotUseDuring(worst, usage)
    .flatMap(({ waits, byGroup }) => queueOf(waits, [...byGroup.values()], context) ?? [])
    .slice(0, MOST_QUEUES);
}

function slotUseDuring(stretches: Waits[], usage: Usage): { waits: Waits; byGroup: Map<number | undefined, SlotUse> }[] {
  if (stretches.length === 0) return [];
  const { rows, ledger } = usage.history;
  const found = stretches.map((waits) => ({ waits, byGroup: new Map<number | undefined, SlotUse>() }));
  for (const row of ledger.rows) {
    const start = rows.figures.startMs.at(row);
    const end = rows.figures.endMs.at(row);
    for (const { waits, byGroup } of found) {
      if (!(start < waits.endMs && end > waits.startMs) || poolOf(usage, row) !== waits.pool) continue;
      // A job does not wait for itself.
      if (waits.rows.length === 1 && waits.rows[0] === row) continue;
      const overlap = Math.min(end, waits.endMs) - Math.max(start, waits.startMs);
      const slotMs = (ledger.entryOf(row).slotMs * overlap) / (end - start) || 0;
      const use = once(byGroup, ledger.grouping.groups[row], () => ({ slotMs: 0, row, rowSlotMs: 0 }));
      use.slotMs += slotMs;
      if (slotMs > use.rowSlotMs) Object.assign(use, { row, rowSlotMs: slotMs });
    }
  }
  return found;
}

function queueOf(waits: Waits, uses: SlotUse[], { usage, report }: Context): Queue | undefined {
  const { rows, ledger } = usage.history;
  const { startMs, endMs } = waits;
  const total = sum(uses.map(({ slotMs }) => slotMs));
  if (total < LEAST_SLOTS * (endMs - startMs)) return undefined;
  const holders = rankedBy(uses, ({ slotMs }) => slotMs)
    .filter(({ slotMs }, index) => index === 0 || (index < MOST_HOLDERS && slotMs >= total * LEAST_SHARE))
    .map(({ row, slotMs }) => {
      const group = ledger.groupKeyOf(row);
      const title = report.groups.find(({ key }) => key === group)?.title ?? 'Another query';
      return { title, group, user: rows.traitsOf(row).user, share: slotMs / total };
    });
  const groups = new Set<string>();
  for (const row of waits.rows) if (groups.size < MOST_GROUPS) groups.add(ledger.groupKeyOf(row));
  const { reservation } = rows.traitsOf(waits.rows[0] ?? 0);
  return {
    startMs,
    endMs,
    reservation,
    waitingJobs: waits.rows.length,
    longestWaitMs: waits.longestMs,
    groups: [...groups],
    holders,
  };
}
