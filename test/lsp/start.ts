import { fork } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { createMessageConnection } from 'vscode-languageserver/node';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { NO_GOOGLE_SETTINGS } from '../bigquery/fake';

/** The built language server, with the test as its editor. `marks` has the rules last published for each file's name. */
export async function startServer(settings = {}) {
  const child = fork('dist/server.js', ['--stdio'], {
    execArgv: ['--expose-gc', '--import', './test/lsp/probe.mjs'],
    stdio: ['pipe', 'pipe', 'inherit', 'ipc'],
    env: { ...process.env, ...NO_GOOGLE_SETTINGS },
  });
  const connection = createMessageConnection(child.stdout, child.stdin);
  const [marks, warnings, versions, waiting] = [{}, [], new Map(), new Map()];
  connection.onNotification('bqopt/warning', ({ message }) => warnings.push(message));
  connection.onNotification('textDocument/publishDiagnostics', ({ uri, version, diagnostics }) => {
    if (diagnostics.length > 0 && version === versions.get(uri)) waiting.get(uri)?.(diagnostics);
    const name = path.basename(decodeURIComponent(uri));
    if (diagnostics.length > 0) marks[name] = diagnostics.map(({ code }) => code).join();
    else delete marks[name];
  });
  connection.listen();
  await connection.sendRequest('initialize', { processId: null, capabilities: {} });
  await connection.sendNotification('bqopt/settings', {
    prices: DEFAULT_PRICES,
    estimatesAsYouType: true,
    parameters: {},
    ...settings,
  });
  return {
    connection,
    marks,
    warnings,
    open(uri, text) {
      versions.set(uri, 1);
      return connection.sendNotification('textDocument/didOpen', { textDocument: { uri, text, version: 1, languageId: 'sql' } });
    },
    type(uri, position, text) {
      versions.set(uri, versions.get(uri) + 1);
      const contentChanges = [{ range: { start: position, end: position }, text }];
      return connection.sendNotification('textDocument/didChange', {
        textDocument: { uri, version: versions.get(uri) },
        contentChanges,
      });
    },
    /** The next that are published for its present text, once there are any. */
    nextMarks: (uri) => new Promise((resolve) => waiting.set(uri, resolve)),
    async probe() {
      child.send('probe');
      return (await once(child, 'message'))[0];
    },
    async processorMs() {
      child.send('time');
      return (await once(child, 'message'))[0];
    },
    stop() {
      connection.dispose();
      child.kill();
    },
  };
}
