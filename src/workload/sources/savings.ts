import { sum } from '../../format/collections';
import { counted, formatBytes, formatShare } from '../../format/figures';
import { dollarsForBytes, type Prices } from '../../format/prices';
import { bytesOfRead } from '../../rules/analysis/columns-read';
import { shareRead } from '../../rules/bi-engine/partitions-read';
import type { Saving as SavedBytes } from '../../rules/rule';
import type { Semantics } from '../../semantics/semantics';
import type { Saving } from '../report';

/** A group's runs that were billed for their bytes. Reading less saves no dollars on a reservation or from the cache. */
export interface OnDemand {
  runs: number;
  bytesBilled: number;
}

/** The bytes that a statement reads before and after a rewrite, according to table metadata. */
export interface Reads {
  before: number;
  after: number;
}

/** Returns NaN unless the size of every table is known. */
export function bytesReadBy(semantics: Semantics | undefined): number {
  const tables = semantics?.inputs.filter(({ kind }) => kind === 'table') ?? [];
  return semantics ? sum(tables.map((table) => (bytesOfRead(semantics, table) ?? NaN) * shareRead(semantics, table).most)) : NaN;
}

/**
 * The saving is never more than was billed. It is an estimate if the metadata explains the bill, and otherwise an upper limit.
 */
export function savingOf(
  saved: SavedBytes,
  reads: Reads | undefined,
  { runs, bytesBilled }: OnDemand,
  prices: Prices,
): Saving | undefined {
  if (bytesBilled === 0 || prices.perTiB === 0) return undefined;
  const each = bytesBilled / runs;
  const billed = `${counted(runs, 'run')} billed ${formatBytes(each)}${runs > 1 ? ' each on average' : ''}`;
  const saving = (bytes: number, accuracy: Saving['accuracy'], how: string): Saving => ({
    dollars: dollarsForBytes(bytes, prices.perTiB),
    accuracy,
    how: `${billed}. ${how}`,
  });
  if (reads && reads.after < reads.before && each <= reads.before * 2 && each >= reads.before / 2) {
    const share = 1 - reads.after / reads.before;
    const sizes = `${formatBytes(reads.after)} instead of ${formatBytes(reads.before)}`;
    return saving(
      bytesBilled * share,
      'about',
      `According to the table metadata, the rewrite reads ${sizes}, which is ${formatShare(share)} less.`,
    );
  }
  // An upper limit that equals the whole bill would tell the user nothing.
  if (saved.bytes >= each) return undefined;
  return saving(
    saved.bytes * runs,
    saved.isCeiling ? 'at most' : 'about',
    `According to the table metadata, this finding accounts for ${formatBytes(saved.bytes)} of that.`,
  );
}
