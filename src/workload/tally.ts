import { accuracyOfSum, dollarsForBytes, dollarsForSlots, type Prices } from '../format/prices';
import type { Spend } from './report';

/** What one row adds to a sum. An unknown figure is NaN. */
export interface Entry {
  bytesBilled: number;
  slotMs: number;
  runs: number;
  isReserved: boolean;
  trainsModel: boolean;
  /** True for a script whose figures may be missing some of its statements. */
  isPartial: boolean;
}

/** A running sum. It adds bytes and milliseconds and prices them at the end, so the order does not count. */
export class Tally {
  runs = 0;
  unpricedRuns = 0;
  private bytesBilled = 0;
  private slotMs = 0;
  private onDemandBytes = 0;
  private modelBytes = 0;
  private reservedSlotMs = 0;
  private lacksBytes = false;
  private lacksSlots = false;
  private isPartial = false;

  add({ bytesBilled, slotMs, runs, isReserved, trainsModel, isPartial }: Entry): this {
    this.runs += runs;
    if (bytesBilled >= 0) this.bytesBilled += bytesBilled;
    else this.lacksBytes = true;
    if (slotMs >= 0) this.slotMs += slotMs;
    else this.lacksSlots = true;
    if (Number.isNaN(isReserved ? slotMs : bytesBilled)) this.unpricedRuns += runs;
    else if (isReserved) this.reservedSlotMs += slotMs;
    else {
      this.onDemandBytes += bytesBilled;
      if (trainsModel) this.modelBytes += bytesBilled;
    }
    this.isPartial ||= isPartial;
    return this;
  }

  merge(other: Tally): void {
    this.runs += other.runs;
    this.unpricedRuns += other.unpricedRuns;
    this.bytesBilled += other.bytesBilled;
    this.slotMs += other.slotMs;
    this.onDemandBytes += other.onDemandBytes;
    this.modelBytes += other.modelBytes;
    this.reservedSlotMs += other.reservedSlotMs;
    this.lacksBytes ||= other.lacksBytes;
    this.lacksSlots ||= other.lacksSlots;
    this.isPartial ||= other.isPartial;
  }

  reservedDollars({ perSlotHour }: Prices): number | undefined {
    return this.reservedSlotMs > 0 ? dollarsForSlots(this.reservedSlotMs, perSlotHour) : undefined;
  }

  /** Sums only the runs whose cost is known. */
  knownDollars(prices: Prices): number {
    return dollarsForBytes(this.onDemandBytes, prices.perTiB, this.modelBytes) + (this.reservedDollars(prices) ?? 0);
  }

  /** A sum of free runs and unknown ones is unknown: "at least $0" would read as free. */
  spend(prices: Prices): Spend {
    const lacksDollars = this.unpricedRuns > 0 || this.isPartial;
    const hasDollars = !lacksDollars || this.onDemandBytes + this.reservedSlotMs > 0;
    const accuracy = accuracyOfSum([lacksDollars ? 'at least' : 'exactly', this.modelBytes > 0 ? 'at most' : 'exactly']);
    return {
      ...((this.bytesBilled > 0 || !(this.lacksBytes || this.isPartial)) && { bytesBilled: this.bytesBilled }),
      ...((this.slotMs > 0 || !(this.lacksSlots || this.isPartial)) && { slotMs: this.slotMs }),
      ...(hasDollars && { dollars: this.knownDollars(prices) }),
      ...(hasDollars && accuracy !== 'exactly' && { accuracy }),
    };
  }
}

/** Returns NaN if the cost is unknown. */
export function dollarsOf({ bytesBilled, slotMs, isReserved, trainsModel }: Entry, prices: Prices): number {
  if (isReserved) return dollarsForSlots(slotMs, prices.perSlotHour);
  return dollarsForBytes(bytesBilled, prices.perTiB, trainsModel ? bytesBilled : 0);
}
