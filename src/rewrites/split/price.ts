import { bytesOfColumns } from '../../catalog/column-bytes';
import { sum } from '../../format/collections';
import { MINIMUM_BYTES } from '../../format/prices';
import { SIDES, type Side } from '../joins/pairing';
import type { SplitPlan } from './plan';
import { stageOfInput, type Stage } from './stage/stages';
import { sharesBuckets, type RangeCut } from './strategy/by-range';
import { bucketedMember, copiesInputs, isInSeveralBins } from './strategy/strategy';
import { stagedColumns } from './write/columns';

const BUCKET_BYTES = 8;

/** Estimates from the sizes of whole tables: filters are not counted. A missing figure is unknown. */
export interface Bill {
  /** What the original query is billed for the join's inputs. */
  before?: number;
  /** A lower bound, because the size of the result is unknown and an input of unknown size counts as the minimum. */
  afterAtLeast: number;
  /** By range, what the chunks would add if each had to read all of the other input. */
  mostAdded: number;
  /** The staged tables, without the result. */
  stagedBytes?: number;
  /** The stages of unknown size. */
  unsized: Stage[];
}

/** `measured` gives the bytes of each stage from a dry run, in place of the table metadata. */
export function billOf(plan: SplitPlan, measured?: number[]): Bill {
  const { staging, strategy, finish, destination, block, chunks, snapshot, output } = plan;
  // In a transaction a materialized view is computed from its tables, so its own size says nothing.
  const isRecomputed = ({ source }: Stage): boolean =>
    snapshot.reach !== undefined && source.metadata?.type === 'MATERIALIZED_VIEW';
  const sizes = new Map(
    staging.stages.map((stage, index) => [stage, isRecomputed(stage) ? undefined : (measured?.[index] ?? bytesOf(stage))]),
  );
  const unsized = staging.stages.filter((stage) => sizes.get(stage) === undefined);
  const isCut = ({ members }: Stage): boolean => members.every(({ input }) => strategy.bucketed.includes(input));

  const staged = sum(staging.stages.map((stage) => billed(sizes.get(stage)))) + staging.subqueries.length * MINIMUM_BYTES;
  const lookedUp =
    strategy.buckets === 'lookup'
      ? sum(staging.stages.filter(isCut).map((stage) => billed(sizes.get(stage)) + 2 * MINIMUM_BYTES))
      : 0;
  // Each of these inputs is copied from its staged table into one of its own, which the chunks read in its place.
  const copied = copiesInputs(strategy) ? strategy.bucketed : [];
  const isShared = strategy.range && sharesBuckets(block.semantics, staging, strategy.range);
  const sources = copied.slice(isShared ? 1 : 0).map((input) => ({ input, stage: stageOfInput(staging, input) }));
  const bucketBytes = (stage: Stage): number => (sizes.get(stage) ?? 0) * shareOfBucket(stage);
  const copies = sources.map(
    ({ input, stage }) => (sizes.get(stage) ?? 0) + bucketBytes(stage) * (isInSeveralBins(strategy, input) ? 2 : 1),
  );
  const kept = staging.stages.filter(({ members }) => !members.every(({ input }) => copied.includes(input)));
  const bucketsIn = (stage: Stage): number => (bucketedMember(strategy, stage) ? bucketBytes(stage) : 0);
  const bucketing =
    sum(sources.map(({ stage }) => billed(sizes.get(stage)))) + (strategy.range ? billOfBounds(plan, strategy.range, sizes) : 0);
  const other = (strategy.range && copies.at(-1)) ?? 0;
  const perChunk =
    sum(kept.map((stage) => billed((sizes.get(stage) ?? 0) / (isCut(stage) ? chunks : 1) + bucketsIn(stage) / chunks))) +
    sum(copies.map((bytes) => billed(bytes / chunks))) +
    staging.subqueries.length * MINIMUM_BYTES;
  const isPublishedFree =
    !finish.collection && (block.semantics.node.kind === 'insert' || (destination !== undefined && !destination.isTemporary));
  const isSized = unsized.length === 0;
  return {
    before: isSized ? staged : undefined,
    afterAtLeast:
      staged +
      lookedUp +
      bucketing +
      chunks * perChunk +
      (Number(!isPublishedFree) + Number(output !== undefined)) * MINIMUM_BYTES,
    mostAdded: chunks * (billed(other) - billed(other / chunks)),
    stagedBytes: isSized ? sum([...sizes.values(), ...copies, ...kept.map(bucketsIn)].map((bytes) => bytes ?? 0)) : undefined,
    unsized,
  };
}

/** The bucket column, as a share of a stage's other columns. */
function shareOfBucket(stage: Stage): number {
  const bytes = bytesOf(stage);
  return bytes ? (BUCKET_BYTES * (stage.source.metadata?.rows ?? 0)) / bytes : 0;
}

function billed(bytes = 0): number {
  return Math.max(MINIMUM_BYTES, bytes);
}

/** One statement reads the columns that order the cut input, and another those of both inputs. */
function billOfBounds(
  { block, staging }: SplitPlan,
  { axis, inputs, cut }: RangeCut,
  sizes: Map<Stage, number | undefined>,
): number {
  const billFor = (sides: Side[]): number =>
    sum(
      [...new Set(sides.map((side) => stageOfInput(staging, inputs[side])))].map((stage) => {
        const values = sides.flatMap((side) => (stageOfInput(staging, inputs[side]) === stage ? axis.values[side] : []));
        const keys = values.flatMap((value) => block.semantics.columnsIn(value)).map(({ name }) => name.key);
        const [{ metadata }, needed] = [stage.source, stagedColumns(stage)];
        const read = metadata && bytesOfColumns(metadata, (key) => (keys.includes(key) ? (needed?.get(key)?.paths ?? [[]]) : []));
        const whole = bytesOf(stage);
        return billed((sizes.get(stage) ?? 0) * (read && whole ? read / whole : 0));
      }),
    );
  return billFor([cut]) + billFor(SIDES);
}

function bytesOf(stage: Stage): number | undefined {
  const { metadata } = stage.source;
  const needed = stagedColumns(stage);
  return metadata && needed ? bytesOfColumns(metadata, (key) => needed.get(key)?.paths ?? []) : metadata?.bytes;
}
