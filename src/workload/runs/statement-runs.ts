import { lazily, once } from '../../format/collections';
import type { Model } from '../../project/models/model';
import type { Period } from '../report';
import { Tally } from '../tally';
import { modelRunsOf, type ModelRuns } from './model-runs';
import { recentPeriodOf, type RunIndex } from './run-index';
import { ShapedRuns, type FileStatement } from './shaped-runs';

/** Failures that say nothing of how the query runs. */
const NEVER_RAN = ['invalidQuery', 'invalid', 'notFound', 'accessDenied', 'bytesBilledLimitExceeded', 'duplicate'];

/** The runs of one statement or model in a history, worked out once. */
export class StatementRuns {
  /** The row of the last run that did real work. Undefined if there are only summary rows or cache hits. */
  readonly last?: number;
  private readonly textHashes: Int32Array;
  private readonly lastOfText = new Map<number, number | undefined>();

  constructor(
    readonly index: RunIndex,
    readonly rows: number[],
    readonly ofModel?: ModelRuns,
  ) {
    for (const row of rows) if (this.didRun(row) && this.supersedes(row, this.last)) this.last = row;
    this.textHashes = Int32Array.from(rows, (row) => index.history.rows.integers.textHash.get(row));
  }

  /** Returns the last run with exactly this SQL. */
  lastWith(textHash: number): number | undefined {
    const { textHashes, rows } = this;
    return once(this.lastOfText, textHash, () => {
      let last: number | undefined;
      for (let at = textHashes.indexOf(textHash); at >= 0; at = textHashes.indexOf(textHash, at + 1)) {
        const row = rows[at] ?? 0;
        if (this.didRun(row) && this.supersedes(row, last)) last = row;
      }
      return last;
    });
  }

  /**
   * The totals for the history's last 30 days, or for the statement's own last 30 days if it has not run since. `group` is the
   * key of its latest group.
   */
  readonly totals = lazily((): { runs: number; tally: Tally; period?: Period; group: string } => {
    const { index } = this;
    const { ledger, recent, history } = index;
    const isRecent = this.rows.some((row) => ledger.isIn(row, recent));
    const period = isRecent ? recent : recentPeriodOf(this.rows.map((row) => ledger.timeOf(row)));
    const tally = new Tally();
    let runs = 0;
    const add = (part: number): void => void tally.add(ledger.entryOf(part));
    for (const row of this.rows) {
      const parent = ledger.parentOf(row);
      // A script of one statement has the same text as its child.
      if (!ledger.isIn(row, period) || (parent && !this.ofModel && index.groupOf(parent) === index.groupOf(row))) continue;
      const before = tally.runs;
      index.eachPart(row, add);
      // A job that a summary also counts has no parts.
      if (tally.runs > before) runs += history.rows.integers.runs.get(row) || 1;
    }
    for (const row of this.ofModel?.others ?? []) if (ledger.isIn(row, period)) index.eachPart(row, add);
    const shown = ledger.familyOf(this.last ?? this.rows[0] ?? 0);
    const group = ledger.groupKeyOf(shown.find((row) => ledger.isRun(row)) ?? shown[0] ?? 0);
    return { runs, tally, period, group };
  });

  private didRun(row: number): boolean {
    const { rows } = this.index.history;
    const { isCacheHit, state, errorReason } = rows.traitsOf(row);
    const neverRan = errorReason !== undefined && NEVER_RAN.includes(errorReason) && !rows.figures.slotMs.at(row);
    return !isCacheHit && state !== 'pending' && state !== 'running' && !neverRan && rows.integers.runs.get(row) === 0;
  }

  /** Prefers the later run. Among the passes of one loop, prefers a pass that failed, or else the pass that spilled most. */
  private supersedes(row: number, other: number | undefined): boolean {
    if (other === undefined) return true;
    const { ledger, history } = this.index;
    const { rows } = history;
    const harmOf = (run: number): number =>
      rows.traitsOf(run).state === 'failed' ? Number.MAX_VALUE : rows.figures.spilledBytes.at(run) || 0;
    const parent = ledger.parentOf(row);
    const moreHarm = parent && parent === ledger.parentOf(other) ? harmOf(row) - harmOf(other) : 0;
    return (moreHarm || (rows.timeOf(row) || 0) - (rows.timeOf(other) || 0)) >= 0;
  }
}

/** Caches only successful lookups, because each keystroke asks for a new fingerprint. */
export class RunFinder {
  private readonly found = new Map<string, StatementRuns | undefined>();

  private readonly shaped = lazily(() => new ShapedRuns(this.index));

  constructor(readonly index: RunIndex) {}

  ofShape(written: FileStatement): StatementRuns | undefined {
    const group = this.shaped().groupOf(written);
    return group ? this.ofStatement(this.index.ledger.grouping.keyOf(group)) : undefined;
  }

  ofStatement(fingerprint: string): StatementRuns | undefined {
    const { index } = this;
    const group = index.ledger.grouping.groupOf(fingerprint);
    return group ? once(this.found, fingerprint, () => new StatementRuns(index, index.rowsOf(group))) : undefined;
  }

  ofScriptsWith(fingerprint: string): StatementRuns | undefined {
    const rows = this.index.scripts().get(fingerprint);
    return rows && once(this.found, `script ${fingerprint}`, () => new StatementRuns(this.index, rows));
  }

  ofModel(model: Pick<Model, 'id' | 'relation'>): StatementRuns | undefined {
    return once(this.found, `model ${model.id} ${model.relation?.join()}`, () => {
      const runs = modelRunsOf(this.index, model);
      return runs && new StatementRuns(this.index, runs.builds, runs);
    });
  }
}
