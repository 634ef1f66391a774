import assert from 'node:assert/strict';
import path from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

/** The built `bqopt mcp`, with the protocol's own client. That passes on only a few harmless environment variables. */
export async function startMcp({ flags = [], cwd = '.', env = {}, program = path.resolve('dist/bqopt.js'), options = {} } = {}) {
  const client = new Client({ name: 'test', version: '1' }, options);
  const args = [program, 'mcp', ...flags];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd, env, stderr: 'ignore' }));
  return {
    client,
    close: () => client.close(),
    /** The result of a call that must succeed. */
    async call(name, input) {
      const { content, structuredContent, isError } = await client.callTool({ name, arguments: input });
      assert.ok(!isError, content[0].text);
      assert.deepEqual(JSON.parse(content[0].text), structuredContent);
      return structuredContent;
    },
    /** The message of a call that must fail. */
    async errorOf(name, input) {
      const { content, isError } = await client.callTool({ name, arguments: input });
      assert.ok(isError, content[0].text);
      return content[0].text;
    },
  };
}
