import { counted } from '../format/figures';
import type { StageGraph } from './graph';
import type { Job } from './job';

/** Returns a note that the user needs to interpret the figures, such as why the job has no plan. */
export function noticeOf({ job, stages, hasLostCounters }: StageGraph): string | undefined {
  const { children, childCount = children.length } = job;
  if (job.isDryRun)
    return 'A dry run has no query plan, only an estimate of bytes. Spill, skew and depth show only in a job that ran.';
  if (job.type === 'UNKNOWN')
    return 'This record has no query plan, and does not say what kind of job it is. Save the whole job with `bq show --format=json -j JOB_ID`.';
  if (job.type !== 'QUERY') return `This is a ${job.type.toLowerCase()} job. Only a query has a plan.`;
  if (job.isCacheHit)
    return 'The result came from the cache, so the query did not run and has no plan. To get a plan, run the query with the cache turned off.';
  if (children.length > 0) {
    const planless = children.filter(lacksPlan).length;
    if (children.length < childCount)
      return `Only ${children.length} of this script's ${counted(childCount, 'job')} ${children.length === 1 ? 'is' : 'are'} here, so the spill and depth figures do not include the other jobs.`;
    return planless > 0
      ? `No plan was saved for ${planless} of this script's ${counted(children.length, 'job')}, so the spill and depth figures are incomplete.`
      : undefined;
  }
  if (job.statementType === 'SCRIPT') {
    const unknown =
      job.error && job.bytesBilled === undefined && !job.reservation
        ? ' The statements that ran before it stopped are billed, and this record does not include their cost or their reservation.'
        : '';
    return `A script has no plan of its own: each statement is a child job.${unknown} Open the script together with its child jobs, which you can get from \`bq ls -j --format=json --parent_job_id=JOB_ID\` or INFORMATION_SCHEMA.JOBS.`;
  }
  if (stages.length === 0) {
    if (job.state === 'pending') return 'The job has not started, so it has no plan yet.';
    if (job.state === 'running') return 'The job is still running, and has no plan yet.';
    if (job.state === 'failed' || job.state === 'cancelled')
      return `The job ${job.state === 'failed' ? 'failed' : 'was cancelled'}, and has no plan.`;
    return 'This record has no query plan. A job list may omit plans, row-level security hides them, and some statements have no plan. Try `bq show --format=json -j JOB_ID`.';
  }
  if (hasLostCounters)
    return 'The job reports 0 for the rows, bytes and slot time of every stage, which can happen when a job fails. These figures are shown as unknown.';
  if (job.state === 'running') return 'The job was still running when this was saved, so the plan and its figures are partial.';
  return job.state === 'cancelled' ? 'The job was cancelled, so the plan and its figures are partial.' : undefined;
}

/** Whether a job should have a plan but has none. A `DROP` or a cache hit never has one. */
export function lacksPlan({ stages, isCacheHit, statementType = 'SELECT', slotMs }: Job): boolean {
  return stages.length === 0 && !isCacheHit && slotMs !== 0 && /SELECT$|^(INSERT|MERGE|UPDATE|DELETE)$/.test(statementType);
}
