import { fork } from 'node:child_process';
import { createMessageConnection, IPCMessageReader, IPCMessageWriter } from 'vscode-languageserver/node';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { NO_GOOGLE_SETTINGS } from '../bigquery/fake';

/** The built language server in a process of its own, driven as an editor drives it. */
export class Server {
  warnings = [];
  private readonly versions = new Map();
  private readonly waiting = new Map();
  readonly process;
  readonly connection;

  static async start(execArgv = []) {
    const server = new Server(execArgv);
    await server.connection.sendRequest('initialize', { processId: process.pid, rootUri: null, capabilities: {} });
    await server.connection.sendNotification('bqopt/settings', {
      prices: DEFAULT_PRICES,
      estimatesAsYouType: true,
      parameters: {},
    });
    return server;
  }

  private constructor(execArgv) {
    this.process = fork('dist/server.js', ['--node-ipc'], { execArgv, env: { ...process.env, ...NO_GOOGLE_SETTINGS } });
    this.connection = createMessageConnection(new IPCMessageReader(this.process), new IPCMessageWriter(this.process));
    this.connection.onNotification('bqopt/warning', ({ message }) => this.warnings.push(message));
    this.connection.onNotification('textDocument/publishDiagnostics', ({ uri, version, diagnostics }) => {
      if (diagnostics.length > 0 && version === this.versions.get(uri)) this.waiting.get(uri)?.(diagnostics);
    });
    this.connection.listen();
  }

  /** Gives the first marks. */
  open(uri, text) {
    this.versions.set(uri, 1);
    void this.connection.sendNotification('textDocument/didOpen', { textDocument: { uri, languageId: 'sql', version: 1, text } });
    return this.nextMarks(uri);
  }

  type(uri, position, text) {
    const version = this.versions.get(uri) + 1;
    this.versions.set(uri, version);
    const contentChanges = [{ range: { start: position, end: position }, text }];
    return this.connection.sendNotification('textDocument/didChange', { textDocument: { uri, version }, contentChanges });
  }

  nextMarks(uri): Promise<{ code: string; message: string; range }[]> {
    return new Promise((resolve) => this.waiting.set(uri, resolve));
  }

  stop() {
    this.connection.dispose();
    this.process.kill();
  }
}
