import type { StageGraph } from './graph';
import { rankedBy } from '../format/collections';
import type { Stage } from './job';
import { hasStep, joinsOf, readsOf } from './steps';

const GROWTH_FACTOR = 5;
const MANY_ROWS = 10_000_000;
/** A broadcast table this small is a lookup: each row finds about one match in it. */
export const LOOKUP_ROWS = 10_000;

export interface Growth {
  factor: number;
  cause: 'join' | 'array';
  /** The row count of the largest lookup table, if the stage joins only lookup tables. */
  lookupRows?: number;
}

/** Why a stage writes many times the rows that it reads, if it does. */
export function growthOf(graph: StageGraph, stage: Stage): Growth | undefined {
  const { rowsRead = 0, rowsWritten = 0 } = stage;
  if (rowsRead === 0 || rowsWritten < MANY_ROWS || rowsWritten < rowsRead * GROWTH_FACTOR) return undefined;
  const factor = rowsWritten / rowsRead;
  const joins = joinsOf(stage);
  if (joins.length === 0) {
    if (hidesJoin(graph, stage) || (stage.steps.length === 0 && stage.name.includes('Join'))) return { factor, cause: 'join' };
    return hasStep(stage, 'AGGREGATE') && /\b(CUBE|ROLLUP|GROUPING\s+SETS)\b/i.test(graph.job.sql ?? '')
      ? undefined
      : { factor, cause: 'array' };
  }
  if (joinsOnNoKey(graph, stage)) return { factor, cause: 'join' };
  const lookupRows = broadcastsOf(graph, stage)[0]?.rowsWritten;
  const keyed = joins.filter(({ keys, mayHideKeys }) => keys.length > 0 || mayHideKeys);
  const isSmall = lookupRows !== undefined && lookupRows <= LOOKUP_ROWS;
  const areLookups = keyed.every(({ isBroadcast }) => isBroadcast) && (isSmall || keyed.length === 0 || unnests(graph) === true);
  return areLookups ? { factor, cause: 'array', lookupRows: isSmall ? lookupRows : undefined } : { factor, cause: 'join' };
}

/** Whether a stage has "Join" in its name and two inputs, but no JOIN step. */
export function hidesJoin(graph: StageGraph, stage: Stage): boolean {
  return stage.name.includes('Join') && joinsOf(stage).length === 0 && graph.producersOf(stage).length === 2;
}

/** Whether a stage joins two inputs without a key. If it has too few inputs for its joins, the keyless join is an `UNNEST`. */
export function joinsOnNoKey(graph: StageGraph, stage: Stage): boolean {
  const joins = joinsOf(stage);
  const inputs = Math.max(readsOf(stage).length, graph.producersOf(stage).length);
  return inputs > joins.length && joins.some(({ keys, mayHideKeys }) => keys.length === 0 && !mayHideKeys);
}

/** What to do about a join that repeats rows. Inputs that are grouped already need other keys, not another `GROUP BY`. */
export function regroupingAdvice(graph: StageGraph, stage: Stage): string {
  const inputs = graph.producersOf(stage);
  const areGrouped = inputs.length > 1 && inputs.every((input) => hasStep(input, 'AGGREGATE'));
  return areGrouped ? 'group one side by the join keys alone' : 'aggregate before joining';
}

/** Whether the job's own SQL unnests an array, or undefined if the SQL cannot be parsed. Views are not checked. */
export function unnests({ script: { units } }: StageGraph): boolean | undefined {
  if (units.length === 0 || units.some(({ problem }) => problem)) return undefined;
  return units.some(({ resolution }) =>
    resolution.scopes.some(({ joins, inputs }) => joins.length > 0 && inputs.some(({ kind }) => kind === 'array')),
  );
}

/**
 * Returns the stages whose output is sent to every worker of this stage, largest first. The plan does not name them, so the
 * smallest inputs are assumed.
 */
export function broadcastsOf(graph: StageGraph, stage: Stage): Stage[] {
  const count = joinsOf(stage).filter(({ isBroadcast }) => isBroadcast).length;
  const producers = rankedBy(graph.producersOf(stage), ({ rowsWritten }) => rowsWritten);
  const candidates = readsOf(stage).some(({ table }) => table) ? producers : producers.slice(1);
  return count === 0 ? [] : candidates.slice(-count);
}

/** Returns the stage whose join is worth splitting: this stage, or the stage that it shuffles its rows to. */
export function joinToSplit(graph: StageGraph, stage: Stage): Stage | undefined {
  if (growthOf(graph, stage)?.cause === 'array') return undefined;
  const isLarge = (candidate: Stage): boolean =>
    hidesJoin(graph, candidate) || joinsOf(candidate).some(({ isBroadcast, keys }) => !isBroadcast || keys.length === 0);
  if (growthOf(graph, stage) ?? isLarge(stage)) return stage;
  return graph.consumersOf(stage).find(isLarge);
}
