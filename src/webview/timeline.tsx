import type { JSX } from 'preact';
import { formatCount, formatDuration } from '../format/figures';
import { maxOf, rankedBy } from '../format/collections';
import { elapsedOf } from '../jobs/job';
import type { JobReport } from '../jobs/report';
import type { Interval } from '../jobs/timeline';
import type { Selection } from './job';
import { classes, Section } from './parts';

const STAGES_SHOWN = 8;
const POINTS = 120;

/** Slots in use over time, above the stages that took the most of them. */
export function Timeline({ report, selection }: { report: JobReport; selection: Selection }): JSX.Element | null {
  const { slotUse, stages, totals } = report;
  const timed = stages.filter(({ startMs }) => startMs !== undefined);
  const originMs = report.startMs ?? Math.min(...timed.map(({ startMs = 0 }) => startMs));
  const spanMs = maxOf([totals.elapsedMs, slotUse.at(-1)?.toMs, ...timed.map(({ endMs }) => endMs && endMs - originMs)]) ?? 0;
  if (spanMs <= 0 || slotUse.length + timed.length === 0) return null;

  const costliest = rankedBy(timed, (stage) => stage.slotMs ?? elapsedOf(stage)).slice(0, STAGES_SHOWN);
  const slots = resample(slotUse, spanMs);
  const peak = Math.max(...slots, Number.MIN_VALUE);
  const outline = slots.map((value, index) => `V${100 - (value / peak) * 96}H${index + 1}`).join('');
  const percent = (milliseconds: number): string => `${Math.max(0, Math.min(100, (milliseconds / spanMs) * 100))}%`;
  return (
    <Section title="Timeline" name="timeline">
      {slotUse.length > 0 && (
        <div class="lane slots">
          <span>
            Slots<small>peak {formatCount(Math.ceil(peak))}</small>
          </span>
          <svg
            viewBox={`0 0 ${POINTS} 100`}
            preserveAspectRatio="none"
            role="img"
            aria-label={`Slots in use over time, at most ${formatCount(Math.ceil(peak))}`}
          >
            <path d={`M0,100${outline}V100Z`} />
          </svg>
        </div>
      )}
      {timed
        .filter((stage) => costliest.includes(stage) || stage.id === selection.stage)
        .map(({ id, name, startMs = 0, endMs = originMs + spanMs, spilledBytes }) => (
          <button
            key={id}
            class={classes('lane', id === selection.stage && 'selected')}
            aria-pressed={id === selection.stage}
            title={`${name}: ${formatDuration(endMs - startMs)}`}
            onClick={() => {
              selection.select(id);
            }}
          >
            <span>{name}</span>
            <span class="track">
              <i
                class={spilledBytes ? 'spilled' : ''}
                style={{ left: percent(startMs - originMs), width: percent(endMs - startMs) }}
              />
            </span>
          </button>
        ))}
      <div class="lane axis" aria-hidden="true">
        <span />
        <span>
          {[0, 0.5, 1].map((part) => (
            <small key={part}>{part === 0 ? '0' : formatDuration(spanMs * part)}</small>
          ))}
        </span>
      </div>
    </Section>
  );
}

/** The mean in each of a fixed number of steps: a long job has a sample a second. */
function resample(intervals: Interval[], spanMs: number): number[] {
  const stepMs = spanMs / POINTS;
  return Array.from({ length: POINTS }, (_, step) => {
    const overlapOf = ({ fromMs, toMs }: Interval): number =>
      Math.max(0, Math.min(toMs, (step + 1) * stepMs) - Math.max(fromMs, step * stepMs));
    return intervals.reduce((sum, interval) => sum + interval.slots * overlapOf(interval), 0) / stepMs;
  });
}
