export const DEFAULT_CHUNKS = 16;
/** One job writes at most this many partitions, and every chunk needs one. */
export const MAX_CHUNKS = 4000;

export function chunksProblem(chunks: number): string | undefined {
  const isValid = Number.isInteger(chunks) && chunks >= 1 && chunks <= MAX_CHUNKS;
  return isValid
    ? undefined
    : `The number of chunks must be a whole number from 1 to ${MAX_CHUNKS}. One job cannot write more partitions than that.`;
}

export const SPLIT_TITLE = 'Split join into chunks (range-partitioned script)';
