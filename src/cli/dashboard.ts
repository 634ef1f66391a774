import { printable } from '../format/plain-text';
import { materializedViewAt } from '../service/materialized-view';
import { readinessAt, type Readiness } from '../service/readiness';
import type { Range } from '../syntax/range';
import { readScript, type Script } from '../semantics/script';

import { loadCatalog } from '../project/tables';
import { EXIT } from './exit';
import { toJson } from './lint-formats';
import { sourceOf } from './sources';
import { rangeOfLine } from './split';

interface Flags {
  line?: number;
  tables?: string;
}

const SIGNS = { passed: 'ok', failed: 'no', unknown: '? ' };

export async function readinessCommand(file: string, flags: Flags & { format: 'text' | 'json' }): Promise<void> {
  const readiness = readinessAt(...(await placeIn(file, flags)));
  process.stdout.write(flags.format === 'json' ? toJson(readiness) : printable(asText(readiness)));
  process.exitCode = readiness.checks.some(({ state }) => state === 'failed') ? EXIT.findings : EXIT.clean;
}

export async function materializeCommand(file: string, flags: Flags & { into: string }): Promise<void> {
  const view = materializedViewAt(...(await placeIn(file, flags)), flags.into);
  if ('sql' in view) process.stdout.write(view.sql);
  else {
    console.error(
      printable([...view.obstacles.map(({ line, message }) => `${file}:${line}: ${message}`), view.advice].join('\n')),
    );
    process.exitCode = EXIT.findings;
  }
}

async function placeIn(file: string, { line, tables }: Flags): Promise<[Script, Range | undefined]> {
  const { text, catalog } = await sourceOf(file, await loadCatalog(tables));
  return [readScript(text, catalog), line === undefined ? undefined : rangeOfLine(file, text, line)];
}

function asText({ verdict, checks }: Readiness): string {
  const lines = checks.flatMap(({ state, title, notes }) => [
    `${SIGNS[state]}  ${title}`,
    ...notes.map(({ line, message }) => `      ${line ? `Line ${line}: ` : ''}${message}`),
  ]);
  return [verdict, '', ...lines, ''].join('\n');
}
