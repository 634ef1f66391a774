import { estimateAsJson, estimateFiles, isRejected, type EstimatedFile, type Limit } from '../commands/estimate';
import { connectionOf } from '../commands/setup';
import type { Connection } from '../format/connection';
import { InputError } from '../format/input-error';
import { queryParameter, type ParameterValues } from '../format/parameter-values';
import { printableLines } from '../format/plain-text';
import type { StatementEstimate } from '../service/estimates';
import { estimateAsMarkdown } from './estimate-markdown';
import { optimizerFor } from './inputs';
import { complain, EXIT, print, toJson } from './output';

interface Flags extends Partial<Connection>, Limit {
  parameter?: string[];
  format: 'text' | 'json' | 'markdown';
  pricePerTib: number;
}

export async function estimateCommand(paths: string[], flags: Flags): Promise<void> {
  const connection = connectionOf(flags);
  const optimizer = await optimizerFor(flags, valuesOf(flags.parameter ?? []));
  optimizer.connect(connection);
  const interruption = new AbortController();
  process.once('SIGINT', () => interruption.abort());
  const onFile = flags.format === 'text' ? (result: EstimatedFile): void => print(asText(result)) : undefined;
  const estimates = await estimateFiles(optimizer, paths, flags, complain, { onFile, signal: interruption.signal });
  const { files, failures } = estimates;
  if (flags.format === 'markdown') print(estimateAsMarkdown(estimates, flags, describe));
  if (flags.format === 'json' && (files.length > 0 || failures.length === 0))
    print(toJson(files.map((file) => estimateAsJson(file, flags.pricePerTib))));
  const fails = files.some(({ breach, statements }) => breach !== undefined || statements.some(isRejected));
  process.exitCode = failures.length > 0 ? EXIT.failure : fails ? EXIT.findings : EXIT.clean;
  if (interruption.signal.aborted) process.exitCode = EXIT.interrupted;
}

function valuesOf(assignments: string[]): ParameterValues {
  return Object.fromEntries(
    assignments.map((assignment) => {
      const [, name, value = ''] = /^@?(\w+)=(.*)$/s.exec(assignment) ?? [];
      if (!name) throw new InputError(`--parameter needs name=value, such as day=2026-01-31, but got ${assignment}.`);
      queryParameter(name, value);
      return [name.toLowerCase(), value];
    }),
  );
}

function asText({ file, total, statements, breach }: EstimatedFile): string {
  const lines = statements.map((each) => `${file}:${each.line}:${each.column}: ${describe(each)}`);
  const totalLine = `${file}: ${total.label} in total${breach ? `: ${breach}` : ''}`;
  return printableLines(statements.length === 1 && !breach ? lines : [...lines, totalLine]);
}

function describe({ estimate, label }: StatementEstimate): string {
  return estimate?.kind === 'skipped' && estimate.missingParameters ? `${label}. Set it with --parameter name=value` : label;
}
