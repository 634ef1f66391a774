import { formatCount, listed } from '../../../format/figures';
import type { RewriteName } from '../../../rewrites';
import { sitesFrom } from '../../../rewrites/attempts';
import { isSameSource } from '../../../rewrites/self-join/twins';
import { grainOf, isFolded } from '../../../semantics/grouping';
import { columnKeyOf, comparisonsBetween, partnersOf, type Comparison } from '../../../semantics/joins/comparisons';
import { startOf } from '../../../semantics/joins/sites';
import type { Input } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { hasOneRowFor } from '../../analysis/builders';
import { sidesBySize } from '../../analysis/scale';
import { largestTableOf, MANY_ROWS } from '../../analysis/sizes';
import { volumeOf } from '../../analysis/volume';
import { pairsNeighbours, type SpatialJoin } from '../spatial-join';
import { nameOf, namesOf, type Cause, type Suspect } from './cause';

/** A spatial join that BigQuery optimizes. */
export function neighboursOf(semantics: Semantics, spatial: SpatialJoin): Cause | undefined {
  if (!pairsNeighbours(semantics, spatial)) return undefined;
  return {
    harm: `Each row of ${nameOf(semantics, spatial.left)} is paired with all of its neighbours in ${nameOf(semantics, spatial.right)}. BigQuery finds them quickly, but the output grows with the square of the density, and can spill.`,
    advice: 'If all those pairs are needed, split the join.',
  };
}

/** A join with a key that many rows of both sides share. */
export function fanOutOf(semantics: Semantics, { join, second }: Suspect, spatial?: SpatialJoin): Cause | undefined {
  const lastRun = semantics.context.fanOuts?.get(startOf(join));
  // Sizes alone prove nothing here: the key is often a grid cell, which keeps the pairs few.
  if (lastRun && spatial)
    return {
      harm: `BigQuery joins ${nameOf(semantics, spatial.left)} and ${nameOf(semantics, second)} on the equality, with no spatial join, and only then tests each pair. ${lastRun}`,
      advice: 'Split the join.',
    };
  if (!lastRun && !largestTableOf(semantics, [second])) return undefined;
  for (const first of partnersOf(semantics, join, second)) {
    const [suspect, comparisons] = [{ join, first, second }, comparisonsBetween(semantics, first, second)];
    const cause = rangeBesideKey(semantics, suspect, comparisons, lastRun) ?? pairsOfKey(semantics, suspect, comparisons);
    if (cause && (lastRun || !matchesOneRow(semantics, suspect, comparisons))) return cause;
  }
  return undefined;
}

/** A key that is unique on either side gives no more pairs than the other side has rows. */
function matchesOneRow(semantics: Semantics, suspect: Suspect, comparisons: Comparison[]): boolean {
  const equalities = comparisons.filter(({ operator }) => operator === '=');
  const shared = suspect.join.using.map(({ name }) => name.key);
  return (['first', 'second'] as const).some((side) =>
    hasOneRowFor(semantics, suspect[side], [...shared, ...equalities.map((each) => columnKeyOf(semantics, each[side]))]),
  );
}

