import { setTimeout as sleep } from 'node:timers/promises';
import { withFullStop } from '../format/figures';
import { InputError } from '../format/input-error';
import type { ParameterValues } from '../format/parameter-values';
import { MINIMUM_BYTES } from '../format/prices';
import { causeOf } from '../jobs/findings/failure';
import type { Job } from '../jobs/job';
import { tablesOf, type Script, type Unit } from '../semantics/script';
import { textOf, type Range } from '../syntax/range';
import type { Api } from './api';
import { runBilled, type BilledQuery } from './billed';
import type { Definitions } from './dry-run/definitions';
import { labelOf, apiQueryOf, type Estimated, type Figure, type ApiQuery } from './dry-run/estimate';
import { parametersIn } from './dry-run/parameters';
import { mayBill } from './dry-run/request';
import { withChildren } from './jobs';
import { patiently, type OnOutage } from './patience';
import { BigQueryError } from './problems';

/** The cap is this many times the estimate, because a temporary table can be larger than the columns that were read for it. */
const CAP_FACTOR = 2;
const ATTEMPTS = 3;

/** A query to run. It is free if it reads no table. */
export type Step = ApiQuery & Pick<BilledQuery, 'isFree'>;

/** What the user agrees to before anything is billed. */
export interface Budget {
  location?: string;
  estimatedBytes: number;
  /** The cap on all the jobs together. */
  maxBytes: number;
}

export function budgetOf(figures: Figure[], estimatedBytes: number): Budget {
  const location = figures.find(({ tables }) => tables.length > 0)?.location;
  return { location, estimatedBytes, maxBytes: estimatedBytes * CAP_FACTOR };
}

/** Returns what one run would bill. Throws an `InputError` if that is unknown, because nothing runs without an estimate. */
export function billedFigureOf({ unit, estimate }: Estimated): Figure & { bytes: number } {
  if (estimate.kind !== 'figure' || estimate.bytes === undefined)
    throw new InputError(`Nothing was run. ${withFullStop(labelOf(estimate, false, 0))}`);
  return { ...estimate, bytes: Math.max(estimate.bytes, MINIMUM_BYTES * Math.max(1, tablesOf(unit).length)) };
}

/** Pairs generated SQL with the values of the parameters in `source`, the part of the script that it was made from. */
export function withParameters(sql: string, script: Script, source: Range, values: ParameterValues): ApiQuery {
  const apiQuery = apiQueryOf(sql, parametersIn(script, [source]), values);
  if ('kind' in apiQuery) throw new InputError(`Nothing was run, because there is ${apiQuery.reason}.`);
  return apiQuery;
}

export function stepOf(definitions: Definitions, unit: Unit, values: ParameterValues): Step {
  const { script } = definitions;
  const apiQuery = withParameters(textOf(script.text, unit.statement), script, unit.statement, values);
  return { ...apiQuery, isFree: !mayBill(definitions, unit) };
}

export function freeStep(sql: string): Step {
  return { sql, parameters: [], isFree: true };
}

/** Runs jobs under one cap: each may bill only what is left of it. Inside `during`, they also share temporary tables. */
export class BilledSession {
  /** The bytes billed by the jobs that report them. */
  knownBytes = 0;
  /** True if a job did not report its bytes or was abandoned while it ran. It may have used the rest of the cap. */
  isBillHidden = false;
  private place: Pick<BilledQuery, 'session' | 'location'>;
  private step = '';

  constructor(
    private readonly api: Api,
    private readonly budget: Budget,
    private readonly label: BilledQuery['label'],
    private readonly signal: AbortSignal,
    private readonly onStep?: (step: string) => void,
  ) {
    this.place = { location: budget.location };
  }

  /** Tells the user what runs next. */
  announce(step: string): void {
    this.step = step;
    this.onStep?.(step);
  }

  /** An upper bound. */
  get bytesBilled(): number {
    return this.isBillHidden ? this.budget.maxBytes : this.knownBytes;
  }

  /** Opens the session for some work, and ends it whatever happens. */
  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    this.place = { ...this.place, session: true };
    // The session is opened by a separate query, so that it can be ended even if the first step is cancelled.
    const { sessionId, location, error } = await this.run(freeStep('SELECT 1'));
    if (!sessionId) throw new InputError(`BigQuery did not open a session. ${error?.message ?? ''}`.trim());
    this.place = { session: sessionId, location };
    try {
      return await work();
    } finally {
      // This drops the temporary tables now. They expire after a day anyway, so a failure here must not hide the result.
      await this.run(freeStep('CALL BQ.ABORT_SESSION()'), AbortSignal.timeout(15_000)).catch(() => undefined);
    }
  }

  async run(step: Step, stop = this.signal, attempt = 1): Promise<Job> {
    const { isFree = false } = step;
    const query = { ...step, ...this.place, label: this.label, maxBytes: this.budget.maxBytes - this.bytesBilled };
    stop.throwIfAborted();
    const job = await runBilled(this.api, query, stop, this.onOutage).catch((error: unknown) => {
      this.isBillHidden ||= !isFree && !(error instanceof BigQueryError && error.status === 400);
      throw error;
    });
    // A job that fails is not billed, unless it was stopped.
    const isUnbilled = isFree || (job.error !== undefined && job.error.reason !== 'stopped');
    const bytes = job.bytesBilled ?? (isUnbilled ? 0 : job.bytesProcessed);
    this.isBillHidden ||= bytes === undefined;
    this.knownBytes += bytes ?? 0;
    // What the failure billed is counted above, so the next try gets only the rest of the cap.
    const hasRoom = isFree || this.bytesBilled < this.budget.maxBytes;
    if (causeOf(job)?.nature !== 'temporary' || !hasRoom || attempt === ATTEMPTS) return job;
    this.onStep?.(`${this.step}. It failed inside BigQuery, so this is attempt ${attempt + 1} of ${ATTEMPTS}`);
    await sleep(this.api.pauseMs * 10 * attempt, undefined, { signal: stop });
    return this.run(step, stop, attempt + 1);
  }

  /** Adds a script's child jobs. The job was paid for, so it is returned even if they cannot be read. */
  withChildren(job: Job): Promise<Job> {
    const { api, signal } = this;
    return patiently(api, () => withChildren(api, job, signal), signal, this.onOutage).catch(() => job);
  }

  private readonly onOutage: OnOutage = (isOut) =>
    this.onStep?.(isOut ? `${this.step}. Waiting for BigQuery to respond` : this.step);
}
