import type { CancellationToken } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { checkSplit } from '../bigquery/split-check';
import { offerTuning, runTuning } from '../bigquery/tuning';
import { parametersIn } from '../bigquery/dry-run/parameters';
import { InputError } from '../format/input-error';
import * as protocol from '../protocol/online';
import type { Answer, DocumentPlace } from '../protocol/requests';
import { estimateReport } from '../service/estimates';
import { CONFIG_FILE } from '../project/config';
import type { Finding } from '../service/findings';
import { settled } from '../service/model-estimate';
import { splitAt } from '../service/splits';
import { overlaps } from '../syntax/range';
import type { Script } from '../semantics/script';
import { sizeEdit, splitLoopsIn, suggestedSizes, type SplitLoop } from '../bigquery/tune/loop';
import { chunkSql } from '../bigquery/tune/steps';
import { answer, signalOf } from './answers';
import { placeOf } from './documents';
import type { LiveEstimates } from './live-estimates';
import type { PastRuns } from './past-runs';
import { Link, type Session } from './session';
import { splitTargetAt } from './splits';

/** Answers the requests that need BigQuery. `findingsIn` gives what is marked in a document, apart from its dry runs. */
export function serveOnline(
  session: Session,
  estimates: LiveEstimates,
  pastRuns: PastRuns,
  findingsIn: (document: TextDocument) => Finding[],
): void {
  const { editor, documents } = session;
  const linked = <Result>(
    token: CancellationToken,
    compute: (link: Link, signal: AbortSignal) => Promise<Result>,
  ): Promise<Answer<Result>> => answer(() => compute(session.requireLink(), signalOf(token, session.requireLink())));
  const loopAt = (place: DocumentPlace): { script: Script; loop: SplitLoop } => {
    const { script, range } = documents.at(place);
    const loops = splitLoopsIn(script);
    const loop = loops.find(({ block }) => overlaps(block, range)) ?? (loops.length === 1 ? loops[0] : undefined);
    if (!loop) throw new InputError('Put the cursor in a script that Split Join wrote.');
    return { script, loop };
  };
  let tuning: Promise<unknown> = Promise.resolve();

  editor.onNotification(protocol.connectionChanged, ({ connection }) => session.useLink(connection && new Link(connection)));
  editor.onRequest(protocol.connectRequest, (connection, token) =>
    answer(async () => {
      const link = new Link(connection);
      await link.api.check(signalOf(token, link));
      return true as const;
    }),
  );
  // A window that closes must not leave a billed job running.
  editor.onShutdown(async () => {
    session.useLink(undefined);
    await tuning;
  });

  editor.onRequest(protocol.parametersRequest, ({ uri }) => {
    const document = documents.get(uri);
    const script = document && estimates.estimationOf(document)?.script;
    return script ? parametersIn(script, script.statements).filter((name) => name !== '?') : [];
  });
  editor.onRequest(protocol.estimateRequest, ({ uri }, token) =>
    linked(token, async (link, signal) => {
      const document = documents.require(uri);
      const estimation = estimates.estimationOf(document);
      const { skipReason, isInDoubt } = documents.projectContexts.get(document) ?? {};
      if (!estimation)
        throw new InputError(
          `This file is not sent to BigQuery, as ${skipReason ?? (isInDoubt ? `${CONFIG_FILE} cannot be read` : 'its project is still being read')}.`,
        );
      const script = documents.scriptOf(document);
      if (await link.tables.load(estimation.script, signal)) session.useTables();
      const [findings, { parameters, prices }] = [findingsIn(document), session.settings];
      const all = settled(
        estimation.inFile(await link.dryRuns.estimateAll(estimation.script, estimation.plans, parameters, signal)),
      );
      if (documents.scriptOf(document).text !== script.text) throw new InputError('The text changed in the meantime. Try again.');
      session.emit('changed');
      return { kind: 'estimate' as const, uri, report: estimateReport(script, all, findings, prices.perTiB) };
    }),
  );
  editor.onRequest(protocol.splitCheckRequest, ({ options, ...place }, token) =>
    linked(token, async ({ dryRuns }, signal) => {
      const { script, range } = splitTargetAt(session, documents.at(place));
      const { parameters, prices } = session.settings;
      return checkSplit(dryRuns, script, await splitAt(script, range, options), parameters, prices.perTiB, signal);
    }),
  );

  editor.onRequest(protocol.jobRowsRequest, ({ order, load }, token) =>
    linked(token, (link, signal) => pastRuns.rows(link, order, load, signal)),
  );
  editor.onRequest(protocol.jobByIdRequest, ({ spelling }, token) =>
    linked(token, (link, signal) => pastRuns.viewById(link, spelling, signal)),
  );
  editor.onRequest(protocol.runRequest, ({ key, child }, token) =>
    answer(() => pastRuns.viewOfRun(key, child, session.link && signalOf(token, session.link))),
  );

  editor.onRequest(protocol.tuningSizesRequest, (place) =>
    answer(() => {
      const { loop } = loopAt(place);
      return { sizes: suggestedSizes(loop), buckets: loop.buckets };
    }),
  );
  editor.onRequest(protocol.tuningOfferRequest, ({ sizes, ...place }, token) =>
    linked(token, ({ dryRuns }, signal) => {
      const { script, loop } = loopAt(place);
      return offerTuning(dryRuns, script, loop, sizes, session.settings.parameters, signal);
    }),
  );
  editor.onRequest(protocol.tuneRequest, ({ uri, offer }, token) => {
    const running = linked(token, async ({ api }, signal) => {
      const result = await runTuning(
        api,
        offer,
        (message) => void editor.sendNotification(protocol.tuningProgressed, { message }),
        signal,
      );
      // Trials take minutes, in which the file may have changed around the script, or in it.
      const [document, [tried]] = [documents.get(uri), offer.trials];
      const script = document && documents.scriptOf(document);
      const loop =
        script &&
        tried &&
        splitLoopsIn(script).find(
          (each) => each.buckets === offer.buckets && tried.sql.includes(chunkSql(script, each, tried.size)),
        );
      if (!document || !script || !loop || result.best === undefined) return { tuning: result };
      const edit = sizeEdit(script, loop, result.best);
      return { tuning: result, edit: { place: placeOf(document, edit), text: edit.text } };
    });
    tuning = Promise.allSettled([tuning, running]);
    return running;
  });
}
