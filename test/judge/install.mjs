// Installs Google's engine, unless it is there. It has a lockfile of its own, so that building the product never fetches it.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const HOME = path.join(path.dirname(fileURLToPath(import.meta.url)), 'engine');

const packagesIn = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).packages : {});
const installed = packagesIn(path.join(HOME, 'node_modules/.package-lock.json'));
const wanted = Object.entries(packagesIn(path.join(HOME, 'package-lock.json')));
if (wanted.some(([name, { version }]) => name && installed[name]?.version !== version))
  execSync('npm ci --ignore-scripts', { cwd: HOME, stdio: 'inherit' });
