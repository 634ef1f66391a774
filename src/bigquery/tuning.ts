import { setTimeout as sleep } from 'node:timers/promises';
import { Definitions } from './dry-run/definitions';
import { labelOf, questionOf, type Question } from './dry-run/estimate';
import { type ParameterValues } from '../format/parameter-values';
import { parametersIn } from './dry-run/parameters';
import { mayBill, planDryRun } from './dry-run/request';
import { sum } from '../format/collections';
import { formatBytes } from '../format/figures';
import { InputError } from '../format/input-error';
import { MINIMUM_BYTES } from '../format/prices';
import { causeOf } from '../jobs/findings/failure';
import type { Job } from '../jobs/job';
import { textOf } from '../syntax/range';
import { tablesOf, type Script, type Unit } from '../semantics/script';
import { choiceFrom, endsTrials, trialFrom, type Trial, type Tuning } from './tune/choice';
import type { SplitLoop } from './tune/loop';
import { setUpFor, trialSql } from './tune/steps';
import type { Api } from './api';
import { runBilled, type BilledQuery } from './billed';
import type { DryRuns } from './dry-runs';
import { withChildren } from './jobs';

/** A staged table can be larger than the columns that were read for it. */
const CAP_FACTOR = 2;
const ATTEMPTS = 3;

/** A query to run. One that reads no table is free. */
type Step = Question & { isFree?: boolean };

/** Exactly what will run, for the user to agree to. */
export interface TuningOffer {
  setUp: Step[];
  trials: (Question & { size: number })[];
  /** The script's present chunk size. */
  size: number;
  buckets: number;
  location?: string;
  estimatedBytes: number;
  /** For all its jobs together. */
  maxBytes: number;
}

/** Costs nothing. Throws an `InputError` where a part cannot be estimated, as nothing runs without an estimate. */
export async function offerTuning(
  dryRuns: DryRuns,
  script: Script,
  loop: SplitLoop,
  sizes: number[],
  values: ParameterValues,
  signal: AbortSignal,
): Promise<TuningOffer> {
  const definitions = new Definitions(script);
  const setUp = setUpFor(definitions, loop);
  const plans = [loop.insert, ...setUp]
    .filter((unit) => mayBill(definitions, unit))
    .map((unit) => planDryRun(definitions, unit, true));
  const figures = (await dryRuns.estimateAll(script, plans, values, signal)).map(({ unit, estimate }) => {
    if (estimate.kind !== 'figure' || estimate.bytes === undefined)
      throw new InputError(`Nothing was run. ${labelOf(estimate, false, 0).replace(/\.?$/, '.')}`);
    const once = Math.max(estimate.bytes, MINIMUM_BYTES * Math.max(1, tablesOf(unit).length));
    return { ...estimate, bytes: unit === loop.insert ? once * sizes.length : once };
  });
  const estimatedBytes = sum(figures.map(({ bytes }) => bytes));

  const asQuestion = (sql: string, { statement }: Unit): Question => {
    const question = questionOf(sql, parametersIn(script, [statement]), values);
    if ('kind' in question) throw new InputError(`Nothing was run, as there is ${question.reason}.`);
    return question;
  };
  return {
    setUp: setUp.map((unit) => ({
      ...asQuestion(textOf(script.text, unit.statement), unit),
      isFree: !mayBill(definitions, unit),
    })),
    trials: sizes
      .toSorted((first, second) => first - second)
      .map((size) => ({ ...asQuestion(trialSql(script, loop, size, figures[0]?.columnCount), loop.insert), size })),
    size: loop.size,
    buckets: loop.buckets,
    location: figures.find(({ tables }) => tables.length > 0)?.location,
    estimatedBytes,
    maxBytes: estimatedBytes * CAP_FACTOR,
  };
}

/** Stages once in a session, then runs one chunk at each size until one spills. Each job may bill only what the cap has left. */
export async function runTuning(
  api: Api,
  offer: TuningOffer,
  onStep: (step: string) => void,
  signal: AbortSignal,
): Promise<Tuning> {
  let [billed, isBillHidden] = [0, false];
  let place: Pick<BilledQuery, 'session' | 'location'> = { session: true, location: offer.location };
  const run = async ({ isFree, ...question }: Step, stop = signal, attempt = 1): Promise<Job> => {
    const job = await runBilled(api, { ...question, ...place, maxBytes: offer.maxBytes - billed }, stop);
    // A job that fails is not billed, unless it was stopped. One that hides its bytes may have used all that was left.
    const isUnbilled = isFree === true || (job.error !== undefined && job.error.reason !== 'stopped');
    const bytes = job.bytesBilled ?? (isUnbilled ? 0 : job.bytesProcessed);
    isBillHidden ||= bytes === undefined;
    billed = bytes === undefined ? offer.maxBytes : billed + bytes;
    // Only a job that used nothing is sent again, as slots on a reservation are paid for too.
    if (causeOf(job)?.nature !== 'passing' || bytes !== 0 || job.slotMs || attempt === ATTEMPTS) return job;
    await sleep(api.pauseMs * 10 * attempt, undefined, { signal: stop });
    return run({ isFree, ...question }, stop, attempt + 1);
  };

  // The session opens on a query of its own, so that it can be ended even if staging is cancelled.
  const { sessionId, location, error } = await run({ sql: 'SELECT 1', parameters: [], isFree: true });
  if (!sessionId) throw new InputError(`BigQuery opened no session for the trials. ${error?.message ?? ''}`.trim());
  place = { session: sessionId, location };
  try {
    onStep('Staging');
    for (const question of offer.setUp) {
      const { error: failure } = await run(question);
      if (failure)
        throw new InputError(
          `Staging failed after ${isBillHidden ? 'at most ' : ''}${formatBytes(billed)} billed: ${failure.message}`,
        );
    }
    const trials: Trial[] = [];
    for (const { size, ...question } of offer.trials) {
      onStep(`Size ${size}, trial ${trials.length + 1} of ${offer.trials.length}`);
      const trial = trialFrom(size, await withChildren(api, await run(question), signal));
      trials.push(trial);
      if (endsTrials(trial)) break;
    }
    return { trials, ...choiceFrom(trials, offer), buckets: offer.buckets, bytesBilled: billed, isBillHidden };
  } finally {
    // It drops the temporary tables now. Otherwise they go after a day, so a failure here must not hide the result.
    await run({ sql: 'CALL BQ.ABORT_SESSION()', parameters: [], isFree: true }, AbortSignal.timeout(15_000)).catch(
      () => undefined,
    );
  }
}
