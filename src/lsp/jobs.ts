import type { Connection as Editor } from 'vscode-languageserver/node';
import type { ListingOptions } from '../bigquery/period-jobs';
import { counted } from '../format/figures';
import * as protocol from '../protocol/jobs';
import type { Optimizer } from '../service/optimizer';
import type { Serve } from './answers';

/** Answers the requests for the job history, the job list and cost reports. */
export function serveJobs(editor: Editor, optimizer: Optimizer, serve: Serve): void {
  const { history } = optimizer;
  /** The editor shows progress in whole percent, so smaller steps are not sent. */
  const progressReporter = (): ((message: string, share?: number) => void) => {
    let last = { message: '', percent: 0 };
    return (message, share = 0) => {
      const percent = Math.max(last.percent, Math.floor(share * 100));
      if (message === last.message && percent === last.percent) return;
      void editor.sendNotification(protocol.jobsProgressed, { message, increment: percent - last.percent || undefined });
      last = { message, percent };
    };
  };
  const listingOptions = (signal: AbortSignal): ListingOptions => {
    const report = progressReporter();
    const advice = ', too many to list. To add them all up, cancel and run “Open Cost Report from a Billed Summary Query”.';
    return {
      signal,
      onProgress: ({ jobs, share, isTooLarge }) => report(counted(jobs, 'job') + (isTooLarge ? advice : ''), share),
    };
  };

  editor.onNotification(protocol.storageChanged, (storage) => history.useStorage(storage));
  optimizer.on('historyChanged', (news) => void editor.sendNotification(protocol.historyChanged, news));
  serve(protocol.storedProjectsRequest, () => history.stored());
  serve(protocol.clearHistoryRequest, ({ project }) => history.clear(project).then(() => true));
  serve(protocol.jobRowsRequest, (query, signal) => history.rows(query, signal));
  serve(protocol.runRequest, async ({ origin, key }, signal) => ({
    kind: 'jobs' as const,
    jobs: [await history.plan(origin, key, signal)],
  }));
  serve(protocol.reportRequest, async (query, signal) => ({
    kind: 'workload' as const,
    group: query.group,
    ...(await history.report(query, { onStep: progressReporter(), signal })),
  }));
  serve(protocol.jobsQueryRequest, (scope) => optimizer.jobs.exportQuery(scope));
  serve(protocol.listPeriodRequest, (period, signal) =>
    history.load((sink) => optimizer.jobs.list(period, sink, listingOptions(signal))),
  );
  serve(protocol.summaryOfferRequest, (period, signal) => optimizer.jobs.offerSummary(period, signal));
  serve(protocol.summaryRequest, (offer, signal) =>
    history.load((sink) => optimizer.jobs.runSummary(offer, sink, listingOptions(signal))),
  );
}
