import pLimit from 'p-limit';
import type { Job } from '../jobs/job';
import { lacksPlan } from '../jobs/notice';
import { intoFamilies, jobsIn } from '../jobs/read/jobs';
import { soleJobIn, SOURCE, type Api } from './api';
import type { JobReference } from '../format/job-id';
import { JobList } from './job-list';
import { EndlessList, pagesOf, type Page } from './pages';
import { patiently } from './patience';
import { BigQueryError } from './problems';
import type { Call } from './transport';

const RESULT_PAGE_SIZE = 10_000;
const AT_ONCE = 4;

interface ResultPage {
  schema?: { fields: { name: string }[] };
  rows?: { f?: { v?: unknown }[] }[];
  totalRows?: string;
  pageToken?: string;
}

/** Fetches a job with its plan. For a script, it also fetches the child jobs and their plans. */
export async function wholeJob(api: Api, reference: JobReference, signal: AbortSignal): Promise<Job> {
  return withChildren(api, await getJob(api, reference, signal), signal);
}

export async function withChildren(api: Api, job: Job, signal: AbortSignal): Promise<Job> {
  if (!job.childCount) return job;
  const listed: Job[] = [];
  try {
    for await (const { items } of new JobList(api, signal).pages({ project: job.project, parentJobId: job.id })) {
      listed.push(...jobsIn(items, SOURCE));
      if (listed.length >= job.childCount) break;
    }
  } catch (error) {
    // The report says how many of the children are missing.
    if (!(error instanceof EndlessList)) throw error;
  }
  const children = await pLimit(AT_ONCE).map(listed, (child) =>
    lacksPlan(child) ? getJob(api, referenceTo(child), signal) : child,
  );
  return intoFamilies([job, ...children]).find(({ id }) => id === job.id) ?? job;
}

export async function getJob(api: Api, { id, project, location }: JobReference, signal: AbortSignal): Promise<Job> {
  // With no location, BigQuery looks in the US and the EU.
  const places = new Set(location ? [location] : [api.target.location, undefined]);
  for (const place of places) {
    try {
      return soleJobIn(await api.call({ project, path: ['jobs', id], query: { location: place } }, signal));
    } catch (error) {
      if (!(error instanceof BigQueryError) || error.kind !== 'request') throw error;
      if (error.status === 403)
        throw new BigQueryError('request', `${error.message} Another user's job needs the permission bigquery.jobs.get.`, 403);
      if (error.status !== 404) throw error;
    }
  }
  const searched = [...places].map((place) => place ?? 'the US and the EU').join(', or in ');
  throw new BigQueryError(
    'request',
    `There is no job ${id} of the project ${project ?? api.target.project} in ${searched}. If it ran elsewhere, write its id as project:location.id. BigQuery keeps jobs for six months.`,
    404,
  );
}

/** The first cell of a finished query's result. */
export async function firstCellOf(api: Api, job: Job, signal: AbortSignal): Promise<unknown> {
  const page = await resultPage(api, job, { maxResults: 1 }, signal);
  return page.rows?.[0]?.f?.[0]?.v;
}

/** Yields the rows of a finished query. Its columns must not be records or arrays. */
export async function* resultPages(
  api: Api,
  job: Job,
  signal: AbortSignal,
): AsyncGenerator<{ rows: Record<string, unknown>[]; totalRows: number }> {
  let totalRows = 0;
  const read = async (pageToken: string | undefined): Promise<Page<Record<string, unknown>>> => {
    const page = await resultPage(api, job, { pageToken, maxResults: RESULT_PAGE_SIZE }, signal);
    const names = page.schema?.fields.map(({ name }) => name) ?? [];
    totalRows = Number(page.totalRows ?? NaN);
    return {
      items: (page.rows ?? []).map(({ f }) => Object.fromEntries(names.map((name, column) => [name, f?.[column]?.v]))),
      next: page.pageToken,
    };
  };
  for await (const { items } of pagesOf(read)) yield { rows: items, totalRows };
}

/** The result was paid for, so an outage is waited out. */
function resultPage(
  api: Api,
  { id = '', project, location }: Job,
  query: Call['query'],
  signal: AbortSignal,
): Promise<ResultPage> {
  const call = { project, path: ['queries', id], query: { location, ...query } };
  return patiently(api, () => api.call(call, signal) as Promise<ResultPage>, signal);
}

export function referenceTo({ id = '', project, location }: Job): JobReference {
  return { id, project, location };
}
