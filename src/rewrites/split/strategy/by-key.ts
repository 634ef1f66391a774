import { memoized } from '../../../format/collections';
import { DisjointSets } from '../../../format/disjoint-sets';
import { reducesWithin, reductionsOf } from '../../../semantics/grouping';
import { nullingJoin, preserves, sideOf } from '../../../semantics/scope/conditions';
import type { Input, ScopedJoin } from '../../../semantics/scope/model';
import { areSameType, isUncollated } from '../../../semantics/types/type';
import type { Block } from '../analysis/block';
import { equalitiesOf, type Equality, type Key } from '../analysis/equalities';
import type { Strategy } from './strategy';

/** Types whose equal values have one spelling. `0.0` equals `-0.0`, so FLOAT64 is not among them. */
const HASHABLE = ['INT64', 'STRING', 'BYTES', 'BOOL', 'DATE', 'DATETIME', 'TIME', 'TIMESTAMP', 'NUMERIC', 'BIGNUMERIC'];

/** Keys that equalities tie together, one for each input that has one. */
type Family = Map<Input, Key>;

/** The best way to bucket both sides of a join by their keys, if there is one. */
export function byKey(block: Block, join: ScopedJoin): Strategy | undefined {
  const { semantics, select, scope } = block;
  const equalities = equalitiesOf(block, scope);
  const reductions = reductionsOf(semantics, select);
  const isValid = (family: Family): boolean => partitions(family, equalities, join);
  const isHashable = (family: Family): boolean => {
    const types = [...family.values()].map(({ type }) => type);
    return areSameType(types) && isUncollated(types[0]) && HASHABLE.includes(types[0]?.name ?? '');
  };
  const holdsGroups = (family: Family): boolean => {
    const signatures = [...family.values()].filter(({ input }) => !nullingJoin(input)).map(({ signature }) => signature);
    return reductions.doubtful.length === 0 && reducesWithin(semantics, select, reductions, signatures);
  };

  const families = familiesOf(equalities).filter(isValid);
  const merit = memoized((family: Family): number => Number(isHashable(family)) * 2 + Number(holdsGroups(family)));
  const [best] = families.toSorted((first, second) => merit(second) - merit(first) || second.size - first.size);
  if (!best) return undefined;

  // More keys spread the rows better: a date alone would leave most chunks empty.
  const bucketed = [...best.keys()].sort((first, second) => first.index - second.index);
  const chosen = families
    .map((family): Family => new Map([...family].filter(([input]) => best.has(input))))
    .filter((family) => family.size === best.size && isValid(family) && merit(family) === merit(best));
  const distinct = [
    ...new Map(chosen.map((family) => [bucketed.map((input) => family.get(input)?.signature).join(), family])).values(),
  ];
  const keys = new Map(bucketed.map((input) => [input, distinct.flatMap((family) => family.get(input) ?? [])]));
  return { buckets: isHashable(best) ? 'hash' : 'lookup', bucketed, keys, holdsGroups: holdsGroups(best) };
}

/** For each equality: all keys tied to it, and failing that its own two sides. */
function familiesOf(equalities: Equality[]): Family[] {
  const tied = tie(equalities);
  const allKeys = equalities.flatMap(({ sides }) => sides.flat());
  const familyOf = (keys: Key[]): Family => new Map(keys.toReversed().map((key) => [key.input, key]));
  return equalities
    .map(({ sides }) => sides.flat())
    .flatMap((keys) => [
      familyOf([...keys, ...allKeys.filter((key) => keys.some((own) => tied.areJoined(own.signature, key.signature)))]),
      familyOf(keys),
    ]);
}

/**
 * Whether each output row arises in exactly one chunk when these inputs are cut by these keys. A side that holds a
 * cut input is cut. Two cut sides must be joined on their keys, and a side that is whole must not be preserved.
 */
function partitions(family: Family, equalities: Equality[], target: ScopedJoin): boolean {
  const isOwn = (key: Key): boolean => family.get(key.input)?.signature === key.signature;
  const tiedByWhere = tie(equalities.filter(({ join, sides }) => !join && sides.flat().length === 2));
  return target.scope.joins.every((join) => {
    const [left = [], right = []] = ['left', 'right'].map((side) =>
      [...family.values()].filter(({ input }) => sideOf(join, input) === side),
    );
    if (left.length === 0 || right.length === 0) {
      return join !== target && (left.length + right.length === 0 || !preserves(join, left.length === 0 ? 'left' : 'right'));
    }
    const isJoinedOn = equalities.some(({ join: holder, sides }) => {
      const [first, second] = sides.map((keys) => [...new Set(keys.map(({ input }) => sideOf(join, input)))].join());
      return holder === join && sides.flat().every(isOwn) && [first, second].sort().join(' ') === 'left right';
    });
    return isJoinedOn || left.some((first) => right.some((second) => tiedByWhere.areJoined(first.signature, second.signature)));
  });
}

function tie(equalities: Equality[]): DisjointSets<string> {
  const sets = new DisjointSets<string>();
  for (const { sides } of equalities) sets.join(sides.flat().map(({ signature }) => signature));
  return sets;
}
