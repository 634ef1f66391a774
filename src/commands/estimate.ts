import { rankedBy, sum, sumOf } from '../format/collections';
import { counted, formatBytes } from '../format/figures';
import { positionCounter } from '../format/lines';
import { printableLine } from '../format/plain-text';
import { accuracyOfSum, dollarsForBytes, type Accuracy } from '../format/prices';
import type { FileEstimate, StatementEstimate } from '../service/estimates';
import type { Optimizer } from '../service/optimizer';
import type { Say } from './caller';
import { forEachFile, type FileTally } from './files';

/** The most that one file may read. */
export interface Limit {
  maxBytes?: number;
  allowUnknown?: boolean;
}

interface Amount {
  bytes?: number;
  modelBytes?: number;
  accuracy: Accuracy;
}

export interface Estimates extends Omit<FileTally, 'read'> {
  files: EstimatedFile[];
}

export interface EstimatedFile extends FileEstimate {
  file: string;
  statements: (StatementEstimate & { line: number; column: number })[];
  /** Why it fails `--max-bytes`. */
  breach?: string;
}

/**
 * Dry-runs several files at once, and passes them to `onFile` in order. After a failure or at `signal`, earlier results are kept.
 * Files that got no response are in `files`, but are not passed to `onFile`.
 */
export async function estimateFiles(
  optimizer: Optimizer,
  paths: string[],
  limit: Limit,
  say: Say,
  { onFile, signal }: { onFile?: (result: EstimatedFile) => void; signal?: AbortSignal } = {},
): Promise<Estimates> {
  const batch = optimizer.dryRunBatch();
  signal?.addEventListener('abort', () => batch.cancel());
  const files: EstimatedFile[] = [];
  const unanswered: string[] = [];
  const failures: string[] = [];
  const fail = (message: string): void => {
    say(printableLine(message));
    failures.push(message);
  };
  const take = (result: EstimatedFile): void => {
    files.push(result);
    if (batch.hasStopped && result.total.bytes === undefined && !result.statements.some(isRejected)) unanswered.push(result.file);
    else onFile?.(result);
  };
  let inOrder = Promise.resolve();
  const tally = await forEachFile(optimizer, paths, say, async (file, path) => {
    const estimating = file.estimateIn(batch).then(
      (estimate) => estimatedFile(path, file.text, estimate, limit),
      (error: unknown) => fail(`Could not estimate ${path}: ${String(error)}.`),
    );
    inOrder = Promise.all([estimating, inOrder]).then(([result]) => result && take(result));
    await batch.hasRoom();
  });
  await inOrder;
  batch.failures.forEach(fail);
  if (unanswered.length > 0 && unanswered.length < files.length)
    fail(`Stopped early, with no estimate for ${counted(unanswered.length, 'file')}, starting at ${unanswered[0] ?? ''}.`);
  return { files, failures: [...failures, ...tally.failures], skips: tally.skips };
}

function estimatedFile(file: string, text: string, { total, statements }: FileEstimate, limit: Limit): EstimatedFile {
  const positionOf = positionCounter(text);
  const placed = statements.map((each) => ({
    ...each,
    ...positionOf((each.estimate?.kind === 'error' ? each.estimate.range : each).start),
  }));
  return { file, total, statements: placed, breach: breachOf(total, limit) };
}

export function isRejected({ estimate }: StatementEstimate): boolean {
  return estimate?.kind === 'error';
}

/** An unknown size fails the limit too. Otherwise the limit would guarantee nothing. */
function breachOf({ bytes, accuracy }: FileEstimate['total'], { maxBytes, allowUnknown }: Limit): string | undefined {
  if (maxBytes === undefined) return undefined;
  if ((bytes ?? 0) > maxBytes) return `over the limit of ${formatBytes(maxBytes)}`;
  const isSure = bytes !== undefined && (accuracy === 'exactly' || accuracy === 'at most');
  return isSure || allowUnknown
    ? undefined
    : `may be over the limit of ${formatBytes(maxBytes)}. Use --allow-unknown to accept an unknown size`;
}

export function estimateAsJson({ file, total, statements, breach }: EstimatedFile, pricePerTiB: number): object {
  return {
    file,
    ...priced(total, pricePerTiB),
    breach,
    statements: statements.map(({ line, column, estimate, isRepeated }) => ({
      line,
      column,
      ...priced(estimate?.kind === 'figure' ? estimate : {}, pricePerTiB),
      isRepeated,
      tables: estimate?.kind === 'figure' ? estimate.tables : [],
      error: estimate?.kind === 'error' ? estimate.message : undefined,
      notEstimated: estimate?.kind === 'skipped' ? estimate.reason : undefined,
    })),
  };
}

export function priced({ bytes, modelBytes, accuracy }: Partial<Amount>, pricePerTiB: number): object {
  return {
    bytes,
    ...(modelBytes && { modelBytes }),
    accuracy: bytes === undefined ? 'unknown' : accuracy,
    dollars: bytes === undefined ? undefined : dollarsForBytes(bytes, pricePerTiB, modelBytes),
  };
}

/** The total is a lower bound if a file failed or has no size. */
export function totalOfFiles({ files, failures }: Estimates): Amount {
  const totals = files.flatMap(({ total }): Amount[] => (total.bytes === undefined ? [] : [total]));
  const isPartial = totals.length < files.length || failures.length > 0;
  return {
    bytes: totals.length === 0 && isPartial ? undefined : sum(totals.map(({ bytes = 0 }) => bytes)),
    modelBytes: sumOf(totals.map(({ modelBytes }) => modelBytes)),
    accuracy: accuracyOfSum([...totals.map(({ accuracy }) => accuracy), isPartial ? 'at least' : 'exactly']),
  };
}

/** Puts the files that BigQuery rejects first, then those over the limit, and then the largest. */
export function worstFilesFirst(files: EstimatedFile[]): EstimatedFile[] {
  return rankedBy(
    rankedBy(files, ({ total }) => total.bytes),
    ({ statements, breach }) => (statements.some(isRejected) ? 2 : Number(breach !== undefined)),
  );
}
