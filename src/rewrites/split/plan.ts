import { DEFAULT_CHUNKS, MAX_CHUNKS } from '../../format/chunks';
import { memoized, once } from '../../format/collections';
import { DEFAULT_PRICES } from '../../format/prices';
import type { JoinSite } from '../../semantics/joins/sites';
import type { ScopedJoin } from '../../semantics/scope/model';
import { unreadMessage } from '../../semantics/script';
import type { Semantics } from '../../semantics/semantics';
import { sqlxTypeOf } from '../../syntax/template/model';
import type { Writer } from '../../syntax/writer';
import { attempt, Refusal, refuse } from '../refusal';
import { writerFor } from '../rewrite';
import { withSpentCtes } from '../with-clause';
import type { Block } from './analysis/block';
import { blockOf } from './analysis/place';
import { destinationOf, type Destination } from './destination';
import { chooseFinish } from './finish/choose';
import type { Finish } from './finish/finish';
import type { SplitOptions } from './options';
import { storedOutputOf, type StoredOutput } from './output';
import { snapshotOf, type Snapshot } from './snapshot';
import { planStaging, stagedRanges, type Staging } from './stage/stages';
import { chooseStrategy, strategyToCheck, type Strategy } from './strategy/strategy';
import { readClockOnce, type Clock } from './write/clock';

/** Enough to try chunks a tenth of the size without staging again. */
const BUCKETS_PER_CHUNK = 10;

/** Everything that is decided about a split, before any of its text is written. */
export interface SplitPlan {
  block: Block;
  join: ScopedJoin;
  writer: Writer;
  strategy: Strategy;
  finish: Finish;
  staging: Staging;
  clock: Clock;
  snapshot: Snapshot;
  /** Present where a query's result must be stored before it is returned. */
  output?: StoredOutput;
  destination?: Destination;
  /** Whether the statement is the body of a SQLX table. */
  isSqlx: boolean;
  chunks: number;
  /** In buckets. */
  chunkSize: number;
  /** In US dollars. */
  pricePerTiB: number;
  /**
   * A rewrite of the join that the user should try first. The service sets it, because the list of rewrites imports the
   * split.
   */
  cheaper?: { name: string; title: string };
}

/** Throws a `Refusal` if no script can keep the result. */
export function planSplit(semantics: Semantics, { join }: JoinSite, options: SplitOptions = {}): SplitPlan {
  const start = startPlan(semantics, join, options);
  return finishPlan(start, chooseStrategy(start.block, join, options), options);
}

/** For each block, by the keys that are bucketed and by whether a destination is named. */
const knownRefusals = memoized<object, Map<boolean, Refusal | undefined>>(() => new Map());

/**
 * Returns the refusal that `planSplit` would throw. The later steps depend only on a strategy's keys, so the joins of one
 * `SELECT` share those steps.
 */
export function refusalOfSplit(semantics: Semantics, { join }: JoinSite, options: SplitOptions): Refusal | undefined {
  return attempt(() => {
    const start = startPlan(semantics, join, options);
    const strategy = strategyToCheck(start.block, join, options);
    const known = knownRefusals(strategy.keys.size > 0 ? strategy.keys : start.block);
    return once(known, options.destination !== undefined, () => {
      const plan = attempt(() => finishPlan(start, strategy, options));
      return plan instanceof Refusal ? plan : undefined;
    });
  });
}

/**
 * Checks only the kind of statement, the join's place in it and the strategy. The other checks are too slow for long
 * statements.
 */
export function earlyRefusalOfSplit(semantics: Semantics, { join }: JoinSite): Refusal | undefined {
  const strategy = attempt(() => strategyToCheck(startPlan(semantics, join, {}).block, join, {}));
  return strategy instanceof Refusal ? strategy : undefined;
}

type PlanStart = Pick<SplitPlan, 'block' | 'join' | 'writer' | 'isSqlx' | 'destination'>;

function startPlan(semantics: Semantics, join: ScopedJoin, options: SplitOptions): PlanStart {
  const { script, unit } = semantics;
  if (unit.problem && unit.statement.kind !== 'compound') refuse('unread-statement', unreadMessage(unit.problem));

  const block = blockOf(semantics, join);
  const writer = writerFor(semantics);
  const isSqlx = unit.statement.kind === 'query-statement' && sqlxTypeOf(script) === 'table';
  if (isSqlx && options.destination !== undefined)
    refuse('destination', 'A SQLX table is its own destination, so do not name one.');
  return { block, join, writer, isSqlx, destination: destinationOf(semantics, options.destination, writer) };
}

function finishPlan(start: PlanStart, strategy: Strategy, options: SplitOptions): SplitPlan {
  const { block, writer, destination } = start;
  const { semantics } = block;
  const finish = chooseFinish(block, strategy, options.destination !== undefined, writer);
  const staging = planStaging(block, strategy, finish.loopNodes, writer);
  refuseRandomCteReadTwice(block, staging, finish);
  const clock = readClockOnce(semantics, writer);
  const snapshot = snapshotOf(block, staging, finish, clock);
  if (snapshot.isEnclosed && destination && !destination.isTemporary)
    refuse(
      'open-transaction',
      'The statement is in an open transaction, where the script cannot create a permanent table. Move it before `BEGIN TRANSACTION`.',
    );
  const output = snapshot.reach === 'statement' && !destination ? storedOutputOf(block, writer) : undefined;
  const chunks = options.chunks ?? DEFAULT_CHUNKS;
  const chunkSize = Math.min(BUCKETS_PER_CHUNK, Math.floor(MAX_CHUNKS / chunks));
  return {
    ...start,
    strategy,
    finish,
    staging,
    clock,
    snapshot,
    output,
    chunks,
    chunkSize,
    pricePerTiB: options.pricePerTiB ?? DEFAULT_PRICES.perTiB,
  };
}

function refuseRandomCteReadTwice(block: Block, staging: Staging, finish: Finish): void {
  const { semantics } = block;
  const staged = [...staging.stages, ...staging.subqueries].flatMap(({ ctes }) => ctes);
  const random = new Set(staged.filter((cte) => semantics.hasRandom(cte)));
  if (random.size === 0) return;
  const gone = withSpentCtes(semantics, stagedRanges(staging));
  const stillRead = finish.collection
    ? [...random].filter((cte) => !gone.contains(cte)).sort((first, second) => second.end - first.end)
    : [];
  const evaluations = [...staged.filter((cte) => random.has(cte)), ...stillRead];
  const repeated = evaluations.find((cte, index) => evaluations.indexOf(cte) !== index);
  if (repeated) {
    refuse(
      'unrepeatable',
      `The CTE ${semantics.quote(repeated.name)} is random, and the script would evaluate it twice. Store it in a temporary table first.`,
    );
  }
}
