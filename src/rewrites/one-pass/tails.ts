import { hidesNothing, type Semantics } from '../../semantics/semantics';
import { contains, startingIn, type Range } from '../../syntax/range';
import { strayTagsIn } from '../../syntax/template/branches';
import { addsFilter, setsVariable } from '../joins/templates';
import type { Loop } from './loops';
import type { Scan } from './scans';

/** A scan whose `terms` are only those before the `tail`. */
export interface TailedScan extends Scan {
  /** The end of its filter from the first `{% if %}` on, as in an incremental model. It can only be kept whole. */
  tail?: Range;
}

/** `extent` is the query with the tags at its end. Returns undefined if it has tags that do not form a tail. */
export function withTail(semantics: Semantics, scan: Scan, extent: Range, loop?: Loop): TailedScan | undefined {
  const { from, groupBy, having } = scan.select;
  const tags = startingIn(semantics.script.tags, extent, ({ start }) => start).filter(
    (tag) => !semantics.textOf(tag).startsWith('{#'),
  );
  const [first] = tags;
  if (!first || !from) return scan;
  const text = semantics.textOf({ start: first.start, end: groupBy?.start ?? extent.end }).trimEnd();
  const tail = { start: first.start, end: first.start + text.length };
  const terms = scan.terms.filter(({ start }) => start < tail.start);
  const opensWith = semantics.textOf(semantics.tokenAt(tail.start)).toUpperCase();
  const onlyFilters = (tag: string): boolean => (hidesNothing(tag) || addsFilter(tag)) && !setsVariable(tag);
  const isKept =
    semantics.tokenAt(tail.start, -1).end === (terms.at(-1) ?? from).end &&
    opensWith === (terms.length > 0 ? 'AND' : 'WHERE') &&
    (groupBy ?? !having) &&
    tags.every((tag) => contains(tail, tag) && onlyFilters(semantics.textOf(tag))) &&
    !loop?.varies(text) &&
    strayTagsIn(text).length === 0;
  return isKept ? { ...scan, terms, tail } : undefined;
}

/** Returns the same text for scans that can share one tail. A tail keeps the aliases of its own query. */
export function spellingOfTail(semantics: Semantics, { select, tail }: TailedScan): string {
  return tail
    ? JSON.stringify([select.from ?? select, tail].map((part) => semantics.textOf(part).replace(/\s*\n\s*/g, '\n')))
    : '';
}
