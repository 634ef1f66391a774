import { addTo, groupedBy, memoized, weaklyMemoized } from '../../../format/collections';
import { DisjointSets } from '../../../format/disjoint-sets';
import { reducesWithin, reductionsOf } from '../../../semantics/grouping';
import { nullingJoin, preserves, sideOf } from '../../../semantics/scope/conditions';
import type { Input, Scope, ScopedJoin } from '../../../semantics/scope/model';
import { areSameType, isUncollated } from '../../../semantics/types/type';
import { firstFrom } from '../../../syntax/range';
import { isComparableAsText } from '../../joins/keys';
import type { Block } from '../analysis/block';
import { allKeysOf, equalitiesOf, listedKeysOf, testOfAllKeys, type Equality, type Key } from '../analysis/equalities';
import type { Strategy } from './strategy';

/** Keys that equalities tie together, one for each input that has one. */
type Family = Map<Input, Key>;

/** The best way to bucket both sides of a join by their keys, if there is one. */
export function byKey(block: Block, join: ScopedJoin): Strategy | undefined {
  return choiceIn(block)(join);
}

/** The analysis of each family is shared by all the joins of its block. */
const choiceIn = memoized((block: Block): ((join: ScopedJoin) => Strategy | undefined) => {
  const { semantics, select, scope } = block;
  const equalities = equalitiesOf(block, scope);
  const reductions = reductionsOf(semantics, select);
  const isValid = weaklyMemoized(partitionTest(scope, equalities));
  const isHashable = (family: Family): boolean => {
    const types = [...family.values()].map(({ type }) => type);
    return isComparableAsText(types[0]) && areSameType(types) && isUncollated(types[0]);
  };
  const holdsGroups = (family: Family): boolean => {
    const signatures = [...family.values()].filter(({ input }) => !nullingJoin(input)).map(({ signature }) => signature);
    return reductions.doubtful.length === 0 && reducesWithin(semantics, select, reductions, signatures);
  };
  const merit = weaklyMemoized((family: Family): number => Number(isHashable(family)) * 2 + Number(holdsGroups(family)));
  const families = familiesOf(equalities);
  const ranked = families.toSorted((first, second) => merit(second) - merit(first) || second.size - first.size);

  const strategyOf = weaklyMemoized((best: Family): Strategy => {
    // More keys spread the rows better: a date alone would leave most chunks empty.
    const bucketed = [...best.keys()].sort((first, second) => first.index - second.index);
    const chosen = families
      .filter((family) => family.size >= best.size && bucketed.every((input) => family.has(input)) && isValid(family))
      .map((family): Family => new Map(bucketed.map((input) => [input, family.get(input) as Key])))
      .filter((family) => isValid(family) && merit(family) === merit(best));
    const distinct = [
      ...new Map(chosen.map((family) => [bucketed.map((input) => family.get(input)?.signature).join(), family])).values(),
    ];
    const keys = new Map(bucketed.map((input) => [input, distinct.flatMap((family) => family.get(input) ?? [])]));
    return { buckets: isHashable(best) ? 'hash' : 'lookup', bucketed, keys, holdsGroups: holdsGroups(best) };
  });
  return ({ start, middle, end }) => {
    const best = ranked.find(
      (family) => hasAnyIn(indexesOf(family), middle, end) && hasAnyIn(indexesOf(family), start, middle) && isValid(family),
    );
    return best && strategyOf(best);
  };
});

/** Two candidates for each equality: all the keys tied to it, and only its own two sides. */
function familiesOf(equalities: Equality[]): Family[] {
  const tied = tie(equalities);
  const familyOf = (keys: Key[]): Family => new Map(keys.toReversed().map((key) => [key.input, key]));
  const leaderOf = ({ signature }: Key): string => tied.leaderOf(signature);
  const groups = groupedBy(new Set(equalities.flatMap(listedKeysOf)), leaderOf);
  const wholeFamilies = new Map([...groups].map(([leader, keys]) => [leader, familyOf(keys)]));
  const wholeOf = (key: Key): Family => wholeFamilies.get(leaderOf(key)) as Family;
  const agreesWithWhole = testOfAllKeys((key) => wholeOf(key).get(key.input)?.signature === key.signature);
  // The keys of one of these are all on the left of a later `FULL JOIN`, so they cannot be cut alone.
  const continued = new Set(equalities.map(({ earlier, join }) => (join?.node.type === 'FULL' ? earlier : undefined)));
  const families = equalities.flatMap((equality) => {
    const whole = wholeOf(equality.sides[0][0] as Key);
    if (continued.has(equality) && agreesWithWhole(equality)) return [whole];
    const own = familyOf(allKeysOf(equality));
    // Most equalities of a chain lead to the same family.
    const agrees = [...own.values()].every((key) => whole.get(key.input)?.signature === key.signature);
    return [agrees ? whole : new Map([...whole, ...own]), own];
  });
  return [...new Set(families)];
}

