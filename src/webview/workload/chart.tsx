import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { maxOf } from '../../format/collections';
import { formatDay, formatMoment, formatPeriod } from '../../format/dates';
import { capitalized, counted, shown } from '../../format/figures';
import { qualifierOf, type Accuracy } from '../../format/prices';
import type { WorkloadReport } from '../../workload/report';
import { classes } from '../parts';
import type { Measure } from './measure';
import { GroupLink } from './pieces';

export interface Series {
  title: string;
  /** The class that colours it. */
  colour: string;
  group?: string;
  values: (number | undefined)[];
}

export interface ChartPoint {
  startMs: number;
  total?: number;
  accuracy?: Accuracy;
  jobs?: number;
  /** The titles of the statements whose new text first ran here. */
  edits: string[];
}

interface Props {
  step: WorkloadReport['timeline']['step'];
  measure: Measure;
  points: ChartPoint[];
  /** From the bottom of a bar to its top. */
  series: Series[];
}

/** Weeks may span years. */
const TIME_FORMATS = { hour: formatMoment, day: formatDay, week: (startMs: number) => formatPeriod({ startMs, endMs: startMs }) };
const MOST_LABELS = 6;
/** Labels read best at the same hour or on the same weekday. */
const ROUND_GAPS = { hour: [1, 2, 3, 6, 12, 24], day: [1, 2, 7, 14, 21, 28], week: [] };
/** Limits the width of the bars if there are only two or three points. */
const WIDEST_BAR = 8;

/** Stacked bars. Everything is placed in percent, so it fits any width, and paper, without being measured. */
export function Chart({ step, measure, points, series }: Props): JSX.Element {
  const [active, setActive] = useState<number>();
  const ticks = ticksUpTo(maxOf(points.map(({ total }) => total)) ?? 0, measure);
  const top = ticks.at(-1) ?? 1;
  const slot = 100 / points.length;
  const width = Math.min(slot * 0.78, WIDEST_BAR);
  const middleOf = (index: number): number => (index + 0.5) * slot;
  const heightOf = (value = 0): number => (value / top) * 100;
  const formatTime = TIME_FORMATS[step];
  const leastGap = Math.ceil(points.length / MOST_LABELS);
  const labelEvery = ROUND_GAPS[step].find((gap) => gap >= leastGap) ?? leastGap;

  const onKeyDown = (event: KeyboardEvent): void => {
    const at = active ?? 0;
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: points.length - 1 }[event.key];
    if (event.key === 'Escape') setActive(undefined);
    if (next === undefined) return;
    event.preventDefault();
    setActive(Math.max(0, Math.min(points.length - 1, next)));
  };
  const point = points[active ?? -1];
  return (
    <div class="spend-chart">
      <div
        class="plot"
        tabIndex={0}
        role="group"
        aria-label={`${capitalized(measure.noun)} by ${step}. The left and right arrow keys show each ${step}'s figures.`}
        onKeyDown={onKeyDown}
        onFocus={() => setActive(active ?? 0)}
        onBlur={() => setActive(undefined)}
        onPointerLeave={() => setActive(undefined)}
      >
        <svg aria-hidden="true">
          {ticks.map((tick) => (
            <g key={tick} class="tick">
              <line x2="100%" y1={`${100 - heightOf(tick)}%`} y2={`${100 - heightOf(tick)}%`} />
              <text x={-8} y={`${100 - heightOf(tick)}%`}>
                {measure.formatTick(tick)}
              </text>
            </g>
          ))}
          {points.map(({ startMs, edits }, index) => {
            let y = 100;
            return (
              <g key={startMs} class={classes('point', index === active && 'active')} onPointerEnter={() => setActive(index)}>
                <rect class="slot" x={`${index * slot}%`} width={`${slot}%`} height="100%" />
                {series.map(({ colour, values }) => {
                  const height = heightOf(values[index]);
                  const x = middleOf(index) - width / 2;
                  y -= height;
                  return (
                    height > 0 && (
                      <rect
                        key={colour}
                        class={`part ${colour}`}
                        x={`${x}%`}
                        y={`${y}%`}
                        width={`${width}%`}
                        height={`${height}%`}
                      />
                    )
                  );
                })}
                {edits.length > 0 && (
                  <svg class="edit" x={`${middleOf(index)}%`} y={`${y}%`}>
                    <path d="M-5,-12H5L0,-4Z" />
                  </svg>
                )}
                {index % labelEvery === 0 && (
                  <text
                    class={classes('when', (index / labelEvery) % 2 > 0 && 'minor')}
                    x={`${middleOf(index)}%`}
                    y="100%"
                    dy={18}
                  >
                    {formatTime(startMs)}
                  </text>
                )}
              </g>
            );
          })}
        </svg>
        <div role="status">
          {point && active !== undefined && (
            <div class={classes('tip', middleOf(active) > 50 && 'before')} style={{ '--at': `${middleOf(active)}%` }}>
              <p>
                <strong class="clipped">
                  {step === 'week' && 'Week of '}
                  {formatTime(point.startMs)} {point.jobs !== undefined && <small>{counted(point.jobs, 'job')}</small>}
                </strong>
                <strong>{shown(point.total, measure.format, qualifierOf(point.accuracy))}</strong>
              </p>
              {series.length > 1 &&
                series.map(
                  ({ title, colour, values }) =>
                    !!values[active] && (
                      <p key={colour}>
                        <i class={`swatch ${colour}`} />
                        <span class="clipped">{title}</span>
                        <span>{measure.format(values[active])}</span>
                      </p>
                    ),
                )}
              {point.edits.map((title, index) => (
                <p key={index}>
                  <i class="swatch edited" />
                  <span class="clipped">Edited: {title}</span>
                </p>
              ))}
            </div>
          )}
        </div>
      </div>
      <Legend series={series.length > 1 ? series : []} hasEdits={points.some(({ edits }) => edits.length > 0)} />
    </div>
  );
}

function Legend({ series, hasEdits }: { series: Series[]; hasEdits: boolean }): JSX.Element {
  return (
    <ul class="series">
      {series.map(({ title, colour, group }) => (
        <li key={colour}>
          <i class={`swatch ${colour}`} />
          <GroupLink groupKey={group} title={title} />
        </li>
      ))}
      {hasEdits && (
        <li>
          <i class="swatch edited" />
          <span>Query edited</span>
        </li>
      )}
    </ul>
  );
}

/** Round values from zero to the first that reaches `most`. */
function ticksUpTo(most: number, { unitFor, smallestStep }: Measure): number[] {
  const unit = unitFor(most);
  const rough = Math.max(most / 5, smallestStep) / unit;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10) * power * unit;
  return Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, index) => index * step);
}
