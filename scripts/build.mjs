// Compiles the server and the client library, and bundles the page, into dist/. Types are `npm run typecheck`'s job.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { brotliCompress, constants, gzip } from 'node:zlib';

/** The highest, 11, takes ten times as long. */
const BROTLI_QUALITY = 9;

const filesIn = (folder, pattern) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));

// Standard output is kept for the pairing link.
async function node(...args) {
  const [code] = await once(spawn(process.execPath, args, { stdio: ['ignore', 2, 2] }), 'exit');
  if (code !== 0) throw new Error(`The build failed at: node ${args.join(' ')}`);
}

const compile = (project) => node('node_modules/typescript/bin/tsc', '--project', project, '--noCheck');

async function precompress(path) {
  const bytes = readFileSync(path);
  const params = { [constants.BROTLI_PARAM_QUALITY]: BROTLI_QUALITY };
  writeFileSync(`${path}.gz`, await promisify(gzip)(bytes, { level: 9 }));
  writeFileSync(`${path}.br`, await promisify(brotliCompress)(bytes, { params }));
}

async function buildServer() {
  await compile('server');
  for (const path of filesIn('server', /\.(sh|sql)$/)) cpSync(path, join('dist', path));
}

async function buildPage() {
  await node('node_modules/vite/bin/vite.js', 'build', '--config', 'web/vite.config.ts');
  await Promise.all(filesIn('dist/page', /\.(js|css|html)$/).map(precompress));
}

async function buildLibraries() {
  // Both write dist/server/protocol, so they take turns.
  await compile('web/tsconfig.client.json');
  await buildServer();
  await node('scripts/config-schema.mjs');
}

rmSync('dist', { recursive: true, force: true });
await Promise.all([buildLibraries(), buildPage()]);
writeFileSync('dist/.built', '');
