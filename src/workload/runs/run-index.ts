import { addTo, lazily, once } from '../../format/collections';
import { DAY_MS } from '../../format/dates';
import { statementsOf } from '../../jobs/history/job-keys';
import type { Job } from '../../jobs/job';
import { jobFrom } from '../../jobs/read/convert';
import type { History } from '../history';
import type { Ledger } from '../ledger';
import type { Period } from '../report';

/** Scripts are parsed to find their statements, the newest first, up to this much SQL. */
const MOST_SCRIPT_CHARACTERS = 300_000;
const RECENT_MS = 30 * DAY_MS;

/** Finds a history's jobs by their query. It is rebuilt after the history changes, and stays usable until then. */
export class RunIndex {
  readonly ledger: Ledger;
  readonly size: number;
  /** The 30 days up to the newest job. Undefined if no job has a time. */
  readonly recent?: Period;
  /** Each group's rows as a chain: its last row, and for each row the one before. */
  private readonly lastRows: Int32Array;
  private readonly earlierRows: Int32Array;
  private readonly isParent: Uint8Array;
  private readonly jobs = new Map<number, Job>();

  constructor(readonly history: History) {
    const { grouping } = (this.ledger = history.ledger);
    this.size = history.size;
    this.lastRows = new Int32Array(grouping.size + 1);
    this.earlierRows = new Int32Array(this.size + 1);
    this.isParent = new Uint8Array(this.size + 1);
    const times = new Float64Array(this.size);
    for (let row = 1; row <= this.size; row++) {
      const group = grouping.groups[row] ?? 0;
      this.earlierRows[row] = this.lastRows[group] ?? 0;
      this.lastRows[group] = row;
      this.isParent[this.ledger.parentOf(row) ?? 0] = 1;
      times[row - 1] = history.rows.timeOf(row);
    }
    this.recent = recentPeriodOf(times);
  }

  /** Includes scripts that cost nothing beyond their child jobs, which the ledger leaves out of a group. */
  rowsOf(group: number): number[] {
    const rows: number[] = [];
    for (let row = group && this.lastRows[group]; row; row = this.earlierRows[row]) rows.push(row);
    return rows.reverse();
  }

  /** The last row of each group. */
  *samples(): Generator<number> {
    for (const row of this.lastRows.subarray(1)) if (row) yield row;
  }

  /** Visits the rows whose spend adds up to a job's: itself, or a script's children and what it billed beyond them. */
  eachPart(row: number, visit: (part: number) => void): void {
    if (this.ledger.isRun(row)) visit(row);
    if (this.isParent[row]) for (const child of this.ledger.childrenOf(row)) this.eachPart(child, visit);
  }

  groupOf(row: number): number {
    return this.ledger.grouping.groups[row] ?? 0;
  }

  sqlOf(row: number): string | undefined {
    return this.history.samples.textOf(this.history.rows.integers.query.get(row));
  }

  /** Returns a job with its plan, if that was kept, and with its child jobs. */
  jobAt(row: number): Job {
    return once(this.jobs, row, () => {
      const children = Array.from(this.ledger.childrenOf(row), (child) => this.jobAt(child));
      children.sort((first, second) => (first.createdMs ?? 0) - (second.createdMs ?? 0));
      return { ...(this.history.plan(row) ?? jobFrom(this.history.record(row))), children };
    });
  }

  /** Maps a statement's fingerprint to the runs of the scripts that contain it and whose child jobs are missing. */
  readonly scripts = lazily((): Map<string, number[]> => {
    const { rows } = this.history;
    const found = new Map<string, number[]>();
    const scripts = [...this.samples()].filter((row) => {
      const { statementType } = rows.traitsOf(row);
      return statementType === 'SCRIPT' || (statementType === undefined && /;\s*\w/.test(this.sqlOf(row) ?? ''));
    });
    let room = MOST_SCRIPT_CHARACTERS;
    for (const script of scripts.sort((first, second) => rows.timeOf(second) - rows.timeOf(first))) {
      const childless = this.rowsOf(this.groupOf(script)).filter((row) => this.ledger.childrenOf(row).length === 0);
      const length = this.sqlOf(script)?.length ?? 0;
      if (childless.length === 0 || length > room) continue;
      room -= length;
      for (const fingerprint of new Set(statementsOf(this.history.record(script)).map((each) => each.fingerprint)))
        for (const row of childless) addTo(found, fingerprint, row);
    }
    return found;
  });
}

/** From the first to the last of the times that are within 30 days of the last. */
export function recentPeriodOf(times: Iterable<number>): Period | undefined {
  let [first, last] = [Infinity, -Infinity];
  for (const time of times) if (time > last) last = time;
  for (const time of times) if (time < first && time > last - RECENT_MS) first = time;
  return first <= last ? { startMs: first, endMs: last + 1 } : undefined;
}