/**
 * Tells whether each output row arises in exactly one chunk when a family's inputs are cut by its keys. A side that holds
 * a cut input is cut. Two cut sides must be joined on their keys, and a side that is whole must not be preserved.
 */
function partitionTest({ joins }: Scope, equalities: Equality[]): (family: Family) => boolean {
  const byJoin = groupedBy(equalities, ({ join }) => join);
  const tiedByWhere = tie((byJoin.get(undefined) ?? []).filter((equality) => listedKeysOf(equality).length === 2));
  const bySignature = weaklyMemoized((join: ScopedJoin) => {
    const index = new Map<string | undefined, Equality[]>();
    for (const equality of byJoin.get(join) ?? [])
      for (const { input, signature } of listedKeysOf(equality))
        if (sideOf(join, input) === 'right') addTo(index, signature, equality);
    return index;
  });
  return (family) => {
    const indexes = indexesOf(family);
    const cutTwice: ScopedJoin[] = [];
    for (const join of joins) {
      const [isLeftCut, isRightCut] = [hasAnyIn(indexes, join.start, join.middle), hasAnyIn(indexes, join.middle, join.end)];
      if (isLeftCut && isRightCut) cutTwice.push(join);
      else if ((isLeftCut || isRightCut) && preserves(join, isLeftCut ? 'right' : 'left')) return false;
    }

    const hasOnlyOwnKeys = testOfAllKeys((key) => family.get(key.input)?.signature === key.signature);
    const isJoinedOn = (join: ScopedJoin, equality: Equality): boolean => {
      const [first, second] = equality.sides.map((keys) => [...new Set(keys.map(({ input }) => sideOf(join, input)))].join());
      return hasOnlyOwnKeys(equality) && [first, second].sort().join(' ') === 'left right';
    };
    const leaderOf = ({ signature }: Key): string => tiedByWhere.leaderOf(signature);
    const tiedIndexes = new Map([...groupedBy(family.values(), leaderOf)].map(([leader, keys]) => [leader, sortedIndexes(keys)]));
    const isTiedByWhere = ({ scope, start, middle, end }: ScopedJoin): boolean =>
      scope.inputs.slice(middle, end).some((input) => {
        const key = family.get(input);
        return key !== undefined && hasAnyIn(tiedIndexes.get(leaderOf(key)) ?? [], start, middle);
      });
    // An equality that joins the two sides has one of the family's keys on the right.
    const joinsOnKey = (join: ScopedJoin): boolean =>
      join.scope.inputs
        .slice(join.middle, join.end)
        .some((input) =>
          (bySignature(join).get(family.get(input)?.signature) ?? []).some((equality) => isJoinedOn(join, equality)),
        );
    return cutTwice.every((join) => joinsOnKey(join) || isTiedByWhere(join));
  };
}

const indexesOf = memoized((family: Family) => sortedIndexes([...family.values()]));

function sortedIndexes(keys: Key[]): number[] {
  return keys.map(({ input }) => input.index).sort((first, second) => first - second);
}

/** Whether some of the sorted indexes lies from `from` up to `to`. */
function hasAnyIn(indexes: number[], from: number, to: number): boolean {
  return (indexes[firstFrom(indexes, from, (index) => index)] ?? to) < to;
}

function tie(equalities: Equality[]): DisjointSets<string> {
  const sets = new DisjointSets<string>();
  for (const equality of equalities) sets.join(listedKeysOf(equality).map(({ signature }) => signature));
  return sets;
}
