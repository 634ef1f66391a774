import type { Connection as Editor } from 'vscode-languageserver/node';
import { stillHolds } from '../protocol/consent';
import * as protocol from '../protocol/online';
import type { Optimizer } from '../service/optimizer';
import { answer, signalOf } from './answers';
import { placeOf, type Documents } from './documents';

/** Answers the requests that need BigQuery. */
export function serveOnline(editor: Editor, optimizer: Optimizer, documents: Documents): void {
  optimizer.on('connectionFailed', (message) => void editor.sendNotification(protocol.connectionFailed, { message }));
  editor.onNotification(protocol.connectionChanged, ({ connection, consent = {} }) => {
    if (connection) optimizer.connect(connection, () => stillHolds(consent));
    else void optimizer.disconnect();
  });
  editor.onRequest(protocol.connectRequest, (connection, token) =>
    answer(() => optimizer.checkConnection(connection, signalOf(token)).then(() => true as const)),
  );
  // A window that closes must not leave a billed job running.
  editor.onShutdown(() => optimizer.disconnect());

  editor.onRequest(protocol.parametersRequest, ({ uri }) => documents.open.get(uri)?.file.parameters() ?? []);
  editor.onRequest(protocol.estimateRequest, ({ uri }, token) =>
    answer(async () => ({
      kind: 'estimate' as const,
      uri,
      report: await documents.require(uri).file.estimateReport(signalOf(token)),
    })),
  );
  editor.onRequest(protocol.splitCheckRequest, ({ options, ...place }, token) =>
    answer(() => {
      const { file, range } = documents.at(place);
      return file.splits.check(options, range, signalOf(token));
    }),
  );

  editor.onRequest(protocol.jobRowsRequest, ({ order, load }, token) =>
    answer(() => optimizer.recentJobs(order, load, signalOf(token))),
  );
  editor.onRequest(protocol.jobByIdRequest, (reference, token) =>
    answer(async () => ({ kind: 'jobs' as const, jobs: await optimizer.explain([], [reference], signalOf(token)) })),
  );
  editor.onRequest(protocol.runRequest, ({ key, child }, token) =>
    answer(async () => ({ kind: 'jobs' as const, jobs: [await optimizer.explainRun(key, child, signalOf(token))] })),
  );

  editor.onRequest(protocol.tuningSizesRequest, (place) =>
    answer(() => {
      const { file, range } = documents.at(place);
      return file.splits.sizesToTry(range);
    }),
  );
  editor.onRequest(protocol.tuningOfferRequest, ({ sizes, ...place }, token) =>
    answer(() => {
      const { file, range } = documents.at(place);
      return file.splits.offerTuning(range, sizes, signalOf(token));
    }),
  );
  editor.onRequest(protocol.tuneRequest, ({ uri, offer }, token) =>
    answer(async () => {
      const onStep = (message: string): void => void editor.sendNotification(protocol.tuningProgressed, { message });
      const tuning = await optimizer.tune(offer, onStep, signalOf(token));
      const open = documents.open.get(uri);
      const edit = tuning.best === undefined ? undefined : open?.file.splits.tunedEdit(offer, tuning.best);
      return { tuning, edit: open && edit && { place: placeOf(open.document, edit), text: edit.text } };
    }),
  );
}
