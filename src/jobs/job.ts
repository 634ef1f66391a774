/** A BigQuery job without its plan, from any saved format. A missing field means unknown, never zero. */
export interface JobRecord {
  id?: string;
  project?: string;
  location?: string;
  /** `QUERY`, `COPY`, `LOAD` or `EXTRACT`. */
  type: string;
  state?: 'pending' | 'running' | 'done' | 'failed' | 'cancelled';
  isDryRun: boolean;
  isCacheHit: boolean;
  sql?: string;
  /** The export has only the start of the SQL. */
  isSqlCut?: boolean;
  /** BigQuery's own hash of the SQL without its literals. */
  queryHash?: string;
  statementType?: string;
  user?: string;
  labels?: Record<string, string>;
  /** The table that the user named for the result. */
  destination?: string;
  error?: { reason?: string; message: string };
  createdMs?: number;
  startMs?: number;
  endMs?: number;
  slotMs?: number;
  bytesProcessed?: number;
  bytesBilled?: number;
  spilledBytes?: number;
  reservation?: string;
  tables: string[];
  parentId?: string;
  childCount?: number;
  /** Set if the record sums several jobs, as a row of the summary query does. The id and times are then those of the last job. */
  runs?: number;
  /** When the first of those jobs was created. */
  firstMs?: number;
  /**
   * The number of the file, for a record with no id. Equal rows are two jobs if they are in one file, and one job if in two
   * files.
   */
  source?: number;
}

/** A job with its plan, and a script with its children. */
export interface Job extends JobRecord {
  sessionId?: string;
  /** How a dry run qualifies `bytesProcessed`: `PRECISE`, `UPPER_BOUND`, `LOWER_BOUND` or `UNKNOWN`. */
  accuracy?: string;
  /** The number of columns in a dry run's result. */
  columnCount?: number;
  stages: Stage[];
  timeline: Sample[];
  insights: Insight[];
  resourceWarning?: string;
  biEngine?: { mode: string; reasons: { code?: string; message?: string }[] };
  materializedViews: { table: string; isChosen: boolean; bytesSaved?: number; rejectedReason?: string }[];
  /** Where in its script a child's statement begins. */
  frame?: { line?: number; column?: number; procedure?: string; text?: string };
  children: Job[];
}

/** Receives each job as it is read. `whole` also reads the plan, which is slow. It is undefined if the input has no plan. */
export type JobSink = (record: JobRecord, whole?: () => Job) => void;

export interface Stage {
  id: number;
  name: string;
  /** The ids of the stages that it depends on. */
  inputs: number[];
  status?: string;
  startMs?: number;
  endMs?: number;
  slotMs?: number;
  rowsRead?: number;
  rowsWritten?: number;
  shuffledBytes?: number;
  spilledBytes?: number;
  /** The number of parallel units of work. */
  workers?: number;
  isOnBiEngine: boolean;
  /** The time of the average worker and of the slowest worker in each phase. */
  phases: Record<'wait' | 'read' | 'compute' | 'write', { meanMs?: number; maxMs?: number }>;
  steps: Step[];
}

export interface Step {
  kind: string;
  lines: string[];
}

export interface Sample {
  elapsedMs: number;
  totalSlotMs?: number;
  /** Work that more slots would have started at once. */
  runnableUnits?: number;
}

export interface Insight {
  stageId: number;
  slotContention: boolean;
  insufficientShuffleQuota: boolean;
  partitionSkew: boolean;
  joins: { leftRows?: number; rightRows?: number; outputRows?: number }[];
  inputGrowthPercent?: number;
}

export function elapsedOf({ startMs, endMs }: Pick<Job, 'startMs' | 'endMs'>): number | undefined {
  return startMs === undefined || endMs === undefined ? undefined : endMs - startMs;
}

/** Identifies a run, so that the editor and a panel can tell that they show the same run. An export may have no job ids. */
export function runIdOf({ id, startMs, sql }: Pick<Job, 'id' | 'startMs' | 'sql'>): string {
  return id ?? `${startMs ?? ''} ${sql ?? ''}`;
}
