import { fork } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { createMessageConnection } from 'vscode-languageserver/node';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { NO_GOOGLE_SETTINGS } from '../bigquery/fake';

/** The built language server, with the test as its editor. `marks` has the rules last published for each file's name. */
export async function startServer() {
  const child = fork('dist/server.js', ['--stdio'], {
    execArgv: ['--import', './test/shipping/loaded-files.mjs'],
    stdio: ['pipe', 'pipe', 'inherit', 'ipc'],
    env: { ...process.env, ...NO_GOOGLE_SETTINGS },
  });
  const connection = createMessageConnection(child.stdout, child.stdin);
  const marks = {};
  connection.onNotification('textDocument/publishDiagnostics', ({ uri, diagnostics }) => {
    const name = path.basename(decodeURIComponent(uri));
    if (diagnostics.length > 0) marks[name] = diagnostics.map(({ code }) => code).join();
    else delete marks[name];
  });
  connection.listen();
  await connection.sendRequest('initialize', { processId: null, capabilities: {} });
  await connection.sendNotification('bqopt/settings', { prices: DEFAULT_PRICES, estimatesAsYouType: true, parameters: {} });
  return {
    connection,
    marks,
    open: (uri, text) =>
      connection.sendNotification('textDocument/didOpen', { textDocument: { uri, text, version: 1, languageId: 'sql' } }),
    async loadedBundles() {
      child.send('files');
      const [files] = await once(child, 'message');
      return files.map((file) => path.basename(file));
    },
    stop() {
      connection.dispose();
      child.kill();
    },
  };
}
