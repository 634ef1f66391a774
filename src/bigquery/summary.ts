import { counted } from '../format/figures';
import { InputError } from '../format/input-error';
import { MINIMUM_BYTES } from '../format/prices';
import type { JobSink } from '../jobs/job';
import { eachJobIn } from '../jobs/read/jobs';
import type { Period } from '../workload/report';
import { SOURCE, type Api } from './api';
import { BilledSession, budgetOf, type Budget } from './billed-session';
import { resultPages } from './jobs';
import { regionOf, summaryQuery } from './jobs-queries';
import type { Listing, ListingOptions } from './period-jobs';

/** The query that sums a period's jobs in BigQuery, for the user to agree to. */
export interface SummaryOffer extends Budget {
  location: string;
  sql: string;
  period: Period;
}

/** Sends only a dry run. Throws an `InputError` if the query cannot run or has no estimate. */
export async function offerSummary(api: Api, period: Period, signal: AbortSignal): Promise<SummaryOffer> {
  const sql = summaryQuery(api.target, period);
  const reply = await api.dryRun({ sql, parameters: [] }, signal);
  if (reply.rejection !== undefined) throw new InputError(`Nothing was run. ${withAccessAdvice(reply.rejection, api)}`);
  const { bytesProcessed, accuracy } = reply.job;
  if (bytesProcessed === undefined || accuracy === 'UNKNOWN')
    throw new InputError('Nothing was run, because BigQuery returned no estimate for the summary query.');
  return { ...budgetOf([], Math.max(bytesProcessed, MINIMUM_BYTES)), location: regionOf(api.target), sql, period };
}

/** Runs the query, billing up to the offer's cap. Each row of the result goes to `sink` as a record with `runs`. */
export async function runSummary(
  api: Api,
  offer: SummaryOffer,
  sink: JobSink,
  { onProgress, signal }: ListingOptions & { signal: AbortSignal },
): Promise<Listing> {
  const { sql, period, location } = offer;
  const job = await new BilledSession(api, offer, 'workload', signal).run({ sql, parameters: [] });
  if (job.error) throw new InputError(`The summary query failed. ${withAccessAdvice(job.error.message, api)}`);
  let [jobs, read, total] = [0, 0, 0];
  for await (const { rows, totalRows } of resultPages(api, job, signal)) {
    eachJobIn(rows, SOURCE, sink);
    for (const row of rows) jobs += row.parent_job_id ? 0 : Number(row.runs);
    [read, total] = [read + rows.length, totalRows];
    onProgress?.({ jobs, share: total === 0 ? 1 : read / total, isTooLarge: false });
    if (read >= total) break;
  }
  if (read !== total) throw new InputError(`BigQuery sent ${read} of the summary's ${counted(total, 'row')}. Try again.`);
  const note = `These are daily sums of the jobs in the location ${location}. They have no plans, and do not show which jobs queued.`;
  return { jobs, period, isPartial: false, isTooLarge: false, isOwnOnly: false, notes: [note] };
}

function withAccessAdvice(message: string, { target }: Api): string {
  return message.startsWith('Access Denied')
    ? `You do not have permission to read all users' jobs. Ask for the role BigQuery Resource Viewer (roles/bigquery.resourceViewer) on ${target.project}. BigQuery says: ${message}`
    : message;
}
