// Compiles the server and the client library, and bundles the page, into dist/.
import { execSync } from 'node:child_process';
import { cpSync, rmSync, writeFileSync } from 'node:fs';

const run = (command) => execSync(command, { stdio: ['ignore', process.stderr, process.stderr] });

rmSync('dist', { recursive: true, force: true });
run('npx tsc -p server');
cpSync('server/store/migrations', 'dist/server/store/migrations', { recursive: true });
writeFileSync('dist/.built', '');
