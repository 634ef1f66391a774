import { columnKeyOf } from '../../semantics/joins/comparisons';
import { columnOf, soleOwner } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { equalitiesOf } from '../joins/keys';
import type { Limit } from '../joins/limits';
import type { Scale } from '../joins/scale';
import { pairsOf, whyPairsAreFew } from '../joins/sizes';
import type { Benefit } from '../rewrite';
import type { RangeJoin, RangeTest } from './ranges';

export function benefitOf(semantics: Semantics, site: RangeJoin, test: RangeTest, scale: Scale, cost: string): Benefit {
  const hasKey = equalitiesOf(semantics, site).length + site.join.using.length > 0;
  return {
    why: `BigQuery can now hash the join on a bin, so a row is compared only with nearby rows, not with ${hasKey ? 'every row that has its key' : 'every row of the other side'}.`,
    unless:
      (hasKey
        ? 'It is slower if a key has only a few dozen rows on one side, because there is little to skip.'
        : 'It gains nothing if one side has only a few dozen rows, or if most pairs match.') + cost,
    pairs: pairsOf(semantics, site, 3),
    whyNoGain: hasOwnBins(semantics, site)
      ? 'The join already has an equality on generated bins.'
      : (whyPairsAreFew(semantics, site) ?? whyNoRange(semantics, test, scale)),
  };
}

/** Whether a key is an element of a `GENERATE_ARRAY` of a row's own values, as in a join that was binned by hand. */
function hasOwnBins(semantics: Semantics, site: RangeJoin): boolean {
  const isBin = (value: Expression | undefined): boolean => {
    const use = value && semantics.useOf(value);
    const input = use?.kind === 'column' || use?.kind === 'row' ? soleOwner(use.owner) : undefined;
    const array = input?.array && unparenthesized(input.array);
    if (array) return array.kind === 'call' && array.name.startsWith('GENERATE_') && semantics.columnsIn(array).length > 0;
    const [earlier] = (use && input?.query && columnOf(input.shape, use.name.key)?.expressions) ?? [];
    // A recursive CTE leads forward again.
    return earlier !== undefined && value !== undefined && (earlier.start < value.start || !input?.cte) && isBin(earlier);
  };
  return equalitiesOf(semantics, site).some(({ left, right }) => isBin(left) || isBin(right));
}

/** `a.price < b.price AND a.size > b.size` has the form of one interval within another. */
function whyNoRange(semantics: Semantics, { limits, spans, band }: RangeTest, { name }: Scale): string | undefined {
  const isLikeForLike = ({ small, large }: Limit): boolean =>
    columnKeyOf(semantics, small.node) !== undefined && columnKeyOf(semantics, small.node) === columnKeyOf(semantics, large.node);
  const mayBeUnrelated =
    !band && !spans.left.isPoint && !spans.right.isPoint && limits.length === 2 && (name === 'INT64' || name === 'NUMBER');
  return mayBeUnrelated && limits.some(isLikeForLike)
    ? 'The two comparisons may be on unrelated columns. Bins help only if the columns are the two ends of one range.'
    : undefined;
}
