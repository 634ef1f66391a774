import { groupedBy } from '../format/collections';
import {
  capitalized,
  counted,
  formatBytes,
  formatCount,
  formatDuration,
  formatShare,
  listed,
  shown,
  joinedParts,
} from '../format/figures';
import { isUnfinished, type Heat } from './heat';
import type { SqlPlace } from './places/place';
import type { ReportedStage } from './report';

const MOST_LINES_NAMED = 3;
const MOST_NAMED = 8;

/**
 * Returns a label such as "join 88% · 5.2M → 94B rows · 6 TiB spilled". `isSpelledOut` adds "of slot time". The label is empty
 * if another label on the same line covers the operation.
 */
export function labelOf(heat: Heat, isSpelledOut: boolean): string {
  const { place, stages, share, countedAt, sharedWith } = heat;
  const elsewhere = (places: SqlPlace[]): SqlPlace[] => places.filter(({ line }) => line !== place.line);
  const counters = linesIn(elsewhere(countedAt));
  if (stages.length === 0) return counters && `${place.kind} counted with ${counters}`;
  const onLine = groupedBy([place, ...sharedWith.filter(({ line }) => line === place.line)], ({ kind }) => kind);
  const name = [...onLine].map(([kind, { length }]) => (length > 1 ? counted(length, kind) : kind)).join(' + ');
  const sharers = linesIn(elsewhere(sharedWith)) || (heat.isSharedOutside ? 'SQL outside this file' : '');
  return joinedParts([
    share === undefined ? `${name}: slot time unknown` : `${name} ${shareIn(heat)}${isSpelledOut ? ' of slot time' : ''}`,
    rowsIn(heat),
    spillIn(heat),
    stages.some(isUnfinished) && 'unfinished',
    sharers && `shared with ${sharers}`,
    counters && `partly counted with ${counters}`,
  ]);
}

/** Returns a label such as "scan <1%", for a very cheap operation that follows another label. */
export function briefLabelOf(heat: Heat): string | false {
  return heat.share !== undefined && heat.share < 0.01 && !heat.spilledBytes && `${heat.place.kind} ${shareIn(heat)}`;
}

/** Returns the hover text: a heading, a line for each stage, and notes on shared figures. */
export function detailsOf(heat: Heat): { heading: string; stages: string[]; notes: string[] } {
  const { place, stages, otherStages, share, sharedWith, countedAt } = heat;
  const figures = joinedParts([
    share === undefined ? 'slot time unknown' : `${shareIn(heat)} of slot time`,
    rowsIn(heat),
    spillIn(heat),
  ]);
  const sharers = [...operationsIn(sharedWith), ...(heat.isSharedOutside ? ['SQL outside this file'] : [])];
  const names = fewOf(
    otherStages.map(({ name }) => name),
    'stage',
  );
  return {
    heading: capitalized(place.kind) + (stages.length > 0 ? `: ${figures}` : ''),
    stages: fewOf(stages.map(describeStage), 'stage'),
    notes: [
      sharers.length > 0 &&
        `These figures are shared with ${listed(sharers)}. A plan measures whole stages, not single operations.`,
      names.length > 0 &&
        `It ${stages.length > 0 ? 'also ' : ''}runs in ${listed(names)}, whose figures are counted with ${listed(operationsIn(countedAt))}.`,
    ].filter((note) => note !== false),
  };
}

/** Returns text such as "lines 4 and 9", or an empty string if there are no places. */
export function linesIn(places: SqlPlace[]): string {
  const lines = [...new Set(places.map(({ line }) => line))].sort((first, second) => first - second);
  if (lines.length > MOST_LINES_NAMED) return `${lines.length} other lines`;
  return lines.length === 0 ? '' : `${lines.length > 1 ? 'lines' : 'line'} ${listed(lines.map(String))}`;
}

/** The first few, and how many more there are. */
function fewOf(names: string[], noun: string): string[] {
  const more = names.length - MOST_NAMED;
  return more > 1 ? [...names.slice(0, MOST_NAMED), counted(more, `more ${noun}`)] : names;
}

function operationsIn(places: SqlPlace[]): string[] {
  return fewOf([...new Set(places.map(({ kind, line }) => `the ${kind} on line ${line}`))], 'operation');
}

function describeStage(stage: ReportedStage): string {
  const { name, share, slotMs, rowsRead, rowsWritten, spilledBytes } = stage;
  return joinedParts([
    name,
    share === undefined ? 'slot time unknown' : `${formatShare(share)} (${shown(slotMs, formatDuration)})`,
    isUnfinished(stage) ? 'unfinished' : !stage.movesRows && rowsIn({ rowsIn: rowsRead, rowsOut: rowsWritten }),
    !!spilledBytes && `${formatBytes(spilledBytes)} spilled`,
  ]);
}

function shareIn({ share, stages }: Heat): string {
  return shown(share, formatShare, stages.some((stage) => stage.share === undefined) ? 'at least ' : '');
}

function rowsIn({ rowsIn: before, rowsOut: after }: Pick<Heat, 'rowsIn' | 'rowsOut'>): string | false {
  return (
    (before ?? after) !== undefined &&
    `${shown(before, formatCount)} → ${shown(after, formatCount)} ${after === 1 ? 'row' : 'rows'}`
  );
}

function spillIn({ spilledBytes, stages }: Heat): string | false {
  const isPart = stages.some((stage) => stage.spilledBytes === undefined);
  return !!spilledBytes && `${isPart ? 'at least ' : ''}${formatBytes(spilledBytes)} spilled`;
}
