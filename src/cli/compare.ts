import { printable } from '../format/plain-text';
import { compare, type Comparison } from '../jobs/compare';
import { soleReportOf } from '../service/plans';
import { standalonePage } from './html';
import { toJson } from './lint-formats';
import { jobTextOf, pricesOf, type PlanFlags } from './plan';

export async function compareCommand(beforeFile: string, afterFile: string, flags: PlanFlags): Promise<void> {
  const prices = pricesOf(flags);
  const comparison = compare(soleReportOf(await jobTextOf(beforeFile), prices), soleReportOf(await jobTextOf(afterFile), prices));
  if (flags.format === 'html') process.stdout.write(await standalonePage({ kind: 'comparison', comparison }));
  else process.stdout.write(flags.format === 'json' ? toJson(asJson(comparison)) : printable(asText(comparison)));
}

function asJson({ before, after, rows, caveats }: Comparison): object {
  const side = (name: 'before' | 'after'): object => Object.fromEntries(rows.map((row) => [row.key, row[name]]));
  return { before: { id: before.id, ...side('before') }, after: { id: after.id, ...side('after') }, caveats };
}

function asText({ rows, caveats }: Comparison): string {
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
  return [
    ...lines,
    ...(caveats.length > 0 ? ['', 'The comparison may be unfair:', ...caveats.map((caveat) => `  ${caveat}`)] : []),
    '',
  ].join('\n');
}
