import type { Accuracy, Prices } from '../format/prices';
import type { Severity } from '../format/severity';
import type { JobReport } from '../jobs/report';

/** The cost report for many jobs, as plain data. A missing figure means unknown, never zero. Times are epoch milliseconds. */
export interface WorkloadReport {
  /** Undefined if no job has a time. */
  period?: Period;
  prices: Prices;
  totals: Totals;
  /** Every hour, day or week of the period, in UTC and in order. */
  timeline: { step: 'hour' | 'day' | 'week'; points: TimePoint[] };
  /** Most expensive first. */
  groups: QueryGroup[];
  /** The sum of the groups that are not listed. Together with `groups`, it adds up to `totals`. */
  otherGroups?: Spend & { groups: number; runs: number };
  models: Breakdown[];
  users: Breakdown[];
  /** Named `key=value`. A job counts under each of its labels. */
  labels: Breakdown[];
  /** A job counts in full under each table that it reads. */
  tables: Breakdown[];
  fixFirst: RankedFinding[];
  changes?: Changes;
  tableAdvice: TableAdvice[];
  pricing?: PricingEstimate;
  queues: Queue[];
  /** What the reader must know to trust the figures, such as skipped rows or a missing permission. A sentence each. */
  notes: string[];
}

/** The end is exclusive. */
export interface Period {
  startMs: number;
  endMs: number;
}

export interface Spend {
  bytesBilled?: number;
  slotMs?: number;
  /** By bytes on demand, and by slot time on a reservation. */
  dollars?: number;
  /** The accuracy of `dollars`, if it is not exact. */
  accuracy?: Accuracy;
}

export interface Totals extends Spend {
  /** A script and its children are one. */
  jobs: number;
  failedJobs: number;
  cacheHits: number;
  /** The jobs whose cost is unknown. */
  unpricedJobs: number;
  /** The part of `dollars` that is slot time on a reservation. */
  reservedDollars?: number;
}

export interface TimePoint extends Spend {
  startMs: number;
  jobs: number;
  /** The dollars of the first few of `groups`, in their order. */
  topDollars: number[];
}

/** The runs of one query, whatever its comments, case, literals, lists and date shards. */
export interface QueryGroup extends Spend {
  /** Names the group within its history. */
  key: string;
  /** Its model or destination, or else the start of its SQL. */
  title: string;
  /** The SQL of its last run. Undefined if the export has no SQL. */
  sql?: string;
  isSqlCut?: boolean;
  /** True if a newer version of the query has replaced this one in its model or destination. */
  hasNewerText?: boolean;
  runs: number;
  failedRuns: number;
  spilledBytes?: number;
  firstMs?: number;
  lastMs?: number;
  /** The name of the dbt or Dataform model that it builds. */
  model?: string;
  /** The id in the jobs: dbt's `node_id`, which may belong to a test, or Dataform's `dataset.table`. */
  modelId?: string;
  /** The part of `dollars` that is slot time on a reservation. */
  reservedDollars?: number;
  /** The runs that were billed by their bytes. */
  onDemand?: { runs: number; bytesBilled: number };
  destination?: string;
  tables: string[];
  /** Sorted by cost, highest first. */
  users: string[];
  /** The dollars at each point of the timeline. */
  trend: number[];
  worstRun?: PastRun;
  file?: string;
  /** Lines count from 1. */
  line?: number;
  /** How the file was found. */
  match?: 'exact' | 'similar' | 'model' | 'destination' | 'edited';
  /** Set instead of `file` if several files match equally well. */
  possibleFiles?: string[];
  findings: GroupFinding[];
}

export interface PastRun extends Spend {
  /** Names the job within its history. */
  key: string;
  id?: string;
  project?: string;
  location?: string;
  user?: string;
  startMs?: number;
  elapsedMs?: number;
  /** Its plan, for the most expensive groups. */
  plan?: JobReport;
}

export interface GroupFinding {
  rule: string;
  /** Undefined for a finding that comes from neither a rule nor a plan. */
  title?: string;
  severity: Severity;
  message: string;
  /**
   * A line in the group's file, or in its `sql` if it has no file. Undefined if a plan's finding could not be linked to a line.
   */
  line?: number;
  rewrites: { name: string; title: string; assumes: string[] }[];
  saving?: Saving;
}

/** An amount saved over the report's period. */
export interface Saving {
  dollars: number;
  accuracy: Accuracy;
  /** How it was derived, in a sentence. */
  how: string;
}

export interface RankedFinding extends GroupFinding {
  /** The keys of the groups that it is found in, the most expensive first. */
  groups: string[];
  file?: string;
  /** What those groups cost. */
  spend: Spend;
}

export interface Breakdown extends Spend {
  name: string;
  runs: number;
  /** The keys of its most expensive groups. */
  groups: string[];
}

export interface Changes {
  before: Period;
  after: Period;
  totals: { before: Spend; after: Spend };
  /** The largest difference first. */
  statements: Change[];
}

/** One statement in two periods. It stays the same statement across an edit, by its model, destination or file. */
export interface Change {
  kind: 'new' | 'grown' | 'shrunk' | 'gone';
  title: string;
  /** The keys of its groups, the latest first. */
  groups: string[];
  before: Spend & { runs: number };
  after: Spend & { runs: number };
  /** True if the statement is listed only because it was edited, and the two periods show no change. */
  isEditOnly?: boolean;
  /** When its new text first ran. */
  editedMs?: number;
  /** The dollars of one run before the edit and since. The edit may be older than both periods. */
  perRun?: { before: number; after: number };
  /** What the edit saved, from the cost of a run before it and after it. */
  saving?: Saving;
}

export interface TableAdvice {
  kind: 'layout' | 'materialized-view' | 'bi-engine' | 'unread';
  table: string;
  /** What to do, in a few words. */
  title: string;
  /** The evidence, and what it assumes. */
  reason: string;
  ddl?: string;
  /** The keys of the groups that the advice is based on. */
  groups: string[];
  /** What those groups cost. */
  spend: Spend;
  saving?: Saving;
}

/** The cost of the same jobs under each pricing model. */
export interface PricingEstimate {
  onDemandDollars?: number;
  slotDollars?: number;
  summary: string;
  assumptions: string[];
}

/** A period when jobs waited, and the queries that were using the slots. */
export interface Queue extends Period {
  /** Undefined for on-demand jobs. */
  reservation?: string;
  waitingJobs: number;
  longestWaitMs: number;
  /** The keys of the groups that waited. */
  groups: string[];
  holders: { title: string; group: string; user?: string; share: number }[];
}
