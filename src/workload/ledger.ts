import { lazily } from '../format/collections';
import type { Prices } from '../format/prices';
import type { Steps } from '../format/steps';
import { isFree } from '../jobs/cost';
import { asLabel, modelRefOf, type ModelRef } from './attribution';
import { isWithin } from './calendar';
import { Grouping } from './grouping';
import { repeatsOf } from './repeats';
import type { Period, Spend } from './report';
import { parentsOf } from './scripts';
import { Lists } from './store/lists';
import { UNSEEN, type Rows } from './store/rows';
import type { Samples } from './store/samples';
import { Tally, type Entry } from './tally';

const enum Flag {
  Run = 1,
  Job = 2,
  Reserved = 4,
  TrainsModel = 8,
  Partial = 16,
  Unpriced = 32,
}

const ROWS_IN_A_STEP = 100_000;

/** Makes sure that each cost counts once. Child jobs are runs, and their script is a run only for what it billed beyond them. */
export class Ledger {
  private runs = new Lists(0, 0, () => 0);
  private readonly flags: Uint8Array;
  private readonly bytesBilled: Float64Array;
  private readonly slotMs: Float64Array;
  private readonly entry: Entry = {
    bytesBilled: NaN,
    slotMs: NaN,
    runs: 1,
    isReserved: false,
    trainsModel: false,
    isPartial: false,
  };

  private readonly idsByLabel = lazily(() => {
    const numbers = new Set<number>();
    for (let row = 1; row <= this.all.ids.size; row++) numbers.add(this.all.integers.model.get(row));
    const ids = [...numbers].flatMap((number) => modelRefOf(this.all.names.get(number))?.id ?? []);
    return new Map(
      ids
        .filter((id) => id.includes('.'))
        .sort()
        .map((id) => [asLabel(id), id]),
    );
  });

  private constructor(
    private readonly all: Rows,
    private readonly parents: Int32Array,
    private readonly children: Lists,
    readonly grouping: Grouping,
  ) {
    const { size } = all.ids;
    this.flags = new Uint8Array(size + 1);
    this.bytesBilled = new Float64Array(size + 1);
    this.slotMs = new Float64Array(size + 1);
  }

  /** Each step is at most one pass over the rows, which must not change until the last. */
  static *of(all: Rows, samples: Samples): Steps<Ledger> {
    const { size } = all.ids;
    const parents = yield* parentsOf(all);
    const children = new Lists(size, size, (row) => parents[row] ?? 0);
    const repeats = repeatsOf(all);
    yield;
    const ledger = new Ledger(all, parents, children, new Grouping(all, samples));
    for (let first = 1; first <= size; first += ROWS_IN_A_STEP) {
      yield;
      ledger.settleJobs(first, Math.min(size, first + ROWS_IN_A_STEP - 1), repeats);
    }
    const { groups, size: groupCount } = ledger.grouping;
    ledger.runs = new Lists(groupCount, size, (row) => (ledger.isRun(row) ? (groups[row] ?? 0) : 0));
    return ledger;
  }

  /** The rows that are runs of a group. Their spend adds up to the total. */
  get rows(): Int32Array {
    return this.runs.rows;
  }

  /** By a group's key, or its number. */
  rowsOf(group: string | number): Int32Array {
    return this.runs.of(typeof group === 'string' ? this.grouping.groupOf(group) : group);
  }

  groupKeyOf(row: number): string {
    return this.grouping.keyOf(this.grouping.groups[row] ?? 0);
  }

  parentOf(row: number): number | undefined {
    return this.parents[row] || undefined;
  }

  childrenOf(row: number): Int32Array {
    return this.children.of(row);
  }

  /**
   * Looks up a number from the model column. An id that comes from a label is replaced by the full id from some job's comment.
   */
  modelOf(number: number): ModelRef | undefined {
    const model = modelRefOf(this.all.names.get(number));
    return model && !model.id.includes('.') ? { ...model, id: this.idsByLabel().get(model.id) ?? model.id } : model;
  }

  isRun(row: number): boolean {
    return this.has(row, Flag.Run);
  }

  /** How many jobs a row adds to the total, where a script and its children are one. */
  jobsOf(row: number): number {
    return this.has(row, Flag.Job) ? this.all.integers.runs.get(row) || 1 : 0;
  }

  /** Whether some of a job's cost is unknown. */
  isUnpriced(row: number): boolean {
    return this.has(row, Flag.Unpriced);
  }

  /** Returns NaN if the time is unknown. A script that is known only from its child jobs has the time of the first child. */
  timeOf(row: number): number {
    const time = this.all.timeOf(row);
    if (!Number.isNaN(time) || !this.children.has(row)) return time;
    return this.childrenOf(row).reduce(
      (first, child) => (first <= this.timeOf(child) ? first : this.timeOf(child) || first),
      NaN,
    );
  }

  isIn(row: number, period: Period | undefined): boolean {
    return !period || isWithin(this.timeOf(row), period);
  }

