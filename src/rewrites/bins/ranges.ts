import type { Semantics } from '../../semantics/semantics';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { bandOf, type Band } from '../joins/band';
import { limitsOf, type Distance, type Limit, type Value } from '../joins/limits';
import { opposite, pairingsIn, searchOfJoins, sourceOf, type Pairing, type Side } from '../joins/pairing';
import { rangeLimitsOf } from './range-type';

/** One end of the span that a row covers. */
export interface End extends Value {
  /** How far the span reaches past the value. */
  reach?: Distance;
  /** Whether a pair can pass though the value is NULL, because the value that it is compared with is open. */
  facesOpenEnd: boolean;
  /** Further values that the end can be, one for each other branch of an `OR`. The farthest counts. */
  others: Expression[];
  /** Conditions on its own side under which the span has no such end, as in `x < hi OR is_current`. */
  openIf: Expression[];
}

/** A row matches only rows of the other side whose span meets its own. */
export interface Span {
  low: End;
  high: End;
  isPoint: boolean;
}

/** Two limits that face each other, or two in each branch of an `OR`. */
export interface RangeTest {
  limits: Limit[];
  spans: Record<Side, Span>;
  band?: Band;
}

export interface RangeJoin extends Pairing {
  /** The likeliest to leave few pairs comes first. There is none where the join is on an order that bins cannot use. */
  tests: RangeTest[];
}

/** At most this many limits are tried in pairs. */
const MOST_LIMITS = 8;

export const rangeJoinsIn = searchOfJoins((semantics, scope): RangeJoin[] =>
  pairingsIn(semantics, [scope]).flatMap((pairing) => {
    const limits = [
      ...limitsOf(semantics, pairing),
      ...pairing.terms.flatMap((term) => [
        ...waivedLimitsOf(semantics, pairing, term),
        ...rangeLimitsOf(semantics, pairing, term),
      ]),
    ];
    const from = (side: Side): Limit[] => limits.filter(({ small }) => small.side === side).slice(0, MOST_LIMITS);
    const tests = from('left').flatMap((first) =>
      from('right').flatMap((second) => testOf(semantics, pairing, first, second) ?? []),
    );
    if (tests.length === 0) tests.push(...pairing.terms.flatMap((term) => hullOf(semantics, pairing, term) ?? []));
    const isOrdered = limits.length > 0 || unplacedOrderIn(semantics, pairing) !== undefined;
    return tests.length > 0 || isOrdered ? { ...pairing, tests: tests.sort((one, other) => rankOf(one) - rankOf(other)) } : [];
  }),
);

/** A limit that conditions on one side can waive. */
type WaivedLimit = Limit & { waivers?: { side: Side; conditions: Expression[] } };

/** Reads a limit such as `x < hi OR is_current`. A limit waived only by `IS NULL` is already among the plain limits. */
function waivedLimitsOf(semantics: Semantics, pairing: Pairing, term: Expression): WaivedLimit[] {
  const branches = termsOf(term, 'OR');
  const [test, another] =
    branches.length > 1 ? branches.filter((branch) => sourceOf(semantics, pairing, branch) === 'mixed') : [];
  const conditions = branches.filter((branch) => branch !== test);
  const [side, otherSide] =
    test && !another ? new Set(conditions.map((condition) => sourceOf(semantics, pairing, condition))) : [];
  const limits = test && (side === 'left' || side === 'right') && !otherSide ? limitsOf(semantics, pairing, [test]) : [];
  if ((side !== 'left' && side !== 'right') || limits.length !== 1 || limitsOf(semantics, pairing, [term]).length > 0) return [];
  return limits.flatMap((limit) => (limit.distance ? [] : { ...limit, term, waivers: { side, conditions } }));
}

/** A comparison by order of two values that could each be either side's. */
export function unplacedOrderIn(semantics: Semantics, pairing: Pairing): Expression | undefined {
  const isUnplaced = (value: Expression): boolean => sourceOf(semantics, pairing, value) === 'unsure';
  return pairing.terms
    .map(unparenthesized)
    .find((test) =>
      test.kind === 'between'
        ? [test.operand, test.low].every(isUnplaced)
        : test.kind === 'binary' && /^[<>]=?$/.test(test.operator) && [test.left, test.right].every(isUnplaced),
    );
}

function rankOf({ band, spans, limits }: RangeTest): number {
  const isInferred = limits.some(({ small, large }) => small.isSideInferred || large.isSideInferred);
  return (band ? 0 : spans.left.isPoint || spans.right.isPoint ? 1 : 2) + (isInferred ? 3 : 0);
}

