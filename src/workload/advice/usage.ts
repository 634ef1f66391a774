import { once } from '../../format/collections';
import { STAGING_SUFFIX } from '../../jobs/history/stable-name';
import type { History } from '../history';
import type { QueryGroup, Spend, WorkloadReport } from '../report';
import { Scatter } from './scatter';
import { lastingNameOf, tableKeyOf } from './table-names';

/** Statistics on the bytes that a group's runs read, without cache hits and failures. */
export interface Scans {
  scans: number;
  bytes: number;
  /** The least and the most bytes of one run. Both are 0 if no run's bytes are known. */
  leastBytes: number;
  mostBytes: number;
  /** How much the bytes of a run go up and down, beyond steady growth. */
  scatter: number;
  isReserved: boolean;
  /** Whether every run had the same values in its text. */
  hasOneText: boolean;
}

/** The jobs that wrote a table, counted by what they did to its rows. */
export interface Writes {
  name: string;
  rows: number[];
  appends: number;
  changes: number;
  replacements: number;
}

export function writeCountOf({ appends, changes, replacements }: Writes): number {
  return appends + changes + replacements;
}

/** By statement type. A query with a destination, or a copy, may append or overwrite. */
const EFFECTS: Record<string, 'appends' | 'changes' | 'replacements' | undefined> = {
  LOAD: 'appends',
  LOAD_DATA: 'appends',
  INSERT: 'appends',
  UPDATE: 'changes',
  DELETE: 'changes',
  MERGE: 'changes',
  TRUNCATE_TABLE: 'changes',
  SELECT: 'changes',
  QUERY: 'changes',
  COPY: 'changes',
  CREATE_TABLE_AS_SELECT: 'replacements',
};
const NO_WRITES: Writes = { name: '', rows: [], appends: 0, changes: 0, replacements: 0 };

/** What the jobs of a report's period did, as far as advice needs to know. */
export class Usage {
  /** The jobs that count, as rows of the history. */
  readonly rows: Int32Array;
  /** By `tableKeyOf`. */
  readonly writes = new Map<string, Writes>();
  private readonly scans = new Map<QueryGroup, Scans>();

  /** By group number, what its SQL writes, for an export with no destinations. */
  private readonly targets: Map<number, string | undefined>;
  private readonly names = new Map<number, string>();

  constructor(
    readonly history: History,
    private readonly report: WorkloadReport,
  ) {
    const { ledger, rows } = history;
    this.rows = this.inPeriod(ledger.rows);
    this.targets = new Map(report.groups.map(({ key, destination }) => [ledger.grouping.groupOf(key), destination]));
    const byName = new Map<string, { writes: Writes; isStaged: boolean }>();
    for (const row of this.rows) {
      const name = this.destinationOf(row);
      if (name === undefined) continue;
      const { type, statementType, state, isCacheHit } = rows.traitsOf(row);
      const effect = EFFECTS[statementType ?? type];
      if (!effect || isCacheHit || state === 'failed' || state === 'cancelled') continue;
      const { writes, isStaged } = once(byName, name, () => ({
        writes: once(this.writes, tableKeyOf(name), () => ({ ...NO_WRITES, name: lastingNameOf(name), rows: [] })),
        isStaged: STAGING_SUFFIX.test(name),
      }));
      writes.rows.push(row);
      if (!isStaged) writes[effect] += this.runsOf(row);
    }
  }

  destinationOf(row: number): string | undefined {
    const { ledger, rows } = this.history;
    const number = rows.integers.destination.get(row);
    return number === 0
      ? this.targets.get(ledger.grouping.groups[row] ?? 0)
      : once(this.names, number, () => rows.names.get(number));
  }

  writesTo(table: string): Writes {
    return this.writes.get(tableKeyOf(table)) ?? NO_WRITES;
  }

  rowsOf({ key }: Pick<QueryGroup, 'key'>): Int32Array {
    return this.inPeriod(this.history.ledger.rowsOf(key));
  }

  spendOf(rows: Iterable<number>): Spend {
    return this.history.ledger.spendOf(rows, this.report.prices);
  }

  /** A row of the summary query stands for many. */
  runsOf(row: number): number {
    return this.history.rows.integers.runs.get(row) || 1;
  }

  /**
   * Returns the bytes that a job would bill on demand, or NaN if unknown. On a reservation, billed bytes may be reported as 0.
   */
  bytesOf(row: number): number {
    const { ledger, rows } = this.history;
    const { bytesBilled, isReserved } = ledger.entryOf(row);
    if (bytesBilled > 0 || !isReserved || ledger.childrenOf(row).length > 0) return bytesBilled;
    return rows.figures.bytesProcessed.get(row) ?? bytesBilled;
  }

  of(group: QueryGroup): Scans {
    return once(this.scans, group, () => {
      const { rows } = this.history;
      const found = { scans: 0, bytes: 0, leastBytes: 0, mostBytes: 0, isReserved: false, hasOneText: true };
      const scatter = new Scatter();
      let text: number | undefined;
      for (const row of this.rowsOf(group)) {
        const [bytes, runs] = [this.bytesOf(row), this.runsOf(row)];
        const { state } = rows.traitsOf(row);
        if (!(bytes > 0) || state === 'failed' || state === 'cancelled') continue;
        found.leastBytes = Math.min(found.leastBytes || Infinity, bytes / runs);
        found.mostBytes = Math.max(found.mostBytes, bytes / runs);
        scatter.add(rows.timeOf(row) || 0, bytes / runs);
        found.scans += runs;
        found.bytes += bytes;
        found.isReserved ||= this.history.ledger.entryOf(row).isReserved;
        found.hasOneText &&= runs === 1 && rows.integers.textHash.get(row) === (text ??= rows.integers.textHash.get(row));
      }
      return { ...found, scatter: scatter.share };
    });
  }

  private inPeriod(rows: Int32Array): Int32Array {
    const { startMs = -Infinity, endMs = Infinity } = this.report.period ?? {};
    const { ledger } = this.history;
    const isIn = (row: number): boolean => !(ledger.timeOf(row) < startMs || ledger.timeOf(row) >= endMs);
    return rows.every(isIn) ? rows : rows.filter(isIn);
  }
}
