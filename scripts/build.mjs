// Bundles the extension, the server, the command line and the panel, and gathers the licences of what they hold.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';

const isDebug = process.argv.includes('--debug');
const common = { bundle: true, minify: !isDebug, sourcemap: isDebug && 'inline', metafile: true, logLevel: 'warning' };
const forNode = { ...common, platform: 'node', target: 'node20', external: ['vscode'] };

/** The large libraries are files of their own, read only when first used. */
const LAZY = { '@google-cloud/bigquery': 'google-client', 'node-sql-parser/build/bigquery.js': 'second-parser' };
const lazyLibraries = {
  name: 'lazy-libraries',
  setup(bundler) {
    bundler.onResolve({ filter: /bigquery/ }, ({ path: name }) => LAZY[name] && { path: `./${LAZY[name]}.js`, external: true });
  },
};
const forApp = { ...forNode, plugins: [lazyLibraries], supported: { 'dynamic-import': false } };

const results = await Promise.all([
  build({ ...forNode, entryPoints: Object.entries(LAZY).map(([name, out]) => ({ in: name, out })), outdir: 'dist' }),
  build({ ...forApp, entryPoints: { extension: 'src/extension/main.ts', server: 'src/server/main.ts' }, outdir: 'dist' }),
  build({ ...forApp, entryPoints: ['src/cli/main.ts'], outfile: 'dist/bqopt.js', banner: { js: '#!/usr/bin/env node' } }),
  build({ ...common, entryPoints: ['src/webview/main.tsx'], outfile: 'media/panel.js', target: 'es2023' }),
]);

const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const packages = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
const notices = [...packages].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(path.join(folder, file), 'utf8') : ''}`;
});
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices.join(`\n${'-'.repeat(80)}\n`));
