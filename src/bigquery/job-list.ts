import type { Api } from './api';
import { pagesOf, type Page } from './pages';
import { BigQueryError } from './problems';

const PAGE_SIZE = 1000;
/** Used once a page with a thousand plans has timed out. */
const SMALL_PAGE_SIZE = 100;
const REDACTED = /^\W?redacted\W?$/i;

/** The fields of a `jobs.list` entry that are needed before it is read as a job. */
export interface Entry {
  jobReference?: { jobId?: string; location?: string };
  user_email?: string;
  configuration?: { query?: { query?: string } };
  statistics?: { creationTime?: string; numChildJobs?: string; query?: { statementType?: string } };
}

export interface JobFilter {
  project?: string;
  parentJobId?: string;
  minCreationTime?: number;
  maxCreationTime?: number;
}

class HiddenJobs extends Error {}

/** Lists the jobs of all users, or the user's own once BigQuery has shown that it hides the others. */
export class JobList {
  /** The locations that BigQuery could not reach. */
  readonly unreachable = new Set<string>();
  isOwnOnly = false;
  calls = 0;
  private pageSize = PAGE_SIZE;

  constructor(
    private readonly api: Api,
    private readonly signal: AbortSignal,
  ) {}

  /** Yields each job once, newest first. */
  async *pages(filter: JobFilter): AsyncGenerator<Page<Entry>> {
    const pages = (allUsers: boolean): AsyncGenerator<Page<Entry>> =>
      pagesOf((token) => this.page(filter, allUsers, token), keyOf);
    const given = new Set<string>();
    try {
      if (!this.isOwnOnly) {
        for await (const page of pages(true)) {
          for (const entry of page.items) given.add(keyOf(entry));
          yield page;
        }
        return;
      }
    } catch (error) {
      if (!(error instanceof HiddenJobs)) throw error;
      this.isOwnOnly = true;
    }
    // A page token is valid only for the list that it came from, so this list starts from the beginning.
    for await (const { items, next } of pages(false)) yield { items: items.filter((entry) => !given.has(keyOf(entry))), next };
  }

  private async page(filter: JobFilter, allUsers: boolean, pageToken: string | undefined): Promise<Page<Entry>> {
    const { project, ...rest } = filter;
    const maxResults = this.pageSize;
    const query = { ...rest, projection: 'full', maxResults, pageToken, ...(allUsers && { allUsers: 'true' }) };
    this.calls++;
    let answer: { jobs?: Entry[]; nextPageToken?: string; unreachable?: string[] };
    try {
      answer = (await this.api.call({ project, path: ['jobs'], query }, this.signal)) as typeof answer;
    } catch (error) {
      if (!(error instanceof BigQueryError)) throw error;
      if (allUsers && error.status === 403 && error.kind === 'request' && !/quota/i.test(error.message)) throw new HiddenJobs();
      if (error.kind !== 'transient' || maxResults === SMALL_PAGE_SIZE) throw error;
      this.pageSize = SMALL_PAGE_SIZE;
      return this.page(filter, allUsers, pageToken);
    }
    if (allUsers && answer.jobs?.some(isRedacted)) throw new HiddenJobs();
    for (const location of answer.unreachable ?? []) this.unreachable.add(location);
    return { items: answer.jobs ?? [], next: answer.nextPageToken };
  }
}

function keyOf({ jobReference }: Entry): string {
  return `${jobReference?.location ?? ''}.${jobReference?.jobId ?? ''}`;
}

/** With only `bigquery.jobs.list`, the id, user and SQL of other users' jobs are missing or are `<REDACTED>`. */
function isRedacted({ jobReference, user_email: user, configuration }: Entry): boolean {
  return (
    REDACTED.test(jobReference?.jobId ?? 'redacted') ||
    REDACTED.test(user ?? '') ||
    REDACTED.test(configuration?.query?.query ?? '') ||
    (!user && !configuration)
  );
}
