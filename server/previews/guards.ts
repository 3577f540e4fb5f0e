// The requests that a preview refuses, even with a good pass: those that a browser sends on someone else's behalf.
import type { IncomingMessage } from 'node:http';
import { SandtermError } from '../protocol/errors.ts';
import type { Address } from './names.ts';

/** Another site, or another preview, may link to this one and do no more. */
function isFromElsewhere({ headers, method }: IncomingMessage, address: Address): boolean {
  const { origin, 'sec-fetch-site': site = 'none', 'sec-fetch-mode': mode } = headers;
  if (site === 'same-origin') return origin !== undefined && origin !== address.origin && origin !== 'null';
  if (origin !== undefined) return origin !== address.origin;
  return site !== 'none' && !(mode === 'navigate' && method === 'GET');
}

/** A worker whose script lies at the top would see every address that is opened here, and so each link's secret. */
const isTopServiceWorker = ({ headers, url = '' }: IncomingMessage) =>
  headers['service-worker'] === 'script' && /^\/[^/?]*(\?|$)/.test(url);

export function checkRequest(request: IncomingMessage, address: Address): void {
  if (!request.url?.startsWith('/')) throw new SandtermError('INVALID_REQUEST', 'The address is not a path.');
  if (isFromElsewhere(request, address)) {
    throw new SandtermError('FORBIDDEN', 'A preview takes no requests from other sites.');
  }
  if (isTopServiceWorker(request)) {
    throw new SandtermError('FORBIDDEN', 'A service worker may not control a whole preview.');
  }
}