function rangeBesideKey(semantics: Semantics, suspect: Suspect, comparisons: Comparison[], lastRun?: string): Cause | undefined {
  const { join, first, second } = suspect;
  const directions = directionsOf(comparisons);
  if (directions.size === 0) return undefined;
  const tables = [first, second].map((input) => largestTableOf(semantics, [input]));
  const counts = tables.map((table) => table?.metadata?.rows);
  const causeWith = (scale: string): Cause => ({
    harm: `BigQuery pairs all rows of ${namesOf(semantics, suspect)} that share a key, and only then tests the range. ${scale}`,
    advice: join.scope.node.kind === 'select' ? 'If it spills, split the join.' : 'If it spills, change fewer rows at a time.',
  });
  if (lastRun) return causeWith(lastRun);
  if (counts.every((rows = 0) => rows >= MANY_ROWS))
    return causeWith(`The tables have ${listed(counts.map((rows = 0) => formatCount(rows)))} rows.`);
  if (counts.some((rows = Infinity) => rows < MANY_ROWS)) return undefined;
  // Without counts, only these shapes are known to pair each row with a key's whole history in vain.
  const withWork = (cause: Cause): Cause => ({
    ...cause,
    work: { measure: 'rows', inputs: sidesBySize(semantics, [first], [second])[0].inputs },
  });
  const fits = (name: RewriteName): boolean => sitesFrom(semantics, startOf(join), [name], false).length > 0;
  if (directions.size === 1)
    return fits('as-of') ? withWork({ ...causeWith('Only the nearest of those rows is kept.'), rewrites: ['as-of'] }) : undefined;
  if (isSameSource(first, second) && fits('rolling-window'))
    return withWork({ ...causeWith('The rows in each span are then totalled.'), rewrites: ['rolling-window'] });
  const earlier = earlierSpanOf(semantics, suspect);
  if (earlier)
    return withWork({
      ...causeWith(`Its matches multiply those of ${nameOf(semantics, earlier)} before they are grouped.`),
      advice: 'Group each of them by its period first, and join on that.',
      rewrites: ['aggregate-first'],
    });
  // A lookup of the version in force has few rows for a key. Rows that are totalled in a period have many.
  const { evidence } =
    (isFolded(semantics, second) && isPointOf(semantics, comparisons) && volumeOf(semantics, join.scope, [second])) || {};
  return evidence ? { ...causeWith(evidence), rewrites: ['bins'], isMinor: true } : undefined;
}

/** Whether one value of the second input is compared with both ends of a period. */
function isPointOf(semantics: Semantics, comparisons: Comparison[]): boolean {
  return (
    new Set(comparisons.flatMap(({ operator, second }) => (operator === '=' ? [] : semantics.signatureOf(second)))).size === 1
  );
}

/** An input that the join just before this one brings to the same rows by a range, in a query that aggregates both. */
function earlierSpanOf(semantics: Semantics, { join: { scope }, first, second }: Suspect): Input | undefined {
  const earlier = scope.inputs[second.index - 1];
  if (!earlier || earlier === first) return undefined;
  const areFolded = [earlier, second].every((input) => isFolded(semantics, input));
  return areFolded && directionsOf(comparisonsBetween(semantics, first, earlier)).size > 1 ? earlier : undefined;
}

function directionsOf(comparisons: Comparison[]): Set<string> {
  return new Set(comparisons.flatMap(({ operator }) => (operator === '=' ? [] : operator.charAt(0))));
}

/** A table joined to itself on the same columns. To read another column of both sides makes sense only if a key has several rows. */
function pairsOfKey(semantics: Semantics, { join, first, second }: Suspect, comparisons: Comparison[]): Cause | undefined {
  const select = join.scope.node;
  // Pairs that are returned as they are cannot be fewer.
  if (!isSameSource(first, second) || select.kind !== 'select' || !grainOf(semantics, select)) return undefined;
  const keys = [
    ...join.using.map(({ name }) => name.key),
    ...comparisons.map(({ operator, first: one, second: other }) =>
      operator === '=' && columnKeyOf(semantics, one) === columnKeyOf(semantics, other) ? columnKeyOf(semantics, one) : undefined,
    ),
  ];
  if (keys.length === 0 || keys.includes(undefined)) return undefined;
  // Sides that are filtered apart may each have one row for a key.
  const [filters, otherFilters] = [first, second].map((input) =>
    semantics
      .conditionsOn(input)
      .flatMap(({ node }) => (semantics.ownersIn(node).size === 1 ? semantics.signatureOf(node, () => '') : []))
      .sort()
      .join(),
  );
  const isReadTwice = semantics
    .usesOf(first)
    .some(({ name, owner }) => owner.certain && !keys.includes(name.key) && semantics.usesOfColumn(second, name.key).length > 0);
  const { evidence } = (filters === otherFilters && isReadTwice && volumeOf(semantics, join.scope, [first])) || {};
  if (!evidence) return undefined;
  const text = comparisons.find(({ first: key }) => semantics.types.of(key)?.name === 'STRING')?.first;
  return {
    harm: `${nameOf(semantics, first)} is joined to itself on a key that repeats, so the pairs grow with the square of a key's rows. ${evidence}`,
    advice: 'Reduce each side to the distinct values that you need first, or split the join.',
    rewrites: ['aggregate-first', 'semi-join'],
    alternative: text && `Every pair carries the string ${semantics.quote(text)}, so map long keys to \`INT64\` first.`,
  };
}
