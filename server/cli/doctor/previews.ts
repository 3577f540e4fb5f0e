// Checks that the wildcard name of previews leads to the server, with a certificate for it, sockets included.
import { lookup } from 'node:dns';
import type { IncomingMessage } from 'node:http';
import type { LookupFunction } from 'node:net';
import WebSocket from 'ws';
import type { DataFolder } from '../../data-folder.ts';
import { NOTICE_HEADER } from '../../previews/notice.ts';
import { isServerRunning } from '../../store/locks.ts';
import type { Finding } from './finding.ts';

const TIMEOUT_MS = 10_000;
/** It has the form of a preview's name, and is nobody's. */
const UNUSED_LABEL = '1-0000000000000000';
const topic = 'previews';

/** Browsers take every name under localhost for this machine. Not every resolver does. */
const lookUpAsBrowser: LookupFunction = (name, options, done) =>
  lookup(name.endsWith('.localhost') ? 'localhost' : name, options, done);

function askForSocket(url: string): Promise<Pick<IncomingMessage, 'statusCode' | 'headers'>> {
  const socket = new WebSocket(url, { handshakeTimeout: TIMEOUT_MS, ...{ lookup: lookUpAsBrowser } });
  return new Promise<IncomingMessage>((resolve, reject) => {
    socket.on('upgrade', resolve).on('error', reject);
    socket.on('unexpected-response', (_, response) => resolve(response));
  }).finally(() => socket.terminate());
}

async function checkWildcard(url: string): Promise<Finding> {
  const { hostname } = new URL(url);
  try {
    const { statusCode, headers } = await askForSocket(url.replace('*', UNUSED_LABEL));
    if (headers[NOTICE_HEADER] === 'socket') return { topic, said: `${url} answers, and passes sockets on.` };
    const fix = headers[NOTICE_HEADER]
      ? 'Have the proxy pass on the Upgrade and Connection headers.'
      : `Have the proxy send ${hostname} to the server with its Host header, and restart the server if previews.url is new.`;
    return { topic, said: `${url} answers a socket with HTTP ${statusCode}.`, fix };
  } catch (error) {
    const { message, code = '' } = error as NodeJS.ErrnoException;
    const said = `${url} does not answer: ${message || code}.`;
    if (/^(ENOTFOUND|EAI_)/.test(code)) return { topic, said, fix: `Add a DNS record for ${hostname}.` };
    if (/CERT|TLS|SSL|EPROTO|SIGNATURE/.test(code)) return { topic, said, fix: `Serve a certificate for ${hostname}.` };
    return { topic, said, fix: `Check that ${hostname} leads to the proxy, and that the proxy runs.` };
  }
}

export async function* checkPreviews({ config }: DataFolder): AsyncGenerator<Finding> {
  const { url } = config.previews;
  if (config.ports.users === 'none') yield { topic, said: 'They are turned off.' };
  else if (url && isServerRunning(config.dataDir)) yield await checkWildcard(url);
  else if (url)
    yield { topic, said: `${url} was not tried.`, fix: 'Start the server, and ask again.', isOptional: true };
  else if (!config.publicUrl) yield { topic, said: 'They open under *.localhost, on this machine.' };
  else {
    const fix = 'Set previews.url to a wildcard name; see docs/previews.md.';
    yield { topic, said: 'They open only on this machine.', fix, isOptional: true };
  }
}
