import { Server } from '../../test/server/client';
import { statements } from './shapes';

/** Has the server collect its garbage and report its memory, on a signal. */
const PROBE = `process.on('SIGUSR2', () => {
  gc();
  process.send({ jsonrpc: '2.0', method: 'memory', params: [process.resourceUsage().maxRSS * 1024, process.memoryUsage().heapUsed] });
})`;

/** After each edit the editor asks for code actions and lenses, which need the findings. */
export async function benchServer(): Promise<void> {
  const server = await Server.start(['--expose-gc', '--import', `data:text/javascript,${encodeURIComponent(PROBE)}`]);
  const memory = (): Promise<string> =>
    new Promise((resolve) => {
      const inMb = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`;
      server.connection.onNotification('memory', (peak, heap) => resolve(`peak resident ${inMb(peak)}, live heap ${inMb(heap)}`));
      server.process.kill('SIGUSR2');
    });
  const [uri, count] = ['untitled:large', 3200];
  const text = statements(count);
  console.log(`The language server on a file of ${(text.length / 1e6).toFixed(2)} MB`);
  await server.open(uri, text);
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
