import { wholeJob } from '../bigquery/jobs';
import { exportQuery, summaryQuery, type JobsScope } from '../bigquery/jobs-queries';
import { listPeriod, type Listing, type ListingOptions } from '../bigquery/period-jobs';
import { offerSummary, runSummary, type SummaryOffer } from '../bigquery/summary';
import type { JobReference } from '../format/job-id';
import type { Comparison } from '../jobs/compare';
import type { SqlChecker } from '../jobs/findings/finding';
import type { Job, JobSink } from '../jobs/job';
import type { JobReport } from '../jobs/report';
import { withPlaces } from '../jobs/saved-report';
import type { Period } from '../workload/report';
import { wholeJobsIn, type ReadOptions } from './job-files';
import type { JobHistory } from './job-history';
import { comparisonOf, jobsFromAny, reportsOf, type SavedJobs } from './plans';
import type { Session } from './session';

/** Explains and compares jobs, and gets the jobs of a period from BigQuery. */
export class Jobs {
  private readonly readOptions: ReadOptions = { onProblem: (message) => this.session.events.emit('warning', message) };

  constructor(
    private readonly session: Session,
    private readonly history: JobHistory,
    private readonly sqlChecker: (saved: SavedJobs[]) => Promise<SqlChecker>,
  ) {}

  /**
   * Returns a report for each top-level job, the most expensive first, and adds the jobs to the history. A path or an id that
   * cannot be read raises a warning and calls `onMissing`. Throws if no job can be read.
   */
  async explain(
    saved: SavedJobs[],
    references: JobReference[] = [],
    signal?: AbortSignal,
    onMissing?: () => void,
  ): Promise<JobReport[]> {
    const fetch = async (reference: JobReference): Promise<Job> => {
      const [{ api }, stop] = this.session.online(signal);
      return wholeJob(api, reference, stop);
    };
    const options = { ...this.readOptions, onMissing };
    const sources = [
      ...(saved.length > 0 ? [wholeJobsIn(saved, options)] : []),
      ...references.map((reference) => fetch(reference).then((job) => [job])),
    ];
    const jobs = await jobsFromAny(sources, options);
    await this.history.remember(jobs, saved);
    return reportsOf(jobs, this.session.settings.prices, await this.sqlChecker(saved), options.onProblem);
  }

  async compare(saved: SavedJobs[], order: 'as-given' | 'by-age'): Promise<Comparison> {
    return comparisonOf(saved, order, this.session.settings.prices, this.readOptions, await this.sqlChecker(saved));
  }

  /** Links the stages of a report to its SQL. A report that version 0.2.0 saved has no such links. */
  withPlaces(report: JobReport): JobReport {
    return withPlaces(report, this.session.catalog);
  }

  /** Lists the jobs of all users in a period. Listing is free. */
  list(period: Period, sink: JobSink, options: ListingOptions = {}): Promise<Listing> {
    const [{ api }, signal] = this.session.online(options.signal);
    return listPeriod(api, period, sink, { ...options, signal });
  }

  /** Returns SQL that exports the jobs of a period, or their daily totals. */
  exportQuery({ days, period, isSummed, ...scope }: JobsScope & { days: number; period?: Period; isSummed?: boolean }): string {
    return (isSummed ? summaryQuery : exportQuery)(scope, period ?? days);
  }

  /** Says what it would cost to add up a period's jobs in BigQuery, for a project that has too many jobs to list. */
  offerSummary(period: Period, signal?: AbortSignal): Promise<SummaryOffer> {
    const [{ api }, stop] = this.session.online(signal);
    return offerSummary(api, period, stop);
  }

  /** Runs the billed summary query that the user agreed to. */
  runSummary(offer: SummaryOffer, sink: JobSink, { onProgress, signal }: ListingOptions = {}): Promise<Listing> {
    return this.session.spend(signal, (api, stop) => runSummary(api, offer, sink, { onProgress, signal: stop }));
  }
}
