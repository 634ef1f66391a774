import { existsSync } from 'node:fs';
import { jobReferenceOf, type JobReference } from '../format/job-id';
import { wholeJob } from '../bigquery/jobs';
import { printable } from '../format/plain-text';
import type { Prices } from '../format/prices';
import type { Job } from '../jobs/job';
import { readJobs, type JobText } from '../jobs/read/jobs';
import type { JobReport } from '../jobs/report';
import { reportsOf } from '../service/plans';
import { readText } from '../project/files';
import { apiFor, NEVER, type ConnectionFlags } from './connection';
import { EXIT } from './exit';
import { standalonePage } from './html';
import { toJson } from './lint-formats';
import { reportAsText } from './plan-text';

export interface PlanFlags {
  format: 'text' | 'json' | 'html';
  pricePerTib: number;
  pricePerSlotHour: number;
}

export async function planCommand(files: string[], flags: PlanFlags & ConnectionFlags): Promise<void> {
  const jobs = reportsOf(await jobsNamed(files, flags), pricesOf(flags));
  const [only, another] = jobs;
  if (flags.format === 'html') process.stdout.write(await standalonePage({ kind: 'jobs', jobs }));
  else if (flags.format === 'json') process.stdout.write(toJson(only && !another ? reportAsJson(only) : jobs.map(reportAsJson)));
  else process.stdout.write(printable(jobs.map(reportAsText).join('\n')));
  if (flags.format !== 'text' && only?.notice && !another) console.error(only.notice);
  process.exitCode = jobs.some(({ findings }) => findings.length > 0) ? EXIT.findings : EXIT.clean;
}

/** A name is a job's only where no file has it and a project is at hand, so that a mistyped path never goes online. */
async function jobsNamed(names: string[], flags: ConnectionFlags): Promise<Job[]> {
  const referenceOf = (name: string): JobReference | undefined => {
    const reference = existsSync(name) || name === '-' || /\.(nd)?jsonl?$/i.test(name) ? undefined : jobReferenceOf(name);
    return (reference?.project ?? flags.project) ? reference : undefined;
  };
  const saved = readJobs(await Promise.all(names.filter((name) => !referenceOf(name)).map(jobTextOf)));
  const references = names.flatMap((name) => referenceOf(name) ?? []);
  const fetched = references.map((reference) =>
    wholeJob(apiFor({ ...flags, project: reference.project ?? flags.project }), reference, NEVER),
  );
  return [...saved, ...(await Promise.all(fetched))];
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
