import { counted } from '../format/figures';
import { InputError } from '../format/input-error';
import type { Prices } from '../format/prices';
import { compare, type Comparison } from '../jobs/compare';
import { rankedBy } from '../format/collections';
import type { Job } from '../jobs/job';
import { readJobs, type JobText } from '../jobs/read/jobs';
import { reportOf, type JobReport } from '../jobs/report';
import { readText } from '../project/files';

/** Jobs as JSON, in a file or not. `name` is what a message calls them. */
export type SavedJobs = { name: string } & ({ path: string } | { text: string });

/** One report for each top-level job, the most expensive in slot time first. */
export function reportsOf(jobs: Job[], prices: Prices): JobReport[] {
  return rankedBy(
    jobs.map((job) => reportOf(job, prices)),
    ({ totals }) => totals.slotMs,
  );
}

export function textsOf(saved: SavedJobs[]): Promise<JobText[]> {
  return Promise.all(
    saved.map(async (jobs) => ({ source: jobs.name, text: 'path' in jobs ? await readText(jobs.path) : jobs.text })),
  );
}

/** Files that were picked together have no order of their own. `by-age` takes the run that started first for the one before. */
export function comparisonOf(texts: JobText[], order: 'as-given' | 'by-age', prices: Prices): Comparison {
  const reports = texts.map((text) => soleReportOf(text, prices));
  if (order === 'by-age') reports.sort((first, second) => (first.startMs ?? 0) - (second.startMs ?? 0));
  const [before, after, another] = reports;
  if (!before || !after || another) throw new InputError('Choose two job files to compare.');
  return compare(before, after);
}

/** The one job in a text. A script and its children are one. */
function soleReportOf(text: JobText, prices: Prices): JobReport {
  const [report, ...others] = reportsOf(readJobs([text]), prices);
  if (!report || others.length > 0)
    throw new InputError(`${text.source} holds ${counted(others.length + 1, 'job')}, and a comparison takes one from each file.`);
  return report;
}
