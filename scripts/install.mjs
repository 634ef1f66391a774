// Installs the dependencies, unless they are already those of the lockfile. With --if-absent, only if there are none.
import { execSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';

const { _PACOTE_NO_PREPARE_: isFromGit, npm_config_global: isGlobal, npm_config_install_links: copiesLinks } = process.env;
// npm would report success, and leave a link to a clone that it then deletes.
if (isFromGit && isGlobal === 'true' && copiesLinks !== 'true') {
  console.error('To install bqopt globally from git, add --install-links.');
  process.exit(1);
}

const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const isNeeded = process.argv.includes('--if-absent')
  ? !existsSync('node_modules')
  : changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json');
// In a global install from git, npm passes its --global on, and so prepares a clone that has no dependencies.
if (isNeeded) execSync('npm ci --ignore-scripts --include=dev --global=false', { stdio: 'inherit' });
