import { rejectsNull } from '../../../semantics/filters/null-rejection';
import { equalitiesIn } from '../../../semantics/joins/comparisons';
import { conditionsOf, nullingJoin, preserves, sideOf } from '../../../semantics/scope/conditions';
import { soleOwner, type Input, type ScopedJoin } from '../../../semantics/scope/model';
import { isGeneratedName } from '../../../syntax/generated';
import type { Expression } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { SIDES, type Side } from '../../joins/pairing';
import type { Block } from '../analysis/block';
import { definesNames } from './by-range';

/** One side of a binned join. */
export interface BinnedSide {
  input: Input;
  /** What the rewrite crossed with it, in order: arrays, and the list of widths. With none, a row has one bin. */
  helpers: Input[];
  keys: Expression[];
}

/** The joined rows of `cut` are divided among the chunks by bin. A chunk reads the rows of `other` that are in its bins. */
export interface BinCut {
  cut: BinnedSide;
  other: BinnedSide;
  /** The columns that hold the bin in the join's own condition. */
  columns: Expression[];
}

/** Plans the split of a join that the `bins` rewrite wrote. Its key is not an input's column, and a row can have several keys. */
export function binCutOf(block: Block, join: ScopedJoin): BinCut | undefined {
  const { semantics, scope } = block;
  const sideOfBin = (node: Expression): Side | undefined => {
    const use = semantics.useOf(node);
    const input = use && isGeneratedName(use.name.key) ? soleOwner(use.owner) : undefined;
    return input?.kind === 'array' ? sideOf(join, input) : undefined;
  };
  const equalities = equalitiesIn(scope).filter((each) => (each.join ?? join) === join && sideOfBin(each.first));
  const [{ first, join: holder } = {}] = equalities;
  const own = first && sideOfBin(first);
  if (!own || equalities.some((each) => each.join !== holder)) return undefined;
  const columns = equalities.map((each) => each.first);
  const sides = SIDES.map((side) =>
    binnedSide(block, join, side, side === own ? columns : equalities.map(({ second }) => second)),
  );

  // A row with several bins may be in several chunks, so the join must not keep it unmatched.
  const canCut = (side: BinnedSide | undefined): side is BinnedSide =>
    side !== undefined &&
    !nullingJoin(side.input) &&
    (side.helpers.length === 0 || !holder || !preserves(join, sideOf(join, side.input)));
  const [cut] = sides.filter(canCut).sort((one, other) => one.helpers.length - other.helpers.length);
  const other = sides.find((side) => side !== cut);
  if (!cut || !other) return undefined;
  // Where rows are left out, an outer join makes NULL rows, which must match nothing either.
  const rejects = conditionsOf(scope).some((each) => each.join === holder && rejectsNull(semantics, each.node, [other.input]));
  return !nullingJoin(other.input, holder) || rejects ? { cut, other, columns } : undefined;
}

function binnedSide(block: Block, join: ScopedJoin, side: Side, keys: Expression[]): BinnedSide | undefined {
  const { semantics } = block;
  const [values, inputs] = [new Set(keys), new Set<Input>()];
  for (const value of values) {
    if (!semantics.isRepeatable(value) || findAll(value, 'subquery').length > 0 || definesNames(value)) return undefined;
    for (const use of semantics.columnsIn(value)) {
      const owner = soleOwner(block.ownerOf(use));
      if (!owner || sideOf(join, owner) !== side || (use.kind === 'row' && owner.kind !== 'array')) return undefined;
      inputs.add(owner);
      if (owner.array) values.add(owner.array);
    }
  }
  const helpers = [...inputs].filter((each) => each.kind === 'array' || widthColumnOf(each)).sort((a, b) => a.index - b.index);
  const [input, another] = [...inputs].filter((each) => !helpers.includes(each));
  return input && !another && !helpers.some((helper) => nullingJoin(helper, join)) ? { input, helpers, keys } : undefined;
}

/** The one column of a subquery that lists the widths in use. */
export function widthColumnOf({ kind, shape }: Input): string | undefined {
  const name =
    kind === 'subquery' && shape.columns.length === 1 && shape.unknownRuns === 0 ? shape.columns[0]?.name?.key : undefined;
  return name && isGeneratedName(name) && name.includes('tried') ? name : undefined;
}
