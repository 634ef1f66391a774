import { isMergeable } from '../../semantics/functions';
import type { Semantics } from '../../semantics/semantics';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Call, Expression } from '../../syntax/tree';
import { sourceOf, type Pairing, type Side } from '../joins/pairing';
import { isFixedWith } from '../joins/templates';
import { boundsIn, type Bound } from './bounds';

/** An aggregate over a part of the span, such as `SUM(IF(b.day > a.day - 7, b.units, NULL))`. */
export interface Narrowed {
  bounds: Bound[];
  /**
   * An equivalent aggregate over only the rows of that part, at the same position. Any bounds left in it are true for those
   * rows.
   */
  call: Call;
  /** Whether it is a sum to which the other rows add 0. */
  addsZeros: boolean;
}

export function narrowedOf(semantics: Semantics, pairing: Pairing, side: Side, call: Call): Narrowed | undefined {
  if (!isMergeable(call) || !isFixedWith(semantics, pairing.join.node, call)) return undefined;
  const argument = unparenthesized(call.args[0] ?? call);
  const isCount = call.name === 'COUNTIF';
  const [condition, value, otherwise] = isCount ? [argument] : branchesOf(argument);
  const isOwn = (part: Expression): boolean => [side, 'constant'].includes(sourceOf(semantics, pairing, part));
  const terms = termsOf(condition, 'AND');
  const found = terms.filter((term) => !isOwn(term)).map((term) => boundsIn(semantics, pairing, side, term));
  if (found.length === 0 || found.some(({ length }) => length === 0)) return undefined;
  const [bounds, isFiltered] = [found.flat(), found.length < terms.length];
  if (!value) return { bounds, call: isFiltered ? call : rowCountAt(call), addsZeros: false };
  const rest = otherwise ? semantics.textOf(otherwise).toUpperCase() : 'NULL';
  const addsZeros = /^0(\.0*)?$/.test(rest) && call.name === 'SUM';
  // The condition stays if it tests more than the span, or if `0.0` may decide the type.
  const isKept = isFiltered || rest.includes('.');
  return isOwn(value) && (addsZeros || rest === 'NULL')
    ? { bounds, call: isKept ? call : { ...call, args: [value] }, addsZeros }
    : undefined;
}

/** The condition and the two results of an `IF`, or of a `CASE` with one `WHEN`. */
function branchesOf(value: Expression): Expression[] {
  if (value.kind === 'call') return value.name === 'IF' ? value.args : [];
  return value.kind === 'case' && !value.operand && value.conditions.length === 1 ? [...value.conditions, ...value.results] : [];
}

/** `COUNT(*)` in a call's place. */
export function rowCountAt(call: Call): Call {
  return { ...call, name: 'COUNT', args: [{ kind: 'star', start: call.start, end: call.start, except: [], replace: [] }] };
}
