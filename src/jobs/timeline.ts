import type { Sample } from './job';

export interface Interval {
  fromMs: number;
  toMs: number;
  /** Slots in use, on average. */
  slots: number;
  /** Units of work that had no slot. */
  waiting?: number;
}

/** Each sample has the slot time so far, so its rate of change is the number of slots in use. Samples without it are skipped. */
export function slotUseOf(timeline: Sample[]): Interval[] {
  const intervals: Interval[] = [];
  let previous = { elapsedMs: 0, totalSlotMs: 0 };
  for (const { elapsedMs, totalSlotMs, runnableUnits } of timeline) {
    if (totalSlotMs === undefined || elapsedMs <= previous.elapsedMs) continue;
    const slots = Math.max(0, (totalSlotMs - previous.totalSlotMs) / (elapsedMs - previous.elapsedMs));
    intervals.push({ fromMs: previous.elapsedMs, toMs: elapsedMs, slots, waiting: runnableUnits });
    previous = { elapsedMs, totalSlotMs };
  }
  return intervals;
}
