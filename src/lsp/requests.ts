import type { Connection as Editor, RequestType } from 'vscode-languageserver/node';
import { InputError } from '../format/input-error';
import * as online from '../protocol/online';
import * as protocol from '../protocol/requests';
import type { FileComparisons, PendingRewrite } from '../service/compare-rewrite';
import type { Optimizer } from '../service/optimizer';
import { answer, signalOf, type Serve } from './answers';
import { placeOf, positionsOf, type Documents } from './documents';
import { serveJobs } from './jobs';
import { rewritesAt } from './rewrites';
import type { WorkspaceCheck } from './workspace-check';

/** Answers the extension's own requests, each once `ready` has resolved. */
export function serveRequests(
  editor: Editor,
  optimizer: Optimizer,
  documents: Documents,
  workspaceCheck: WorkspaceCheck,
  ready: () => Promise<void>,
): void {
  const serve: Serve = (type, compute) => {
    editor.onRequest(type, (params, token) => answer(() => ready().then(() => compute(params, signalOf(token)))));
  };
  function serveAt<Params extends protocol.DocumentPlace, Result>(
    type: RequestType<Params, protocol.Answer<Result>, void>,
    compute: (place: ReturnType<Documents['at']>, params: Params, signal: AbortSignal) => Result | Promise<Result>,
  ): void {
    serve(type, (params, signal) => compute(documents.at(params), params, signal));
  }

  serve(protocol.workspaceCheckRequest, ({ folders }, signal) => workspaceCheck.check(folders, signal));
  serve(protocol.turnOffRequest, ({ file, rule }) => optimizer.turnOffRule(file, rule).then(() => true));
  serve(protocol.tablesQueryRequest, ({ datasets }) => optimizer.tablesQuery(datasets));
  serve(online.pullRequest, ({ datasets, folder }, signal) =>
    optimizer.pullTables(datasets, folder, (message) => void editor.sendNotification(online.pullProgressed, { message }), signal),
  );
  serve(protocol.safeFixesRequest, async (place) => {
    await documents.require(place.uri).file.ready();
    const { document, file } = documents.at(place);
    if (file.otherDialect) throw new InputError(file.otherDialect);
    const { edit, titles = [] } = file.safeFixes() ?? {};
    return {
      edit: edit && { range: positionsOf(document, edit), newText: edit.text },
      titles,
      hasOtherFindings: file.lint().length > titles.length,
    };
  });
  serveAt(protocol.readinessRequest, ({ file, range }) => file.readiness(range));
  serveAt(protocol.materializedViewRequest, ({ file, range }, { name }) => file.materialize(name, range));
  editor.onRequest(protocol.checkQueryRequest, ({ first, second }) => ready().then(() => optimizer.checkQuery(first, second)));

  serve(protocol.rewritesRequest, async (place) => {
    await documents.require(place.uri).file.ready();
    return rewritesAt(documents.at(place), place);
  });
  serveAt(protocol.splitChoicesRequest, ({ document, file, range }) => {
    const choices = file.splits.choicesAt(range);
    return { ...choices, range: positionsOf(document, choices.offset) };
  });
  serveAt(protocol.splitRequest, async ({ file, range }, params) => {
    const split = await file.splits.write(params.options, range);
    if ('refusal' in split) throw new InputError(split.refusal.message);
    const { summary, edit, text } = split;
    if (!edit) return { summary, newFile: text };
    return { summary, edit: { range: positionsOf(documents.at(params).document, edit), newText: edit.text } };
  });
  serveAt(online.splitCheckRequest, ({ file, range }, { options }, signal) => file.splits.check(options, range, signal));

  serve(online.connectRequest, (connection, signal) => optimizer.checkConnection(connection, signal).then(() => true));
  editor.onRequest(online.parametersRequest, ({ uri }) => documents.open.get(uri)?.file.parameters() ?? []);
  serve(online.estimateRequest, async ({ uri }, signal) => {
    return { kind: 'estimate' as const, uri, report: await documents.require(uri).file.estimateReport(signal) };
  });

  serve(protocol.planRequest, async ({ sources }) => ({ kind: 'jobs' as const, jobs: await optimizer.jobs.explain(sources) }));
  serve(online.jobByIdRequest, async (job, signal) => ({
    kind: 'jobs' as const,
    jobs: await optimizer.jobs.explain([], [job], signal),
  }));
  serveJobs(editor, optimizer, serve);
  serve(protocol.compareRequest, async ({ sources }) => {
    return { kind: 'comparison' as const, comparison: await optimizer.jobs.compare(sources, 'by-age') };
  });
  editor.onRequest(protocol.addPlacesRequest, ({ view }) => {
    if (view.kind === 'jobs') return { ...view, jobs: view.jobs.map((job) => optimizer.jobs.withPlaces(job)) };
    const { before, after } = view.comparison;
    return {
      ...view,
      comparison: { ...view.comparison, before: optimizer.jobs.withPlaces(before), after: optimizer.jobs.withPlaces(after) },
    };
  });
  editor.onRequest(protocol.locateRequest, ({ sql, places, visible }): protocol.DocumentPlace[] => {
    const found = optimizer.locate(
      sql,
      places,
      visible.flatMap((uri) => documents.open.get(uri)?.file ?? []),
    );
    const document = [...documents.open.values()].find(({ file }) => file === found?.file)?.document;
    return found && document ? found.ranges.map((range) => placeOf(document, range)) : [];
  });

  const pending = ({ name, types, site, place, text }: protocol.ProposedRewrite): [FileComparisons, PendingRewrite] => {
    const { file, range } = documents.at(place);
    return [file.comparisons, { name, types, offset: documents.at(site).range.start, edit: { ...range, text } }];
  };
  serve(online.formEstimatesRequest, (params, signal) => {
    const [comparisons, rewrite] = pending(params);
    return comparisons.estimate(rewrite, signal);
  });
  serve(online.comparisonOfferRequest, (params, signal) => {
    const [comparisons, rewrite] = pending(params);
    return comparisons.offer(rewrite, signal, params.checkBytes);
  });
  serve(online.runComparisonRequest, (offer, signal) =>
    optimizer.compareRewrite(offer, (message) => void editor.sendNotification(online.comparisonProgressed, { message }), signal),
  );

  serveAt(online.tuningSizesRequest, ({ file, range }) => file.tuning.sizesToTry(range));
  serveAt(online.tuningOfferRequest, ({ file, range }, { sizes }, signal) => file.tuning.offer(range, sizes, signal));
  serve(online.tuneRequest, (offer, signal) =>
    optimizer.tune(offer, (message) => void editor.sendNotification(online.tuningProgressed, { message }), signal),
  );
  editor.onRequest(online.tunedEditRequest, ({ text, key, size }) => ({ edit: optimizer.tunedEdit(text, key, size) }));
}
