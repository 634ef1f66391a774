import type { Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { SIDES } from '../joins/pairing';
import { scaleOf, type Scale } from '../joins/scale';
import { refuse } from '../refusal';
import type { RangeTest, Span } from './ranges';

/** The one scale of all that a test compares. */
export function scaleOfTest(semantics: Semantics, types: Types, test: RangeTest): Scale {
  const [scale, other] = scalesOfTest(semantics, types, test);
  return scale === other ? scale : refuseMixed();
}

/**
 * The scale of the limits from the left side, and of those from the right. They differ in `a.ts >= b.start AND DATE(a.ts) <=
 * b.last_day`, where both count microseconds from 1970 and so still describe one axis.
 */
export function scalesOfTest(semantics: Semantics, types: Types, { limits, band, spans }: RangeTest): [Scale, Scale] {
  const groups = limits.map(({ small, large, compared }) => [small.node, large.node, ...compared]);
  const ranges = limits.flatMap(({ small, large }) => [small, large]).flatMap(({ node, bound }) => (bound ? node : []));
  const scale = scaleOf(semantics, types, [...groups.flat(), ...(band ? [band.left, band.right] : [])], ranges);
  const isOneValue = ({ low, high }: Span): boolean =>
    low.others.length + high.others.length === 0 && semantics.signatureOf(low.node) === semantics.signatureOf(high.node);
  if (band ?? SIDES.some((side) => isOneValue(spans[side]))) return [scale, scale];
  const apart = groups.map((values) => scaleOf(semantics, types, values, ranges)).map(widened);
  if (apart.every(({ name }) => name === widened(scale).name)) return [scale, scale];
  const [first, second, third] = apart;
  return first && second && !third && apart.every(({ name }) => name === 'DATETIME' || name === 'TIMESTAMP')
    ? [first, second]
    : refuseMixed();
}

function widened(scale: Scale): Scale {
  return { ...scale, name: scale.name === 'INT64' ? 'NUMBER' : scale.name === 'DATE' ? 'DATETIME' : scale.name };
}

function refuseMixed(): never {
  refuse('unsupported-type', 'The comparisons have different types, so they do not describe one range.');
}
