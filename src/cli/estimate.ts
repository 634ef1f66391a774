import type { Connection } from '../format/connection';
import { formatBytes } from '../format/figures';
import { InputError } from '../format/input-error';
import { positionCounter } from '../format/lines';
import { queryParameter, type ParameterValues } from '../format/parameter-values';
import { printable } from '../format/plain-text';
import { dollarsForBytes } from '../format/prices';
import type { FileEstimate, StatementEstimate } from '../service/estimates';
import { connectionOf, forEachFile, optimizerFor } from './inputs';
import { EXIT, print, toJson } from './output';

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
  const files: Result[] = [];
  const { failed } = await forEachFile(optimizer, paths, async (file, path) => {
    const positionOf = positionCounter(file.text);
    const { total, statements } = await file.estimate();
    const placed = statements.map((each) => ({
      ...each,
      ...positionOf((each.estimate?.kind === 'error' ? each.estimate.range : each).start),
    }));
    const result = { file: path, total, statements: placed, breach: breachOf(total, flags) };
    files.push(result);
    if (flags.format === 'text') print(printable(asText(result)));
  });
  if (flags.format === 'json') print(toJson(files.map((file) => asJson(file, flags.pricePerTib))));
  const fails = files.some(
    ({ breach, statements }) => breach !== undefined || statements.some(({ estimate }) => estimate?.kind === 'error'),
  );
  process.exitCode = failed > 0 ? EXIT.failure : fails ? EXIT.findings : EXIT.clean;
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
    return `${file}:${line}:${column}: ${label}${hint}\n`;
  });
  const inAll = `${file}: ${total.label} in all${breach ? `: ${breach}` : ''}\n`;
  return lines.join('') + (statements.length === 1 && !breach ? '' : inAll);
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
