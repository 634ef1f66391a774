import { startServer } from '../../test/lsp/start';
import { statements } from './shapes';

/** After each edit the editor asks for code actions and lenses, which need the findings. */
export async function benchServer(): Promise<void> {
  const server = await startServer();
  const memory = async (): Promise<string> => {
    const { peakBytes, liveBytes } = await server.probe();
    return `peak resident ${Math.round(peakBytes / 1e6)} MB, live heap ${Math.round(liveBytes / 1e6)} MB`;
  };
  const [uri, count] = ['untitled:large', 3200];
  const text = statements(count);
  console.log(`The language server on a file of ${(text.length / 1e6).toFixed(2)} MB`);
  await Promise.all([server.nextMarks(uri), server.open(uri, text)]);
  for (let edit = 1; edit <= 1000; edit++) {
    const position = { line: ((edit * 37) % count) * 7 + 5, character: 'WHERE c.k'.length };
    const request = { textDocument: { uri }, range: { start: position, end: position }, context: { diagnostics: [] } };
    await server.type(uri, position, 'x');
    await server.connection.sendRequest('textDocument/codeAction', request);
    await server.connection.sendRequest('textDocument/codeLens', request);
    if (edit === 1 || edit === 100 || edit === 1000) console.log(`  after edit ${edit}: ${await memory()}`);
  }
  server.stop();
}
