import { bytesOfColumns } from '../../catalog/column-bytes';
import { sum } from '../../format/collections';
import { MINIMUM_BYTES } from '../../format/prices';
import type { SplitPlan } from './plan';
import type { Stage } from './stage/stages';
import { stagedColumns } from './write/columns';

/** Bytes by the tables' whole sizes: filters are not counted. A figure that is absent is unknown. */
export interface Bill {
  /** What the join's inputs bill when it runs whole. */
  before?: number;
  /** A floor, as the size of the result is unknown and an input of unknown size counts as the minimum. */
  afterAtLeast: number;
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
  const billed = (bytes = 0): number => Math.max(MINIMUM_BYTES, bytes);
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
  const perChunk =
    sum(staging.stages.map((stage) => billed((sizes.get(stage) ?? 0) / (isCut(stage) ? chunks : 1)))) +
    staging.subqueries.length * MINIMUM_BYTES;
  const isPublishedFree =
    !finish.collection && (block.semantics.node.kind === 'insert' || (destination !== undefined && !destination.isTemporary));
  const isSized = unsized.length === 0;
  return {
    before: isSized ? staged : undefined,
    afterAtLeast:
      staged + lookedUp + chunks * perChunk + (Number(!isPublishedFree) + Number(output !== undefined)) * MINIMUM_BYTES,
    stagedBytes: isSized ? sum([...sizes.values()].map((bytes) => bytes ?? 0)) : undefined,
    unsized,
  };
}

function bytesOf(stage: Stage): number | undefined {
  const { metadata } = stage.source;
  const needed = stagedColumns(stage);
  return metadata && needed ? bytesOfColumns(metadata, (key) => needed.get(key)?.paths ?? []) : metadata?.bytes;
}
