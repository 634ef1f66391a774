import { DEFAULT_PRICES, dollarsForBytes, dollarsForSlots } from '../../format/prices';
import type { Job } from '../../jobs/job';
import { Figures, Integers } from './columns';
import type { Rows } from './rows';

const MOST_CHARACTERS = 32_000_000;
/** The memory that an entry takes in addition to its text. */
const ENTRY_CHARACTERS = 100;
const MOST_PLANS = 1000;

interface KeptText {
  sql: string;
  /** Stored separately, because reading `sql.length` for every job would cause a cache miss. */
  length: number;
  /** The time of the run, or 0 if it is unknown. */
  timeMs: number;
}

export interface SavedSamples {
  texts: Map<number, KeptText>;
  plans: Map<number, Job>;
  weights: Figures['pages'];
  worst: Integers['pages'];
  last: Integers['pages'];
}

/** The last SQL of each query and the plans of its runs. Over a size limit, the cheapest queries lose theirs first. */
export class Samples {
  private readonly texts: SavedSamples['texts'];
  private readonly plans: Map<number, Job | (() => Job)>;
  /** By query: roughly what its runs cost, and its worst and last run with a plan. */
  private readonly weights: Figures;
  private readonly worst: Integers;
  private readonly last: Integers;
  private characters = 0;
  /** A query must weigh more than these for its SQL and plans to be kept. They are negative until a limit is reached. */
  private textWeight = -1;
  private planWeight = -1;

  constructor(
    private readonly rows: Rows,
    saved?: SavedSamples,
  ) {
    this.texts = saved?.texts ?? new Map<number, KeptText>();
    this.plans = saved?.plans ?? new Map<number, Job>();
    this.weights = new Figures(saved?.weights);
    this.worst = new Integers(saved?.worst);
    this.last = new Integers(saved?.last);
    for (const { sql } of this.texts.values()) this.characters += sql.length + ENTRY_CHARACTERS;
  }

  textOf(query: number): string | undefined {
    return this.texts.get(query)?.sql;
  }

  allTexts(): { query: number; sql: string }[] {
    return Array.from(this.texts, ([query, { sql }]) => ({ query, sql }));
  }

  /** Roughly what its runs cost. */
  weightOfQuery(query: number): number {
    return this.weights.at(query);
  }

  hasPlan(row: number): boolean {
    return this.plans.has(row);
  }

  planOf(row: number): Job | undefined {
    const kept = this.plans.get(row);
    const plan = typeof kept === 'function' ? kept() : kept;
    if (plan) this.plans.set(row, plan);
    return plan;
  }

  /** A second copy of a job adds no weight. */
  weigh(row: number): void {
    const query = this.queryOf(row);
    this.weights.set(query, (this.weights.get(query) ?? 0) + this.weightOf(row));
  }

  offerText(row: number, sql: string): void {
    const query = this.queryOf(row);
    const kept = this.texts.get(query);
    const timeMs = this.rows.timeOf(row) || 0;
    if (kept) {
      if (timeMs < kept.timeMs || (timeMs === kept.timeMs && sql <= kept.sql)) return;
      this.characters += sql.length - kept.length;
      kept.length = sql.length;
      kept.sql = sql;
      kept.timeMs = timeMs;
    } else if (this.weights.at(query) > this.textWeight) {
      this.texts.set(query, { sql, length: sql.length, timeMs });
      this.characters += sql.length + ENTRY_CHARACTERS;
    }
    if (this.characters > MOST_CHARACTERS) this.dropTexts();
  }

  /**
   * With `isChosen`, the plan is kept however cheap the job is. That is for a job from another history, such as one that the
   * user opened.
   */
  offerPlan(row: number, whole: () => Job, isChosen: boolean): void {
    const { rows, worst, last, plans } = this;
    const query = this.queryOf(row);
    if (!isChosen && this.worthOf(row) <= this.planWeight) return;
    if (plans.has(row)) {
      if (whole().stages.length < (this.planOf(row)?.stages.length ?? 0)) return;
    } else {
      const [oldWorst, oldLast] = [worst.get(query), last.get(query)];
      if (!oldWorst || this.weightOf(row) > this.weightOf(oldWorst)) worst.set(query, row);
      if (!rows.traitsOf(row).isCacheHit && !(rows.timeOf(row) < rows.timeOf(oldLast))) last.set(query, row);
      if (!isChosen && this.planWeight >= 0) {
        if (!this.isWorstOrLast(row)) return;
        for (const old of [oldWorst, oldLast]) if (!this.isWorstOrLast(old)) plans.delete(old);
      }
    }
    plans.set(row, whole);
    if (plans.size > MOST_PLANS) this.dropPlans();
  }

  save(): SavedSamples {
    for (const row of this.plans.keys()) this.planOf(row);
    const { texts, weights, worst, last } = this;
    return { texts, plans: this.plans as Map<number, Job>, weights: weights.pages, worst: worst.pages, last: last.pages };
  }

  private dropTexts(): void {
    const kept = Array.from(this.texts, ([query, { length }]) => ({ query, length, weight: this.weights.at(query) }));
    for (const { query, length, weight } of kept.sort((one, other) => one.weight - other.weight)) {
      if (this.characters < MOST_CHARACTERS * 0.7) return;
      this.texts.delete(query);
      this.characters -= length + ENTRY_CHARACTERS;
      this.textWeight = weight;
    }
  }

  private dropPlans(): void {
    const valueOf = (row: number): number => (this.isWorstOrLast(row) ? this.worthOf(row) : 0);
    const cheapest = [...this.plans.keys()].sort((one, other) => valueOf(one) - valueOf(other)).slice(0, MOST_PLANS * 0.3);
    for (const row of cheapest) this.plans.delete(row);
    this.planWeight = valueOf(cheapest.at(-1) ?? 0);
  }

  /** A job without SQL has no query, so its own weight is used. */
  private worthOf(row: number): number {
    return this.queryOf(row) ? this.weights.at(this.queryOf(row)) : this.weightOf(row);
  }

  private isWorstOrLast(row: number): boolean {
    const query = this.queryOf(row);
    return query === 0 || this.worst.get(query) === row || this.last.get(query) === row;
  }

  private queryOf(row: number): number {
    return this.rows.integers.query.get(row);
  }

  /** Never 0, so that a query of unknown cost gains weight by running often. */
  private weightOf(row: number): number {
    const { bytesBilled, bytesProcessed, slotMs } = this.rows.figures;
    const bytes = dollarsForBytes(bytesBilled.at(row) || bytesProcessed.at(row) || 1, DEFAULT_PRICES.perTiB);
    const slots = dollarsForSlots(slotMs.at(row) || 0, DEFAULT_PRICES.perSlotHour);
    // The other pricing model only breaks ties.
    return this.rows.traitsOf(row).reservation ? slots + bytes / 1e6 : bytes + slots / 1e6;
  }
}
