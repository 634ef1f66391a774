import { formatBytes, formatDollars, formatDuration, formatShare, shown } from '../format/figures';
import { qualifierOf } from '../format/prices';
import type { JobReport } from './report';
import { differenceInSql } from './sql-difference';
import type { Totals } from './totals';

export interface Comparison {
  before: JobReport;
  after: JobReport;
  rows: ComparedFigure[];
  /** Why the comparison may be unfair. */
  caveats: string[];
}

export interface ComparedFigure {
  /** The name of the figure in JSON output. */
  key: string;
  label: string;
  before?: number;
  after?: number;
  beforeText: string;
  afterText: string;
  /** Empty if either value is unknown, or is only an upper or lower limit. */
  change: string;
}

const FIGURES: [key: string, label: string, read: (totals: Totals) => number | undefined, format: (value: number) => string][] = [
  ['elapsedMs', 'Time', (totals) => totals.elapsedMs, formatDuration],
  ['slotMs', 'Slot time', (totals) => totals.slotMs, formatDuration],
  ['bytesBilled', 'Bytes billed', (totals) => totals.bytesBilled, formatBytes],
  ['spilledBytes', 'Spilled', (totals) => totals.spilledBytes, formatBytes],
  ['depth', 'Depth', (totals) => totals.depth, String],
  ['dollars', 'Cost', (totals) => totals.cost?.dollars, formatDollars],
];

const NAMES = { runs: ['The first run', 'The second run'], rewrite: ['The original', 'The rewrite'] };

/** With `pair` set to `rewrite`, the SQL is expected to differ, so that is not listed as a caveat. */
export function compare(before: JobReport, after: JobReport, pair: keyof typeof NAMES = 'runs'): Comparison {
  const rows = FIGURES.map(([key, label, read, format]): ComparedFigure => {
    const [first, second] = [read(before.totals), read(after.totals)];
    const doubts = [before, after].map(({ totals }) => (key === 'dollars' ? totals.cost?.accuracy : undefined));
    const [beforeText = '', afterText = ''] = [first, second].map((value, side) =>
      shown(value, format, qualifierOf(doubts[side])),
    );
    const change = doubts.some(Boolean) ? '' : changeOf(first, second);
    return { key, label, before: first, after: second, beforeText, afterText, change };
  });
  const caveats = [before, after].flatMap((report, side) => caveatsOf(report, NAMES[pair][side] ?? ''));
  const difference = pair === 'runs' && differenceInSql(before, after);
  if (difference) caveats.unshift(difference);
  if (usesBiEngine(before) !== usesBiEngine(after)) caveats.push('Only one of the runs used BI Engine.');
  if (usesBiEngine(before) || usesBiEngine(after))
    caveats.push(
      'The first run with BI Engine loads the columns into memory, and can be slower than a run without BI Engine. A job does not say whether it was the first run, so compare later runs.',
    );
  if (before.mayHideReservation || after.mayHideReservation)
    caveats.push(
      'A script without its child jobs may not name its reservation, so it is not known whether both runs used the same reservation.',
    );
  else if (before.reservation !== after.reservation)
    caveats.push('The runs did not use the same reservation, so they had different slots and may be priced differently.');
  return { before, after, rows, caveats };
}

function changeOf(before: number | undefined, after: number | undefined): string {
  if (before === undefined || after === undefined) return '';
  if (before === after) return 'same';
  if (before === 0) return 'up from zero';
  if (after >= before * 2) return `${Number((after / before).toPrecision(3))} times as much`;
  return `${formatShare(Math.abs(after - before) / before)} ${after < before ? 'less' : 'more'}`;
}

function caveatsOf(report: JobReport, name: string): string[] {
  const { queuedMs = 0, elapsedMs = 0 } = report.totals;
  const caveats = [
    [report, ...report.children].some(({ isCacheHit }) => isCacheHit) &&
      'came from the cache, fully or partly, so the cached work did not run',
    report.totals.cost?.modelBytes !== undefined &&
      'trains a model, so its cost is shown at the highest price for model training',
    report.isDryRun && 'is a dry run, so the query did not run',
    report.state !== undefined && report.state !== 'done' && `did not finish (${report.state}), so its figures are partial`,
    queuedMs >= Math.max(5000, elapsedMs / 10) &&
      `was queued for ${formatDuration(queuedMs)} before it started, which suggests a busy project. Its time does not include that wait`,
    report.findings.some(({ rule }) => rule === 'slot-contention') &&
      'waited for slots while it ran, so it took longer. Compare slot time instead',
    report.statementType === 'SCRIPT' &&
      report.notice !== undefined &&
      'is a script that is missing some child jobs or their plans, so its spill and depth are incomplete',
  ];
  return caveats.flatMap((caveat) => (caveat ? `${name} ${caveat}.` : []));
}

function usesBiEngine(report: JobReport): boolean {
  return [report, ...report.children].some(({ isAccelerated }) => isAccelerated);
}
