import pLimit from 'p-limit';
import type { ParameterValues } from '../format/parameter-values';
import type { Script } from '../semantics/script';
import type { Api } from './api';
import { estimateFrom, apiQueryFor, type Estimated, type ApiQuery, type Reply, type Skipped } from './dry-run/estimate';
import type { Planned } from './dry-run/request';
import { BigQueryError } from './problems';

const AT_ONCE = 8;

/**
 * The dry runs of many files. A failed call affects only its own statement. The batch stops sending when every call would
 * fail: after a problem with the connection, or after `AT_ONCE` failures in a row.
 */
export class DryRunBatch {
  /** The message of each failure, once. */
  readonly failures = new Set<string>();
  hasStopped = false;
  private failuresInARow = 0;
  private readonly stopped: Skipped = { kind: 'skipped', reason: 'the dry runs stopped after an earlier failure' };
  private readonly limit = pLimit(AT_ONCE);
  private readonly outage = new AbortController();

  constructor(
    private readonly api: Api,
    private readonly signal: AbortSignal,
  ) {}

  /** Gives up the dry runs that have no answer yet. */
  cancel(): void {
    this.failures.add('Cancelled.');
    this.hasStopped = true;
    this.stopped.reason = 'the dry runs were cancelled';
    this.outage.abort();
  }

  /** Resolves when no dry run is waiting for its turn, so that the caller reads files no faster than they are sent. */
  async hasRoom(): Promise<void> {
    await this.limit(() => undefined);
  }

  estimateAll(script: Script, plans: Planned[], values: ParameterValues): Promise<Estimated[]> {
    const estimate = async (planned: Planned): Promise<Estimated> => {
      const apiQuery = apiQueryFor(planned, values);
      const reply = 'kind' in apiQuery ? apiQuery : await this.limit(() => this.ask(apiQuery));
      return { ...planned, estimate: 'kind' in reply ? reply : estimateFrom(script, planned, reply) };
    };
    return Promise.all(plans.map(estimate));
  }

  private async ask(apiQuery: ApiQuery): Promise<Reply | Skipped> {
    if (this.hasStopped) return this.stopped;
    try {
      const reply = await this.api.dryRun(apiQuery, AbortSignal.any([this.signal, this.outage.signal]));
      this.failuresInARow = 0;
      return reply;
    } catch (error) {
      this.signal.throwIfAborted();
      if (this.outage.signal.aborted) return this.stopped;
      const { message } = error as Error;
      this.failures.add(message);
      const isOutage = ++this.failuresInARow >= AT_ONCE;
      if (isOutage) this.outage.abort();
      this.hasStopped ||= isOutage || (error instanceof BigQueryError && error.kind === 'connection');
      return { kind: 'skipped', reason: `the dry run failed. ${message}` };
    }
  }
}
