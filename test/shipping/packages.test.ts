import assert from 'node:assert/strict';
import { execFileSync, execSync, spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { readZip } from '@vscode/vsce/out/zip';
import manifest from '../../package.json';
import { startEditor } from '../lsp/plain-editor';
import { startMcp } from '../mcp/start';

const LICENCES = 'dist/THIRD-PARTY-LICENSES.txt';

describe('What is shipped', () => {
  let folder;
  before(() => (folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'))));
  after(() => rmSync(folder, { recursive: true }));

  describe('the npm package, outside the checkout', () => {
    const inPackage = (file) => path.join(folder, 'package', file);
    const bqopt = (command) =>
      spawnSync(process.execPath, [manifest.bin.bqopt, ...command.split(' ')], { cwd: inPackage('.'), encoding: 'utf8' });

    before(() => {
      execSync(`npm pack --ignore-scripts --silent --pack-destination "${folder}"`);
      execFileSync('tar', ['-xzf', `${manifest.name}-${manifest.version}.tgz`], { cwd: folder });
    });

    for (const [command, expectedStatus, expected] of [
      ['--version', 0, new RegExp(`^${manifest.version}\n$`)],
      ['lint examples', 1, /nearby-places\.sql:9:1: warning: .*\[expensive-join\]/],
      ['split examples/nearby-places.sql', 0, /WHILE bqopt_start < \d+ DO/],
      ['plan --format html examples/nearby-places.job.json', 1, /<style>[^]{1000}[^]*synthetic_nearby_places/],
    ]) {
      it(`runs bqopt ${command}`, () => {
        const { status, stdout, stderr } = bqopt(command);
        assert.match(stdout, expected, stderr);
        assert.equal(status, expectedStatus);
      });
    }

    it('runs bqopt lsp, and splits a join in it', async () => {
      const editor = await startEditor({ program: inPackage(manifest.bin.bqopt), cwd: folder });
      try {
        await editor.open('untitled:near', 'SELECT a.id FROM d.a AS a JOIN d.b AS b ON a.x < b.y');
        const split = await editor.action('untitled:near', 'JOIN', /^Split/);
        assert.match(await editor.textAfter('untitled:near', split), /WHILE bqopt_start < \d+ DO/);
      } finally {
        await editor.stop();
      }
    });

    it('runs bqopt mcp', async () => {
      const { call, close } = await startMcp({ cwd: inPackage('.'), program: inPackage(manifest.bin.bqopt) });
      const { name } = await call('split_join', { path: 'examples/nearby-places.sql' }).finally(close);
      assert.equal(name, 'split');
    });

    it("holds Google's client, the manual and the licences, and neither the extension's server nor the sources", () => {
      const wanted = ['dist/google-client.js', 'docs/rules.md', LICENCES, 'LICENSE'];
      assert.deepEqual(
        [...wanted, 'dist/server.js', 'src', 'test'].filter((file) => existsSync(inPackage(file))),
        wanted,
      );
    });
  });

  it('the .vsix is under 3 MB, and holds the licences and each file that its manifest names', async () => {
    const packagePath = path.join(folder, 'extension.vsix');
    const flags = '--no-dependencies --allow-missing-repository --no-rewrite-relative-links';
    execSync(`npx --no -- vsce package ${flags} --out "${packagePath}"`);
    assert.ok(statSync(packagePath).size < 3e6);
    // The names come in lower case.
    const entries = await readZip(packagePath, () => true);
    const { walkthroughs, jsonValidation } = manifest.contributes;
    const named = [
      manifest.main,
      manifest.icon,
      ...jsonValidation.map(({ url }) => url),
      ...walkthroughs.flatMap(({ steps }) => steps.map(({ media }) => media.markdown)),
    ];
    const entryOf = (file) => entries.get(path.posix.join('extension', file).toLowerCase());
    assert.deepEqual(
      [...named, 'LICENSE.txt'].filter((file) => !entryOf(file)),
      [],
    );
    assert.equal(entryOf('dist/mcp.js'), undefined);
    assert.ok(entryOf(LICENCES).equals(readFileSync(LICENCES)));
  });

  it('each setting has a description, and each entry of a menu a command', () => {
    const { commands, configuration, menus } = manifest.contributes;
    const unexplained = Object.entries(configuration.properties).filter(
      ([, each]) => !each.description && !each.markdownDescription,
    );
    const declared = commands.map(({ command }) => command);
    const undeclared = Object.values(menus)
      .flat()
      .filter(({ command, submenu }) => !submenu && !declared.includes(command));
    assert.deepEqual([...unexplained, ...undeclared], []);
  });
});
