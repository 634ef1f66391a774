import { counted } from '../format/figures';
import type { StageGraph } from './graph';
import type { Job } from './job';

/** What a reader must know to take the figures rightly: above all, why a job has no plan. */
export function noticeOf({ job, stages, hasLostCounters }: StageGraph): string | undefined {
  const { children, childCount = children.length } = job;
  if (job.isDryRun)
    return 'A dry run has no query plan, only an estimate of bytes. Spill, skew and depth show only in a job that ran.';
  if (job.type === 'UNKNOWN')
    return 'This record has no query plan, and does not say what kind of job it is. Save the whole job with `bq show --format=json -j JOB_ID`.';
  if (job.type !== 'QUERY') return `This is a ${job.type.toLowerCase()} job. Only a query has a plan.`;
  if (job.isCacheHit)
    return 'The result came from the cache, so nothing ran and there is no plan. Run the query with the cache off to get one.';
  if (children.length > 0) {
    const planless = children.filter(lacksPlan).length;
    if (children.length < childCount)
      return `Only ${children.length} of this script's ${counted(childCount, 'job')} ${children.length === 1 ? 'is' : 'are'} here, so spill and depth leave out the others.`;
    return planless > 0
      ? `No plan was saved for ${planless} of this script's ${counted(children.length, 'job')}, so spill and depth leave those out.`
      : undefined;
  }
  if (job.statementType === 'SCRIPT') {
    const unknown =
      job.error && job.bytesBilled === undefined && !job.reservation
        ? ' The statements that ran before it stopped are billed, and this record gives neither their cost nor their reservation.'
        : '';
    return `A script has no plan of its own: each statement is a child job.${unknown} Open it with its children, from \`bq ls -j --format=json --parent_job_id=JOB_ID\` or INFORMATION_SCHEMA.JOBS.`;
  }
  if (stages.length === 0) {
    if (job.state === 'pending') return 'The job has not started, so it has no plan yet.';
    if (job.state === 'running') return 'The job is still running, and has no plan yet.';
    if (job.state === 'failed' || job.state === 'cancelled')
      return `The job ${job.state === 'failed' ? 'failed' : 'was cancelled'}, and has no plan.`;
    return 'This record has no query plan. A job list may leave it out, row-level security hides it, and some statements have none. Try `bq show --format=json -j JOB_ID`.';
  }
  if (hasLostCounters)
    return 'The job reports 0 for the rows, bytes and slot time of every stage, as one that dies can. They are shown as unknown.';
  if (job.state === 'running') return 'The job was still running when this was saved: the plan and its figures are partial.';
  return job.state === 'cancelled' ? 'The job was cancelled: the plan and its figures are partial.' : undefined;
}

/** A `DROP` or a cache hit rightly has none. */
export function lacksPlan({ stages, isCacheHit, statementType = 'SELECT', slotMs }: Job): boolean {
  return stages.length === 0 && !isCacheHit && slotMs !== 0 && /SELECT$|^(INSERT|MERGE|UPDATE|DELETE)$/.test(statementType);
}
