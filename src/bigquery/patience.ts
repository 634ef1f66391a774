import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from './api';
import { BigQueryError } from './problems';

/** Called with true after each failed attempt, and with false when BigQuery responds again. */
export type OnOutage = (isOut: boolean) => void;

/**
 * Repeats a call during an outage of some minutes. It is for the calls around a billed job, where giving up would waste what
 * was paid for. The call must be safe to repeat.
 */
export async function patiently<Result>(
  api: Api,
  call: () => Promise<Result>,
  signal: AbortSignal,
  onOutage?: OnOutage,
): Promise<Result> {
  let firstFailureMs: number | undefined;
  for (;;) {
    try {
      const result = await call();
      if (firstFailureMs !== undefined) onOutage?.(false);
      return result;
    } catch (error) {
      if (!(error instanceof BigQueryError) || error.kind !== 'transient') throw error;
      firstFailureMs ??= performance.now();
      if (performance.now() - firstFailureMs >= api.patienceMs) throw error;
      onOutage?.(true);
      await sleep(api.pauseMs * 5, undefined, { signal });
    }
  }
}
