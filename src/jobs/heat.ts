import { groupedBy, maxOf, rankedBy, sumOf } from '../format/collections';
import type { SqlPlace } from './places/place';
import type { ReportedStage } from './report';
import { tablesOf } from './steps';

/** The shares of slot time at which a line gets a light and a strong tint. */
const [HOT, HOTTEST] = [0.1, 0.4];
const MOST_TINTED_LINES = 12;

export type Tint = 'hot' | 'hottest';

/**
 * An operation with the figures of its stages. A plan measures whole stages, and a stage can run several operations. So each
 * stage is counted at its main operation, and its other operations refer to that one.
 */
export interface Heat {
  place: SqlPlace;
  /** The stages that are counted here, the most expensive first. */
  stages: ReportedStage[];
  /** The stages that run it too, and are counted at another operation. */
  otherStages: ReportedStage[];
  /** The operations at which `otherStages` are counted. */
  countedAt: SqlPlace[];
  /** The other operations of the stages that are counted here. */
  sharedWith: SqlPlace[];
  /** True if some of those other operations are not in this SQL text. */
  isSharedOutside: boolean;
  share?: number;
  rowsIn?: number;
  rowsOut?: number;
  spilledBytes?: number;
  tint?: Tint;
  /** The lines that are tinted or highlighted for it. */
  lines: number[];
}

/** Returns the operations in source order. `carry` maps a place in the job's SQL to another text, such as a file. */
export function heatOf(stages: ReportedStage[], carry = (place: SqlPlace): SqlPlace | undefined => place): Heat[] {
  const byPlace = new Map<string, Heat>();
  const heatAt = (place: SqlPlace): Heat => {
    const key = `${place.kind} ${place.start} ${place.end}`;
    const empty = { stages: [], otherStages: [], countedAt: [], sharedWith: [], isSharedOutside: false, lines: [] };
    const heat = byPlace.get(key) ?? { place, ...empty };
    byPlace.set(key, heat);
    return heat;
  };
  for (const stage of rankedBy(stages, ({ slotMs }) => slotMs)) {
    const carried = markedPlacesOf(stage).map((place) => carry(place));
    const [first, ...others] = new Set(carried.flatMap((place) => (place ? heatAt(place) : [])));
    if (!first) continue;
    first.stages.push(stage);
    first.isSharedOutside ||= carried.includes(undefined);
    for (const other of others) {
      other.otherStages.push(stage);
      if (!other.countedAt.includes(first.place)) other.countedAt.push(first.place);
      if (!first.sharedWith.includes(other.place)) first.sharedWith.push(other.place);
    }
  }

  const heats = [...byPlace.values()].sort((one, other) => one.place.start - other.place.start);
  const labelled = new Set(heats.map(({ place }) => place.line));
  const rowsOf = rowCounter(stages);
  return heats.map((heat) => {
    const share = sumOf(heat.stages.map((stage) => stage.share));
    return {
      ...heat,
      ...rowsOf(heat.stages),
      // A sum of fractions can pass 1 by a rounding error.
      share: share && Math.min(1, share),
      spilledBytes: sumOf(heat.stages.map(({ spilledBytes }) => spilledBytes)),
      tint: tintOf(share, maxOf(heat.otherStages.map((stage) => stage.share))),
      lines: linesOf(heat.place, labelled),
    };
  });
}

/** Returns the places to highlight. The output is included only for a stage that does nothing else. */
export function markedPlacesOf({ sql = [] }: ReportedStage): SqlPlace[] {
  return sql.filter(({ kind }, index) => index === 0 || kind !== 'output');
}

/** Returns the ids of all stages that run the operation. The first is selected when the user picks the operation. */
export function stageIdsOf({ stages, otherStages }: Heat): number[] {
  return rankedBy([...stages, ...otherStages], ({ movesRows }) => Number(!movesRows)).map(({ id }) => id);
}

/** The operations that begin on each line, the most expensive first. */
export function heatByLine(heats: Heat[]): Map<number, Heat[]> {
  return groupedBy(
    rankedBy(heats, ({ share }) => share ?? -1),
    ({ place }) => place.line,
  );
}

/** A line of several operations has the strongest of their tints. */
export function tintByLine(heats: Heat[]): Map<number, Tint> {
  const tints = new Map<number, Tint>();
  for (const { tint, lines } of heats) for (const line of lines) if (tint && tints.get(line) !== 'hottest') tints.set(line, tint);
  return tints;
}

/** An operation that shares an expensive stage may be the cause of its cost. */
function tintOf(share = 0, sharedShare = 0): Tint | undefined {
  return share >= HOTTEST ? 'hottest' : Math.max(share, sharedShare) >= HOT ? 'hot' : undefined;
}

/** For a join with a subquery, returns only the first and last lines, because the lines in between are other operations. */
function linesOf({ line, endLine }: SqlPlace, labelled: Set<number>): number[] {
  if (endLine - line >= MOST_TINTED_LINES) return [line, endLine];
  const all = Array.from({ length: endLine - line + 1 }, (_, index) => line + index);
  return all.slice(1, -1).some((each) => labelled.has(each)) ? [line, endLine] : all;
}

/**
 * Adds up the rows of parallel stages. Rows that one of the stages passes to another, as in a partial aggregate, do not count.
 */
function rowCounter(all: ReportedStage[]): (stages: ReportedStage[]) => Pick<Heat, 'rowsIn' | 'rowsOut'> {
  const byId = new Map(all.map((stage) => [stage.id, stage]));
  const total = (counts: (number | undefined)[]): number | undefined => (counts.includes(undefined) ? undefined : sumOf(counts));
  const producersOf = ({ inputs }: ReportedStage): ReportedStage[] => {
    const reached = new Set(inputs);
    for (const id of reached) if (byId.get(id)?.movesRows) for (const earlier of byId.get(id)?.inputs ?? []) reached.add(earlier);
    return [...reached].flatMap((id) => byId.get(id) ?? []).filter(({ movesRows }) => !movesRows);
  };
  return (stages) => {
    const working = new Set(stages.filter(({ movesRows }) => !movesRows));
    if ([...working].some(isUnfinished)) return {};
    const passedOn = new Set<ReportedStage>();
    const newRowsOf = (stage: ReportedStage): number | undefined => {
      const producers = working.size > 1 ? producersOf(stage) : [];
      const own = producers.filter((producer) => working.has(producer));
      for (const producer of own) passedOn.add(producer);
      if (own.length === 0) return stage.rowsRead;
      if (own.length === producers.length && tablesOf(stage).length === 0) return 0;
      const passed = total(own.map(({ rowsWritten }) => rowsWritten));
      return stage.rowsRead === undefined || passed === undefined ? undefined : Math.max(0, stage.rowsRead - passed);
    };
    const rowsIn = total([...working].map(newRowsOf));
    return { rowsIn, rowsOut: total([...working].filter((stage) => !passedOn.has(stage)).map(({ rowsWritten }) => rowsWritten)) };
  };
}

/** The row counts of an unfinished stage are incomplete. */
export function isUnfinished({ status }: ReportedStage): boolean {
  return status !== undefined && status !== 'COMPLETE';
}
