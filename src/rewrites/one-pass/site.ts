import type { Edit } from '../../syntax/edit';
import type { Range } from '../../syntax/range';
import type { Cte, Select } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';
import type { Loop } from './loops';
import type { Scan } from './scans';

/** Scans of one kind whose results meet in one place. Its range is the source of the second, which is the first repeat. */
export interface RepeatedScans extends Range {
  scans: [Scan, ...Scan[]];
  /** Those that the scans are, which go. */
  ctes: Cte[];
  /** The parts of the statement that are edited, besides the scans. */
  places: Range[];
  /** The loop that repeats them. There may then be only one. */
  loop?: Loop;
  /** Only of a union, which answers for its macros and for the tags in these ends of its filters. */
  tails?: Range[];
  /** Whether the scans do not aggregate, and their rows are collected for each key of a join. */
  isCollected?: boolean;
  merge(writer: Writer): { edits: Edit[]; assumes: string[] };
}

export function rangeOf([first, second = first]: [Scan, ...Scan[]]): Range {
  const node = second.scope.inputs[0]?.node ?? second.select;
  const { start, end } = node.kind === 'table' ? node.name : node;
  return { start, end };
}

/** Up to the end of its `FROM`. */
export function headOf(select: Select): Range {
  return { start: select.start, end: (select.from ?? select).end };
}
