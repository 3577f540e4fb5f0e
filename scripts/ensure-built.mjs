// Installs and builds whatever is missing or stale, so that `npm start` and `npm test` work on a fresh clone.
import { execSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

// Standard output is kept for the pairing link.
const run = (command) => execSync(command, { stdio: ['ignore', process.stderr, process.stderr] });
const packagesIn = (lockFile) => (existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, 'utf8')).packages : {});
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const filesIn = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name));

const installed = packagesIn('node_modules/.package-lock.json');
const isMissing = ([path, { version, optional }]) => path && !optional && installed[path]?.version !== version;
// As the `prepare` script of an install, it must not begin another.
const isInstalling = ['ci', 'install'].includes(process.env.npm_command);
if (!isInstalling && Object.entries(packagesIn('package-lock.json')).some(isMissing)) {
  console.error('Installing dependencies. The native ones compile, which takes a minute or two.');
  run('npm ci --include=dev');
}

const sources = ['package-lock.json', ...filesIn('server'), ...filesIn('web')];
if (sources.some((path) => changedAt(path) > changedAt('dist/.built'))) run('npm run build');
