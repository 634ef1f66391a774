// Bundles the extension, the server, the command line and the panel, and gathers the licences of what they hold.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';

const isDebug = process.argv.includes('--debug');
const common = { bundle: true, minify: !isDebug, sourcemap: isDebug && 'inline', metafile: true, logLevel: 'warning' };
const forNode = { ...common, platform: 'node', target: 'node20', external: ['vscode'] };

const results = await Promise.all([
  build({ ...forNode, entryPoints: { extension: 'src/extension/main.ts', server: 'src/server/main.ts' }, outdir: 'dist' }),
  build({ ...forNode, entryPoints: ['src/cli/main.ts'], outfile: 'dist/bqopt.js', banner: { js: '#!/usr/bin/env node' } }),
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
