import type { Connection } from '../format/connection';
import { counted, formatBytes } from '../format/figures';
import { InputError } from '../format/input-error';
import { positionCounter } from '../format/lines';
import { queryParameter, type ParameterValues } from '../format/parameter-values';
import { printableLines } from '../format/plain-text';
import { dollarsForBytes } from '../format/prices';
import type { FileEstimate, StatementEstimate } from '../service/estimates';
import type { Optimizer } from '../service/optimizer';
import { connectionOf, forEachFile, optimizerFor } from './inputs';
import { complain, EXIT, print, toJson } from './output';

interface Flags extends Partial<Connection> {
  parameter?: string[];
  maxBytes?: number;
  allowUnknown?: boolean;
  format: 'text' | 'json';
  pricePerTib: number;
}

interface Result extends FileEstimate {
  file: string;
  statements: (StatementEstimate & { line: number; column: number })[];
  /** Why it fails `--max-bytes`. */
  breach?: string;
}

export async function estimateCommand(paths: string[], flags: Flags): Promise<void> {
  const connection = connectionOf(flags);
  const optimizer = await optimizerFor(flags, valuesOf(flags.parameter ?? []));
  optimizer.connect(connection);
  const { files, isComplete } = await estimateFiles(optimizer, paths, flags, (result) => {
    if (flags.format === 'text') print(asText(result));
  });
  if (flags.format === 'json') print(toJson(files.map((file) => asJson(file, flags.pricePerTib))));
  const fails = files.some(({ breach, statements }) => breach !== undefined || statements.some(isRejected));
  process.exitCode = !isComplete ? EXIT.failure : fails ? EXIT.findings : EXIT.clean;
}

/**
 * Several files are dry-run at once, and `onFile` gets them in order. Whatever fails is reported on standard error, and
 * the results from before it are kept. Files that were never answered are in `files`, but are not given to `onFile`.
 */
async function estimateFiles(
  optimizer: Optimizer,
  paths: string[],
  flags: Flags,
  onFile: (result: Result) => void,
): Promise<{ files: Result[]; isComplete: boolean }> {
  const batch = optimizer.dryRunBatch();
  const files: Result[] = [];
  const unanswered: string[] = [];
  let failures = 0;
  const fail = (message: string): void => {
    complain(message);
    failures++;
  };
  const take = (result: Result): void => {
    files.push(result);
    if (batch.hasStopped && result.total.bytes === undefined && !result.statements.some(isRejected)) unanswered.push(result.file);
    else onFile(result);
  };
  let inOrder = Promise.resolve();
  try {
    const tally = await forEachFile(optimizer, paths, async (file, path) => {
      const estimating = file.estimateIn(batch).then(
        (estimate) => resultOf(path, file.text, estimate, flags),
        (error: unknown) => fail(`Could not estimate ${path}: ${String(error)}.`),
      );
      inOrder = Promise.all([estimating, inOrder]).then(([result]) => result && take(result));
      await batch.hasRoom();
    });
    failures += tally.failures.length;
  } catch (error) {
    await inOrder;
    if (!(error instanceof InputError) || files.length === 0) throw error;
    fail(error.message);
  }
  await inOrder;
  batch.failures.forEach(fail);
  if (unanswered.length > 0 && unanswered.length < files.length)
    complain(`Stopped early, with no estimate for ${counted(unanswered.length, 'file')}, starting at ${unanswered[0] ?? ''}.`);
  return { files, isComplete: failures === 0 };
}

function resultOf(file: string, text: string, { total, statements }: FileEstimate, flags: Flags): Result {
  const positionOf = positionCounter(text);
  const placed = statements.map((each) => ({
    ...each,
    ...positionOf((each.estimate?.kind === 'error' ? each.estimate.range : each).start),
  }));
  return { file, total, statements: placed, breach: breachOf(total, flags) };
}

function isRejected({ estimate }: StatementEstimate): boolean {
  return estimate?.kind === 'error';
}

function valuesOf(assignments: string[]): ParameterValues {
  return Object.fromEntries(
    assignments.map((assignment) => {
      const [, name, value = ''] = /^@?(\w+)=(.*)$/s.exec(assignment) ?? [];
      if (!name) throw new InputError(`--parameter takes name=value, such as day=2026-01-31, and not ${assignment}.`);
      queryParameter(name, value);
      return [name.toLowerCase(), value];
    }),
  );
}

/** A gate that passed what it could not measure would be no gate. */
function breachOf({ bytes, accuracy }: FileEstimate['total'], { maxBytes, allowUnknown }: Flags): string | undefined {
  if (maxBytes === undefined) return undefined;
  if ((bytes ?? 0) > maxBytes) return `over the limit of ${formatBytes(maxBytes)}`;
  const isSure = bytes !== undefined && (accuracy === 'exactly' || accuracy === 'at most');
  return isSure || allowUnknown
    ? undefined
    : `not shown to be within ${formatBytes(maxBytes)}, which only --allow-unknown passes`;
}

function asText({ file, total, statements, breach }: Result): string {
  const lines = statements.map(({ line, column, estimate, label }) => {
    const hint = estimate?.kind === 'skipped' && estimate.missingParameters ? '. Give it with --parameter name=value' : '';
    return `${file}:${line}:${column}: ${label}${hint}`;
  });
  const inAll = `${file}: ${total.label} in all${breach ? `: ${breach}` : ''}`;
  return printableLines(statements.length === 1 && !breach ? lines : [...lines, inAll]);
}

function asJson({ file, total, statements, breach }: Result, pricePerTiB: number): object {
  const priced = ({ bytes, modelBytes, accuracy }: { bytes?: number; modelBytes?: number; accuracy?: string }): object => ({
    bytes,
    ...(modelBytes && { modelBytes }),
    accuracy: bytes === undefined ? 'unknown' : accuracy,
    dollars: bytes === undefined ? undefined : dollarsForBytes(bytes, pricePerTiB, modelBytes),
  });
  return {
    file,
    ...priced(total),
    breach,
    statements: statements.map(({ line, column, estimate, isRepeated }) => ({
      line,
      column,
      ...priced(estimate?.kind === 'figure' ? estimate : {}),
      isRepeated,
      tables: estimate?.kind === 'figure' ? estimate.tables : [],
      error: estimate?.kind === 'error' ? estimate.message : undefined,
      notEstimated: estimate?.kind === 'skipped' ? estimate.reason : undefined,
    })),
  };
}
