import { spatialTestOf, type SpatialTest } from '../../semantics/joins/spatial';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { assertedBy, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';
import { refuse } from '../refusal';
import type { Benefit } from '../rewrite';
import { numberIn } from './band';
import { equalitiesOf } from './keys';
import { pairingsIn, sourceOf, type Pairing } from './pairing';
import { pairsOf, whyPairsAreFew } from './sizes';

export interface SpatialJoin extends Pairing, SpatialTest {
  term: Expression;
  /** The term without an `IS TRUE`. */
  test: Expression;
}

/** Of several tests in one join, one that BigQuery can index comes first. */
export function spatialJoinsIn(semantics: Semantics, selects?: SelectScope[]): SpatialJoin[] {
  return pairingsIn(semantics, selects).flatMap((pairing) => {
    const found = pairing.terms.flatMap((term) => {
      const test = assertedBy(semantics.script.text, term);
      const spatial = spatialTestOf(test);
      const sources = spatial?.shapes.map((shape) => sourceOf(semantics, pairing, shape)) ?? [];
      const isAcross =
        sources.length === 2 && !sources.includes('constant') && (sources[0] !== sources[1] || sources[0] === 'unsure');
      return spatial && isAcross ? { ...pairing, ...spatial, term, test } : [];
    });
    return found.find((site) => !varies(semantics, site)) ?? found.slice(0, 1);
  });
}

export function varies(semantics: Semantics, site: SpatialJoin): boolean {
  return site.distance !== undefined && sourceOf(semantics, site, site.distance) !== 'constant';
}

/** `ST_DWITHIN` of some shapes, at the largest value of a distance that varies. */
export function testWithin(semantics: Semantics, { sql }: Writer, { distance, test }: SpatialJoin, shapes: string[]): string {
  const largest = distance ? largestOf(semantics, distance) : Infinity;
  if (!Number.isFinite(largest))
    refuse(
      'query-shape',
      `BigQuery uses a spatial index only for a constant distance, and ${semantics.quote(distance ?? test)} varies with no upper limit in the SQL. Wrap it in a \`LEAST\` with its largest value.`,
    );
  return sql`ST_DWITHIN(${shapes.join(', ')}, ${Math.max(largest, 0)})`;
}

/** Infinity where the SQL sets no limit. No pair is within a distance of NULL. */
function largestOf(semantics: Semantics, expression: Expression): number {
  const value = unparenthesized(expression);
  const of = (parts: Expression[]): number[] => parts.map((part) => largestOf(semantics, part));
  if (value.kind === 'case') return Math.max(...of(value.results));
  if (value.kind === 'binary' && value.operator === '*') {
    const [left = NaN, right = NaN] = [value.left, value.right].map((part) => numberIn(semantics, part));
    const [factor, other] = left > 0 ? [left, value.right] : [right, value.left];
    // Rounded up, as a `NUMERIC` product is exact where this one is not.
    if (factor > 0) return Math.ceil(factor * largestOf(semantics, other));
  }
  if (value.kind !== 'call') return numberIn(semantics, value) ?? (/^null$/i.test(semantics.textOf(value)) ? 0 : Infinity);
  if (value.name === 'LEAST') return Math.min(...of(value.args));
  if (value.name === 'IF') return Math.max(...of(value.args.slice(1)));
  return /^(IFNULL|COALESCE|GREATEST)$/.test(value.name) ? Math.max(...of(value.args)) : Infinity;
}

export function spatialBenefitOf(semantics: Semantics, site: SpatialJoin, why: string): Benefit {
  return {
    why,
    unless: 'It gains nothing if one side has only a few dozen shapes.',
    pairs: pairsOf(semantics, site, 3),
    whyNoGain:
      equalitiesOf(semantics, site).length > 0
        ? 'BigQuery already joins on the equality, and compares only the shapes that have the same key.'
        : whyPairsAreFew(semantics, site),
  };
}
