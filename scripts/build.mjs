// Compiles the server and the client library, and bundles the page, into dist/.
import { execSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { brotliCompress, gzip } from 'node:zlib';

const run = (command) => execSync(command, { stdio: ['ignore', process.stderr, process.stderr] });

async function precompress(path) {
  const bytes = readFileSync(path);
  writeFileSync(`${path}.gz`, await promisify(gzip)(bytes, { level: 9 }));
  writeFileSync(`${path}.br`, await promisify(brotliCompress)(bytes));
}

rmSync('dist', { recursive: true, force: true });
run('npx tsc -p web/tsconfig.client.json');
run('npx tsc -p server');
cpSync('server/store/migrations', 'dist/server/store/migrations', { recursive: true });
run('node scripts/config-schema.mjs');
run('npx vite build --config web/vite.config.ts');
const texts = readdirSync('dist/page', { recursive: true }).filter((name) => /\.(js|css|html)$/.test(name));
await Promise.all(texts.map((name) => precompress(join('dist/page', name))));
writeFileSync('dist/.built', '');
