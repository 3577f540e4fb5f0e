// Checks that the server can listen, and that its public URL leads to it, sockets included.
import { once } from 'node:events';
import { createServer } from 'node:net';
import WebSocket from 'ws';
import type { DataFolder } from '../../data-folder.ts';
import { isServerRunning } from '../../store/locks.ts';
import type { Finding } from './finding.ts';

const TIMEOUT_MS = 10_000;
const PROXY_FIXES: Record<number, string> = {
  401: 'If the proxy has no sign-in of its own, have it pass on the Upgrade and Connection headers.',
  403: 'Have the proxy pass on the Host header, and give the server this same --public-url.',
  404: 'Have the proxy send this path to the server, with the Upgrade and Connection headers.',
};

/** `names` are the settings that choose the host and the port. */
export async function checkPort(
  topic: Finding['topic'],
  { host, port }: { host: string; port: number },
  names: { host: string; port: string },
): Promise<Finding> {
  const listener = createServer().listen(port, host);
  try {
    await once(listener, 'listening');
    return { topic, said: `${port} on ${host} is free.` };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const fix =
      code === 'EADDRINUSE'
        ? `Stop what holds it, or pick another with ${names.port}.`
        : `Change ${names.host} or ${names.port}.`;
    return { topic, said: `${message}.`, fix };
  } finally {
    listener.close();
  }
}

/** The chat socket at `/` upgrades with no credential, so none is sent to an address that may be wrong. */
function openSocket(publicUrl: string): Promise<number> {
  const socket = new WebSocket(`${publicUrl}/`, { origin: new URL(publicUrl).origin, handshakeTimeout: TIMEOUT_MS });
  return new Promise<number>((resolve, reject) => {
    socket.on('open', () => resolve(101)).on('error', reject);
    socket.on('unexpected-response', (_, { statusCode = 0 }) => resolve(statusCode));
  }).finally(() => socket.terminate());
}

async function checkPublicUrl(publicUrl: string, isBehindSignIn: boolean): Promise<Finding> {
  const topic = 'public URL';
  try {
    const status = await openSocket(publicUrl);
    if (status === 101) return { topic, said: `${publicUrl} answers, and passes sockets on.` };
    const usual = status === 200 ? 'Have the proxy pass on the Upgrade and Connection headers.' : undefined;
    const fix = PROXY_FIXES[status] ?? usual ?? "Point the proxy at the server's host and port.";
    return { topic, said: `${publicUrl} answers a socket with HTTP ${status}.`, fix, isOptional: isBehindSignIn };
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    const fix = "Check the name's DNS record, that the proxy runs, and its certificate.";
    return { topic, said: `${publicUrl} does not answer: ${message || code}.`, fix };
  }
}

export async function* checkAddresses({ config, saved }: DataFolder): AsyncGenerator<Finding> {
  const running = isServerRunning(config.dataDir) ? saved.get('server') : undefined;
  yield running
    ? { topic: 'port', said: `The server listens on ${running.url}.` }
    : await checkPort('port', config, { host: '--host', port: '--port' });

  const publicUrl = running?.publicUrl ?? config.publicUrl;
  const topic = 'public URL';
  if (!publicUrl) yield { topic, said: 'None is set, and none is needed without a proxy or a host name.' };
  else if (running) yield await checkPublicUrl(publicUrl, !!config.auth.header);
  else yield { topic, said: `${publicUrl} was not tried.`, fix: 'Start the server, and ask again.', isOptional: true };
}
