import { printable } from '../format/plain-text';
import type { Prices } from '../format/prices';
import type { JobText } from '../plan/read/jobs';
import type { JobReport } from '../plan/report';
import { reportsOf } from '../service/plans';
import { readText } from '../workspace/files';
import { EXIT } from './exit';
import { standalonePage } from './html';
import { toJson } from './lint-formats';
import { reportAsText } from './plan-text';

export interface PlanFlags {
  format: 'text' | 'json' | 'html';
  pricePerTib: number;
  pricePerSlotHour: number;
}

export async function planCommand(files: string[], flags: PlanFlags): Promise<void> {
  const jobs = reportsOf(await Promise.all(files.map(jobTextOf)), pricesOf(flags));
  const [only, another] = jobs;
  if (flags.format === 'html') process.stdout.write(await standalonePage({ kind: 'jobs', jobs }));
  else if (flags.format === 'json') process.stdout.write(toJson(only && !another ? reportAsJson(only) : jobs.map(reportAsJson)));
  else process.stdout.write(printable(jobs.map(reportAsText).join('\n')));
  if (flags.format !== 'text' && only?.notice && !another) console.error(only.notice);
  process.exitCode = jobs.some(({ findings }) => findings.length > 0) ? EXIT.findings : EXIT.clean;
}

export async function jobTextOf(file: string): Promise<JobText> {
  return { source: file === '-' ? 'Standard input' : file, text: await readText(file) };
}

export function pricesOf({ pricePerTib, pricePerSlotHour }: PlanFlags): Prices {
  return { perTiB: pricePerTib, perSlotHour: pricePerSlotHour };
}

function reportAsJson(report: JobReport): object {
  const { id, type, state, statementType, isDryRun, isCacheHit, notice, totals, acceleration, children } = report;
  const findings = report.findings.map(({ rule, severity, title, message, nextStep, stages, slotMs, split, query, child }) => {
    const owner = child === undefined ? report : children[child];
    const nameOf = (stageId: number | undefined): string | undefined => owner?.stages.find((stage) => stage.id === stageId)?.name;
    return { rule, severity, title, message, nextStep, stages: stages.map(nameOf), slotMs, splitStage: nameOf(split), query };
  });
  const statements = report.statements.map(({ line, text, runs }) => ({
    line,
    text,
    runs: runs.map((run) => ({ id: children[run]?.id, ...children[run]?.totals })),
  }));
  return { id, type, state, statementType, isDryRun, isCacheHit, notice, ...totals, findings, acceleration, statements };
}
