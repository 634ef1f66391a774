export const DEFAULT_CHUNKS = 16;
/** One job writes at most this many partitions, and every chunk needs one. */
export const MAX_CHUNKS = 4000;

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

const TABLE_PATH = /^(?:(?:[a-z][\w.-]*:)?[a-z][\w-]*\.)?\w+\.[\p{L}\p{M}\p{N}_][\p{L}\p{M}\p{N}_ -]*$/iu;

/** The path without backticks, or nothing if the text is not the name of a table. */
export function tablePath(text: string): string | undefined {
  // `bq` writes `project:dataset.table`.
  const path = text
    .trim()
    .replaceAll('`', '')
    .replace(/^([^.:]+):(?=[^.]+\.[^.]+$)/, '$1.');
  return TABLE_PATH.test(path) && !path.includes('--') ? path : undefined;
}

export function tablePathProblem(text: string): string | undefined {
  return tablePath(text) ? undefined : 'Name a table as dataset.table or project.dataset.table.';
}

export function chunksProblem(chunks: number): string | undefined {
  const isValid = Number.isInteger(chunks) && chunks >= 1 && chunks <= MAX_CHUNKS;
  return isValid
    ? undefined
    : `The chunk count must be a whole number from 1 to ${MAX_CHUNKS}, the most partitions that one job writes.`;
}
