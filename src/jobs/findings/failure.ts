import { joinToSplit } from '../growth';
import type { Job, Stage } from '../job';
import { rejectedJoinOf } from '../rewrite-advice';
import { hasStep } from '../steps';
import type { Check, Plan } from './finding';
import { sortAdvice, windowAdvice, type Advice } from './sort-advice';
import { unfinishedStages } from './stopped';

interface Cause {
  /** Matched against the error's reason and message. */
  pattern: RegExp;
  rule: string;
  title: string;
  /** A function if the advice depends on the job. */
  nextStep: string | ((plan: Plan, stage?: Stage) => Advice);
  /** True if splitting a join into chunks would avoid the error. */
  isFixedBySplit?: true;
  /** Whether the error is caused by the amount of work, or goes away by itself. */
  nature?: 'size' | 'temporary';
}

const SHUFFLE = /^(resourcesExceeded|quotaExceeded) .*\bshuffle\b/is;
/** BigQuery uses similar words for `NOT EXISTS` (an ANTISEMI join). That must not match, because it is not a JOIN in the SQL. */
const OUTER_WITHOUT_EQUALITY =
  /^invalidQuery .*\b(LEFT|RIGHT|FULL) OUTER JOIN cannot be used without a condition that is an equality/s;
const CAUSES: Cause[] = [
  {
    pattern: OUTER_WITHOUT_EQUALITY,
    rule: 'job-failure',
    title: 'An outer join has no equality',
    nextStep: 'Find the matches with an inner join. Then join them back on an equality to keep the unmatched rows.',
  },
  {
    pattern: SHUFFLE,
    rule: 'shuffle-failure',
    title: 'The job ran out of shuffle capacity',
    nextStep: 'Shuffle less data at a time: filter and aggregate earlier, or run the query in parts.',
    isFixedBySplit: true,
    nature: 'size',
  },
  {
    pattern: /^(timeout|stopped) /,
    rule: 'timeout-failure',
    title: 'The job ran out of time',
    nextStep: (_, stage) => ({
      nextStep: `Reduce the work of ${stage ? 'this stage' : 'its slowest part'}, or run the query in parts.`,
    }),
    isFixedBySplit: true,
    nature: 'size',
  },
  {
    pattern: /^resourcesExceeded.*too (complex|many subqueries)/is,
    rule: 'resources-failure',
    title: 'The query is too complex to plan',
    nextStep: 'Store CTEs and views that are used many times in temporary tables.',
  },
  {
    pattern: /^resourcesExceeded (.*consumers?(\(s\))?:[^:]*|(?!.*consumer).*)(\banalytic|OVER\(\)|PARTITION BY)/is,
    rule: 'resources-failure',
    title: 'A window ran out of memory',
    nextStep: windowAdvice,
    nature: 'size',
  },
  {
    pattern: /^resourcesExceeded (.*consumers?(\(s\))?:\s*(ORDER BY|sort)|(?!.*consumer).*(ORDER BY|\bsort))/is,
    rule: 'resources-failure',
    title: 'A sort ran out of memory',
    nextStep: (plan, stage) => {
      // Older error messages do not say whether the sort belongs to a window or to an ORDER BY.
      const advice = sortAdvice(plan, stage);
      return [advice, windowAdvice(plan, stage)].find(({ place }) => place) ?? advice;
    },
    nature: 'size',
  },
  {
    pattern: /^resourcesExceeded/,
    rule: 'resources-failure',
    title: 'The job ran out of resources',
    nextStep:
      'Reduce the memory that each worker needs. Look for a hot key (a value that very many rows share), a large array or a sort.',
    isFixedBySplit: true,
    nature: 'size',
  },
  {
    pattern: /^billingTierLimitExceeded/,
    rule: 'resources-failure',
    title: 'The job used too much CPU for the bytes that it read',
    nextStep: 'Compare fewer pairs of rows, or run the job on a reservation.',
    nature: 'size',
  },
  {
    pattern: /^(backendError|internalError|job\w+Error|rateLimitExceeded|jobRateLimitExceeded)/,
    rule: 'job-failure',
    title: 'The job failed inside BigQuery',
    nextStep: 'Run the job again. This kind of error is usually temporary.',
    nature: 'temporary',
  },
  {
    pattern: /^responseTooLarge/,
    rule: 'job-failure',
    title: 'The result is too large',
    nextStep: ({ graph }) => ({
      nextStep: graph.job.destination
        ? 'Return fewer rows or columns. In legacy SQL, allow large results.'
        : 'Write the result to a destination table.',
    }),
    nature: 'size',
  },
  {
    pattern: /^bytesBilledLimitExceeded/,
    rule: 'job-failure',
    title: 'The job would bill more than its limit',
    nextStep: 'Read fewer columns or partitions, or raise the maximum bytes billed.',
  },
];
const OTHER: Omit<Cause, 'pattern'> = {
  rule: 'job-failure',
  title: 'The job failed',
  nextStep: "Fix the problem in BigQuery's message, and run the job again.",
};

/**
 * Puts the reason first, because the message can contain the user's own names. A script reports its child's error as
 * `invalidQuery`.
 */
function describeError({ error }: Job): string {
  const isWrapped = error?.reason === 'invalidQuery' && /^(Query error: )?Resources exceeded/.test(error.message);
  return `${isWrapped ? 'resourcesExceeded' : (error?.reason ?? '')} ${error?.message ?? ''}`;
}

export function ranOutOfShuffle(job: Job): boolean {
  return SHUFFLE.test(describeError(job));
}

/** Returns undefined unless the job failed. A job that a person cancelled has not failed. */
export function causeOf(job: Job): Omit<Cause, 'pattern'> | undefined {
  return job.state === 'failed' ? (CAUSES.find(({ pattern }) => pattern.test(describeError(job))) ?? OTHER) : undefined;
}

export const failure: Check = (plan) => {
  const { graph } = plan;
  const { error } = graph.job;
  const cause = causeOf(graph.job);
  if (!error || !cause) return [];
  const unfinished = unfinishedStages(graph);
  const split = cause.isFixedBySplit
    ? unfinished.map((stage) => (hasStep(stage, 'JOIN') ? joinToSplit(graph, stage) : undefined)).find(Boolean)
    : undefined;
  const [, type] = OUTER_WITHOUT_EQUALITY.exec(describeError(graph.job)) ?? [];
  const culprit = split ?? unfinished[0];
  const where = culprit ? `The job stopped in ${culprit.name}. ` : '';
  const advice = typeof cause.nextStep === 'string' ? { nextStep: cause.nextStep } : cause.nextStep(plan, culprit);
  return [
    {
      rule: cause.rule,
      severity: 'error',
      title: cause.title,
      message: `${where}BigQuery said: ${error.message.replace(/\s+/g, ' ').trim()}`,
      ...(split ? { nextStep: `Split the join in ${split.name}, so that only one chunk runs at a time.` } : advice),
      stages: unfinished,
      culprit,
      split,
      rewrite: type ? rejectedJoinOf(graph, type) : split,
    },
  ];
};
