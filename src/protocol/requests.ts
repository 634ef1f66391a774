import { NotificationType, NotificationType0, RequestType, type Range, type TextEdit } from 'vscode-languageserver-protocol';
import type { Unchecked } from '../format/unchecked';
import type { SqlPlace } from '../jobs/places/place';
import type { SplitOptions } from '../rewrites/split/options';
import type { Summary } from '../rewrites/split/summary';
import type { WithSplitAdvice } from '../service/file-splits';
import type { MaterializedView } from '../rules/materialized-view/materialized-view';
import type { SavedJobs } from '../service/plans';
import type { Readiness } from '../service/readiness';
import type { RewriteRequest } from '../service/file-rewrites';
import type { RewriteOffer } from '../service/rewrites';
import type { Settings } from '../service/settings';
import type { SplitChoices } from '../service/splits';
import type { PanelView, PlansView } from './panel';

/** The messages between the extension and the server, beyond the standard ones. */

export const SPLIT_COMMAND = 'bqopt.splitJoin';
export const REWRITE_COMMAND = 'bqopt.rewriteJoin';
/** Takes a `ProposedRewrite`. */
export const REVIEW_COMMAND = 'bqopt.reviewFix';
export const APPLY_EDIT_COMMAND = 'bqopt.applyEdit';
/** Takes a rule's name. */
export const SHOW_RULE_COMMAND = 'bqopt.showRule';
export const TURN_OFF_COMMAND = 'bqopt.turnOffRule';
export const PULL_COMMAND = 'bqopt.pullTables';

export interface RuleToTurnOff {
  rule: string;
  /** The document that has the finding. */
  uri: string;
  /** The `bqopt.json` that applies to the document, if any. */
  configFile?: string;
}

/** A place in one version of a document. An answer for an older version is never applied. */
export interface DocumentPlace {
  uri: string;
  version: number;
  range: Range;
}

/** A result, or a message that says what is wrong with the user's input. */
export type Answer<Result> = { result: Result; problem?: undefined } | { problem: string };

export interface EditorSettings extends Settings {
  /** An absolute path. */
  tablesFolder?: string;
  listsHints?: boolean;
  /** Why a setting is not used. */
  problem?: string;
}

export interface EditorSplitChoices extends SplitChoices, WithSplitAdvice {
  /** Where the join begins in the document. */
  range: Range;
}

export type WrittenSplit = { summary: Summary } & ({ edit: TextEdit } | { newFile: string });

/** What Apply All Safe Fixes does to a document. */
export interface SafeFixes {
  /** Undefined if there is no safe fix. */
  edit?: TextEdit;
  /** The title of each fix. */
  titles: string[];
  hasOtherFindings: boolean;
}

export type NewFile = NonNullable<RewriteOffer['newFile']>;

/** A rewrite or a fix for review, as the preview receives it. Only a join rewrite has a `benefit`. */
export interface ProposedRewrite
  extends Pick<RewriteOffer, 'name' | 'title' | 'assumes' | 'benefit' | 'newFile'>, Pick<RewriteRequest, 'types'> {
  /** Where the rewrite applies. The site, `name` and `types` are enough to produce the rewrite again. */
  site: DocumentPlace;
  /** What `text` replaces. It lies in the statement of `site`. */
  place: DocumentPlace;
  text: string;
}

/** Without a `name`, it asks for all rewrites that apply. */
export type RewritePlace = DocumentPlace & Pick<RewriteRequest, 'name' | 'types' | 'isSkewed'>;

/** A rewrite with no `text` is either the split, or has a `question` that the user must answer first. */
export type EditorRewrite = ProposedRewrite | (Omit<ProposedRewrite, 'place' | 'text'> & Pick<RewriteOffer, 'question'>);

/** What a check of the workspace found. */
export interface WorkspaceTally {
  files: number;
  /** Hints are not counted here. */
  findings: number;
  hints: number;
  /** Files of another dialect, and those that the configuration leaves out. */
  skipped: number;
  /** Why a file or a folder was not checked. */
  failures: string[];
  unchecked: Unchecked;
  isComplete: boolean;
}

/** `increment` is in percent. */
export interface ProgressStep {
  message: string;
  increment?: number;
}

export const settingsChanged = new NotificationType<EditorSettings>('bqopt/settings');
/** Something other than a document's text has changed, such as table metadata. */
export const contextChanged = new NotificationType0('bqopt/contextChanged');
export const warningRaised = new NotificationType<{ message: string }>('bqopt/warning');
export const rewritesRequest = new RequestType<RewritePlace, Answer<{ offers: EditorRewrite[]; reasons: string[] }>, void>(
  'bqopt/rewrites',
);
export const splitChoicesRequest = new RequestType<DocumentPlace, Answer<EditorSplitChoices>, void>('bqopt/splitChoices');
export const splitRequest = new RequestType<DocumentPlace & { options: SplitOptions }, Answer<WrittenSplit>, void>('bqopt/split');
export const safeFixesRequest = new RequestType<DocumentPlace, Answer<SafeFixes>, void>('bqopt/safeFixes');
export const readinessRequest = new RequestType<DocumentPlace, Answer<Readiness>, void>('bqopt/readiness');
export const materializedViewRequest = new RequestType<DocumentPlace & { name: string }, Answer<MaterializedView>, void>(
  'bqopt/materializedView',
);
export const checkQueryRequest = new RequestType<{ first: string; second: string }, string, void>('bqopt/checkQuery');
export const planRequest = new RequestType<{ sources: SavedJobs[] }, Answer<PanelView>, void>('bqopt/plan');
export const compareRequest = new RequestType<{ sources: SavedJobs[] }, Answer<PanelView>, void>('bqopt/compare');
/** Finds parts of a job's SQL in an open document. `visible` lists the visible documents, the active one first. */
export const locateRequest = new RequestType<{ sql: string; places: SqlPlace[]; visible: string[] }, DocumentPlace[], void>(
  'bqopt/locateStage',
);
/** For the reports of a panel that version 0.2.0 saved. */
export const addPlacesRequest = new RequestType<{ view: PlansView }, PlansView, void>('bqopt/addPlaces');
export const workspaceCheckRequest = new RequestType<{ folders: string[] }, Answer<WorkspaceTally>, void>('bqopt/checkWorkspace');
export const workspaceCheckProgressed = new NotificationType<ProgressStep>('bqopt/workspaceCheckProgress');
export const workspaceCheckCleared = new NotificationType0('bqopt/clearWorkspaceCheck');
/** A file or a folder of any name was made or deleted. */
export const pathsChanged = new NotificationType0('bqopt/pathsChanged');
export const turnOffRequest = new RequestType<{ rule: string; file: string }, Answer<true>, void>('bqopt/turnOffRule');
export const tablesQueryRequest = new RequestType<{ datasets: string[] }, Answer<string>, void>('bqopt/tablesQuery');
