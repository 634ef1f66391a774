import { sum } from '../format/collections';
import { InputError } from '../format/input-error';
import type { ParameterValues } from '../format/parameter-values';
import { elapsedOf } from '../jobs/job';
import type { Script } from '../semantics/script';
import type { Api } from './api';
import { billedFigureOf, BilledSession, budgetOf, stepOf, withParameters, type Budget, type Step } from './billed-session';
import { Definitions } from './dry-run/definitions';
import type { ApiQuery } from './dry-run/estimate';
import { mayBill, planDryRun } from './dry-run/request';
import type { DryRuns } from './dry-runs';
import { choiceFrom, endsTrials, trialFrom, type Trial, type Tuning } from './tune/choice';
import type { SplitLoop } from './tune/loop';
import { trialSql } from './tune/steps';
import { stagingOf } from './tune/tried';

/** Exactly what will run, for the user to agree to. */
export interface TuningOffer extends Budget {
  setUp: Step[];
  trials: (ApiQuery & { size: number })[];
  /** The script's current chunk size. */
  size: number;
  buckets: number;
}

/** Sends only dry runs. Throws an `InputError` if a part cannot be estimated, because nothing runs without an estimate. */
export async function offerTuning(
  dryRuns: DryRuns,
  script: Script,
  loop: SplitLoop,
  sizes: number[],
  values: ParameterValues,
  signal: AbortSignal,
): Promise<TuningOffer> {
  const definitions = new Definitions(script);
  const { insert } = loop;
  const setUp = stagingOf(definitions, loop);
  const plans = [insert, ...setUp]
    .filter((unit) => mayBill(definitions, unit))
    .map((unit) => planDryRun(definitions, unit, true));
  const figures = (await dryRuns.estimateAll(script, plans, values, signal)).map(billedFigureOf);
  return {
    setUp: setUp.map((unit) => stepOf(definitions, unit, values)),
    trials: sizes
      .toSorted((first, second) => first - second)
      .map((size) => ({
        ...withParameters(trialSql(script, loop, size, figures[0]?.columnCount), script, insert.statement, values),
        size,
      })),
    size: loop.size,
    buckets: loop.buckets,
    ...budgetOf(figures, sum(figures.map(({ bytes }, index) => (index === 0 ? bytes * sizes.length : bytes)))),
  };
}

/**
 * Stages the inputs once in a session, then runs one chunk at each size until one spills. It returns a result even if the run
 * fails or is cancelled.
 */
export async function runTuning(
  api: Api,
  offer: TuningOffer,
  onStep: (step: string) => void,
  signal: AbortSignal,
): Promise<Tuning> {
  const session = new BilledSession(api, offer, 'tuning', signal, onStep);
  const trials: Trial[] = [];
  const run = { stagingMs: 0, isReserved: false, stop: undefined as string | undefined };
  const tune = async (): Promise<void> => {
    for (const step of offer.setUp) {
      const job = await session.run(step);
      if (job.error) throw new InputError(`Staging failed: ${job.error.message}`);
      run.stagingMs += elapsedOf(job) ?? 0;
      run.isReserved ||= job.reservation !== undefined;
    }
    for (const { size, ...apiQuery } of offer.trials) {
      session.announce(`Size ${size}, trial ${trials.length + 1} of ${offer.trials.length}`);
      const job = await session.withChildren(await session.run(apiQuery));
      const trial = { ...trialFrom(size, job), bytesBilled: job.bytesBilled };
      trials.push(trial);
      if (endsTrials(trial)) break;
    }
  };

  try {
    session.announce('Staging');
    await session.during(tune);
  } catch (error) {
    if (!(error instanceof InputError) && !signal.aborted) throw error;
    run.stop = error instanceof InputError ? error.message : 'The run was cancelled.';
  }
  const { bytesBilled, knownBytes, isBillHidden } = session;
  const choice = choiceFrom(trials, { ...offer, ...run });
  return { trials, ...choice, buckets: offer.buckets, bytesBilled, knownBytes, isBillHidden, isReserved: run.isReserved };
}
