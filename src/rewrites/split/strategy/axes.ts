import { spatialTestOf } from '../../../semantics/joins/spatial';
import type { Semantics } from '../../../semantics/semantics';
import type { Types } from '../../../semantics/types/inference';
import { inequalityIn, unparenthesized } from '../../../syntax/predicates';
import type { Expression } from '../../../syntax/tree';
import type { Writer } from '../../../syntax/writer';
import { scaleOfTest } from '../../bins/axis';
import { moved, positionsOf, type Positions } from '../../bins/positions';
import { rangeJoinsIn, valuesOf, type RangeTest } from '../../bins/ranges';
import { leadOf, numberIn } from '../../joins/band';
import { opposite, SIDES, sourceOf, type Pairing, type Side } from '../../joins/pairing';
import type { SafeText } from '../../joins/safe-text';
import { positionOf } from '../../joins/scale';

/** An order in which each row covers a span, and matches only rows of the other side whose span meets its own. */
export interface Axis {
  /** The conditions that imply this order. */
  terms: Expression[];
  /** The user's expressions that each side's spans are computed from, the main one first. */
  values: Record<Side, Expression[]>;
  /** The spans of an `interval` may have any length, so it is split by range only on request. */
  kind: 'band' | 'distance' | 'interval';
  isLatitude: boolean;
  /** A constant width is added to the side that is not `cut`, if possible. Throws a `TypeQuestion`. */
  spans(writer: Writer, safe: SafeText, cut: Side): Record<Side, Pick<Positions, 'low' | 'high'>> & { isTold: boolean };
}

/** A degree of latitude is 110,574 metres at the least, on the sphere or the spheroid. */
const METRES_IN_MICRODEGREE = 0.11;
/** About a metre, for rounding. */
const SLACK = 10;
/** More than from pole to pole. */
const FARTHEST = 2e8;

export function axesOf(semantics: Semantics, types: Types, pairing: Pairing): Axis[] {
  const tests = rangeJoinsIn(semantics, [pairing.scope]).find(({ join }) => join === pairing.join)?.tests ?? [];
  const axes = [
    ...pairing.terms.flatMap((term) => latitudeAxis(semantics, pairing, term) ?? []),
    ...tests.map((test) => valueAxis(semantics, types, test)),
  ];
  return axes.sort((first, second) => Number(first.kind === 'interval') - Number(second.kind === 'interval'));
}

function valueAxis(semantics: Semantics, types: Types, test: RangeTest): Axis {
  const { band, spans, limits } = test;
  const values = { left: valuesOf(spans.left), right: valuesOf(spans.right) };
  // Such as `a.x BETWEEN b.x - @width AND b.x * 1.1`, whose width the SQL does not spell out.
  const isAroundOneColumn = (side: Side): boolean =>
    new Set(values[side].flatMap((value) => semantics.columnsIn(value)).map(({ path }) => semantics.signatureOf(path))).size ===
    1;
  const isClosed = limits.every(({ small, large }) => !small.isOpen && !large.isOpen);
  return {
    terms: limits.map(({ term }) => term),
    values: band ? { left: [band.left, ...values.left], right: [band.right, ...values.right] } : values,
    kind: band || (isClosed && SIDES.every(isAroundOneColumn)) ? 'band' : 'interval',
    isLatitude: false,
    spans(writer, safe, cut) {
      const scale = scaleOfTest(semantics, types, test);
      const [tools, other, { isTold }] = [{ semantics, writer, safe, scale }, opposite(cut), scale];
      const [behind = NaN, ahead = NaN] =
        band && scale.name !== 'NUMBER' ? [other, cut].map((side) => leadOf(semantics, band.leads[side], scale)) : [];
      if (!band || Number.isNaN(behind + ahead))
        return { left: positionsOf(tools, spans.left), right: positionsOf(tools, spans.right), isTold };
      const spanOn = (side: Side): Pick<Positions, 'low' | 'high'> => {
        const position = positionOf(writer, scale, safe.of(band[side], scale.name));
        return {
          low: moved(tools, position, side === cut ? 0 : -behind),
          high: moved(tools, position, side === cut ? 0 : ahead),
        };
      };
      return { left: spanOn('left'), right: spanOn('right'), isTold };
    },
  };
}

