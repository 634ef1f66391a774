import { addTo, maxOf, rankedBy, sumOf } from '../../format/collections';
import { counted, formatBytes, formatDollars, formatDuration } from '../../format/figures';
import { accuracyOfSum, qualifierOf, type Prices } from '../../format/prices';
import { StageGraph } from '../graph';
import type { Job } from '../job';
import { totalsOf } from '../totals';
import { lex } from '../../syntax/lexer';
import type { JobOrder, JobRow } from './job-row';
import { keyOf, type Runs } from './runs';

export function jobRows(jobs: Job[], runs: Runs, order: JobOrder, prices: Prices): JobRow[] {
  const groups = new Map<string, JobRow[]>();
  for (const job of rankedBy(jobs, ({ createdMs }) => createdMs)) {
    const query = runs.queryKeyOf(job) || keyOf(job);
    addTo(groups, query, rowOf(job, prices));
  }
  const sorted = (rows: JobRow[]): JobRow[] => rankedBy(rows, (row) => row[order]);
  return sorted(
    [...groups.values()].flatMap((rows): JobRow[] => {
      const [last, another] = rows;
      if (!last || !another) return rows;
      const total = (name: 'slotMs' | 'bytes' | 'spilledBytes' | 'dollars'): number | undefined =>
        sumOf(rows.map((row) => row[name]));
      const totals = {
        slotMs: total('slotMs'),
        bytes: total('bytes'),
        spilledBytes: total('spilledBytes'),
        dollars: total('dollars'),
        accuracy: accuracyOfSum(rows.map(({ dollars, accuracy = 'exactly' }) => (dollars === undefined ? 'at least' : accuracy))),
      };
      const figures = `${counted(rows.length, 'run')} · ${describe(totals)}`;
      return [{ ...last, ...totals, recent: maxOf(rows.map(({ recent }) => recent)), figures, runs: sorted(rows) }];
    }),
  );
}

function rowOf(job: Job, prices: Prices): JobRow {
  const { slotMs, bytesBilled, bytesProcessed, spilledBytes, cost } = totalsOf(new StageGraph(job), prices);
  const totals = { slotMs, bytes: bytesBilled ?? bytesProcessed, spilledBytes, dollars: cost?.dollars, accuracy: cost?.accuracy };
  const status = job.isCacheHit ? 'from the cache' : job.state === 'done' ? undefined : job.state;
  const figures = [status, job.isCacheHit ? undefined : describe(totals)].filter(Boolean).join(' · ');
  return { key: keyOf(job), title: titleOf(job), state: job.state, recent: job.createdMs, ...totals, figures, runs: [] };
}

function describe({ dollars, accuracy, slotMs, bytes, spilledBytes }: Partial<JobRow>): string {
  return [
    dollars !== undefined && qualifierOf(accuracy) + formatDollars(dollars),
    spilledBytes && `${formatBytes(spilledBytes)} spilled`,
    slotMs !== undefined && `${formatDuration(slotMs)} of slots`,
    bytes !== undefined && formatBytes(bytes),
  ]
    .filter(Boolean)
    .join(' · ');
}

/** Tools open their SQL with comments, which tell no query from another. */
function titleOf({ sql = '', type, id }: Job): string {
  const head = sql.slice(0, 4000);
  const text = head.slice(lex(head).tokens[0]?.start).replace(/\s+/g, ' ').trim();
  return text.slice(0, 300) || `${type} ${id ?? ''}`;
}
