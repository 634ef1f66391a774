import { counted, formatDuration, listed } from '../../format/figures';
import { formatPriced, type Prices } from '../../format/prices';
import { compare, type Comparison } from '../../jobs/compare';
import { causeOf } from '../../jobs/findings/failure';
import type { Job } from '../../jobs/job';
import { reportOf } from '../../jobs/report';
import type { ComparisonOffer } from './offer';
import type { RowCheck } from './row-check';
import type { Outcome } from './run';

const NO_JOB: Job = {
  ...{ type: 'QUERY', isDryRun: false, isCacheHit: false },
  ...{ tables: [], stages: [], timeline: [], insights: [], materializedViews: [], children: [] },
};
/** Two runs of the same query can differ in time by this factor. */
const NOISE_FACTOR = 1.2;

export interface Verdict {
  kind: 'same' | 'different' | 'unchecked';
  title: string;
  sentences: string[];
}

/** A comparison as the panel shows it. */
export interface RewriteComparison {
  verdict: Verdict;
  /** Present if both queries finished. */
  speed?: { sentence: string; kind?: 'better' | 'worse' };
  /** The original is `before`. A form that did not run has no id and no figures. */
  runs: Comparison;
  columns: string[];
  examples: NonNullable<RowCheck['examples']>;
  bill: string;
  /** What checking the rows would bill, if that was more than the cap had left. */
  checkBytes?: number;
}

export function comparisonResultOf(offer: ComparisonOffer, outcome: Outcome, prices: Prices): RewriteComparison {
  const { original, rewrite, rows, stop, knownBytes, isBillHidden } = outcome;
  const runs = compare(reportOf(original ?? NO_JOB, prices), reportOf(rewrite ?? NO_JOB, prices), 'rewrite');
  const areDone = original?.state === 'done' && rewrite?.state === 'done';
  const priced = (bytes: number): string => formatPriced(bytes, prices.perTiB);
  const needed = stop?.phase === 'check' ? /(\d+) or higher required/.exec(stop.problem ?? '')?.[1] : undefined;
  const checkBytes = needed === undefined ? undefined : Number(needed);
  const overCap =
    checkBytes &&
    `Checking the rows would bill ${priced(checkBytes)}, more than the cap had left. Compare again from the same preview, and the estimate will allow for that.`;
  const unsettled = ` A job that was stopped or did not report its bytes may add to that, up to the cap of ${priced(offer.maxBytes)}.`;
  return {
    verdict: stop ? earlyVerdict(stop, outcome, overCap || undefined) : rows ? verdictOn(rows, offer) : rejectedVerdict(offer),
    speed: areDone ? speedOf(runs) : undefined,
    runs: {
      ...runs,
      rows: runs.rows.map((row) => ({ ...row, change: areDone ? row.change : '' })),
      caveats: [...outcome.caveats, ...(areDone ? runs.caveats : [])],
    },
    columns: offer.columns,
    examples: rows?.examples ?? [],
    bill: `The comparison billed ${priced(knownBytes)}${rewrite?.reservation ? ' at on-demand prices, but ran on a reservation' : ''}.${isBillHidden ? unsettled : ''}`,
    checkBytes,
  };
}

function verdictOn(rows: RowCheck, { nondeterminism }: ComparisonOffer): Verdict {
  const { originalRows, missing = 0, extra = 0, close = 0 } = rows;
  const floats = `In ${counted(close, 'row')}, floating-point numbers differ by under a billionth, as sums do when they are added in another order.`;
  const faults = [missing > 0 && `is missing ${counted(missing, 'row')}`, extra > 0 && `adds ${counted(extra, 'row')}`];
  if (missing + extra > 0)
    return {
      kind: 'different',
      title: nondeterminism.length > 0 ? 'The rows differ, and the query is not deterministic' : 'The rows differ',
      sentences: [
        `${countsIn(rows)} The rewrite ${listed(faults.filter((fault) => fault !== false))}.`,
        ...(nondeterminism.length > 0
          ? nondeterminism
          : ["No tie or random value in the query's own text explains that. Do not apply the rewrite until you know why."]),
      ],
    };
  if (originalRows === 0)
    return {
      kind: 'unchecked',
      title: 'Neither query returns any rows',
      sentences: ['They agree, but an empty result proves little.'],
    };
  return close > 0
    ? { kind: 'same', title: 'Same rows, except for the last digits of floats', sentences: [countsIn(rows), floats] }
    : {
        kind: 'same',
        title: 'Same rows',
        sentences: [`Both return the same ${counted(originalRows, 'row')}, including duplicates.`],
      };
}

function countsIn({ originalRows, rewriteRows }: RowCheck): string {
  return originalRows === rewriteRows
    ? `Both return ${counted(originalRows, 'row')}.`
    : `The original returns ${counted(originalRows, 'row')}, and the rewrite ${counted(rewriteRows, 'row')}.`;
}

function rejectedVerdict({ original }: ComparisonOffer): Verdict {
  const sentences = 'rejection' in original ? [`BigQuery said: ${original.rejection}`] : [];
  return { kind: 'unchecked', title: 'The rewrite runs, and BigQuery rejects the original', sentences };
}

function earlyVerdict({ phase, afterMs, problem }: NonNullable<Outcome['stop']>, outcome: Outcome, overCap?: string): Verdict {
  const { rows, original } = outcome;
  const why = overCap ?? problem ?? `It was cancelled after ${formatDuration(afterMs)}.`;
  const failed = problem === undefined ? 'was cancelled' : 'failed';
  if (phase === 'check') {
    const sentences = [...(rows ? [countsIn(rows)] : []), why];
    return rows && rows.originalRows !== rows.rewriteRows
      ? { kind: 'different', title: 'The row counts differ', sentences }
      : { kind: 'unchecked', title: 'Both ran, but the rows were not compared', sentences };
  }
  const isTimedOut = original !== undefined && causeOf(original)?.rule === 'timeout-failure';
  const title = {
    'set-up': `The comparison ${failed} before either query ran`,
    rewrite: `The rewrite ${failed}, so the original did not run`,
    original: `The rewrite ran, and the original ${isTimedOut ? 'ran out of time' : failed}`,
  }[phase];
  return { kind: 'unchecked', title, sentences: [why, 'No rows were compared.'] };
}

function speedOf({ before, after }: Comparison): RewriteComparison['speed'] {
  const [was, is] = [before.totals.elapsedMs, after.totals.elapsedMs];
  if (!was || !is) return undefined;
  const times = Number((Math.max(was, is) / Math.min(was, is)).toPrecision(2)).toLocaleString('en-US');
  if (was > is * NOISE_FACTOR) return { sentence: `The rewrite is ${times} times as fast`, kind: 'better' };
  return is > was * NOISE_FACTOR
    ? { sentence: `The rewrite takes ${times} times as long`, kind: 'worse' }
    : { sentence: 'Both take about the same time' };
}
