import { setTimeout as sleep } from 'node:timers/promises';
import type { BigQuery, BigQueryOptions } from '@google-cloud/bigquery';
import { formatDuration } from '../format/figures';
import type { Connection } from '../format/connection';
import { BigQueryError, callProblem, credentialsProblem, retryTimeOf } from './problems';

const ATTEMPTS = 4;
/** If BigQuery asks for a longer wait, the call fails instead. */
const LONGEST_WAIT_MS = 120_000;
/** For tables on Drive. It widens a service account's token, while a person's login keeps the scopes that it was made with. */
const DRIVE_SCOPE = 'https://www.googleapis.com/auth/drive.readonly';
/** For an emulator, which needs no login and should not be given one. */
const NO_LOGIN = { getRequestHeaders: () => Promise.resolve(new Headers()) } as BigQueryOptions['authClient'];

export interface TransportOptions {
  authClient?: BigQueryOptions['authClient'];
  /** Called just before each request leaves. It may still abort the call's signal. */
  beforeSending?: () => void;
  /** The limit for one call, including its retries. */
  timeLimitMs?: number;
  /** The pause before the first retry, and between two polls of a running job. */
  pauseMs?: number;
  /** How long an outage may last before a billed job is given up. */
  patienceMs?: number;
}

export interface Call {
  project?: string;
  /** The path after `projects/PROJECT`. */
  path: string[];
  query?: Record<string, string | number | undefined>;
  /** With a body, the call is a POST. */
  body?: object;
}

/**
 * Calls BigQuery's REST API through Google's client. The client's own retries cannot be stopped and its time limit has
 * no effect, so both are done here.
 */
export class Transport {
  readonly pauseMs: number;
  readonly patienceMs: number;
  private client?: Promise<BigQuery>;
  /** The time that `Retry-After` named, for each method: a limit on one must not delay the cancelling of a job. */
  private readonly notBeforeMs = new Map<string, number>();

  constructor(
    readonly target: Connection,
    private readonly options: TransportOptions = {},
  ) {
    this.pauseMs = options.pauseMs ?? 1000;
    this.patienceMs = options.patienceMs ?? 300 * this.pauseMs;
  }

  /** Throws a `BigQueryError`, or the signal's reason. With `awaitsReply`, the signal does not stop a request that was sent. */
  async call(call: Call, signal: AbortSignal, awaitsReply = false): Promise<unknown> {
    const { timeLimitMs = 30_000 } = this.options;
    let deadline = AbortSignal.timeout(timeLimitMs);
    for (let attempt = 1; ; attempt++) {
      const hasWaited = await this.waitAsAsked(call, signal);
      if (hasWaited) deadline = AbortSignal.timeout(timeLimitMs);
      const stop = AbortSignal.any([signal, deadline]);
      try {
        if (attempt > 1 && !hasWaited) await sleep(this.pauseMs * 2 ** (attempt - 2), undefined, { signal: stop });
        const client = await unlessAborted(this.signedIn(), stop);
        this.options.beforeSending?.();
        stop.throwIfAborted();
        return await unlessAborted(this.send(client, call), awaitsReply ? deadline : stop);
      } catch (error) {
        signal.throwIfAborted();
        if (deadline.aborted)
          throw new BigQueryError(
            'transient',
            `BigQuery did not respond within ${formatDuration(timeLimitMs)}. Check your network and proxy.`,
          );
        // The user may log in again, and the client would keep the old credentials.
        if (error instanceof BigQueryError && error.kind === 'connection') this.client = undefined;
        if (!(error instanceof BigQueryError) || error.kind !== 'transient' || attempt === ATTEMPTS) throw error;
      }
    }
  }

  /** Returns true if it had to wait. */
  private async waitAsAsked(call: Call, signal: AbortSignal): Promise<boolean> {
    const waitMs = (this.notBeforeMs.get(methodOf(call)) ?? 0) - Date.now();
    if (waitMs > LONGEST_WAIT_MS)
      throw new BigQueryError('transient', `BigQuery is limiting requests. Try again in ${formatDuration(waitMs)}.`);
    if (waitMs > 0) await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    return waitMs > 0;
  }

  /** Without credentials the client would still send the SQL, so the credentials are fetched first. */
  private async signedIn(): Promise<BigQuery> {
    const client = await (this.client ??= this.open());
    await client.authClient.getRequestHeaders().catch((error: unknown) => {
      throw credentialsProblem(error, this.target);
    });
    return client;
  }

  private async open(): Promise<BigQuery> {
    const { project, keyFile, endpoint } = this.target;
    const address = process.env.BIGQUERY_EMULATOR_HOST ?? endpoint;
    const isLoopback = /^https?:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(\/|$)/.test(address ?? '');
    if (address && !isLoopback && !address.startsWith('https://'))
      throw new BigQueryError('connection', `The endpoint ${address} must start with https://, or be http:// on this machine.`);
    const isAnonymous = isLoopback && !keyFile && !process.env.GOOGLE_APPLICATION_CREDENTIALS;
    const google = await import('@google-cloud/bigquery');
    return new google.BigQuery({
      projectId: project,
      // eslint-disable-next-line @typescript-eslint/no-deprecated -- It is deprecated for files from strangers, and only the user can name this one.
      keyFilename: keyFile,
      apiEndpoint: endpoint,
      scopes: [DRIVE_SCOPE],
      authClient: this.options.authClient ?? (isAnonymous ? NO_LOGIN : undefined),
      retryOptions: { autoRetry: false },
    });
  }

  private send(client: BigQuery, call: Call): Promise<unknown> {
    const { project, path, query = {}, body } = call;
    const request = {
      projectId: project,
      uri: `/${path.map(encodeURIComponent).join('/')}`,
      qs: Object.fromEntries(Object.entries(query).filter(([, value]) => value !== undefined)),
      // If it were passed as `json`, the client would rewrite SQL that contains `{{projectId}}`.
      ...(body && { method: 'POST', body: JSON.stringify(body), headers: { 'Content-Type': 'application/json' } }),
    };
    return new Promise((resolve, reject) => {
      client.request(request, (error, answer: unknown) => {
        const notBeforeMs = error ? retryTimeOf(error) : undefined;
        if (notBeforeMs) this.notBeforeMs.set(methodOf(call), notBeforeMs);
        if (error) reject(callProblem(error, this.target));
        else if (typeof answer === 'object') resolve(answer);
        else reject(new BigQueryError('connection', 'The response is not from BigQuery. Check the endpoint and your proxy.'));
      });
    });
  }
}

/** Such as `POST jobs * cancel`. */
function methodOf({ path, body }: Call): string {
  return [body ? 'POST' : 'GET', ...path.map((part, index) => (index % 2 === 0 ? part : '*'))].join(' ');
}

function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
