import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import * as lsp from 'vscode-languageserver-protocol/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { NO_GOOGLE_SETTINGS, until } from '../bigquery/fake';

/** An editor with versioned edits, which cannot resolve an action. */
export const INLINE: lsp.ClientCapabilities = { workspace: { workspaceEdit: { documentChanges: true } } };
/** The same, but it also applies the edits that the server sends. */
export const APPLYING: lsp.ClientCapabilities = { workspace: { ...INLINE.workspace, applyEdit: true } };
export const FULL: lsp.ClientCapabilities = {
  workspace: {
    workspaceEdit: { documentChanges: true, resourceOperations: ['create'], changeAnnotationSupport: {} },
    configuration: true,
    workspaceFolders: true,
    didChangeWatchedFiles: { dynamicRegistration: true },
  },
  textDocument: {
    codeAction: { dataSupport: true, disabledSupport: true, resolveSupport: { properties: ['edit'] } },
    hover: { contentFormat: ['markdown'] },
    publishDiagnostics: { codeDescriptionSupport: true },
  },
};

interface StartOptions extends Partial<lsp.InitializeParams> {
  program?: string;
  flags?: string[];
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** Answers the server's request for the section `bqopt`. */
  settings?: () => unknown;
}

/** The built `bqopt lsp`, with the test as an editor that knows only the standard protocol. */
export async function startEditor({
  program = 'dist/bqopt.js',
  flags = ['--stdio'],
  cwd,
  env = {},
  capabilities = FULL,
  settings = (): unknown => null,
  ...params
}: StartOptions = {}) {
  const child = spawn(process.execPath, [path.resolve(program), 'lsp', ...flags], {
    cwd,
    env: { ...process.env, ...NO_GOOGLE_SETTINGS, ...env },
  });
  const exited = once(child, 'close');
  const output = { out: [], err: '' };
  child.stdout.on('data', (data) => output.out.push(data));
  child.stderr.on('data', (data) => (output.err += data));
  const connection = lsp.createProtocolConnection(child.stdout, child.stdin);
  const [published, messages, registered, applied] = [[], [], [], []];
  const documents = new Map<string, TextDocument>();
  connection.onNotification(lsp.PublishDiagnosticsNotification.type, (each) => void published.push(each));
  connection.onNotification(lsp.ShowMessageNotification.type, ({ message }) => void messages.push(message));
  connection.onRequest(lsp.ConfigurationRequest.type, async () => [await settings()]);
  connection.onRequest(lsp.RegistrationRequest.type, ({ registrations }) => void registered.push(...registrations));
  connection.onRequest(lsp.ApplyWorkspaceEditRequest.type, ({ edit }) => (applied.push(edit), { applied: true }));
  connection.listen();
  const initializing = { processId: null, rootUri: null, capabilities, ...params };
  const { capabilities: offered } = await connection.sendRequest(lsp.InitializeRequest.type, initializing);
  await connection.sendNotification(lsp.InitializedNotification.type, {});

  const latest = (uri) => published.findLast((each) => each.uri === uri && each.version === documents.get(uri).version);
  const positionOf = (uri, piece) => {
    const document = documents.get(uri);
    assert.ok(document.getText().includes(piece), `The text has no ${piece}`);
    return document.positionAt(document.getText().indexOf(piece));
  };
  const editor = {
    connection,
    child,
    offered,
    output,
    published,
    messages,
    registered,
    applied,
    exitCode: async () => (await exited)[0],
    async open(uri, text) {
      documents.set(uri, TextDocument.create(uri, 'sql', 7, text));
      const textDocument = { uri, languageId: 'sql', version: 7, text };
      await connection.sendNotification(lsp.DidOpenTextDocumentNotification.type, { textDocument });
    },
    async change(uri, text) {
      const version = documents.get(uri).version + 1;
      documents.set(uri, TextDocument.create(uri, 'sql', version, text));
      const change = { textDocument: { uri, version }, contentChanges: [{ text }] };
      await connection.sendNotification(lsp.DidChangeTextDocumentNotification.type, change);
    },
    async diagnostics(uri) {
      await until(() => latest(uri));
      return latest(uri).diagnostics;
    },
    rules: (uri) => latest(uri)?.diagnostics.map(({ code }) => code),
    /** With the cursor at a piece of the text. */
    async actions(uri, piece, context = {}): Promise<lsp.CodeAction[]> {
      const start = positionOf(uri, piece);
      const request = { textDocument: { uri }, range: { start, end: start }, context: { diagnostics: [], ...context } };
      return (await connection.sendRequest(lsp.CodeActionRequest.type, request)) as lsp.CodeAction[];
    },
    async action(uri, piece, title, context = {}) {
      const actions = await editor.actions(uri, piece, context);
      const found = actions.find((each) => title.test(each.title));
      assert.ok(found, `No ${title} among:\n${actions.map((each) => each.title).join('\n')}`);
      return found;
    },
    hover: (uri, piece) =>
      connection.sendRequest(lsp.HoverRequest.type, { textDocument: { uri }, position: positionOf(uri, piece) }),
    resolve: (action) => connection.sendRequest(lsp.CodeActionResolveRequest.type, action),
    /** The text that an action gives. Its edit must be for the document's present version. */
    async textAfter(uri, action) {
      if (action.command) await connection.sendRequest(lsp.ExecuteCommandRequest.type, action.command);
      const edit = action.command ? applied.pop() : (action.edit ?? (await editor.resolve(action)).edit);
      const { textDocument, edits } = edit.documentChanges.at(-1);
      assert.deepEqual(textDocument, { uri, version: documents.get(uri).version });
      return TextDocument.applyEdits(documents.get(uri), edits);
    },
    async stop() {
      connection.dispose();
      child.kill();
      await exited;
    },
  };
  return editor;
}
