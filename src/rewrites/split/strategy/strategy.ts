import { memoized, sum } from '../../../format/collections';
import { MINIMUM_BYTES } from '../../../format/prices';
import { nullingJoin, sideOf } from '../../../semantics/scope/conditions';
import { leftOf, rightOf, type Input, type Scope, type ScopedJoin } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { largeInputs } from '../../../semantics/sizes';
import { labelOf } from '../../../semantics/statement-index';
import { opposite } from '../../joins/pairing';
import { attempt, Refusal, refuse, TypeQuestion } from '../../refusal';
import type { Block } from '../analysis/block';
import type { Key } from '../analysis/equalities';
import type { SplitOptions } from '../options';
import type { Stage } from '../stage/stages';
import { binCutOf, type BinCut } from './by-bins';
import { byKey } from './by-key';
import { rangeCutOf, type RangeCut } from './by-range';

export interface Strategy {
  /**
   * `rows` spreads one input at random. `hash` spreads several by their keys. `lookup` does so through a table of
   * all key values, which puts equal keys together whatever their types and collation. `range` cuts two
   * inputs along one order.
   */
  buckets: 'rows' | 'hash' | 'lookup' | 'range';
  bucketed: Input[];
  /** For each input bucketed by key, its keys in a common order. */
  keys: Map<Input, Key[]>;
  /** Whether every group and window of the block lies within one chunk. */
  holdsGroups: boolean;
  range?: RangeCut;
  bins?: BinCut;
  /** Tells the user what would allow a better strategy. */
  note?: string;
}

/** Whether the bucketed inputs are first staged whole, and then each copied into a partitioned table of its own. */
export function copiesInputs({ range, bins }: Strategy): boolean {
  return (range ?? bins) !== undefined;
}

/** The input that gives a staged table its bucket column. */
export function bucketedMember(strategy: Strategy, { members }: Stage): Input | undefined {
  return copiesInputs(strategy) ? undefined : members.find(({ input }) => strategy.bucketed.includes(input))?.input;
}

/** Whether an input's rows are stored once for each of their bins, with the bucket of the copy before. */
export function isInSeveralBins({ bins }: Strategy, input: Input): boolean {
  return [bins?.cut, bins?.other].some((side) => side?.input === input && side.helpers.length > 0);
}

/** The strategy's name in `--strategy`. */
export function kindOf({ buckets }: Strategy): NonNullable<SplitOptions['strategy']> {
  return buckets === 'rows' || buckets === 'range' ? buckets : 'key';
}

export function chooseStrategy(block: Block, join: ScopedJoin, options: SplitOptions): Strategy {
  const { strategy, bucket } = options;
  const byRange = (): Strategy => {
    const range = rangeCutOf(
      block,
      join,
      bucket === undefined ? inputsToBucket(block, join) : [chosenInput(block, bucket)],
      options,
    );
    const bucketed = [range.inputs[range.cut], range.inputs[opposite(range.cut)]];
    return { buckets: 'range', bucketed, keys: new Map(), holdsGroups: false, range };
  };
  if (strategy === 'range') return byRange();
  if (bucket !== undefined) {
    if (strategy === 'key')
      refuse(
        'strategy',
        'A split by key divides both sides of the join. Choose an input only when splitting by rows or by range.',
      );
    return byRows(chosenInput(block, bucket));
  }
  const keyed = strategy === 'rows' ? undefined : byKey(block, join);
  const [input] = strategy === 'key' ? [] : inputsToBucket(block, join);
  if (keyed && (keyed.buckets === 'hash' || !input)) return keyed;
  const bins = strategy === 'rows' ? undefined : binCutOf(block, join);
  // A band's rows have up to three bins. An interval's may have 17, which by default costs more than reading it again.
  const binned = bins ? [bins.cut.input, bins.other.input] : [];
  if (bins && (strategy === 'key' || (bins.cut.helpers.length === 0 && !outweighs(input, binned))))
    return { buckets: 'hash', bucketed: binned, keys: new Map(), holdsGroups: false, bins };
  const ranged = strategy === undefined ? attempt(byRange) : undefined;
  if (ranged && !(ranged instanceof Refusal) && !outweighs(input, ranged.bucketed)) return ranged;
  const note =
    ranged instanceof TypeQuestion
      ? `${ranged.message} With table metadata, or \`--strategy range\` and \`--type\`, each chunk could read only a range.`
      : undefined;
  if (input) return { ...byRows(input), note };
  if (strategy === 'key')
    refuse(
      'strategy',
      'Splitting by key needs an equality between the two sides, and no outer join may keep rows that fail it. Split by rows instead.',
    );

  const outer = [...leftOf(join), ...rightOf(join)].map((candidate) => nullingJoin(candidate)?.node.type);
  const name = outer.includes('FULL') ? 'FULL' : (outer.findLast(Boolean) ?? 'OUTER');
  const advice =
    strategy === 'rows' ? 'Split it by key.' : 'Join on an equality of qualified columns, or move this join into a subquery.';
  return refuse(
    'outer-join',
    `A \`${name} JOIN\` can fill both sides of this join with NULLs, so neither side can be split by rows. ${advice}`,
  );
}

