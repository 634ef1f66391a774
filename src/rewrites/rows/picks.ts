import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import type { Call, Subscript } from '../../syntax/tree';
import { tagsIn } from '../joins/templates';

/** An `ARRAY_AGG` of which only one element is read, as in `ARRAY_AGG(x ORDER BY ts LIMIT 1)[OFFSET(0)]`. */
export interface Picked {
  call: Call;
  element: Subscript;
  /** The element's position, counted from 0. */
  position: number;
}

export function picksIn(semantics: Semantics): Picked[] {
  return semantics.all('subscript').flatMap((element) => {
    const call = unparenthesized(element.operand);
    if (call.kind !== 'call' || call.name !== 'ARRAY_AGG' || call.over || call.args.length !== 1) return [];
    const [, word = '', number] =
      /^(?:(?:SAFE_)?(OFFSET|ORDINAL)\s*\(\s*)?(\d{1,3})\s*\)?$/i.exec(semantics.textOf(element.index)) ?? [];
    const position = Number(number) - (word.toUpperCase() === 'ORDINAL' ? 1 : 0);
    return position >= 0 && tagsIn(semantics, element).length === 0 ? { call, element, position } : [];
  });
}

/**
 * Whether a pick takes the first row in some order, even if its value is NULL. All such picks with the same order take the
 * same row.
 */
export function takesTopRow({ call, position }: Picked): boolean {
  return position === 0 && /^(RESPECT NULLS,)?ORDER BY(,LIMIT)?$/.test(call.modifiers.join());
}
