import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { EXAMPLE_MONTH } from '../format/job-list';
import { SHOW_REPORT_COMMAND, SHOW_RUN_COMMAND } from '../protocol/jobs';
import { ESTIMATE_COMMAND, PARAMETERS_COMMAND, TUNE_COMMAND } from '../protocol/online';
import {
  APPLY_EDIT_COMMAND,
  PULL_COMMAND,
  REVIEW_COMMAND,
  REWRITE_COMMAND,
  SHOW_RULE_COMMAND,
  SPLIT_COMMAND,
  TURN_OFF_COMMAND,
} from '../protocol/requests';
import { generateCheckQuery } from './check-query';
import { createClient } from './client';
import { Connector } from './connect';
import { CostReports } from './cost-report';
import { checkReadiness, createMaterializedView, readinessView } from './dashboard';
import { applyAt, columnBeside, findDocument } from './documents';
import { estimateView, setParameters, showEstimate } from './estimate';
import { Examples } from './examples';
import { applySafeFixes } from './fix-all';
import { FixPreview } from './fix-preview';
import { InlinePlans, TOGGLE_PLAN_COMMAND, toggleInlinePlan } from './inline-plan';
import { JobHistory } from './job-history';
import { JobTree, MORE_JOBS_COMMAND } from './job-tree';
import { compareJobs, openJob, openPlan, openPlanFromClipboard, showRun } from './open-plan';
import { Panels } from './panel';
import { rewriteQuery } from './rewrite';
import { showRule, turnOffRule } from './rules';
import { SettingsSync } from './settings';
import { splitJoin } from './split';
import { SplitPreview } from './split-preview';
import { showEstimatesInStatusBar } from './status';
import { pullTables, showTablesQuery } from './tables';
import { tuneChunkSize } from './tune';
import { WorkspaceChecker } from './workspace-check';

let runningClient: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const client = (runningClient = createClient(context));
  const settings = new SettingsSync(context, client);
  const history = new JobHistory(context, client);
  const connector = new Connector(context, client);
  const panels = new Panels(context.extensionUri, client);
  const splitPreview = new SplitPreview(panels);
  const fixPreview = new FixPreview(client, panels, connector, settings);
  const examples = new Examples(context, client);
  const jobs = new JobTree(client, connector, history);
  const reports = new CostReports(client, panels, connector);
  const showPlan = openPlan.bind(undefined, client, panels);
  const workspaceChecker = new WorkspaceChecker(context, client);
  panels.onRefreshReport = async (kind, uri, offset) => {
    const document = await findDocument(vscode.Uri.parse(uri));
    if (!document) return undefined;
    return kind === 'estimate'
      ? estimateView(client, connector, settings, document)
      : readinessView(client, document, document.positionAt(offset));
  };
  const commands = {
    [REWRITE_COMMAND]: rewriteQuery.bind(undefined, client),
    [SPLIT_COMMAND]: splitJoin.bind(undefined, client, splitPreview, connector),
    [APPLY_EDIT_COMMAND]: applyAt,
    'bqopt.applySplit': () => splitPreview.diff.close(true),
    'bqopt.discardSplit': () => splitPreview.diff.close(false),
    [REVIEW_COMMAND]: fixPreview.show.bind(fixPreview),
    'bqopt.applyFix': () => fixPreview.diff.close(true),
    'bqopt.discardFix': () => fixPreview.diff.close(false),
    'bqopt.compareRewrite': () => fixPreview.compare(),
    'bqopt.fixAll': applySafeFixes.bind(undefined, client),
    [SHOW_RULE_COMMAND]: showRule.bind(undefined, context.extensionUri),
    [TURN_OFF_COMMAND]: turnOffRule.bind(undefined, client),
    [PULL_COMMAND]: pullTables.bind(undefined, client, connector, settings),
    'bqopt.writeTablesQuery': showTablesQuery.bind(undefined, client, settings),
    'bqopt.checkWorkspace': () => workspaceChecker.check(),
    'bqopt.clearWorkspaceCheck': () => workspaceChecker.clear(),
    'bqopt.checkReadiness': checkReadiness.bind(undefined, client, panels),
    'bqopt.createMaterializedView': createMaterializedView.bind(undefined, client),
    'bqopt.generateCheckQuery': generateCheckQuery.bind(undefined, client),
    'bqopt.openPlan': showPlan,
    'bqopt.openPlanFromClipboard': openPlanFromClipboard.bind(undefined, client, panels),
    [TOGGLE_PLAN_COMMAND]: toggleInlinePlan,
    'bqopt.compareJobs': compareJobs.bind(undefined, client, panels),
    'bqopt.connect': () => connector.connect(),
    'bqopt.disconnect': () => connector.disconnect(),
    [ESTIMATE_COMMAND]: showEstimate.bind(undefined, client, panels, connector, settings),
    [PARAMETERS_COMMAND]: setParameters.bind(undefined, client, settings),
    [TUNE_COMMAND]: tuneChunkSize.bind(undefined, client, panels, connector),
    [SHOW_RUN_COMMAND]: showRun.bind(undefined, client, panels),
    'bqopt.openJob': openJob.bind(undefined, client, panels, connector),
    'bqopt.refreshJobs': () => jobs.refresh('first'),
    [MORE_JOBS_COMMAND]: jobs.more.bind(jobs),
    'bqopt.sortJobs': () => jobs.sort(),
    'bqopt.filterJobs': () => jobs.filter(),
    'bqopt.showJobsInReport': jobs.showInReport.bind(jobs),
    [SHOW_REPORT_COMMAND]: reports.open.bind(reports),
    'bqopt.reportFromFiles': reports.openFiles.bind(reports),
    'bqopt.reportFromHistory': async () => {
      const project = await history.pickProject();
      if (project !== undefined) await reports.open({ origin: { project } });
    },
    'bqopt.reportFromBigQuery': () => reports.openConnected('list'),
    'bqopt.reportFromSummary': () => reports.openConnected('summary'),
    'bqopt.writeJobsQuery': () => reports.showExportQuery(),
    'bqopt.clearHistory': () => history.clear(),
    'bqopt.openWalkthrough': () =>
      vscode.commands.executeCommand('workbench.action.openWalkthrough', `${context.extension.id}#start`),
    'bqopt.openRewriteExample': () => examples.show('visits-by-country.sql'),
    'bqopt.openCostlyExample': () => examples.show('costly.sql'),
    'bqopt.openJoinExample': () => examples.show('nearby-places.sql'),
    'bqopt.openPlanExample': async () => {
      // The plan's buttons lead to an open file that has the job's SQL.
      await examples.show('nearby-places.sql');
      await showPlan(await examples.copy('nearby-places.job.json'), undefined, columnBeside());
    },
    'bqopt.openReportExample': async () => reports.openFiles(await examples.copy(EXAMPLE_MONTH)),
  };
  context.subscriptions.push(
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(name, run)),
    jobs.view,
    panels.highlight,
    new InlinePlans(client, panels),
    showEstimatesInStatusBar(client, connector),
    ...[splitPreview.diff, fixPreview.diff].map((each) =>
      vscode.workspace.registerTextDocumentContentProvider(each.scheme, each),
    ),
    vscode.window.registerWebviewPanelSerializer(Panels.viewType, panels),
  );
  await client.start();
}

export async function deactivate(): Promise<void> {
  await runningClient?.stop(5000);
}
