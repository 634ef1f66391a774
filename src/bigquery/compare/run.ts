import { InputError } from '../../format/input-error';
import type { Job } from '../../jobs/job';
import type { Api } from '../api';
import { BilledSession, freeStep, type Step } from '../billed-session';
import { firstCellOf } from '../jobs';
import { NO_SNAPSHOT } from './repeatability';
import type { ComparisonOffer } from './offer';
import { rowCheckFrom, rowCheckSql, rowCountSql, type RowCheck } from './row-check';

export type Phase = 'set-up' | 'rewrite' | 'original' | 'check';

const STEPS: Record<Phase, string> = {
  'set-up': 'Preparing',
  rewrite: 'Running the rewrite',
  original: "Running the original. Cancelling keeps the rewrite's figures",
  check: 'Checking the rows',
};

/** What a comparison found, even if it ended early. */
export interface Outcome {
  rewrite?: Job;
  original?: Job;
  rows?: RowCheck;
  /** Present if it ended early. Without a `problem`, it was cancelled. */
  stop?: { phase: Phase; afterMs: number; problem?: string };
  caveats: string[];
  knownBytes: number;
  isBillHidden: boolean;
}

/** Runs the rewrite first, so that its figures are kept if the original never ends. A failure is returned as an outcome. */
export async function runComparison(
  api: Api,
  offer: ComparisonOffer,
  onStep: (step: string) => void,
  signal: AbortSignal,
): Promise<Outcome> {
  const session = new BilledSession(api, offer, 'comparison', signal, onStep);
  const found: Omit<Outcome, 'knownBytes' | 'isBillHidden'> = { caveats: [...offer.caveats] };
  let current = { phase: 'set-up' as Phase, sinceMs: Date.now() };
  const begin = (phase: Phase): void => {
    current = { phase, sinceMs: Date.now() };
    session.announce(STEPS[phase]);
  };
  const succeeded = (job: Job): Job => {
    if (job.error) throw new InputError(job.error.message);
    return job;
  };
  const runForm = async (name: 'rewrite' | 'original', step: Step): Promise<void> => {
    begin(name);
    found[name] = await session.withChildren(await session.run(step));
    succeeded(found[name]);
  };
  const rowsFrom = async (job: Job): Promise<RowCheck> => rowCheckFrom(await firstCellOf(api, succeeded(job), signal));

  const compare = async (): Promise<void> => {
    for (const step of offer.setUp) succeeded(await session.run(step));
    const { original, rewrite, tables, sharesSnapshot } = offer;
    if ('rejection' in original) return runForm('rewrite', rewrite);
    if (sharesSnapshot) succeeded(await session.run(freeStep('BEGIN TRANSACTION')));
    await runForm('rewrite', rewrite);
    await runForm('original', original);
    begin('check');
    // Commit before the check, because a failed check would roll back the two temporary tables. They are all that was written.
    if (sharesSnapshot && (await session.run(freeStep('COMMIT TRANSACTION'))).error)
      found.caveats.push(`The transaction ended early, ${NO_SNAPSHOT}.`);
    found.rows = await rowsFrom(await session.run(freeStep(rowCountSql(tables))));
    found.rows = await rowsFrom(await session.run({ sql: rowCheckSql(tables, offer.mayRound), parameters: [] }));
  };

  try {
    begin('set-up');
    await session.during(compare);
  } catch (error) {
    if (!(error instanceof InputError) && !signal.aborted) throw error;
    const problem = error instanceof InputError ? error.message : undefined;
    found.stop = { phase: current.phase, afterMs: Date.now() - current.sinceMs, problem };
  }
  return { ...found, knownBytes: session.knownBytes, isBillHidden: session.isBillHidden };
}
