/** A BigQuery job, whatever form it was saved in. A field that is absent is unknown, never zero. */
export interface Job {
  id?: string;
  project?: string;
  location?: string;
  sessionId?: string;
  /** `QUERY`, `COPY`, `LOAD` or `EXTRACT`. */
  type: string;
  state?: 'pending' | 'running' | 'done' | 'failed' | 'cancelled';
  isDryRun: boolean;
  isCacheHit: boolean;
  sql?: string;
  statementType?: string;
  /** The table that the user named for the result. */
  destination?: string;
  error?: { reason?: string; message: string };
  createdMs?: number;
  startMs?: number;
  endMs?: number;
  slotMs?: number;
  bytesProcessed?: number;
  /** How a dry run qualifies `bytesProcessed`: `PRECISE`, `UPPER_BOUND`, `LOWER_BOUND` or `UNKNOWN`. */
  accuracy?: string;
  bytesBilled?: number;
  /** Of a dry run's result. */
  columnCount?: number;
  reservation?: string;
  tables: string[];
  stages: Stage[];
  timeline: Sample[];
  insights: Insight[];
  resourceWarning?: string;
  biEngine?: { mode: string; reasons: { code?: string; message?: string }[] };
  materializedViews: { table: string; isChosen: boolean; bytesSaved?: number; rejectedReason?: string }[];
  parentId?: string;
  /** Where in its script a child's statement begins. */
  frame?: { line?: number; column?: number; procedure?: string; text?: string };
  childCount?: number;
  children: Job[];
}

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
  /** How many units of work it was cut into. */
  workers?: number;
  isOnBiEngine: boolean;
  /** For the mean and the slowest worker. */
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
