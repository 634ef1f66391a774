import path from 'node:path';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import type { Listing } from '../bigquery/period-jobs';
import { DAY_MS, formatPeriod } from '../format/dates';
import { counted } from '../format/figures';
import { projectName } from '../format/job-list';
import { labelText } from '../format/plain-text';
import {
  jobsProgressed,
  jobsQueryRequest,
  listPeriodRequest,
  reportRequest,
  summaryOfferRequest,
  summaryRequest,
} from '../protocol/jobs';
import type { WorkloadMessage, WorkloadView } from '../protocol/panel';
import type { Answer } from '../protocol/requests';
import type { ReportQuery } from '../service/job-queries';
import type { Period } from '../workload/report';
import { resultOf, resultWithProgress, withCancellableProgress } from './client';
import type { Connector } from './connect';
import { openSql, showLine } from './documents';
import { inform, warn } from './messages';
import { pickJobFiles, showRun, urisOf } from './open-plan';
import { Panels } from './panel';
import { askForPeriod } from './period';
import { rewriteLine } from './rewrite';
import { confirmSpending } from './spending';

const TITLE = 'Cost report';
const EXPORTED_DAYS = 30;
const SUMMARIZE = 'Sum in BigQuery…';

/** What a panel remembers of its report. A report from BigQuery fetches another period with the same `method`. */
type Origin = Pick<ReportQuery, 'origin'> & { root?: string; method?: FetchMethod };
type FetchMethod = 'list' | 'summary';

/** Opens cost reports, and handles the messages of their panels. */
export class CostReports {
  constructor(
    private readonly client: LanguageClient,
    private readonly panels: Panels,
    private readonly connector: Connector,
  ) {
    panels.onWorkloadMessage = (message) => this.handle(message, message.origin as Origin);
  }

  /** A menu passes the file that was clicked, and all that are selected. */
  async openFiles(clicked?: vscode.Uri, selected?: unknown): Promise<void> {
    const uris = urisOf(clicked, selected) ?? (await pickJobFiles('Choose one or more files of exported jobs'));
    if (uris.length > 0) await this.open({ origin: { files: uris.map(({ fsPath }) => fsPath) }, imports: true });
  }

  /** A report that opens at one query comes from a CodeLens or from the list of jobs, and opens beside the editor. */
  async open(query: ReportQuery): Promise<void> {
    const view = await this.viewOf(query);
    this.show(view);
    if (view && query.group && !view.report.groups.some(({ key }) => key === query.group))
      inform(
        `The report lists only ${counted(view.report.groups.length, 'query', 'queries')}, the most expensive. This query is not one of them.`,
      );
  }

  async openConnected(method: FetchMethod): Promise<void> {
    if (await this.connector.ensure()) this.show(await this.fetchPeriod(method));
  }

  /** Writes the query into a new editor. It runs nothing. */
  async showExportQuery(): Promise<void> {
    const { project, location } = this.connector.connection ?? {};
    const sql = resultOf(await this.client.sendRequest(jobsQueryRequest, { project, location, days: EXPORTED_DAYS }));
    if (sql) await openSql(sql);
  }

  private show(view: WorkloadView | undefined): void {
    if (!view) return;
    const { origin } = view.origin as Origin;
    const title = 'project' in origin ? titleOf(origin.project) : TITLE;
    this.panels.open(title, view, view.group !== undefined, view.group ? undefined : vscode.ViewColumn.Active);
  }

  /** Returns a view if the panel's view should be replaced. */
  private async handle(message: WorkloadMessage, shown: Origin): Promise<WorkloadView | undefined> {
    if (message.type === 'changePeriod') return this.changePeriod(shown);
    if (message.type === 'openRun') {
      await showRun(this.client, this.panels, { origin: shown.origin, key: message.key });
      return undefined;
    }
    const { file, line = 1 } = message;
    const editor =
      message.type === 'rewriteFinding' && file === undefined
        ? await openSql(message.sql ?? '')
        : await showLine(vscode.Uri.file(path.resolve(shown.root ?? '', file ?? '')).toString(), line);
    if (editor && message.type === 'rewriteFinding') await rewriteLine(this.client, editor.document, line, message.rewrite);
    return undefined;
  }

