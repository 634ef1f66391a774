import { counted, formatCount, formatDollars, formatShare } from '../../format/figures';
import { dollarsForBytes, dollarsForSlots, type Prices } from '../../format/prices';
import { SLOT_STEP } from '../../jobs/findings/slot-contention';
import type { PricingEstimate } from '../report';
import { Autoscaler } from './autoscaler';
import type { Usage } from './usage';

/** A smaller difference is within the error of the estimate. */
const NOTABLE_SHARE = 0.2;
/** This share of the jobs must have both bytes and slot time. */
const LEAST_COMPARED = 0.9;
const LEAST_DOLLARS = 1;

/**
 * Prices the same queries on demand and on autoscaling slots. Returns undefined if too few jobs have both bytes and slot time.
 */
export function pricingOf(usage: Usage, prices: Prices): PricingEstimate | undefined {
  const { rows, ledger } = usage.history;
  const { startMs, endMs } = rows.figures;
  const autoscaler = new Autoscaler();
  const found = { compared: 0, unknown: 0, models: 0, bytes: 0, slotMs: 0, untimedSlotMs: 0 };
  for (const row of usage.rows) {
    const { type, isCacheHit, state } = rows.traitsOf(row);
    // Loads, copies and extracts are free either way.
    if (type !== 'QUERY' || isCacheHit) continue;
    const { runs, slotMs, trainsModel } = ledger.entryOf(row);
    const bytes = state === 'failed' ? usage.bytesOf(row) || 0 : usage.bytesOf(row);
    const used = state === 'failed' || bytes === 0 ? slotMs || 0 : slotMs;
    if (trainsModel) found.models += runs;
    else if (Number.isNaN(bytes + used)) found.unknown += runs;
    else {
      found.compared += runs;
      found.bytes += bytes;
      found.slotMs += used;
      if (runs === 1 && endMs.at(row) >= startMs.at(row)) autoscaler.add(startMs.at(row), endMs.at(row), used);
      else found.untimedSlotMs += used;
    }
  }
  const { slotSeconds, peak } = autoscaler.run();
  const priced = (milliseconds: number): number => dollarsForSlots(milliseconds, prices.perSlotHour);
  const onDemandDollars = dollarsForBytes(found.bytes, prices.perTiB);
  const slotDollars = priced(slotSeconds * 1000 + found.untimedSlotMs);
  const isComparable = found.compared >= (found.compared + found.unknown) * LEAST_COMPARED && found.slotMs > 0 && found.bytes > 0;
  if (!isComparable || Math.max(onDemandDollars, slotDollars) < LEAST_DOLLARS) return undefined;

  const untimed = found.untimedSlotMs / found.slotMs;
  const assumptions = [
    `The prices are ${formatDollars(prices.perTiB)} per TiB on demand and $${prices.perSlotHour} per slot-hour, with no commitment and no free tier.`,
    peak > 0 &&
      `All queries share one reservation with no baseline slots. It scales in steps of ${SLOT_STEP} slots, up to ${formatCount(peak)} here, and keeps added slots for at least a minute. Each job takes the same time as before, and uses its slots evenly.`,
    peak > 0 &&
      `Without idle slots, the slot time would cost ${formatDollars(priced(found.slotMs))}. A lower maximum reservation size brings the cost closer to that amount, but makes queries slower.`,
    untimed > 0 &&
      `For ${formatShare(untimed)} of the slot time, it is not known when each job ran. That part is priced with no idle slots, so the real cost of slots would be higher.`,
    found.unknown > 0 && `The estimate leaves out ${counted(found.unknown, 'job')} whose bytes or slot time are unknown.`,
    found.models > 0 &&
      `The estimate leaves out ${counted(found.models, 'job')} that trained a model, whose price depends on the kind of model.`,
  ].filter((sentence) => sentence !== false);
  return { onDemandDollars, slotDollars, summary: summaryOf(onDemandDollars, slotDollars, untimed > NOTABLE_SHARE), assumptions };
}

function summaryOf(onDemand: number, slots: number, isLowerBound: boolean): string {
  const figures = `These queries would cost about ${formatDollars(onDemand)} on demand, and ${isLowerBound ? 'at least' : 'about'} ${formatDollars(slots)} on autoscaling slots.`;
  if (onDemand < slots * (1 - NOTABLE_SHARE)) return `${figures} On demand is likely cheaper.`;
  if (isLowerBound) return `${figures} To tell which is cheaper, export individual jobs with their start and end times.`;
  return `${figures} ${slots < onDemand * (1 - NOTABLE_SHARE) ? 'Slots are likely cheaper.' : 'The difference is too small to tell which is cheaper.'}`;
}
