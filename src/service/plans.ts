import { counted } from '../format/figures';
import { InputError } from '../format/input-error';
import type { Prices } from '../format/prices';
import { compare, type Comparison } from '../jobs/compare';
import { rankedBy } from '../format/collections';
import type { Job } from '../jobs/job';
import { readJobs, type JobText } from '../jobs/read/jobs';
import { reportOf, type JobReport } from '../jobs/report';

/** One report for each top-level job, the most expensive in slot time  first. */
export function reportsOf(jobs: Job[], prices: Prices): JobReport[] {
  return rankedBy(
    jobs.map((job) => reportOf(job, prices)),
    ({ totals }) => totals.slotMs,
  );
}

/** The one job in a text. A script and its children are one. */
export function soleReportOf(text: JobText, prices: Prices): JobReport {
  const [report, ...others] = reportsOf(readJobs([text]), prices);
  if (!report || others.length > 0)
    throw new InputError(`${text.source} holds ${counted(others.length + 1, 'job')}, and a comparison takes one from each file.`);
  return report;
}

/** For files picked together, which have no order of their own: the run that started first is the one before. */
export function compareByAge(texts: JobText[], prices: Prices): Comparison {
  const [before, after, another] = texts
    .map((text) => soleReportOf(text, prices))
    .sort((first, second) => (first.startMs ?? 0) - (second.startMs ?? 0));
  if (!before || !after || another) throw new InputError('Choose two job files to compare.');
  return compare(before, after);
}
