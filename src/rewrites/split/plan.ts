import type { ScopedJoin } from '../../semantics/scope/model';
import type { Script } from '../../semantics/script';
import { sqlxTypeOf } from '../../syntax/template/model';
import type { Block } from './analysis/block';
import { blockOf } from './analysis/place';
import { Semantics } from '../../semantics/semantics';
import { destinationOf, type Destination } from './destination';
import { chooseFinish } from './finish/choose';
import type { Finish } from './finish/finish';
import { DEFAULT_CHUNKS, MAX_CHUNKS } from '../../format/chunks';
import type { SplitOptions } from './options';
import { refuse } from '../refusal';
import type { JoinSite } from './sites';
import { removeSpentCtes } from './stage/ctes';
import { planStaging, stagedRanges, type Staging } from './stage/stages';
import { chooseStrategy, type Strategy } from './strategy/strategy';
import { stopClock, type Clock } from './write/clock';
import { Writer } from './write/writer';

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
  destination?: Destination;
  /** Whether the statement is the body of a SQLX table. */
  isSqlx: boolean;
  chunks: number;
  /** In buckets. */
  chunkSize: number;
}

/** Throws a `Refusal` where no script keeps the result. */
export function planSplit(script: Script, { unit, join }: JoinSite, options: SplitOptions): SplitPlan {
  if (unit.problem && unit.statement.kind !== 'compound')
    refuse('unread-statement', `This statement cannot be read as GoogleSQL. ${unit.problem.message}.`);
  const semantics = new Semantics(script, unit);
  const block = blockOf(semantics, join);
  const writer = new Writer(block);
  const isSqlx = unit.statement.kind === 'query-statement' && sqlxTypeOf(script.text, script) === 'table';
  if (isSqlx && options.destination !== undefined) refuse('destination', 'A SQLX table is its own destination, so name none.');
  const destination = destinationOf(semantics, options.destination, writer);
  const strategy = chooseStrategy(block, join, options);
  const finish = chooseFinish(block, strategy, options.destination !== undefined, writer);
  const staging = planStaging(block, strategy, finish.loopNodes, writer);
  refuseRandomCteReadTwice(block, staging, finish);
  const chunks = options.chunks ?? DEFAULT_CHUNKS;
  const chunkSize = Math.min(BUCKETS_PER_CHUNK, Math.floor(MAX_CHUNKS / chunks));
  return {
    block,
    join,
    writer,
    strategy,
    finish,
    staging,
    clock: stopClock(semantics, writer),
    destination,
    isSqlx,
    chunks,
    chunkSize,
  };
}

function refuseRandomCteReadTwice(block: Block, staging: Staging, finish: Finish): void {
  const { semantics } = block;
  const stillRead = finish.collection ? removeSpentCtes(semantics, stagedRanges(staging)).remaining : [];
  const evaluations = [...[...staging.stages, ...staging.subqueries].flatMap(({ ctes }) => ctes), ...stillRead];
  const repeated = evaluations.find((cte, index) => evaluations.indexOf(cte) !== index && block.hasRandom(cte));
  if (repeated) {
    refuse(
      'unrepeatable',
      `The CTE ${semantics.quote(repeated.name)} is random, and the script would evaluate it twice. Store it in a temporary table first.`,
    );
  }
}
