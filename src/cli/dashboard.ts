import type { CommonFlags } from '../commands/setup';
import { printable } from '../format/plain-text';
import type { Readiness } from '../service/readiness';
import { placeIn } from './inputs';
import { EXIT, print, toJson } from './output';

type Flags = CommonFlags & { line?: number };

const SIGNS = { passed: 'ok', failed: 'no', unknown: '? ' };

export async function readinessCommand(path: string, flags: Flags & { format: 'text' | 'json' }): Promise<void> {
  const { file, range } = await placeIn(path, flags);
  const readiness = file.readiness(range);
  print(flags.format === 'json' ? toJson(readiness) : printable(asText(readiness)));
  process.exitCode = readiness.checks.some(({ state }) => state === 'failed') ? EXIT.findings : EXIT.clean;
}

export async function materializeCommand(path: string, flags: Flags & { into: string }): Promise<void> {
  const { file, range } = await placeIn(path, flags);
  const view = await file.materialize(flags.into, range);
  if ('sql' in view) print(view.sql);
  else {
    console.error(
      printable([...view.obstacles.map(({ line, message }) => `${path}:${line}: ${message}`), view.advice].join('\n')),
    );
    process.exitCode = EXIT.findings;
  }
}

function asText({ verdict, checks }: Readiness): string {
  const lines = checks.flatMap(({ state, title, notes }) => [
    `${SIGNS[state]}  ${title}`,
    ...notes.map(({ line, message }) => `      ${line ? `Line ${line}: ` : ''}${message}`),
  ]);
  return [verdict, '', ...lines, ''].join('\n');
}
