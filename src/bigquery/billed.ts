import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiQuery } from './dry-run/estimate';
import type { Job } from '../jobs/job';
import { soleJobIn, type Api } from './api';
import { HOUR_MS } from '../format/dates';
import type { JobReference } from '../format/job-id';
import { getJob } from './jobs';
import { patiently, type OnOutage } from './patience';
import { BigQueryError } from './problems';

const JOB_TIME_LIMIT_MS = HOUR_MS;
const CANCEL_ATTEMPTS = 3;
const POLLS_AFTER_CANCEL = 10;
const NEVER = new AbortController().signal;

export interface BilledQuery extends ApiQuery {
  /** BigQuery fails the job, free of charge, if it would bill more. */
  maxBytes: number;
  location?: string;
  /** The value of the job's label `bqopt`. */
  label: 'tuning' | 'comparison' | 'workload';
  /** The id of a session to run in, or `true` to open one. */
  session?: string | true;
  /** Whether it reads no table. */
  isFree?: boolean;
}

/**
 * Runs a query until it ends, and waits out a short outage. This is the only call that spends money. If the job is abandoned
 * for any reason, including the signal, it is cancelled. The id is chosen here, so BigQuery refuses a second copy that a retry
 * sends.
 */
export async function runBilled(api: Api, query: BilledQuery, signal: AbortSignal, onOutage?: OnOutage): Promise<Job> {
  signal.throwIfAborted();
  const { project } = api.target;
  let reference: JobReference = { id: `bqopt_${randomUUID()}`, project, location: query.location ?? api.target.location };
  let job: Job | undefined;
  const request = { isUnanswered: false };
  const send = (): Promise<Job> =>
    start(api, query, reference, signal).catch((error: unknown) => {
      request.isUnanswered ||= error instanceof BigQueryError && error.kind === 'transient';
      throw error;
    });
  try {
    job = await patiently(api, send, signal, onOutage);
    reference = { ...reference, location: job.location ?? reference.location };
    const stop = AbortSignal.timeout(JOB_TIME_LIMIT_MS + 300_000);
    while (isActive(job)) {
      if (stop.aborted) throw new BigQueryError('transient', 'The job ran past its time limit.');
      await sleep(api.pauseMs, undefined, { signal });
      job = await patiently(api, () => getJob(api, reference, signal), signal, onOutage);
    }
    return job;
  } catch (error) {
    // If an earlier request got no response, it may have started the job even though a later request was refused.
    const wasRefused = !job && !request.isUnanswered && error instanceof BigQueryError;
    const mayYetStart = !job && !wasRefused;
    await cancel(api, reference, { mayYetStart, isPatient: !wasRefused && !query.isFree }).catch((failure: unknown) => {
      if (!wasRefused) throw failure;
    });
    throw error;
  }
}

function isActive({ state }: Job): boolean {
  return state === 'pending' || state === 'running';
}

async function start(api: Api, query: BilledQuery, reference: JobReference, signal: AbortSignal): Promise<Job> {
  const { maxBytes, session, label } = query;
  const body = {
    jobReference: { projectId: reference.project, jobId: reference.id, location: reference.location },
    configuration: {
      jobTimeoutMs: String(JOB_TIME_LIMIT_MS),
      labels: { bqopt: label },
      query: {
        ...api.queryConfiguration(query),
        // The API takes a limit of 0 to mean no limit.
        maximumBytesBilled: String(Math.max(1, Math.floor(maxBytes))),
        ...(session === true && { createSession: true }),
        ...(typeof session === 'string' && { connectionProperties: [{ key: 'session_id', value: session }] }),
      },
    },
  };
  try {
    // A cancellation that overtook the request would find no job to stop.
    return soleJobIn(await api.call({ path: ['jobs'], body }, signal, true));
  } catch (error) {
    if (error instanceof BigQueryError && error.status === 409) return getJob(api, reference, signal);
    throw error;
  }
}

/** A start request that got no response may still arrive, so with `mayYetStart` a job that is not found is tried again. */
async function cancel(
  api: Api,
  reference: JobReference,
  how: { mayYetStart: boolean; isPatient: boolean },
  attempt = 1,
): Promise<void> {
  const { id, project = '', location } = reference;
  const send = (): Promise<unknown> => api.call({ path: ['jobs', id, 'cancel'], query: { location }, body: {} }, NEVER);
  try {
    await (how.isPatient ? patiently(api, send, NEVER) : send());
    await untilStopped(api, reference);
  } catch (error) {
    const isMissing = error instanceof BigQueryError && error.status === 404;
    if (isMissing && !how.mayYetStart) return;
    if (isMissing && attempt < CANCEL_ATTEMPTS) {
      await sleep(api.pauseMs * 2 ** attempt);
      return cancel(api, reference, how, attempt + 1);
    }
    const cause = isMissing
      ? 'BigQuery did not say whether it accepted the job. The job may still start'
      : `${(error as Error).message} The job may still be running`;
    throw new BigQueryError(
      'connection',
      `${cause}: stop it with \`bq cancel ${project}:${location ? `${location}.` : ''}${id}\`.`,
    );
  }
}

/** A cancelled job takes a moment to stop, and until then its session refuses the statement that ends it. */
async function untilStopped(api: Api, reference: JobReference): Promise<void> {
  for (let polls = 0; polls < POLLS_AFTER_CANCEL; polls++) {
    if (!(await getJob(api, reference, NEVER).then(isActive, () => false))) return;
    await sleep(api.pauseMs);
  }
}
