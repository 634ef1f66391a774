import { formatBytes, formatDuration, formatRows, listed } from '../format/figures';
import type { StageGraph } from './graph';
import { broadcastsOf } from './growth';
import { rankedBy } from '../format/collections';
import { elapsedOf, type Job } from './job';

/** BI Engine, broadcast joins and materialized views, in plain sentences. */
export interface Acceleration {
  biEngine: string[];
  broadcasts: string[];
  materializedViews: string[];
  /** An upper limit on the gain from BI Engine, assuming that the leaf stages would take no time. */
  ceiling?: { leafMs: number; floorMs: number; speedUp: number };
}

const MODES: Record<string, string | undefined> = {
  DISABLED: 'BI Engine did not accelerate this job.',
  BI_ENGINE_DISABLED: 'BI Engine did not accelerate this job.',
  PARTIAL: 'BI Engine accelerated part of this job.',
  PARTIAL_INPUT: 'BI Engine accelerated some of the input stages.',
  FULL: 'BI Engine accelerated every part of this job that it supports.',
  FULL_INPUT: 'BI Engine accelerated all input stages.',
  FULL_QUERY: 'BI Engine accelerated the whole query.',
};
const REASONS: Record<string, string | undefined> = {
  NO_RESERVATION: 'The project has no BI Engine reservation in this location.',
  INSUFFICIENT_RESERVATION: 'The reservation has too little memory for the columns that the query reads.',
  UNSUPPORTED_SQL_TEXT: 'The query uses something that BI Engine does not support.',
  INPUT_TOO_LARGE: 'An input is too large for BI Engine.',
  OTHER_REASON: 'BI Engine was not used for another reason.',
  TABLE_EXCLUDED: 'A table is not on the list of preferred tables.',
};
const REJECTIONS: Record<string, string | undefined> = {
  NO_DATA: 'it has not been refreshed yet',
  COST: 'reading it would have cost more than the base tables',
  TIME_ZONE: "its time zone differs from the query's",
  OUT_OF_TIME_TRAVEL_WINDOW: 'its last refresh is older than the time travel window',
  BASE_TABLE_TRUNCATED: 'a base table was truncated after the last refresh',
  BASE_TABLE_DATA_CHANGE: 'rows of a base table changed after the last refresh',
  BASE_TABLE_PARTITION_EXPIRATION_CHANGE: "a base table's partition expiration changed",
  BASE_TABLE_EXPIRED_PARTITION: 'a partition of a base table expired',
  BASE_TABLE_INCOMPATIBLE_METADATA_CHANGE: "a base table's metadata changed",
  BASE_TABLE_FINE_GRAINED_SECURITY_POLICY: 'a base table has row-level or column-level security',
  BASE_TABLE_TOO_STALE: "a base table's cached metadata is too old",
};
/** BI Engine joins a dimension table only if it has fewer rows than this. */
const DIMENSION_ROWS = 5_000_000;
const MOST_BROADCASTS = 8;

export function accelerationOf(graph: StageGraph): Acceleration {
  const ceiling = graph.job.biEngine?.mode === 'FULL_QUERY' ? undefined : ceilingOf(graph);
  return {
    biEngine: describeBiEngine(graph, ceiling),
    broadcasts: describeBroadcasts(graph),
    materializedViews: graph.job.materializedViews.map(describeView),
    ceiling,
  };
}

function describeBiEngine({ job: { biEngine }, stages }: StageGraph, ceiling: Acceleration['ceiling']): string[] {
  const accelerated = stages.filter(({ isOnBiEngine }) => isOnBiEngine).map(({ name }) => name);
  if (!biEngine && accelerated.length === 0) return [];
  const reasons = (biEngine?.reasons ?? []).map(
    ({ code = '', message }) => [REASONS[code], message && `BigQuery said: ${message}`].filter(Boolean).join(' ') || code,
  );
  const gain =
    ceiling &&
    `Estimate: BI Engine mainly speeds up the stages that read tables, which took ${formatDuration(ceiling.leafMs)}. Without those stages the job would still take ${formatDuration(ceiling.floorMs)}, so it can get at most ${ceiling.speedUp.toFixed(2)} times faster than this run.`;
  return [
    biEngine && (MODES[biEngine.mode] ?? `BI Engine's mode was ${biEngine.mode}.`),
    ...reasons,
    accelerated.length > 0 && `Accelerated: ${listed(accelerated)}.`,
    gain,
  ].filter((sentence) => typeof sentence === 'string');
}

/** Leaf stages run in parallel, so time in which they overlap counts once. */
function ceilingOf(graph: StageGraph): Acceleration['ceiling'] {
  const leaves = graph.stages.filter((stage) => graph.inputsOf(stage).length === 0);
  let [leafMs, reached] = [0, 0];
  for (const { startMs, endMs } of leaves.toSorted((first, second) => (first.startMs ?? 0) - (second.startMs ?? 0))) {
    if (startMs === undefined || endMs === undefined) return undefined;
    leafMs += Math.max(0, endMs - Math.max(startMs, reached));
    reached = Math.max(reached, endMs);
  }
  const elapsedMs = elapsedOf(graph.job) ?? 0;
  return leafMs > 0 && leafMs < elapsedMs
    ? { leafMs, floorMs: elapsedMs - leafMs, speedUp: elapsedMs / (elapsedMs - leafMs) }
    : undefined;
}

function describeBroadcasts(graph: StageGraph): string[] {
  const broadcasts = graph.stages
    .flatMap((stage) => broadcastsOf(graph, stage).map((dimension) => ({ stage, dimension })))
    .filter(({ dimension }) => dimension.rowsWritten !== undefined);
  const sentences = rankedBy(broadcasts, ({ dimension }) => dimension.rowsWritten).map(
    ({ stage, dimension: { name, rowsWritten = 0, shuffledBytes } }) => {
      const size = `${formatRows(rowsWritten)}${shuffledBytes === undefined ? '' : `, ${formatBytes(shuffledBytes)}`}`;
      return `${stage.name} sends ${name} (${size}) to each of its workers${rowsWritten >= DIMENSION_ROWS ? ', which is more rows than BI Engine allows in a dimension table' : ''}.`;
    },
  );
  return sentences.length > MOST_BROADCASTS
    ? [...sentences.slice(0, MOST_BROADCASTS), `There are ${sentences.length - MOST_BROADCASTS} smaller broadcasts.`]
    : sentences;
}

function describeView({ table, isChosen, bytesSaved, rejectedReason = '' }: Job['materializedViews'][number]): string {
  if (isChosen) return `${table} was used${bytesSaved === undefined ? '' : `, and saved about ${formatBytes(bytesSaved)}`}.`;
  return `${table} was not used: ${REJECTIONS[rejectedReason] ?? (rejectedReason || 'BigQuery gave no reason')}.`;
}
