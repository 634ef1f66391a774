import { counted, formatCount } from '../format/figures';
import { InputError } from '../format/input-error';
import type { Prices } from '../format/prices';
import { compare, type Comparison } from '../jobs/compare';
import { costOf } from '../jobs/cost';
import { rankedBy } from '../format/collections';
import type { SqlChecker } from '../jobs/findings/finding';
import type { Job } from '../jobs/job';
import { reportOf, type JobReport } from '../jobs/report';
import { wholeJobsIn, type ReadOptions } from './job-files';

/** Jobs in a file, a folder or a text. `name` is what a message calls them. */
export type SavedJobs = { name: string } & ({ path: string } | { text: string });

/** The jobs of the sources that succeed. Throws the first failure if none does. */
export async function jobsFromAny(sources: Promise<Job[]>[], { onProblem, onMissing }: ReadOptions): Promise<Job[]> {
  const outcomes = await Promise.allSettled(sources);
  const jobs = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? outcome.value : []));
  const problems = new Set<string>();
  for (const outcome of outcomes) {
    if (outcome.status === 'fulfilled') continue;
    if (jobs.length === 0 || !(outcome.reason instanceof InputError)) throw outcome.reason;
    problems.add(outcome.reason.message);
  }
  for (const problem of problems) onProblem?.(problem);
  if (problems.size > 0) onMissing?.();
  return jobs;
}

/** Running the rules takes many times as long as the rest of a job with no plan, and an export can have millions. */
const MOST_CHECKED_WITHOUT_PLAN = 1000;

/** One report for each top-level job, the most expensive first. Slot time orders those of equal or unknown cost. */
export function reportsOf(
  jobs: Job[],
  prices: Prices,
  checkSql: SqlChecker = () => [],
  onProblem?: (message: string) => void,
): JobReport[] {
  const unchecked = uncheckedSqlOf(jobs, prices);
  if (unchecked.size > 0)
    onProblem?.(
      `For jobs with no plan, only the ${formatCount(MOST_CHECKED_WITHOUT_PLAN)} most expensive queries were checked, so ${counted(unchecked.size, 'cheaper query was', 'cheaper queries were')} skipped. To add up many jobs by query, use the cost report (\`bqopt workload\`).`,
    );
  const checker = Object.assign((sql: string) => (unchecked.has(sql) ? [] : checkSql(sql)), checkSql);
  const reports = jobs.map((job) => reportOf(job, prices, checker, onProblem));
  return rankedBy(
    rankedBy(reports, ({ totals }) => totals.slotMs),
    ({ totals }) => totals.cost?.dollars,
  );
}

function uncheckedSqlOf(jobs: Job[], prices: Prices): Set<string> {
  const all = jobs.flatMap((job) => [job, ...job.children]);
  const withPlans = new Set(all.flatMap(({ sql, stages }) => (stages.length > 0 ? [sql] : [])));
  const others = all
    .filter(({ sql }) => !withPlans.has(sql))
    .map((job) => ({ sql: job.sql, slotMs: job.slotMs, dollars: costOf(job, prices)?.dollars }));
  const ranked = rankedBy(
    rankedBy(others, ({ slotMs }) => slotMs),
    ({ dollars }) => dollars,
  );
  return new Set([...new Set(ranked.flatMap(({ sql }) => sql ?? []))].slice(MOST_CHECKED_WITHOUT_PLAN));
}

/** Files that were picked together in a dialog have no order, so `by-age` treats the older run as "before". */
export async function comparisonOf(
  saved: SavedJobs[],
  order: 'as-given' | 'by-age',
  prices: Prices,
  options: ReadOptions,
  checkSql: SqlChecker,
): Promise<Comparison> {
  const reports = await Promise.all(saved.map((jobs) => soleReportOf(jobs, prices, options, checkSql)));
  if (order === 'by-age') reports.sort((first, second) => (first.startMs ?? 0) - (second.startMs ?? 0));
  const [before, after, another] = reports;
  if (!before || !after || another) throw new InputError('Choose two job files to compare.');
  return compare(before, after);
}

/** Returns the report of the only job in a file. A script and its children count as one job. */
async function soleReportOf(saved: SavedJobs, prices: Prices, options: ReadOptions, checkSql: SqlChecker): Promise<JobReport> {
  const [report, ...others] = reportsOf(await wholeJobsIn([saved], options), prices, checkSql, options.onProblem);
  if (!report || others.length > 0)
    throw new InputError(
      `${saved.name} contains ${counted(others.length + 1, 'job')}. To compare two jobs, save each in a file of its own.`,
    );
  return report;
}
