// The scripted API as the gateway's upstream, and a search of a sandbox for the key.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { startMockApi } from '../support/claude.ts';
import { docker } from '../support/needs.ts';

export const API_KEY = `made-up-key-${randomBytes(16).toString('hex')}`;

/** It answers to API_KEY alone. */
export const startUpstream = (host = '127.0.0.1') => startMockApi(host, { key: API_KEY });

/** The mock obeys a directive only when tools are on offer. */
export const message = (directive: string, stream = true) =>
  JSON.stringify({ model: 'x', stream, tools: [{ name: 'Bash' }], messages: [{ role: 'user', content: directive }] });

const READ_EVERYTHING = `cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline
find "$HOME" /workspace /tmp /var/tmp /run /etc /dev/shm -type f -exec cat {} +; :`;

/** The engine's record of the container, every process's variables and arguments, and every file made since the image. */
export function everythingIn(container: string): string {
  const changed = docker('diff', container)
    .split('\n')
    .map((line) => line.slice(2));
  const script = `cat "$@"; ${READ_EVERYTHING}`;
  const options = { encoding: 'latin1', stdio: 'pipe', maxBuffer: 2 ** 28 } as const;
  return (
    docker('inspect', container) +
    execFileSync('docker', ['exec', container, 'sh', '-c', script, 'sh', ...changed], options)
  );
}
