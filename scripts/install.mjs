// Installs the dependencies, unless they are already those of the lockfile.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json'))
  execSync('npm ci --ignore-scripts', { stdio: 'inherit' });