/**
 * Returns a strategy that is refused exactly when the chosen one is, and that is faster to find. By default, bins and ranges
 * are chosen only if they work, and they are staged like a split by rows.
 */
export function strategyToCheck(block: Block, join: ScopedJoin, options: SplitOptions): Strategy {
  const isDefault = options.strategy === undefined && options.bucket === undefined;
  const input =
    isDefault && byKey(block, join)?.buckets !== 'hash' && cuttableInputs(block.scope).find((each) => sideOf(join, each));
  return input ? byRows(input) : chooseStrategy(block, join, options);
}

const largeInputsIn = memoized((semantics: Semantics) => largeInputs(semantics));
const cuttableInputs = memoized(({ inputs }: Scope) => inputs.filter((input) => input.kind !== 'array' && !nullingJoin(input)));

/** The inputs of a join that can be cut by rows, best first: the largest where sizes are known. */
export function inputsToBucket(block: Block, join: ScopedJoin): Input[] {
  const { semantics } = block;
  const candidates = cuttableInputs(block.scope).filter((input) => sideOf(join, input));
  if (candidates.length < 2) return candidates;
  const large = largeInputsIn(semantics);
  const owners = [
    ...semantics.usesIn(join.node).map(({ owner }) => owner),
    ...join.using.flatMap(({ left, right }) => [left, right]),
  ];
  const compared = new Set(owners.flatMap(({ inputs }) => inputs));
  const areSized = candidates.every(({ metadata }) => metadata?.bytes !== undefined);
  const merits = [
    (input: Input): number => (areSized ? (input.metadata?.bytes ?? 0) : Number(large.has(input))),
    (input: Input): number => Number(compared.has(input)),
  ];
  return candidates.sort((first, second) => merits.reduce((order, merit) => order || merit(second) - merit(first), 0));
}

/** Whether a third input, which each chunk would read in full, is larger than the two divided inputs together. */
function outweighs(third: Input | undefined, two: Input[]): boolean {
  const bytesOf = ({ metadata }: Input): number => metadata?.bytes ?? 0;
  return third !== undefined && !two.includes(third) && bytesOf(third) > Math.max(MINIMUM_BYTES, sum(two.map(bytesOf)));
}

export function byRows(input: Input): Strategy {
  return { buckets: 'rows', bucketed: [input], keys: new Map(), holdsGroups: false };
}

function chosenInput({ scope, semantics }: Block, alias: string): Input {
  const inputs = scope.inputs.filter(({ kind }) => kind !== 'array');
  const input = [(input: Input) => input.alias?.key, (input: Input) => labelOf(input)?.toLowerCase()].flatMap((nameOf) =>
    inputs.filter((candidate) => nameOf(candidate) === alias.toLowerCase()),
  )[0];
  if (!input)
    refuse(
      'strategy',
      `The join has no input named \`${alias}\`. It has ${inputs.map((candidate) => semantics.nameOf(candidate)).join(', ')}.`,
    );
  const outer = nullingJoin(input);
  if (outer) {
    refuse(
      'outer-join',
      `A \`${outer.node.type} JOIN\` can fill ${semantics.nameOf(input)} with NULLs, so splitting that input by rows would add wrong unmatched rows. Choose another input.`,
    );
  }
  return input;
}
