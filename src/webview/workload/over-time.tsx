import type { JSX } from 'preact';
import { sum } from '../../format/collections';
import { capitalized } from '../../format/figures';
import type { Change, QueryGroup, WorkloadReport } from '../../workload/report';
import { Section } from '../parts';
import { Chart, type Series } from './chart';
import { useWorkload } from './context';
import { COST, measureOf } from './measure';

const COLOURS = ['first', 'second', 'third', 'fourth', 'fifth'];

/** Returns the CSS class that colours a group, if the group has its own series in the chart. */
export function colourOf({ groups, timeline: { points } }: WorkloadReport, group: QueryGroup): string | undefined {
  const index = groups.slice(0, COLOURS.length).indexOf(group);
  return points.length > 1 && points.some(({ topDollars }) => topDollars[index]) ? COLOURS[index] : undefined;
}

export function SpendOverTime(): JSX.Element | null {
  const { report } = useWorkload();
  const { totals, timeline, groups, changes } = report;
  const { step, points } = timeline;
  if (points.length < 2 || totals.jobs === 0) return null;
  const measure = measureOf(totals);
  const top = groups.slice(0, COLOURS.length).flatMap((group, index): Series[] => {
    const colour = colourOf(report, group);
    return colour
      ? [{ title: group.title, colour, group: group.key, values: points.map(({ topDollars }) => topDollars[index]) }]
      : [];
  });
  const restOf = (total: number, index: number): number => {
    const rest = total - sum(top.map(({ values }) => values[index] ?? 0));
    // Ignore floating-point rounding errors.
    return rest > total * 1e-6 ? rest : 0;
  };
  const rest = points.map((point, index) => restOf(measure.of(point) ?? 0, index));
  const edits = editsAt(report, changes?.statements ?? []);
  return (
    <Section title={`${capitalized(measure.noun)} by ${step}`} name="over-time">
      <Chart
        step={step}
        measure={measure}
        points={points.map((point, index) => ({
          startMs: point.startMs,
          total: point.jobs === 0 ? (measure.of(point) ?? 0) : measure.of(point),
          accuracy: measure === COST ? point.accuracy : undefined,
          jobs: measure.title === 'Jobs' ? undefined : point.jobs,
          edits: edits[index] ?? [],
        }))}
        series={[...top, { title: 'All other queries', colour: top.length > 0 ? 'others' : 'first', values: rest }].filter(
          ({ values }) => values.some(Boolean),
        )}
      />
    </Section>
  );
}

export function GroupOverTime({ group, changes }: { group: QueryGroup; changes: Change[] }): JSX.Element | null {
  const { report } = useWorkload();
  const { step, points } = report.timeline;
  const { title, trend, dollars, accuracy } = group;
  if (points.length < 2 || !dollars || !trend.some(Boolean)) return null;
  const edits = editsAt(report, changes);
  return (
    <Section title={`Cost by ${step}`} name="over-time">
      <Chart
        step={step}
        measure={COST}
        points={points.map(({ startMs }, index) => ({ startMs, total: trend[index], accuracy, edits: edits[index] ?? [] }))}
        series={[{ title, colour: colourOf(report, group) ?? 'first', values: trend }]}
      />
    </Section>
  );
}

/** For each point, the titles of the statements that were edited then. */
function editsAt({ timeline: { points }, period }: WorkloadReport, changes: Change[]): string[][] {
  const edited = changes.filter(({ editedMs }) => editedMs !== undefined);
  return points.map(({ startMs }, index) => {
    const endMs = points[index + 1]?.startMs ?? period?.endMs ?? Infinity;
    return edited.filter(({ editedMs = 0 }) => editedMs >= startMs && editedMs < endMs).map(({ title }) => title);
  });
}
