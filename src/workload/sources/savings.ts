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

/** What a statement reads by the tables' metadata, as it is and once it is rewritten. */
export interface Reads {
  before: number;
  after: number;
}

/** Unknown unless each table's size is known. */
export function bytesReadBy(semantics: Semantics | undefined): number {
  const tables = semantics?.inputs.filter(({ kind }) => kind === 'table') ?? [];
  return semantics ? sum(tables.map((table) => (bytesOfRead(semantics, table) ?? NaN) * shareRead(semantics, table).most)) : NaN;
}

/** Never more than was billed. It is an estimate only where the metadata explains the bill, and otherwise a ceiling. */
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
  // A ceiling of the whole bill would say nothing.
  if (saved.bytes >= each) return undefined;
  return saving(
    saved.bytes * runs,
    saved.isCeiling ? 'at most' : 'about',
    `According to the table metadata, this finding accounts for ${formatBytes(saved.bytes)} of that.`,
  );
}
