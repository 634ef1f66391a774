import type { RewriteComparison } from '../bigquery/compare/result';
import type { SplitCheck } from '../bigquery/split-check';
import type { Comparison } from '../jobs/compare';
import type { SqlPlace } from '../jobs/places/place';
import type { JobReport } from '../jobs/report';
import type { FormEstimate } from '../service/compare-rewrite';
import type { EstimateReport } from '../service/estimates';
import type { Readiness } from '../service/readiness';
import type { Tuning } from '../bigquery/tune/choice';
import type { WorkloadReport } from '../workload/report';
import type { Answer, ProposedRewrite } from './requests';

/** The notes beside the diff of a rewrite or a fix. */
export interface PreviewNotes extends Pick<ProposedRewrite, 'title' | 'assumes' | 'benefit' | 'newFile'> {
  /** The dry runs of the original and of the rewrite. Undefined without a connection. */
  dryRuns?: 'running' | Answer<FormEstimate[]>;
  /** Why there can be neither dry runs nor a comparison. */
  whyNotCompared?: string;
  isComparing: boolean;
  /** The result of the last comparison. */
  result?: RewriteComparison;
}

/** The notes beside the diff of a split. */
export interface SplitNotes {
  work: string[];
  price: string[];
  /** Undefined without a connection. */
  dryRun?: 'running' | SplitCheck;
}

/** The file that a report is about. A panel that 0.2.0 saved has only `uri`, and so counts as out of date. */
export interface ReportSource {
  uri: string;
  textHash?: string;
  /** Of a readiness report's content, which also depends on table metadata. */
  resultHash?: string;
  /** Where the cursor was. */
  offset?: number;
}

export type SourceState = 'current' | 'changed' | 'metadata-changed' | 'missing';

/** The extension sends this after `watchSource`, and again whenever the file changes. */
export interface SourceChanged {
  type: 'sourceChanged';
  state: SourceState;
}

export interface WorkloadView {
  kind: 'workload';
  report: WorkloadReport;
  /** Where the jobs came from, such as a project or the names of files. */
  source?: string;
  /** The key of the group to show first. */
  group?: string;
  /** Identifies the history for the extension. The panel returns it with each message, also after a reload. */
  origin?: unknown;
}

/** What a workload report asks the extension to do. `file` is the path as the report has it, and `line` starts at 1. */
export type WorkloadMessage =
  | { type: 'openFile'; file: string; line?: number }
  /** Rewrites in `file`, or without a file in a new editor that contains `sql`. */
  | { type: 'rewriteFinding'; file?: string; sql?: string; line?: number; rule: string; rewrite: string }
  /** Opens a run whose plan is not in the report. */
  | { type: 'openRun'; key: string }
  /** The extension asks the user for a period, and sends the new view. */
  | { type: 'changePeriod' };

/** The file of a tuned script, and the key that identifies the script in it. */
export interface TriedScript {
  uri: string;
  key: string;
}

/** A panel that 0.2.0 saved has neither `script` nor `perTiB`. */
export interface TuningResultView {
  kind: 'tuning';
  tuning: Tuning;
  script?: TriedScript;
  perTiB?: number;
}

export type PlansView = { kind: 'jobs'; jobs: JobReport[] } | { kind: 'comparison'; comparison: Comparison };

/** What the panel draws. */
export type PanelView =
  | PlansView
  | WorkloadView
  | ({ kind: 'estimate'; report: EstimateReport } & ReportSource)
  | ({ kind: 'readiness'; readiness: Readiness } & ReportSource)
  | TuningResultView
  | { kind: 'preview'; notes: PreviewNotes }
  | { kind: 'split-preview'; notes: SplitNotes }
  | { kind: 'rewrite-comparison'; result: RewriteComparison };

/** The SQL of the selected stage, for the editor to highlight. */
export interface Highlight {
  type: 'highlight';
  sql: string;
  places: SqlPlace[];
  /** Whether the editor scrolls to them. */
  reveals: boolean;
}

/** Tells a panel which stages run the operation at the editor's cursor. The panel selects the first. */
export interface CursorStages {
  type: 'cursor';
  /** The result of `runIdOf`. */
  run: string;
  stages: number[];
}

/** What the panel asks of the extension. The extension answers `ready` with a `PanelView`. */
export type PanelMessage =
  | { type: 'ready' }
  /** For a view that 0.2.0 saved. The extension sends the view back with its stages linked to the SQL. */
  | { type: 'addPlaces'; view: PlansView }
  | Highlight
  | (WorkloadMessage & Pick<WorkloadView, 'origin'>)
  | { type: 'apply' | 'discard' | 'compare' }
  | { type: 'showSql' | 'split' | 'rewrite'; sql: string; places: SqlPlace[]; areCertain: boolean; isSkewed: boolean }
  | { type: 'applyTuning'; script: TriedScript; size: number }
  | { type: 'watchSource'; source: ReportSource }
  | { type: 'refreshReport'; kind: 'estimate' | 'readiness' }
  | { type: 'openQuery'; sql: string }
  | { type: 'showLine'; uri: string; line: number };
