import { savedJobsAt } from '../commands/plan';
import { formatInstant } from '../format/dates';
import { printableLines } from '../format/plain-text';
import type { Comparison } from '../jobs/compare';
import type { JobReport } from '../jobs/report';
import { standalonePage } from './html';
import { optimizerFor } from './inputs';
import { print, toJson } from './output';
import type { PlanFlags } from './plan';

export async function compareCommand(before: string, after: string, flags: PlanFlags): Promise<void> {
  const comparison = await (await optimizerFor(flags)).jobs.compare([before, after].map(savedJobsAt), 'as-given');
  if (flags.format === 'html') print(await standalonePage({ kind: 'comparison', comparison }));
  else print(flags.format === 'json' ? toJson(asJson(comparison)) : asText(comparison));
}

function asJson({ before, after, rows, caveats }: Comparison): object {
  const side = (name: 'before' | 'after'): object => Object.fromEntries(rows.map((row) => [row.key, row[name]]));
  const named = ({ id, startMs }: JobReport): object => ({ id, startTime: startMs && new Date(startMs) });
  return { before: { ...named(before), ...side('before') }, after: { ...named(after), ...side('after') }, caveats };
}

function nameOf({ id, startMs }: JobReport): string {
  return `${id ?? 'a job without an id'}, ${startMs === undefined ? 'date unknown' : formatInstant(startMs)}`;
}

function asText({ before, after, rows, caveats }: Comparison): string {
  const table = [
    ['', 'Before', 'After', 'Change'],
    ...rows.map(({ label, beforeText, afterText, change }) => [label, beforeText, afterText, change]),
  ];
  const lines = table.map((cells) =>
    cells
      .map((cell) => cell.padEnd(15))
      .join(' ')
      .trimEnd(),
  );
  return printableLines([
    `Before: ${nameOf(before)}`,
    `After:  ${nameOf(after)}`,
    '',
    ...lines,
    ...(caveats.length > 0 ? ['', 'The comparison may be unfair:', ...caveats.map((caveat) => `  ${caveat}`)] : []),
  ]);
}
