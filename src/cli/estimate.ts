import { DryRuns } from '../bigquery/dry-runs';
import { figureLabel, labelOf, totalOf, type Estimated } from '../bigquery/dry-run/estimate';
import { queryParameter, type ParameterValues } from '../bigquery/dry-run/parameters';

import { formatBytes } from '../format/figures';
import { InputError } from '../format/input-error';
import { positionCounter } from '../format/lines';
import { printable } from '../format/plain-text';
import { dollarsForBytes } from '../format/prices';
import { estimationOf, settled } from '../service/model-estimate';
import { readScript } from '../semantics/script';

import { apiFor, NEVER, type ConnectionFlags } from './connection';
import { EXIT } from './exit';
import { toJson } from './lint-formats';
import { forEachSource } from './sources';

interface Flags extends ConnectionFlags {
  parameter?: string[];
  maxBytes?: number;
  allowUnknown?: boolean;
  format: 'text' | 'json';
  pricePerTib: number;
}

interface FileEstimate {
  file: string;
  statements: (Estimated & { line: number; column: number })[];
  /** Why it fails `--max-bytes`. */
  breach?: string;
}

export async function estimateCommand(paths: string[], flags: Flags): Promise<void> {
  const dryRuns = new DryRuns(apiFor(flags));
  const values = valuesOf(flags.parameter ?? []);
  const files: FileEstimate[] = [];
  const { failed } = await forEachSource(paths, undefined, async ({ file, text, model }) => {
    const { script, plans, inFile } = estimationOf(readScript(text), model);
    const positionOf = positionCounter(text);
    const estimates = settled(inFile(await dryRuns.estimateAll(script, plans, values, NEVER)));
    const statements = estimates.map((each) => ({
      ...each,
      ...positionOf((each.estimate.kind === 'error' ? each.estimate.range : each.unit.statement).start),
    }));
    const result = { file, statements, breach: breachOf(estimates, flags) };
    files.push(result);
    if (flags.format === 'text') process.stdout.write(printable(asText(result, flags.pricePerTib)));
  });
  if (flags.format === 'json') process.stdout.write(toJson(files.map((file) => asJson(file, flags.pricePerTib))));
  const fails = files.some(
    ({ breach, statements }) => breach !== undefined || statements.some(({ estimate }) => estimate.kind === 'error'),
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
function breachOf(estimates: Estimated[], { maxBytes, allowUnknown }: Flags): string | undefined {
  if (maxBytes === undefined) return undefined;
  const { bytes, accuracy } = totalOf(estimates);
  if ((bytes ?? 0) > maxBytes) return `over the limit of ${formatBytes(maxBytes)}`;
  const isSure = bytes !== undefined && (accuracy === 'exactly' || accuracy === 'at most');
  return isSure || allowUnknown
    ? undefined
    : `not shown to be within ${formatBytes(maxBytes)}, which only --allow-unknown passes`;
}

function asText({ file, statements, breach }: FileEstimate, pricePerTiB: number): string {
  const lines = statements.map(({ line, column, estimate, isRepeated }) => {
    const hint = estimate.kind === 'skipped' && estimate.missingParameters ? '. Give it with --parameter name=value' : '';
    return `${file}:${line}:${column}: ${labelOf(estimate, isRepeated, pricePerTiB)}${hint}\n`;
  });
  const total = `${file}: ${figureLabel(totalOf(statements), pricePerTiB)} in all${breach ? `: ${breach}` : ''}\n`;
  return lines.join('') + (statements.length === 1 && !breach ? '' : total);
}

function asJson({ file, statements, breach }: FileEstimate, pricePerTiB: number): object {
  const priced = ({ bytes, accuracy }: { bytes?: number; accuracy?: string }): object => ({
    bytes,
    accuracy: bytes === undefined ? 'unknown' : accuracy,
    dollars: bytes === undefined ? undefined : dollarsForBytes(bytes, pricePerTiB),
  });
  return {
    file,
    ...priced(totalOf(statements)),
    breach,
    statements: statements.map(({ line, column, estimate, isRepeated }) => ({
      line,
      column,
      ...priced(estimate.kind === 'figure' ? estimate : {}),
      isRepeated,
      tables: estimate.kind === 'figure' ? estimate.tables : [],
      error: estimate.kind === 'error' ? estimate.message : undefined,
      notEstimated: estimate.kind === 'skipped' ? estimate.reason : undefined,
    })),
  };
}
