import type { JoinOptions } from '../rewrite';

export interface SplitOptions extends JoinOptions {
  /** Where a query with no destination of its own writes its result, as `[project.]dataset.table`. */
  destination?: string;
  chunks?: number;
  strategy?: 'rows' | 'key' | 'range';
  /** The alias of the input to divide into chunks, by rows or by range. */
  bucket?: string;
  /** In US dollars. */
  pricePerTiB?: number;
}
