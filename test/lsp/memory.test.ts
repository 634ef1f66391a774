import assert from 'node:assert/strict';
import { statements } from '../../scripts/bench/shapes';
import { startServer } from './start';

describe('The memory of the language server', () => {
  it('holds no old version of a long script after an edit', async () => {
    const server = await startServer();
    try {
      const [uri, count, edits] = ['untitled:long', 1000, 100];
      const text = statements(count);
      await Promise.all([server.nextMarks(uri), server.open(uri, text)]);
      const { liveBytes: before } = await server.probe();
      for (let edit = 1; edit <= edits; edit++) {
        await server.type(uri, { line: edit * 7 + 5, character: 'WHERE c.k'.length }, 'x');
        const range = { start: { line: 0, character: 0 }, end: { line: 0, character: 0 } };
        await server.connection.sendRequest('textDocument/codeAction', {
          textDocument: { uri },
          range,
          context: { diagnostics: [] },
        });
      }
      const grown = (await server.probe()).liveBytes - before;
      assert.ok(grown < (edits * text.length) / 2, `The heap grew by ${grown} bytes.`);
    } finally {
      server.stop();
    }
  });
});
