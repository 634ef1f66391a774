import type { JobOrder } from '../format/job-list';
import type { Job } from '../jobs/job';
import type { Period } from '../workload/report';

/** What the editor asks about past jobs, and the answers. */

export interface JobStorage {
  /** The extension's storage folder, outside any workspace. */
  folder: string;
  /** The stored projects that this workspace uses. */
  projects: string[];
  /** The tour's copy of the examples. Its jobs are never stored. */
  examples?: string;
}

export interface StoredProject {
  /** Empty for jobs that name no project. */
  project: string;
  bytes: number;
  savedMs: number;
}

/** Some exported files, or all that is known of a project. */
export type JobOrigin = { files: string[] } | { project: string };

export interface ReportQuery {
  origin: JobOrigin;
  /** A span of time, or the days up to the newest job. By default, all jobs. */
  period?: Period | { days: number };
  /** The key of the group to show first. */
  group?: string;
  /** Whether the user has just chosen the files, whose jobs then join the history. */
  imports?: boolean;
  /** How the jobs were loaded. */
  notes?: string[];
}

export interface JobRowsQuery {
  /** The row whose children to return. By default, the top level of the list. */
  parent?: Pick<JobRow, 'project' | 'kind' | 'key'>;
  order: JobOrder;
  /** Words that a job must all have, in its SQL, user, id, model, labels, state or date. */
  filter?: string;
  /** How many rows to return. */
  count: number;
  /** While connected, the page of jobs to fetch first. */
  load?: 'first' | 'next';
}

export interface JobPage {
  rows: JobRow[];
  /** Includes the rows that were not returned. */
  total: number;
  /** Whether BigQuery has jobs that have not been fetched. */
  hasOlder: boolean;
  /** What the list covers and what it lacks. */
  notes: string[];
}

/** A project, the runs of one query, or a job. */
export interface JobRow {
  kind: 'project' | 'group' | 'job';
  project: string;
  key: string;
  /** The key of its group in a report. */
  group?: string;
  /** The model's name, the start of the SQL, or the kind of job. */
  title: string;
  figures: string;
  /** When it last ran, and who ran it. */
  whenAndWho: string;
  /** The tooltip, on several lines. */
  details: string;
  state?: Job['state'];
}
