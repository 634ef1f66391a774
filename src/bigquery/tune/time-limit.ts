import { DAY_MS } from '../../format/dates';
import { formatDuration } from '../../format/figures';

/** BigQuery's "cumulative time limit" for a script. */
const SCRIPT_LIMIT_MS = DAY_MS;
/** BigQuery's limit for any query. The quotas page lists scripts under this limit too. */
const QUERY_LIMIT_MS = DAY_MS / 4;

/**
 * Warns about a script that would take `totalMs`. It never suggests running a few buckets at a time, because a row's bucket
 * can change between runs.
 */
export function timeLimitWarning(totalMs: number, mayGrow: boolean): string | undefined {
  if (totalMs <= QUERY_LIMIT_MS) return undefined;
  const risk =
    totalMs > SCRIPT_LIMIT_MS
      ? 'BigQuery stops a script after 24 hours, so it would fail, and its finished chunks would still be billed.'
      : "It may not finish: BigQuery's quotas page lists two time limits for a script, 24 hours and 6 hours.";
  return [
    `With staging, the whole script would take about ${formatDuration(totalMs)}.`,
    risk,
    ...(mayGrow ? ['Try larger sizes first, because the largest size tried was the fastest.'] : []),
    `Make the original join cheaper with Rewrite Query, or give it more slots. Or filter it into ${Math.ceil(totalMs / QUERY_LIMIT_MS)} or more parts, such as ranges of dates, and split and run each part separately.`,
  ].join(' ');
}
