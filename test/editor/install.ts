import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';

const HOME = path.resolve('test/editor/workbench');
const VSCODE = path.join(HOME, 'node_modules/code-server/lib/vscode');
const SYSTEM_PACKAGES = 'chromium ripgrep fonts-dejavu-core';

export const CODE_SERVER = path.join(HOME, 'node_modules/code-server/out/node/entry.js');

export function onPath(program) {
  return process.env.PATH.split(path.delimiter)
    .map((folder) => path.join(folder, program))
    .find(existsSync);
}

/** code-server is VS Code's own workbench and extension host, served to a browser. It installs from npm. */
export function installWorkbench() {
  const run = (command, cwd) => execSync(command, { cwd, stdio: 'inherit', env: { ...process.env, JOBS: '2' } });
  if (!onPath('chromium') || !onPath('rg')) {
    if (process.getuid() !== 0 || !onPath('apt-get'))
      throw new Error(`The editor tests need these packages: ${SYSTEM_PACKAGES}.`);
    run(`apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends ${SYSTEM_PACKAGES}`);
  }
  const stamp = path.join(HOME, 'node_modules/.ready');
  if (existsSync(stamp)) return;

  // Its own install script downloads binaries, so the steps that matter are done here.
  run('npm ci --ignore-scripts', HOME);
  run('npm run install -- --build-from-source --loglevel=error > /dev/null', path.join(HOME, 'node_modules/argon2'));
  run('npm ci --omit=dev --ignore-scripts --legacy-peer-deps && npm rebuild @vscode/spdlog native-watchdog', VSCODE);
  const ripgrep = path.join(VSCODE, 'node_modules/@vscode/ripgrep/bin/rg');
  mkdirSync(path.dirname(ripgrep), { recursive: true });
  rmSync(ripgrep, { force: true });
  symlinkSync(onPath('rg'), ripgrep);
  writeFileSync(stamp, '');
}
