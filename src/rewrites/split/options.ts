export interface SplitOptions {
  /** Where a query with no destination of its own writes its result, as `[project.]dataset.table`. */
  destination?: string;
  chunks?: number;
  strategy?: 'rows' | 'key';
  /** The alias of the input to cut by rows. */
  bucket?: string;
  /** In US dollars. */
  pricePerTiB?: number;
}
