import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';

/** Words from the grant of each licence that is in use. */
const GRANTS =
  /permission is hereby granted|permission to use, copy|redistribution and use|grant of copyright license|public domain|blue oak model license/i;

describe('The third-party licences', () => {
  let sections, packages;
  const sectionOf = ({ name, version }) => sections.find((section) => section.startsWith(`${name} ${version} (`)) ?? '';

  before(async () => {
    sections = readFileSync('dist/THIRD-PARTY-LICENSES.txt', 'utf8').split(`\n${'='.repeat(100)}\n`);
    // A bundle of its own, so that a package which the build overlooks is seen.
    const { metafile } = await build({
      entryPoints: ['src/extension/main.ts', 'src/lsp/main.ts', 'src/cli/main.ts', 'src/webview/main.tsx'],
      bundle: true,
      platform: 'node',
      external: ['vscode'],
      outdir: 'unwritten',
      write: false,
      metafile: true,
    });
    const folders = Object.keys(metafile.inputs).flatMap((input) => input.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
    packages = [...new Set(folders)].map((folder) => ({ ...JSON.parse(readFileSync(`${folder}/package.json`, 'utf8')), folder }));
    assert.ok(packages.some(({ name }) => name === 'google-auth-library'));
  });

  it('hold the text of the licence of each bundled package', () => {
    const without = packages.filter((each) => !GRANTS.test(sectionOf(each).replace(/\s+/g, ' ')));
    assert.deepEqual(
      without.map(({ name }) => name),
      [],
    );
  });

  it('hold the notices that come with a package', () => {
    const notices = packages.flatMap((each) =>
      readdirSync(each.folder).flatMap((file) => (/notice/i.test(file) ? { each, file: path.join(each.folder, file) } : [])),
    );
    assert.notEqual(notices.length, 0);
    for (const { each, file } of notices) assert.ok(sectionOf(each).includes(readFileSync(file, 'utf8')), file);
  });
});
