import type { StageGraph } from './graph';
import { rankedBy, type Stage } from './job';
import { joinsOf, readsOf } from './steps';

const GROWTH_FACTOR = 5;
const MANY_ROWS = 10_000_000;
/** A broadcast table this small is a lookup: each row finds about one match in it. */
const LOOKUP_ROWS = 10_000;

export interface Growth {
  factor: number;
  cause: 'join' | 'array';
  /** The rows of the largest lookup table, where the stage joins only those. */
  lookupRows?: number;
}

/** Why a stage writes many times the rows that it reads, if it does. */
export function growthOf(graph: StageGraph, stage: Stage): Growth | undefined {
  const { rowsRead = 0, rowsWritten = 0 } = stage;
  if (rowsRead === 0 || rowsWritten < MANY_ROWS || rowsWritten < rowsRead * GROWTH_FACTOR) return undefined;
  const factor = rowsWritten / rowsRead;
  const joins = joinsOf(stage);
  // A join with one input is an array's with its own row.
  if (joins.length === 0 || (readsOf(stage).length === 1 && graph.producersOf(stage).length <= 1)) {
    return { factor, cause: joins.length === 0 && stage.steps.length === 0 && stage.name.includes('Join') ? 'join' : 'array' };
  }
  const lookupRows = broadcastsOf(graph, stage)[0]?.rowsWritten;
  const areLookups =
    joins.every(({ isBroadcast, keys }) => isBroadcast && keys.length > 0) &&
    lookupRows !== undefined &&
    lookupRows <= LOOKUP_ROWS;
  return areLookups ? { factor, cause: 'array', lookupRows } : { factor, cause: 'join' };
}

/** The stages whose output is sent to every worker of a stage, largest first. The plan does not name them: they are its smallest inputs. */
export function broadcastsOf(graph: StageGraph, stage: Stage): Stage[] {
  const count = joinsOf(stage).filter(({ isBroadcast }) => isBroadcast).length;
  const producers = rankedBy(graph.producersOf(stage), ({ rowsWritten }) => rowsWritten);
  const candidates = readsOf(stage).some(({ table }) => table) ? producers : producers.slice(1);
  return count === 0 ? [] : candidates.slice(-count);
}

/** The stage whose join a split would relieve: this one, or the one that it shuffles its rows to. */
export function joinToSplit(graph: StageGraph, stage: Stage): Stage | undefined {
  if (growthOf(graph, stage)?.cause === 'array') return undefined;
  const isLarge = (candidate: Stage): boolean =>
    joinsOf(candidate).some(({ isBroadcast, keys }) => !isBroadcast || keys.length === 0);
  if (growthOf(graph, stage) ?? isLarge(stage)) return stage;
  return graph.consumersOf(stage).find(isLarge);
}
