import { formatDuration } from '../../format/figures';
import { elapsedOf } from '../job';
import type { Check } from './finding';

const LONG_MS = 30_000;
const VERY_LONG_MS = 5 * 60_000;

/** Reports a long wait before the job started. The plan and the elapsed time do not include that wait. */
export const longQueue: Check = ({ graph: { job } }) => {
  const queuedMs = elapsedOf({ startMs: job.createdMs, endMs: job.startMs }) ?? 0;
  const ranMs = elapsedOf(job);
  const isMuch = queuedMs >= (ranMs ?? 0) / 4;
  if (job.type !== 'QUERY' || job.isDryRun || queuedMs < (isMuch ? LONG_MS : VERY_LONG_MS)) return [];
  const holder = job.reservation ? `the reservation ${job.reservation}` : 'its project';
  const more = job.reservation ? 'give the reservation more slots or a higher concurrency target' : 'run it from another project';
  const isDml = /^(UPDATE|DELETE|MERGE)$/.test(job.statementType ?? '');
  return [
    {
      rule: 'long-queue',
      severity: isMuch ? 'warning' : 'info',
      title: `The job waited ${formatDuration(queuedMs)} in the queue`,
      message: `The job was queued for ${formatDuration(queuedMs)} before it started${ranMs === undefined ? '' : `, and then ran for ${formatDuration(ranMs)}`}. BigQuery queues a job while ${holder} is running as many jobs as it can. Batch jobs wait longest.${isDml ? ' BigQuery also runs only two UPDATE, DELETE or MERGE statements on a table at once.' : ''}`,
      nextStep: `A faster query does not shorten this wait. Run the job at a quieter time, or ${more}. \`bqopt workload\` shows what else was running.`,
      magnitude: queuedMs,
      stages: [],
    },
  ];
};
