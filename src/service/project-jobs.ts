import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import { DAY_MS } from '../format/dates';
import { InputError } from '../format/input-error';
import { withPauses } from '../format/steps';
import type { HistoryFiles } from '../project/history-files';
import { History, type Snapshot } from '../workload/history';
import { RunIndex } from '../workload/runs/run-index';
import { RunFinder } from '../workload/runs/statement-runs';

/** A job is kept for as long as BigQuery keeps it, and for a while after it was loaded, however old it is. */
const KEPT = { afterRunMs: 180 * DAY_MS, afterLoadMs: 30 * DAY_MS };
/** Beyond these limits, the stored pieces are merged into one, so that loading stays fast. */
const MOST_LOOSE = { pieces: 10, jobs: 20_000 };
/** Adding up a history of this many jobs takes long enough to delay typing. */
export const LARGE_HISTORY = 50_000;
const ROWS_BETWEEN_PAUSES = 1000;

export interface StoredPiece {
  /** When its jobs were loaded, and how far back they went. */
  loads: { atMs: number; oldestMs: number }[];
  snapshot: Snapshot;
}

export interface JobStore {
  /** Resolves to undefined if the jobs are kept only in memory. */
  files: () => Promise<HistoryFiles<StoredPiece> | undefined>;
  onChange: () => void;
  onProblem: (message: string) => void;
}

/** One project's history, which is the sum of its stored pieces. */
export class ProjectJobs {
  history = new History();
  /** Whether the stored pieces have been asked for, and whether they have been read. */
  isAsked = false;
  isLoaded = false;
  private pieces = new Set<string>();
  /** Pieces that are damaged or from a newer version. They are reported once, and never changed or merged. */
  private readonly unusable = new Set<string>();
  private found?: RunFinder;
  private readonly inTurn = pLimit(1);

  constructor(
    readonly project: string,
    private readonly store: JobStore,
  ) {}

  /** Finds runs in the history as it was after the last completed change. */
  get finder(): RunFinder {
    return (this.found ??= new RunFinder(new RunIndex(this.history)));
  }

  /** Reads what is stored, which another window may have added to or cleared. */
  refresh(): Promise<void> {
    this.isAsked = true;
    return this.change(() => this.readPieces());
  }

  /** May keep and change `jobs`. Jobs that the user loaded are stored even if they are known, so that they expire later. */
  add(jobs: History, reason: 'loaded' | 'seen'): Promise<void> {
    return this.change(async () => {
      await this.readPieces().catch(this.report);
      const [{ history }, { version }] = [this, this.history];
      this.history = await sumOf(history, jobs);
      if (jobs.size === 0 || (reason === 'seen' && this.history === history && history.version === version)) return;
      await this.write({ loads: [{ atMs: Date.now(), oldestMs: oldestOf(jobs) }], snapshot: jobs.snapshot() });
    });
  }

  /** Throws an `InputError` if the files cannot be deleted. */
  clear(): Promise<void> {
    return this.inTurn(async () => {
      await (await this.store.files())?.remove(this.project);
      [this.history, this.pieces, this.found, this.isLoaded] = [new History(), new Set(), undefined, true];
      this.store.onChange();
    });
  }

  /** If storage fails, the jobs stay available in memory until the window closes. */
  private change(work: () => Promise<void>): Promise<void> {
    return this.inTurn(async () => {
      const [{ history, isLoaded }, { version }] = [this, this.history];
      await work().catch(this.report);
      if (isLoaded && this.history === history && history.version === version) return;
      // Add up a large history now, in steps, so that no keystroke has to wait for it. The old finder is used until then.
      if (this.history.size >= LARGE_HISTORY) {
        await withPauses(this.history.ledgerInSteps(), setImmediate);
        await setImmediate();
      }
      [this.found, this.isLoaded] = [undefined, true];
      this.store.onChange();
    });
  }

  private async readPieces(): Promise<void> {
    const files = await this.store.files();
    if (!files) return;
    const names = (await files.pieces(this.project)).map(({ name }) => name);
    // A piece that has gone was cleared, or is now part of another.
    const isAnew = [...this.pieces].some((name) => !names.includes(name));
    let history = isAnew ? new History() : this.history;
    const [loads, read]: [StoredPiece['loads'], string[]] = [[], []];
    let looseJobs = 0;
    for (const name of names.filter((each) => (isAnew || !this.pieces.has(each)) && !this.unusable.has(each))) {
      const piece = await files
        .read(this.project, name, (saved) => ({ loads: [...saved.loads], jobs: new History(saved.snapshot) }))
        .catch((error: unknown) => {
          this.report(error);
          this.unusable.add(name);
        });
      if (this.unusable.has(name)) continue;
      if (!piece) return this.readPieces();
      if (read.push(name) > 1) looseJobs += piece.jobs.size;
      loads.push(...piece.loads);
      history = await sumOf(history, piece.jobs);
    }
    [this.history, this.pieces] = [history, new Set(isAnew ? read : [...this.pieces, ...read])];
    if (this.isLoaded) return;

    const now = Date.now();
    const recent = loads.filter(({ atMs }) => atMs > now - KEPT.afterLoadMs);
    const keptFromMs = recent.reduce((oldest, { oldestMs }) => Math.min(oldest, oldestMs), now - KEPT.afterRunMs);
    const hasExpired = oldestOf(history) < keptFromMs;
    if (!hasExpired && read.length <= MOST_LOOSE.pieces && looseJobs <= MOST_LOOSE.jobs) return;
    if (hasExpired) this.history = await copyRows(new History(), history, (row) => timeOf(history, row) >= keptFromMs);
    if (this.history.size > 0) await this.write({ loads: recent, snapshot: this.history.snapshot() });
    for (const name of read) {
      this.pieces.delete(name);
      await files.remove(this.project, name);
    }
  }

  private async write(piece: StoredPiece): Promise<void> {
    const files = await this.store.files();
    if (files) this.pieces.add(await files.write(this.project, piece));
  }

  private readonly report = (error: unknown): void => {
    if (!(error instanceof InputError)) throw error;
    this.store.onProblem(`Job history: ${error.message}`);
  };
}

/** Copies in steps, so that the server can answer keystrokes in between. */
export async function copyRows(into: History, from: History, isWanted: (row: number) => boolean = () => true): Promise<History> {
  for (let row = 1; row <= from.size; row++) {
    if (isWanted(row)) into.addRow(from, row);
    if (row % ROWS_BETWEEN_PAUSES === 0) await setImmediate();
  }
  return into;
}

async function sumOf(history: History, more: History): Promise<History> {
  return history.size === 0 && more.size > 0 ? more : copyRows(history, more);
}

function oldestOf(history: History): number {
  let oldest = Infinity;
  for (let row = 1; row <= history.size; row++) if (history.isSeen(row)) oldest = Math.min(oldest, timeOf(history, row));
  return oldest;
}

/** A job with no time counts as old. */
function timeOf(history: History, row: number): number {
  return history.rows.timeOf(row) || 0;
}
