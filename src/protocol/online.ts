import { NotificationType, RequestType, type Range } from 'vscode-languageserver-protocol';
import type { Connection } from '../format/connection';
import type { JobReference } from '../format/job-id';
import type { ComparisonOffer } from '../bigquery/compare/offer';
import type { RewriteComparison } from '../bigquery/compare/result';
import type { SplitCheck } from '../bigquery/split-check';
import type { TuningOffer } from '../bigquery/tuning';
import type { SplitOptions } from '../rewrites/split/options';
import type { Tuning } from '../bigquery/tune/choice';
import type { FormEstimate } from '../service/compare-rewrite';
import type { Pull } from '../service/pull';
import type { Edit } from '../syntax/edit';
import type { Consent } from './consent';
import type { PanelView } from './panel';
import type { Answer, DocumentPlace, ProposedRewrite } from './requests';

/** The messages that concern the connection to BigQuery. */

export const ESTIMATE_COMMAND = 'bqopt.estimate';
export const PARAMETERS_COMMAND = 'bqopt.setParameters';
export const TUNE_COMMAND = 'bqopt.tuneChunkSize';

/** What the status bar shows for one document. */
export interface DocumentEstimates {
  uri: string;
  total: string;
  statements: { range: Range; label: string; detail: string; isAbove: boolean }[];
  /** Why no dry run can be made. */
  problem?: string;
}

/** Checks a connection. The server starts to use it only after `connectionChanged`. */
export const connectRequest = new RequestType<Connection, Answer<true>, void>('bqopt/connect');
/** The connection that the user made in this workspace, or none. */
export const connectionChanged = new NotificationType<{ connection?: Connection; consent?: Consent }>('bqopt/connection');
/** Only the documents that the user can see are sent to BigQuery. */
export const visibleChanged = new NotificationType<{ uris: string[] }>('bqopt/visible');
export const estimatesChanged = new NotificationType<DocumentEstimates>('bqopt/estimates');
export const connectionFailed = new NotificationType<{ message: string }>('bqopt/connectionFailed');
export const tuningProgressed = new NotificationType<{ message: string }>('bqopt/tuningProgress');
export const comparisonProgressed = new NotificationType<{ message: string }>('bqopt/comparisonProgress');
export const pullProgressed = new NotificationType<{ message: string }>('bqopt/pullProgress');

export const pullRequest = new RequestType<{ datasets: string[]; folder: string }, Answer<Pull>, void>('bqopt/pullTables');
export const parametersRequest = new RequestType<{ uri: string }, string[], void>('bqopt/parameters');
export const estimateRequest = new RequestType<{ uri: string }, Answer<PanelView>, void>('bqopt/estimate');
export const splitCheckRequest = new RequestType<DocumentPlace & { options: SplitOptions }, Answer<SplitCheck>, void>(
  'bqopt/checkSplit',
);
export const jobByIdRequest = new RequestType<JobReference, Answer<PanelView>, void>('bqopt/jobById');
export const tuningSizesRequest = new RequestType<DocumentPlace, Answer<{ sizes: number[]; buckets: number }>, void>(
  'bqopt/tuningSizes',
);
export const tuningOfferRequest = new RequestType<
  DocumentPlace & { sizes: number[] },
  Answer<TuningOffer & { key: string }>,
  void
>('bqopt/tuningOffer');
export const tuneRequest = new RequestType<TuningOffer, Answer<Tuning>, void>('bqopt/tune');
/** There is no edit if the text no longer contains the script that was tuned. */
export const tunedEditRequest = new RequestType<{ text: string; key: string; size: number }, { edit?: Edit }, void>(
  'bqopt/tunedEdit',
);
export const formEstimatesRequest = new RequestType<ProposedRewrite, Answer<FormEstimate[]>, void>('bqopt/formEstimates');
export const comparisonOfferRequest = new RequestType<ProposedRewrite & { checkBytes?: number }, Answer<ComparisonOffer>, void>(
  'bqopt/comparisonOffer',
);
export const runComparisonRequest = new RequestType<ComparisonOffer, Answer<RewriteComparison>, void>('bqopt/runComparison');
