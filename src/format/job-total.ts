import { sumOf } from './collections';
import { counted, formatBytes, formatDollars, formatDuration } from './figures';
import { accuracyOfSum, qualifierOf, type Accuracy } from './prices';

interface JobFigures {
  slotMs?: number;
  bytesBilled?: number;
  cost?: { dollars: number; accuracy?: Accuracy };
}

/** Such as "Total: $68.76, 11 TiB billed, 2 h of slot time." Dry runs are free, so they are left out. */
export function totalOfJobs(jobs: { isDryRun: boolean; totals: JobFigures }[]): string {
  const all = jobs.flatMap(({ isDryRun, totals }) => (isDryRun ? [] : totals));
  const dollars = sumOf(all.map(({ cost }) => cost?.dollars));
  const bytes = sumOf(all.map(({ bytesBilled }) => bytesBilled));
  const slotMs = sumOf(all.map((totals) => totals.slotMs));
  const qualifier = qualifierOf(accuracyOfSum(all.map(({ cost }) => cost?.accuracy ?? 'exactly')));
  const figures = [
    dollars === undefined ? [] : qualifier + formatDollars(dollars),
    bytes === undefined ? [] : `${formatBytes(bytes)} billed`,
    slotMs === undefined ? [] : `${formatDuration(slotMs)} of slot time`,
  ].flat();
  const [unpriced, dryRuns] = [all.filter(({ cost }) => !cost).length, jobs.length - all.length];
  return [
    figures.length > 0 ? `Total: ${figures.join(', ')}.` : [],
    unpriced > 0 ? `The cost of ${counted(unpriced, 'job')} is unknown.` : [],
    dryRuns > 0 ? `The total leaves out ${counted(dryRuns, 'dry run')}.` : [],
  ]
    .flat()
    .join(' ');
}
