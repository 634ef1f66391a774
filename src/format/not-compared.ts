/**
 * Why a rewrite cannot be compared on BigQuery, by its name. A comparison runs single queries, and never a statement that
 * writes.
 */
export const NOT_COMPARED: Partial<Record<string, string>> = {
  'merge-range':
    'This rewrite changes how a table is written, so neither version can run without changing the table. Try both versions on a clone of the table.',
  'filter-variable':
    'This rewrite computes a value in a separate statement, so it cannot run as one query. A dry run cannot show its saving either, because it does not prune partitions by a variable.',
};