  private async changePeriod({ origin, method }: Origin): Promise<WorkloadView | undefined> {
    if (method && 'project' in origin && origin.project === this.connector.connection?.project) return this.fetchPeriod(method);
    const period = await askForPeriod(TITLE, true);
    return period && this.viewOf({ origin, period: period === 'all' ? undefined : period });
  }

  private async fetchPeriod(method: FetchMethod): Promise<WorkloadView | undefined> {
    const period = await askForLivePeriod();
    return period && (method === 'list' ? this.listJobs(period) : this.sumJobs(period));
  }

  private async listJobs(period: Period): Promise<WorkloadView | undefined> {
    const listing = await this.withProgress('Listing jobs', (token) => this.client.sendRequest(listPeriodRequest, period, token));
    if (listing?.isTooLarge) {
      const message = `This project has too many jobs to list, so the report covers only ${formatPeriod(listing.period)}.`;
      void vscode.window.showWarningMessage(message, SUMMARIZE).then(async (choice) => {
        // The message can still be open after the user has disconnected.
        if (choice && (await this.connector.ensure())) this.show(await this.sumJobs(period));
      });
    } else if (listing?.isOwnOnly) warn(listing.notes[0] ?? '');
    return this.viewOfListing(listing, 'list');
  }

  private async sumJobs(period: Period): Promise<WorkloadView | undefined> {
    const offer = await resultWithProgress('Estimating the summary query', (token) =>
      this.client.sendRequest(summaryOfferRequest, period, token),
    );
    const isConfirmed =
      offer &&
      (await confirmSpending(offer, {
        question: `Run a billed query in ${this.connector.connection?.project ?? ''}?`,
        details: [
          `The query adds up the jobs of all users for ${formatPeriod(offer.period)} in the location ${offer.location}. It reads INFORMATION_SCHEMA.JOBS and changes no table.`,
        ],
        button: 'Run Query',
      }));
    if (!isConfirmed) return undefined;
    return this.viewOfListing(
      await this.withProgress('Summing jobs in BigQuery', (token) => this.client.sendRequest(summaryRequest, offer, token)),
      'summary',
    );
  }

  private async viewOfListing(listing: Listing | undefined, method: FetchMethod): Promise<WorkloadView | undefined> {
    const project = this.connector.connection?.project;
    if (!listing || !project) return undefined;
    const view = await this.viewOf({ origin: { project }, period: listing.period, notes: listing.notes }, method);
    return view && listing.isOwnOnly ? { ...view, source: `${project}, your own jobs only` } : view;
  }

  private async viewOf(query: ReportQuery, method?: FetchMethod): Promise<WorkloadView | undefined> {
    const view = await this.withProgress(TITLE, (token) => this.client.sendRequest(reportRequest, query, token));
    return view && { ...view, origin: { origin: query.origin, root: view.root, method } satisfies Origin };
  }

  private async withProgress<Result>(
    title: string,
    request: (token: vscode.CancellationToken) => Promise<Answer<Result>>,
  ): Promise<Result | undefined> {
    return resultOf(await withCancellableProgress(this.client, title, jobsProgressed, request));
  }
}

/** Closes all cost reports except those of the `kept` projects. It goes by tabs, because VS Code restores a panel only when it is shown. */
export async function closeReports(kept: string[]): Promise<void> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  const isReport = ({ input, label }: vscode.Tab): boolean =>
    input instanceof vscode.TabInputWebview && input.viewType.endsWith(Panels.viewType) && label.startsWith(TITLE);
  await vscode.window.tabGroups.close(tabs.filter((tab) => isReport(tab) && !kept.map(titleOf).includes(tab.label)));
}

function titleOf(project: string): string {
  return `${TITLE}: ${labelText(projectName(project))}`;
}

async function askForLivePeriod(): Promise<Period | undefined> {
  const period = await askForPeriod(TITLE, false);
  if (period === 'all' || !period) return undefined;
  const endMs = Date.now();
  return 'days' in period ? { startMs: endMs - period.days * DAY_MS, endMs } : period;
}
