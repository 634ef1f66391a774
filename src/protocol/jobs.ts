import { NotificationType, RequestType, type Range } from 'vscode-languageserver-protocol';
import type { Listing } from '../bigquery/period-jobs';
import type { SummaryOffer } from '../bigquery/summary';
import type { InlinePlan } from '../service/inline-plan';
import type { JobOrigin, JobPage, JobRowsQuery, JobStorage, ReportQuery, StoredProject } from '../service/job-queries';
import type { Period } from '../workload/report';
import type { PanelView, WorkloadView } from './panel';
import type { Answer, ProgressStep } from './requests';

/** The messages that concern past jobs: the history, its list and its cost reports. */

/** Takes a `RunName`. */
export const SHOW_RUN_COMMAND = 'bqopt.showRun';
/** Takes a `ReportQuery`. */
export const SHOW_REPORT_COMMAND = 'bqopt.showReport';

export interface RunName {
  origin: JobOrigin;
  key: string;
}

/** Sent for a visible document that has plans, or has just lost its last plan. */
export interface DocumentPlans {
  uri: string;
  version: number;
  plans: InlinePlan<Range>[];
}

export const plansChanged = new NotificationType<DocumentPlans>('bqopt/inlinePlans');
export const storageChanged = new NotificationType<JobStorage>('bqopt/jobStorage');
/** `projects` are the stored ones that this workspace uses from now on. */
export const historyChanged = new NotificationType<{ projects: string[]; hasJobs: boolean }>('bqopt/historyChanged');
export const jobsProgressed = new NotificationType<ProgressStep>('bqopt/jobsProgress');

export const runRequest = new RequestType<RunName, Answer<PanelView>, void>('bqopt/run');
export const jobRowsRequest = new RequestType<JobRowsQuery, Answer<JobPage>, void>('bqopt/jobRows');
/** The report's relative paths start at `root`. */
export const reportRequest = new RequestType<ReportQuery, Answer<WorkloadView & { root?: string }>, void>('bqopt/report');
export const listPeriodRequest = new RequestType<Period, Answer<Listing>, void>('bqopt/listPeriod');
export const summaryOfferRequest = new RequestType<Period, Answer<SummaryOffer>, void>('bqopt/summaryOffer');
export const summaryRequest = new RequestType<SummaryOffer, Answer<Listing>, void>('bqopt/summary');
export const jobsQueryRequest = new RequestType<{ project?: string; location?: string; days: number }, Answer<string>, void>(
  'bqopt/jobsQuery',
);
export const storedProjectsRequest = new RequestType<object, Answer<StoredProject[]>, void>('bqopt/storedProjects');
/** Without a project, it clears all projects. */
export const clearHistoryRequest = new RequestType<{ project?: string }, Answer<true>, void>('bqopt/clearHistory');
