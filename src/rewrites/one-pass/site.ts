import type { Edit } from '../../syntax/edit';
import type { Range } from '../../syntax/range';
import type { Cte, Select } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';
import type { Loop } from './loops';
import type { Scan } from './scans';

/**
 * Scans of one kind whose results are combined in one place. The site's range is the second scan's source, which is the first
 * repeated read.
 */
export interface RepeatedScans extends Range {
  scans: [Scan, ...Scan[]];
  /** The CTEs that consist of these scans. The rewrite removes them. */
  ctes: Cte[];
  /** The parts of the statement that are edited, besides the scans. */
  places: Range[];
  /** The loop that repeats the scans. With a loop, there may be only one scan. */
  loop?: Loop;
  /** The `{% if %}` endings of the filters. Set only for a union, which checks these tags and its macros itself. */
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

/** Returns the range of a `SELECT` up to the end of its `FROM`. */
export function headOf(select: Select): Range {
  return { start: select.start, end: (select.from ?? select).end };
}