/** Latitude does not wrap around, so the antimeridian and the poles need no care. An empty shape has no box, and matches nothing. */
function latitudeAxis(semantics: Semantics, pairing: Pairing, term: Expression): Axis | undefined {
  const { shapes = [], distance, metres = 1 } = nearnessIn(semantics, term) ?? {};
  const sources = shapes.map((shape) => sourceOf(semantics, pairing, shape));
  const [first, second] = sources[0] === 'right' ? shapes.toReversed() : shapes;
  const owner = distance ? sourceOf(semantics, pairing, distance) : 'constant';
  // Shapes whose side is unsure are kept, so that the refusal can name them.
  const isAcross = sources.includes('unsure') || SIDES.every((side) => sources.includes(side));
  if (!first || !second || !isAcross || owner === 'mixed' || owner === 'unsure') return undefined;
  const valuesOn = (side: Side): Expression[] => [
    side === 'left' ? first : second,
    ...(distance && owner === side ? [distance] : []),
  ];
  return {
    terms: [term],
    values: { left: valuesOn('left'), right: valuesOn('right') },
    kind: distance ? 'distance' : 'interval',
    isLatitude: true,
    spans({ sql }, safe, cut) {
      const length = distance ? numberIn(semantics, distance) : 0;
      const unit = Number((METRES_IN_MICRODEGREE / metres).toPrecision(6));
      const reach =
        distance && length === undefined
          ? sql`SAFE_CAST(LEAST(GREATEST(IEEE_DIVIDE(${safe.of(distance, 'NUMBER')}, ${unit}), 0), ${FARTHEST}) + ${SLACK} AS INT64)`
          : Math.ceil(Math.min(Math.max((length ?? 0) / unit, 0), FARTHEST)) + SLACK;
      const spanOn = (side: Side): Pick<Positions, 'low' | 'high'> => {
        const edge = (field: string, sign: string): string =>
          sql`CAST(ST_BOUNDINGBOX(${safe.of(side === 'left' ? first : second)}).${field} * ${'1e6'} AS INT64)` +
          (side === (owner === 'constant' ? opposite(cut) : owner) ? ` ${sign} ${reach}` : '');
        return { low: edge('ymin', '-'), high: edge('ymax', '+') };
      };
      return { left: spanOn('left'), right: spanOn('right'), isTold: false };
    },
  };
}

/** Finds two shapes that must intersect or lie within `distance`. `metres` is the length of one unit of that distance. */
function nearnessIn(
  semantics: Semantics,
  term: Expression,
): { shapes: Expression[]; distance?: Expression; metres?: number } | undefined {
  const test = unparenthesized(term);
  // Two empty shapes may be equal.
  if (test.kind === 'call') return test.name === 'ST_EQUALS' ? undefined : spatialTestOf(test);
  const { small: near, large: distance } =
    test.kind === 'between' && !test.negated ? { small: test.operand, large: test.high } : (inequalityIn(test) ?? {});
  const measure = near && unparenthesized(near);
  const isScaled = measure?.kind === 'binary' && /^[*/]$/.test(measure.operator);
  const call = isScaled ? unparenthesized(measure.left) : measure;
  const metres = isScaled ? (numberIn(semantics, measure.right) ?? 0) ** (measure.operator === '/' ? 1 : -1) : 1;
  return call?.kind === 'call' && call.name === 'ST_DISTANCE' && metres > 0 && metres < Infinity
    ? { shapes: call.args.slice(0, 2), distance, metres }
    : undefined;
}
