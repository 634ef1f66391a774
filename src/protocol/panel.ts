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

/** What stands beside the diff of a rewrite or a fix. */
export interface PreviewNotes extends Pick<ProposedRewrite, 'title' | 'assumes' | 'benefit' | 'newFile'> {
  /** Of the original and of the rewrite. Absent without a connection. */
  dryRuns?: 'running' | Answer<FormEstimate[]>;
  /** Why there can be neither dry runs nor a comparison. */
  whyNotCompared?: string;
  isComparing: boolean;
  /** Of the last comparison. */
  result?: RewriteComparison;
}

/** What stands beside the diff of a split. */
export interface SplitNotes {
  work: string[];
  price: string[];
  /** Absent without a connection. */
  dryRun?: 'running' | SplitCheck;
}

/** The file that a report is about. A panel that 0.2.0 saved has only `uri`, and so counts as out of date. */
export interface ReportSource {
  uri: string;
  textHash?: string;
  /** Where the cursor was. */
  offset?: number;
}

export type SourceState = 'current' | 'changed' | 'missing';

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
  /** The key of the group that it opens on. */
  group?: string;
  /** The extension's own note of which history this is. It comes back with each message, also after a reload. */
  origin?: unknown;
}

/** What a workload report asks for. A `file` is as the report has it, and a `line` counts from 1. */
export type WorkloadMessage =
  | { type: 'openFile'; file: string; line?: number }
  /** In `file`, or without one in a new editor that holds `sql`. */
  | { type: 'rewriteFinding'; file?: string; sql?: string; line?: number; rule: string; rewrite: string }
  /** For a run whose plan the report does not hold. */
  | { type: 'openRun'; key: string }
  /** The extension asks which, and sends the new view. */
  | { type: 'changePeriod' };

/** Where a tuned script was, and what tells it from any other. */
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

/** The places of the selected stage, for the editor to mark. */
export interface Highlight {
  type: 'highlight';
  sql: string;
  places: SqlPlace[];
  /** Whether the editor scrolls to them. */
  reveals: boolean;
}

/** Tells a panel of the stages that run the operation at the editor's cursor. The first is the one to select. */
export interface CursorStages {
  type: 'cursor';
  /** As `runIdOf` gives it. */
  run: string;
  stages: number[];
}

/** What the panel asks of the extension. The extension answers `ready` with a `PanelView`. */
export type PanelMessage =
  | { type: 'ready' }
  /** Of a view that 0.2.0 saved. The extension sends it back with its stages' places. */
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
