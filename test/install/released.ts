// A real build of the released commit, from this clone's history and with the present node_modules.
// It needs @fastify/helmet and @fastify/rate-limit, which are devDependencies for that alone.
import { execFile, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';

const COMMIT = '7243275';
/** From here, imports find the clone's node_modules. */
const FOLDER = resolve(`node_modules/.cache/sandterm-${COMMIT}`);
/** Vite reads no tsconfig.json under node_modules, so it is built elsewhere. */
const BUILD = `folder=$(mktemp -d); trap 'rm -rf "$folder"' EXIT
git archive "$0" | tar -xC "$folder"
ln -s "$PWD/node_modules" "$folder"
(cd "$folder" && node scripts/build.mjs && rm node_modules)
rm -rf "$1" "$1.partial"; mkdir -p "$(dirname "$1")"; mv "$folder" "$1.partial"; mv "$1.partial" "$1"`;

export const missingHistory =
  spawnSync('git', ['cat-file', '-e', COMMIT]).status !== 0 && `The clone lacks ${COMMIT}: git fetch --unshallow`;

/** The path of its `sandterm` command. */
export async function buildReleased(): Promise<string> {
  if (!existsSync(FOLDER)) {
    const env = { ...process.env, NODE_ENV: undefined };
    await promisify(execFile)('sh', ['-ec', BUILD, COMMIT, FOLDER], { env });
  }
  return `${FOLDER}/dist/server/cli/main.js`;
}
