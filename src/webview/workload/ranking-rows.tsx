import type { JSX } from 'preact';
import { maxOf } from '../../format/collections';
import { counted, formatShare } from '../../format/figures';
import type { Breakdown, QueryGroup, WorkloadReport } from '../../workload/report';
import { Bar } from '../parts';
import type { Column } from '../table';
import { useWorkload } from './context';
import { BILLED, COST, formatWhole, measureOf, SLOT_TIME } from './measure';
import { colourOf } from './over-time';
import { formatPlace, Money } from './pieces';

export type Row = QueryGroup | Breakdown;

export function nameOf(row: Row): string {
  return 'key' in row ? row.title : row.name;
}

/** The measure comes first, as the table starts sorted by its first column. A narrow table drops the `minor` ones. */
export function columnsFor(report: WorkloadReport): Column<Row>[] {
  const measure = measureOf(report.totals);
  const total = measure.of(report.totals);
  const figures: Column<Row>[] = [
    { title: COST.title, value: COST.of, format: COST.format, draw: (row) => <Money spend={row} /> },
    { title: 'Runs', value: ({ runs }) => runs, format: formatWhole, kind: 'lesser' },
    ...[BILLED, SLOT_TIME].map(({ title, of, format }) => ({ title, value: of, format, kind: 'minor' })),
  ];
  const main = figures.find(({ title }) => title === measure.title) ?? figures[1];
  const shareOf = (row: Row): number | undefined => {
    const value = measure.of(row);
    return value === undefined || !total ? undefined : value / total;
  };
  const share: Column<Row> = {
    title: 'Share',
    value: shareOf,
    format: formatShare,
    draw: (row) => <Share share={shareOf(row)} colour={'key' in row ? colourOf(report, row) : undefined} />,
  };
  const trend: Column<Row> = {
    title: 'Trend',
    kind: 'lesser',
    value: (row) => ('key' in row ? growthOf(row.trend) : undefined),
    format: String,
    draw: (row) => 'key' in row && <Trend values={row.trend} />,
  };
  return [...(main ? [{ ...main, kind: 'main' }] : []), share, trend, ...figures.filter((column) => column !== main)];
}

export function RowName({ row }: { row: Row }): JSX.Element {
  const { report } = useWorkload();
  const name = nameOf(row);
  const group = 'key' in row ? row : undefined;
  const colour = group && colourOf(report, group);
  const [user, ...otherUsers] = group?.users ?? [];
  const facts = [
    group?.file !== undefined && formatPlace(group.file, group.line),
    user !== undefined && !name.includes(user) && (otherUsers.length > 0 ? `${user} and others` : user),
  ].filter(Boolean);
  const findings = group?.findings.length ?? 0;
  return (
    <>
      <span class="row-name">
        {colour && <i class={`swatch ${colour}`} />}
        <span class="clipped" title={name}>
          {name}
        </span>
      </span>
      {(facts.length > 0 || findings > 0) && (
        <small class="clipped">
          {findings > 0 && <span class="count">{counted(findings, 'finding')}</span>}
          {findings > 0 && facts.length > 0 && ' · '}
          {facts.join(' · ')}
        </small>
      )}
    </>
  );
}

function Share({ share, colour }: { share?: number; colour?: string }): JSX.Element | null {
  if (share === undefined) return null;
  return (
    <span class="share">
      <Bar share={share} kind={colour ?? 'others'} />
      <span>{formatShare(share)}</span>
    </span>
  );
}

/** Returns the cost of the second half of the period minus the first half. Trends are sorted by this value. */
function growthOf(values: number[]): number | undefined {
  const middle = (values.length - 1) / 2;
  if (values.length < 3 || !values.some(Boolean)) return undefined;
  return values.reduce((growth, value, index) => growth + Math.sign(index - middle) * value, 0);
}

function Trend({ values }: { values: number[] }): JSX.Element | null {
  const [peak, growth] = [maxOf(values), growthOf(values)];
  if (!peak || growth === undefined) return null;
  const outline = values.map((value, index) => `${index},${(1 - value / peak).toFixed(3)}`).join(' ');
  const direction = Math.abs(growth) < peak ? 'steady' : growth > 0 ? 'rising' : 'falling';
  return (
    <svg class="trend" viewBox={`0 0 ${values.length - 1} 1`} preserveAspectRatio="none" role="img" aria-label={direction}>
      <polygon points={`0,1 ${outline} ${values.length - 1},1`} />
      <polyline points={outline} />
    </svg>
  );
}
