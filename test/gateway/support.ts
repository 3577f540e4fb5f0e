// The scripted API as the gateway's upstream, and a search of a sandbox for the key.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createMock } from '../support/mock-anthropic.mjs';
import { docker } from '../support/needs.ts';

export const API_KEY = `made-up-key-${randomBytes(16).toString('hex')}`;

/** It answers to API_KEY alone. A request is listed once it has ended. */
export async function startUpstream(host = '127.0.0.1') {
  const requests = [];
  const server = createMock({ key: API_KEY, onRequest: (request) => requests.push(request) });
  await once(server.listen(0, host), 'listening');
  const { port } = server.address();
  return { server, requests, port, url: `http://${host}:${port}`, close: () => server.close().closeAllConnections() };
}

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

/** An address of this machine that containers can reach. */
export const bridgeAddress = () =>
  docker('network', 'inspect', 'bridge', '--format', '{{(index .IPAM.Config 0).Gateway}}');
