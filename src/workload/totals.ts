import { counted } from '../format/figures';
import { MODEL_PRICE_FACTOR, type Prices } from '../format/prices';
import type { Calendar } from './calendar';
import type { History } from './history';
import type { Period, Totals } from './report';
import { Tally } from './tally';

/** The totals, their parts over time, and what a reader must know to trust them. */
export function totalsOf(
  { size, rows, ledger }: History,
  calendar: Calendar,
  prices: Prices,
  period: Period | undefined,
): { totals: Totals; points: { jobs: number; tally: Tally }[]; notes: string[] } {
  const tally = new Tally();
  const points = Array.from({ length: calendar.size }, () => ({ jobs: 0, tally: new Tally() }));
  const counts = { jobs: 0, failedJobs: 0, cacheHits: 0, unpricedJobs: 0 };
  const caveats = { timeless: 0, unfinished: 0, loneScripts: 0, models: 0 };
  for (let row = 1; row <= size; row++) {
    const jobs = ledger.jobsOf(row);
    const time = ledger.timeOf(row);
    if (Number.isNaN(time)) caveats.timeless += jobs;
    if (!ledger.isIn(row, period)) continue;
    const point = Number.isNaN(time) ? undefined : points[calendar.pointOf(time)];
    const { state, isCacheHit, statementType } = rows.traitsOf(row);
    counts.jobs += jobs;
    if (point) point.jobs += jobs;
    if (state === 'failed') counts.failedJobs += jobs;
    if (state === 'running' || state === 'pending') caveats.unfinished += jobs;
    if (isCacheHit) counts.cacheHits += jobs;
    if (ledger.isUnpriced(row)) counts.unpricedJobs += jobs;
    if (!ledger.isRun(row)) continue;
    const entry = ledger.entryOf(row);
    tally.add(entry);
    point?.tally.add(entry);
    if (entry.isReserved || !(entry.bytesBilled > 0)) continue;
    if (entry.trainsModel) caveats.models += entry.runs;
    if (statementType === 'SCRIPT' && ledger.childrenOf(row).length === 0) caveats.loneScripts += jobs;
  }
  const totals = { ...counts, ...tally.spend(prices), reservedDollars: tally.reservedDollars(prices) };
  const notes = [
    counts.unpricedJobs > 0 &&
      `The cost of ${counted(counts.unpricedJobs, 'job')} is unknown and is left out of the totals. To price a job, the export needs total_bytes_billed, or total_slot_ms on a reservation.`,
    caveats.unfinished > 0 && `${counted(caveats.unfinished, 'job')} had not finished, and may cost more.`,
    caveats.timeless > 0 &&
      (calendar.size === 0
        ? 'No job has a time, so there is no chart and no comparison. Add creation_time to the export.'
        : `${counted(caveats.timeless, 'job')} had no time, so the ${period ? 'report' : 'chart'} leaves ${caveats.timeless === 1 ? 'it' : 'them'} out.`),
    totals.reservedDollars !== undefined &&
      `Jobs on a reservation are priced by their slot time, at $${prices.perSlotHour} per slot-hour. Your bill also includes idle slots.`,
    totals.reservedDollars !== undefined &&
      caveats.loneScripts > 0 &&
      `Only a script's statements name its reservation, and they are missing for ${counted(caveats.loneScripts, 'script')}. Such a script is priced on demand.`,
    caveats.models > 0 &&
      `Training a model is priced at ${MODEL_PRICE_FACTOR} times the on-demand price, which is the most that it can cost. That applies to ${counted(caveats.models, 'job')}.`,
  ];
  return { totals, points, notes: notes.filter((note) => note !== false) };
}