/** `first` has its small value on the left, and `second` on the right. */
function testOf(semantics: Semantics, pairing: Pairing, first: WaivedLimit, second: WaivedLimit): RangeTest | undefined {
  const isSame = (one: Value, other: Value): boolean =>
    !one.bound && !other.bound && semantics.signatureOf(one.node) === semantics.signatureOf(other.node);
  const isSingle = { left: isSame(first.small, second.large), right: isSame(second.small, first.large) };
  const band = (first.waivers ?? second.waivers) ? undefined : bandOf(semantics, first, second);
  const owners = [first, second].map(({ distance }) => distance && sourceOf(semantics, pairing, distance.amount));
  const widened =
    owners.find((owner) => owner === 'left' || owner === 'right') ??
    (isSingle.left === isSingle.right ? opposite(pairing.kept[0] ?? 'left') : isSingle.left ? 'right' : 'left');
  const endOf = (limit: WaivedLimit, value: Value): End => {
    const { small, large, distance, waivers } = limit;
    const owner = owners[limit === first ? 0 : 1];
    const reach = (owner === 'constant' ? widened : owner) === value.side ? distance : undefined;
    const openIf = waivers?.side === value.side ? waivers.conditions : [];
    const facesOpenEnd = (value === small ? large : small).isOpen || waivers?.side === opposite(value.side);
    return { ...value, reach, others: [], openIf, facesOpenEnd };
  };
  const spanOf = (low: End, high: End): Span => {
    const ends = [low, high];
    // Where one end is strict, the value is not NULL, and so is open at neither.
    const isClosed = ends.some(({ isOpen, facesOpenEnd }) => !isOpen && !facesOpenEnd) || ends.every(({ isOpen }) => !isOpen);
    return {
      low,
      high,
      isPoint: isSingle[low.side] && isClosed && ends.every(({ reach, openIf }) => !reach && openIf.length === 0),
    };
  };
  return {
    limits: [first, second],
    band,
    spans: {
      left: spanOf(endOf(first, first.small), endOf(second, second.large)),
      right: spanOf(endOf(second, second.small), endOf(first, first.large)),
    },
  };
}

/** `a.start BETWEEN b.start AND b.end OR b.start BETWEEN a.start AND a.end`: spans that take in the limits of every branch. */
function hullOf(semantics: Semantics, pairing: Pairing, term: Expression): RangeTest | undefined {
  const branches = termsOf(term, 'OR');
  const byBranch =
    branches.length > 1 && branches.length <= MOST_LIMITS ? branches.map((branch) => limitsOf(semantics, pairing, [branch])) : [];
  const isPlain = ({ small, large, distance }: Limit): boolean => !distance && !small.isOpen && !large.isOpen;
  const from = (side: Side): Limit[] =>
    byBranch.flatMap((limits) => limits.find((limit) => limit.small.side === side && isPlain(limit)) ?? []);
  const limits = { left: from('left'), right: from('right') };
  if (limits.left.length < branches.length || limits.right.length < branches.length) return undefined;
  const endOf = (values: Value[]): End => {
    const [value, ...others] = new Map(values.map((each) => [semantics.signatureOf(each.node), each])).values();
    return { ...(value as Value), facesOpenEnd: false, openIf: [], others: others.map(({ node }) => node) };
  };
  const spanOn = (side: Side): Span => {
    const [low, high] = [endOf(limits[side].map(({ small }) => small)), endOf(limits[opposite(side)].map(({ large }) => large))];
    const isPoint =
      low.others.length + high.others.length === 0 && semantics.signatureOf(low.node) === semantics.signatureOf(high.node);
    return { low, high, isPoint };
  };
  const spans = { left: spanOn('left'), right: spanOn('right') };
  // More than two values of a side are separate ranges, and most of what lies between them matches nothing.
  const isOneRange = (span: Span): boolean => new Set(valuesOf(span).map((value) => semantics.signatureOf(value))).size <= 2;
  return Object.values(spans).every(isOneRange) ? { limits: [...limits.left, ...limits.right], spans } : undefined;
}

/** The user's expressions that a span is computed from. */
export function valuesOf({ low, high }: Span): Expression[] {
  return [low, high].flatMap(({ node, reach, others, openIf }) => [node, reach?.amount ?? [], others, openIf].flat());
}