  /** Reuses one object for every row, so read it before the next call. */
  entryOf(row: number): Entry {
    const { entry } = this;
    entry.bytesBilled = this.bytesBilled[row] ?? NaN;
    entry.slotMs = this.slotMs[row] ?? NaN;
    entry.runs = this.all.integers.runs.get(row) || 1;
    entry.isReserved = this.has(row, Flag.Reserved);
    entry.trainsModel = this.has(row, Flag.TrainsModel);
    entry.isPartial = this.has(row, Flag.Partial);
    return entry;
  }

  /** A script among the rows adds only its own part. Use `familyOf` to include its child jobs. */
  spendOf(rows: Iterable<number>, prices: Prices): Spend {
    const tally = new Tally();
    for (const row of rows) tally.add(this.entryOf(row));
    return tally.spend(prices);
  }

  /** Returns a job and all of its child jobs, at any depth. */
  familyOf(row: number): number[] {
    return [row, ...[...this.childrenOf(row)].flatMap((child) => this.familyOf(child))];
  }

  private settleJobs(first: number, last: number, repeats: Uint8Array): void {
    const { all, parents } = this;
    for (let row = first; row <= last; row++) {
      if (parents[row]) continue;
      const family = this.settle(row, false, repeats);
      const isRepeat = repeats[row] === 1 || (all.traitsOf(row).type === UNSEEN && !(family.flags & Flag.Run));
      if (!isRepeat && !all.traitsOf(row).sumsChildren) this.mark(row, Flag.Job | (family.flags & Flag.Unpriced));
    }
  }

  /** Works out a job's own part, and returns the sums and the flags of it and all its children. */
  private settle(row: number, inReserved: boolean, repeats: Uint8Array): { bytes: number; slots: number; flags: number } {
    const { figures, integers } = this.all;
    const traits = this.all.traitsOf(row);
    const isReserved = traits.reservation !== undefined || inReserved;
    let bytes = figures.bytesBilled.at(row);
    let slots = figures.slotMs.at(row);
    if (!this.children.has(row)) {
      if (Number.isNaN(bytes) && isFree(traits, traits.errorReason, integers.childCount.get(row))) bytes = 0;
      if (Number.isNaN(slots) && traits.isCacheHit) slots = 0;
      // A row that sums scripts contains only what they billed beyond their children.
      const isEmpty = integers.runs.get(row) > 0 && integers.childCount.get(row) > 0 && !(bytes > 0 || slots > 0);
      // For a script that did not finish, a 0 is read as unknown, but its child jobs contain everything that it billed.
      const isUnpriced = Number.isNaN(isReserved ? slots : bytes) && (!isEmpty || traits.state === 'done');
      if (isEmpty) bytes = slots = 0;
      const flags =
        (repeats[row] || isEmpty ? 0 : Flag.Run) | (isReserved ? Flag.Reserved : 0) | (traits.trainsModel ? Flag.TrainsModel : 0);
      this.keep(row, bytes, slots, flags);
      return {
        bytes: bytes || 0,
        slots: slots || 0,
        flags: flags | (isUnpriced ? Flag.Unpriced : 0),
      };
    }
    const children = this.childrenOf(row);
    const inside = { bytes: 0, slots: 0, flags: isReserved ? Flag.Reserved : 0 };
    for (const child of children) {
      const part = this.settle(child, isReserved, repeats);
      inside.bytes += part.bytes;
      inside.slots += part.slots;
      inside.flags |= part.flags;
    }
    const [restBytes, restSlots] = [Math.max(bytes - inside.bytes || 0, 0), Math.max(slots - inside.slots || 0, 0)];
    const isKnown = !Number.isNaN(inside.flags & Flag.Reserved ? slots : bytes);
    const isPartial = !isKnown && children.length < integers.childCount.get(row);
    const isRun = !repeats[row] && (restBytes > 0 || restSlots > 0 || isPartial);
    const trainsModel = traits.trainsModel && !(inside.flags & Flag.TrainsModel);
    const flags =
      (isRun ? Flag.Run : 0) |
      (inside.flags & Flag.Reserved) |
      (trainsModel ? Flag.TrainsModel : 0) |
      (isPartial ? Flag.Partial : 0);
    this.keep(row, restBytes, restSlots, flags);
    const all = isKnown ? inside.flags & ~Flag.Unpriced : inside.flags | (isPartial ? Flag.Unpriced : 0);
    return { bytes: inside.bytes + restBytes, slots: inside.slots + restSlots, flags: all | flags };
  }

  private keep(row: number, bytesBilled: number, slotMs: number, flags: number): void {
    this.bytesBilled[row] = bytesBilled;
    this.slotMs[row] = slotMs;
    this.mark(row, flags);
  }

  private mark(row: number, flags: number): void {
    this.flags[row] = (this.flags[row] ?? 0) | flags;
  }

  private has(row: number, flag: number): boolean {
    return ((this.flags[row] ?? 0) & flag) !== 0;
  }
}
