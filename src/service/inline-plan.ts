import { lazily, once, rankedBy } from '../format/collections';
import { formatInstant } from '../format/dates';
import { positionCounter } from '../format/lines';
import { markdownText } from '../format/plain-text';
import { heatByLine, heatOf, stageIdsOf, tintByLine, type Heat, type Tint } from '../jobs/heat';
import { briefLabelOf, detailsOf, labelOf } from '../jobs/heat-labels';
import { runIdOf } from '../jobs/job';
import { carrierOf } from '../jobs/places/carry';
import type { SqlPlace } from '../jobs/places/place';
import type { JobReport } from '../jobs/report';
import type { Script, Unit } from '../semantics/script';
import type { Range } from '../syntax/range';
import type { LastRun } from './last-run';

/** More labels would not fit beside a line. The hover shows the rest. */
const [MOST_LABELS, MOST_IN_HOVER] = [2, 6];

/** The plan of a statement's last run, placed on the statement's lines. Lines start at 1. */
export interface InlinePlan<Place = Range> {
  /** The result of `runIdOf`. */
  run: string;
  /** `project` and `key` identify the run in the history. */
  project: string;
  key: string;
  /** The most expensive first. */
  operations: { range: Place; lines: number[]; stages: number[] }[];
  /** The text shown at the end of the line on which `range` starts. `hover` is Markdown. */
  labels: { range: Place; text: string; hover: string; tint?: Tint }[];
  tints: { line: number; tint: Tint }[];
}

/** The ranges of a run's operations, relative to the statement's start, and the run's date as text. */
interface RunRanges {
  ranges: Map<SqlPlace, Range>;
  when: string;
}

/** An edit elsewhere only moves a statement, so its job's SQL is not read again. */
const known = new WeakMap<Unit, Map<JobReport, RunRanges>>();

export function inlinePlansOf(script: Script, lastRuns: LastRun[]): InlinePlan[] {
  const positions = lazily(() => positionCounter(script.text));
  return lastRuns.flatMap(({ unit, report, project, key, basis }) => {
    // The statements in a block have runs of their own.
    if (!report || key === undefined || unit.statement.kind === 'compound') return [];
    const ofUnit = known.get(unit) ?? new Map<JobReport, RunRanges>();
    known.set(unit, ofUnit);
    const carried = once(ofUnit, report, () => runRangesIn(script, unit, report));
    if (carried.ranges.size === 0) return [];
    const heats = heatOf(report.stages, (place) => {
      const range = carried.ranges.get(place);
      if (!range) return undefined;
      const [start, end] = [range.start + unit.statement.start, range.end + unit.statement.start];
      return { kind: place.kind, start, end, line: positions()(start).line, endLine: positions()(end).line };
    });
    const ranked = rankedBy(heats, ({ share }) => share ?? -1);
    const source = markdownText(`From the last run${carried.when}. ${basis}`);
    return {
      run: runIdOf(report),
      project,
      key,
      operations: ranked.map((heat) => ({
        range: { start: heat.place.start, end: heat.place.end },
        lines: heat.lines,
        stages: stageIdsOf(heat),
      })),
      labels: [...heatByLine(heats).values()].flatMap((onLine) => labelFor(onLine, ranked[0], source) ?? []),
      tints: [...tintByLine(heats)].map(([line, tint]) => ({ line, tint })),
    };
  });
}

function runRangesIn(script: Script, unit: Unit, { sql = '', stages, startMs }: JobReport): RunRanges {
  const { start } = unit.statement;
  const carry = lazily(() => carrierOf(sql, script, unit));
  const ranges = new Map<SqlPlace, Range>();
  for (const place of stages.flatMap((stage) => stage.sql ?? [])) {
    const range = carry()(place);
    if (range) ranges.set(place, { start: range.start - start, end: range.end - start });
  }
  return { ranges, when: startMs === undefined ? '' : `, on ${formatInstant(startMs)}` };
}

function labelFor(onLine: Heat[], hottest: Heat | undefined, source: string): InlinePlan['labels'][number] | undefined {
  const labelled = onLine.map((heat) => ({ heat, text: labelOf(heat, heat === hottest) })).filter(({ text }) => text);
  const { place, tint } = labelled[0]?.heat ?? {};
  if (!place) return undefined;
  const texts = labelled.slice(0, MOST_LABELS).map(({ heat, text }, index) => (index > 0 && briefLabelOf(heat)) || text);
  if (labelled.length > MOST_LABELS) texts.push(`${labelled.length - MOST_LABELS} more`);
  const paragraphs = labelled.slice(0, MOST_IN_HOVER).flatMap(({ heat }) => {
    const { heading, stages, notes } = detailsOf(heat);
    return [
      `**${markdownText(heading)}**`,
      stages.map((line) => `- ${markdownText(line)}`).join('\n'),
      ...notes.map(markdownText),
    ];
  });
  const hover = [source, ...paragraphs].filter(Boolean).join('\n\n');
  return { range: { start: place.start, end: place.end }, text: texts.join(' | '), hover, tint };
}
