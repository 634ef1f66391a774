import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { FakeBigQuery, until } from '../bigquery/fake';
import { startServer } from '../lsp/start';

describe('The built server', () => {
  let server, fake;
  before(async () => ([server, fake] = [await startServer(), await FakeBigQuery.start()]));
  after(() => [server, fake].forEach((each) => each.stop()));

  it("lints without the large libraries, and loads the second parser for a split and Google's client to connect", async () => {
    const { connection, marks, open, probe } = server;
    const loadedBundles = async () => (await probe()).files.map((file) => path.basename(file));
    const uri = 'untitled:near';
    await open(uri, 'SELECT a.id FROM d.a AS a\nJOIN d.b AS b ON a.x < b.y');
    await until(() => marks[uri] === 'expensive-join');
    await connection.sendRequest('bqopt/checkWorkspace', { folders: [path.resolve('examples')] });
    assert.deepEqual(await loadedBundles(), ['server.js']);

    const start = { line: 1, character: 1 };
    await connection.sendRequest('bqopt/split', { uri, version: 1, range: { start, end: start }, options: {} });
    assert.deepEqual(await loadedBundles(), ['server.js', 'second-parser.js']);

    // The server gives a loopback endpoint a stub login.
    await connection.sendRequest('bqopt/connect', { project: 'example-project', endpoint: fake.endpoint });
    assert.deepEqual(await loadedBundles(), ['server.js', 'second-parser.js', 'google-client.js']);
  });
});

describe('The built command line', () => {
  it("leaves the Model Context Protocol's library to the bundle of bqopt mcp", () => {
    const holders = ['cli.js', 'server.js', 'mcp.js'].filter((file) =>
      readFileSync(`dist/${file}`, 'utf8').includes('tools/call'),
    );
    assert.deepEqual(holders, ['mcp.js']);
  });
});
