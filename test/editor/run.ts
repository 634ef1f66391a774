// Runs the editor tests in a real VS Code: the desktop one, or on Linux without a display its workbench in Chromium.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { copyExamples } from './copy-examples';
import { runTests } from '@vscode/test-electron';
import { build } from 'esbuild';
import Mocha from 'mocha';
import { installWorkbench } from './install';

const HOST_SUITE = path.resolve('test/editor/out/host.js');

async function inDesktop() {
  const folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'));
  copyExamples(folder);
  const extensionDevelopmentPath = [path.resolve('.'), path.resolve('test/editor/languages')];
  await runTests({
    extensionDevelopmentPath,
    extensionTestsPath: HOST_SUITE,
    launchArgs: [folder, '--disable-extensions'],
  }).finally(() => rmSync(folder, { recursive: true }));
}

async function inWorkbench() {
  installWorkbench();
  const mocha = new Mocha({ timeout: 180_000, failZero: true, bail: true, grep: process.argv[2] });
  for (const file of [
    'workbench',
    'first-use',
    'tour',
    'messages',
    'findings',
    'settings',
    'online',
    'history',
    'inline-plan',
    'two-windows',
    'panel',
    'saved-panel',
    'workload-page',
  ])
    mocha.addFile(path.resolve(`test/editor/${file}.test.ts`));
  if (await new Promise((resolve) => mocha.run(resolve))) throw new Error('Editor tests failed.');
}

async function main() {
  await build({
    entryPoints: ['test/editor/host/index.ts'],
    outfile: HOST_SUITE,
    bundle: true,
    platform: 'node',
    external: ['vscode', 'mocha'],
  });
  const isHeadless = process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY;
  const editor = process.env.BQOPT_EDITOR ?? (isHeadless ? 'workbench' : 'desktop');
  await (editor === 'workbench' ? inWorkbench() : inDesktop());
}

main().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
