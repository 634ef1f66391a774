import { jobAsJson, referenceOf, savedJobsAt } from '../commands/plan';
import { connectionOf, type CommonFlags } from '../commands/setup';
import type { Connection } from '../format/connection';
import { counted } from '../format/figures';
import { totalOfJobs } from '../format/job-total';
import { printableLine } from '../format/plain-text';
import type { JobReport } from '../jobs/report';
import { standalonePage } from './html';
import { optimizerFor } from './inputs';
import { EXIT, print, toJson } from './output';
import { reportAsText } from './plan-text';

export interface PlanFlags extends CommonFlags {
  format: 'text' | 'json' | 'html';
}

export async function planCommand(names: string[], flags: PlanFlags & Partial<Connection>): Promise<void> {
  const optimizer = await optimizerFor(flags);
  const references = names.flatMap((name) => referenceOf(name, flags.project) ?? []);
  if (references[0]) optimizer.connect(connectionOf({ ...flags, project: references[0].project }));
  const saved = names.filter((name) => !referenceOf(name, flags.project)).map(savedJobsAt);
  const jobs = await optimizer.jobs.explain(saved, references, undefined, () => (process.exitCode = EXIT.failure));
  const [only, another] = jobs;
  if (flags.format === 'html') print(await standalonePage({ kind: 'jobs', jobs }));
  else if (flags.format === 'json') print(toJson(only && !another ? jobAsJson(only) : jobs.map(jobAsJson)));
  else print([...(another ? [headingOf(jobs)] : []), ...jobs.map(reportAsText)].join('\n'));
  if (flags.format !== 'text' && only?.notice && !another) console.error(printableLine(only.notice));
  process.exitCode ??= jobs.some(({ findings }) => findings.length > 0) ? EXIT.findings : EXIT.clean;
}

function headingOf(jobs: JobReport[]): string {
  return `${counted(jobs.length, 'job')}, the most expensive first. ${totalOfJobs(jobs)}\n`;
}
