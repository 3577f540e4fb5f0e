// Installs and builds whatever is missing or stale, so that `npm start` and `npm test` work on a fresh clone.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** Each with a line that loads its binary, and the variables for its `npm rebuild`. Yours beat them. */
const NATIVE_MODULES = {
  'better-sqlite3': {
    load: "new (require('better-sqlite3'))().close()",
    // For where no binary can be downloaded. At its own -O3, SQLite alone compiles for over a minute.
    env: { CFLAGS: '-Og', CXXFLAGS: '-Og', JOBS: 'max' },
  },
  // It ships binaries, so it is compiled only where those do not load, as on Alpine.
  'node-pty': { load: "require('node-pty')", env: { npm_config_build_from_source: 'true', JOBS: 'max' } },
};

// Standard output is kept for the pairing link.
async function run(command, env = {}) {
  const child = spawn(command, { shell: true, stdio: ['ignore', 2, 2], env: { ...env, ...process.env } });
  const [code] = await once(child, 'exit');
  if (code === 0) return;
  console.error(`\`${command}\` failed. docs/troubleshooting.md has the usual causes.`);
  process.exitCode = 1;
}

const packagesIn = (lockFile) => (existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, 'utf8')).packages : {});
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const filesIn = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name));

async function install() {
  const installed = packagesIn('node_modules/.package-lock.json');
  const isMissing = ([path, { version, optional }]) => path && !optional && installed[path]?.version !== version;
  if (!Object.entries(packagesIn('package-lock.json')).some(isMissing)) return;
  console.error('Installing dependencies.');
  await run('npm ci --include=dev --ignore-scripts --no-audit --no-fund');
}

/** After an install, and after a change of Node.js's major version. A wrong binary can crash whatever loads it. */
async function buildNativeModules() {
  for (const [name, { load, env }] of Object.entries(NATIVE_MODULES)) {
    if (spawnSync(process.execPath, ['-e', load]).status === 0) continue;
    console.error(
      `Setting up ${name} for Node.js ${process.version}. If it has to compile, that takes up to a minute.`,
    );
    await run(`npm rebuild ${name}`, env);
  }
}

async function build() {
  const sources = ['package-lock.json', ...filesIn('server'), ...filesIn('supervisor'), ...filesIn('web')];
  if (sources.some((path) => changedAt(path) > changedAt('dist/.built'))) await run('npm run build');
}

// As the `prepare` script of an install, it must not begin another.
if (['ci', 'install'].includes(process.env.npm_command)) await build();
else {
  await install();
  if (!process.exitCode) await Promise.all([build(), buildNativeModules()]);
}
