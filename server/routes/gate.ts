// The one gate before every route and upgrade: Host, Origin, credential, role. What it does not know, it refuses.

import { setImmediate as nextTurn } from 'node:timers/promises';
import type { FastifyRequest } from 'fastify';
import { accountOf, type Principal } from '../auth/credentials.ts';
import { sharesDomain } from '../config/previews.ts';
import { capped } from '../log.ts';
import { USER_HEADER } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import { KeyedQueues } from '../queues.ts';
import { MinuteRate } from '../rates.ts';
import type { Services } from '../services.ts';
import { addressKey } from './address-rate.ts';
import { notFound } from './errors.ts';
import type { App } from './types.ts';

/** Per address. Only failures count, and a valid credential is never held back by them. */
const FAILURES_PER_MINUTE = 20;
const RANK = { guest: 1, user: 2, admin: 3 };

/** Where a preview is a sibling name, which can set any cookie for this one that lacks the prefix `__Host-`. */
export const hasSiblingPreviews = ({ config }: Services, request: FastifyRequest): boolean =>
  sharesDomain(config.previews.url, request.hostname);

/** Cookies ignore ports, so two servers on one host need two names. */
export const cookieName = (services: Services, request: FastifyRequest): string =>
  `${hasSiblingPreviews(services, request) ? '__Host-' : ''}sandterm-${services.saved.instanceId}`;

/** A guest is not told who owns the terminal. */
export const publicIdOf = ({ share, credentialId, userId }: Principal): string => (share ? credentialId : userId);

/** Before it is known who that is. */
const senderOf = ({ headers, ip }: FastifyRequest): string => headers.authorization ?? headers.cookie ?? ip;

export interface Gate {
  /** Who holds a key, token or ticket. A ticket is used up, and opens only sockets. */
  identifySocket(secret: string): Promise<Principal | undefined>;
  /** Counts a wrong credential, and returns the error to answer it with. */
  refuse(request: FastifyRequest, message: string): Promise<SandtermError>;
}

export function installGate(app: App, services: Services): Gate {
  const { site, store, users, credentials, tickets, identityHeader, requestRate } = services;
  const [failures, refusals] = [new MinuteRate(), new MinuteRate()];

  async function isOver(rate: MinuteRate, request: FastifyRequest): Promise<boolean> {
    return (await rate.count(addressKey(request), FAILURES_PER_MINUTE)).isOver;
  }

  async function refuse(request: FastifyRequest, message: string): Promise<SandtermError> {
    if (await isOver(failures, request)) {
      return new SandtermError('LIMIT_REACHED', 'Too many wrong credentials from this address. Wait a minute.');
    }
    request.log.warn({ req: request }, 'refused a wrong credential');
    return new SandtermError('UNAUTHORIZED', message);
  }

  async function refuseHeader(request: FastifyRequest, header: string, got: string | undefined, fix: string) {
    if (!(await isOver(refusals, request))) {
      const expected = [...site.ownOrigins(request.socket), ...(header === 'Origin' ? site.foreignOrigins : [])];
      request.log.warn({ req: request, got: capped(got), expected }, `refused the ${header} header`);
    }
    return new SandtermError(
      'FORBIDDEN',
      `The ${header} ${got ? `${capped(got)} is not allowed` : 'is missing'}. ${fix}`,
    );
  }

  /** A command may only just have added its user. */
  async function authenticate(secret: string): Promise<Principal | undefined> {
    const principal = await credentials.authenticate(secret);
    if (principal && users.find(principal.userId)?.removedAt !== null) await store.refresh();
    return principal;
  }

  /** A browser sends these by itself, so they count only on requests that our own page made. */
  async function ambientPrincipal(request: FastifyRequest): Promise<Principal | undefined> {
    const { origin, 'sec-fetch-site': from = 'none' } = request.headers;
    const isOurs = origin
      ? site.ownOrigins(request.socket).includes(origin)
      : ['GET', 'HEAD'].includes(request.method) && (from === 'same-origin' || from === 'none');
    const secret = request.cookies[cookieName(services, request)];
    if (!isOurs) return undefined;
    return (await identityHeader?.principalOf(request.raw)) ?? (secret ? authenticate(secret) : undefined);
  }

  function identifySocket(secret: string): Promise<Principal | undefined> {
    const ticketHolder = tickets.redeem(secret);
    return ticketHolder ? credentials.current(ticketHolder) : authenticate(secret);
  }

  async function identify(request: FastifyRequest): Promise<Principal> {
    const { token } = request.query as { token?: unknown };
    const bearer = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
    const secret = request.ws && token !== undefined ? String(token) : bearer;
    if (secret === undefined) {
      const principal = request.ws ? undefined : await ambientPrincipal(request);
      if (principal) return principal;
      throw new SandtermError('UNAUTHORIZED', 'Sign in first, or send a token.');
    }
    const principal = await (request.ws ? identifySocket(secret) : authenticate(secret));
    if (!principal) throw await refuse(request, 'The key, token or link is wrong, has expired or was revoked.');
    return principal;
  }

  // One request in each turn of the event loop, so that hundreds at once hold up nobody else: of each sender for the
  // look-up, and of each user for the route, however many credentials they use.
  const [bySender, byAccount] = [new KeyedQueues(), new KeyedQueues()];
  app.decorateRequest('principal');
  app.addHook('onRequest', async (request) => {
    const { access, socket } = request.routeOptions.config;
    if (access === 'probe' && !request.ws) return;
    const { origin } = request.headers;
    if (!site.allowsHost(request.host, request.socket)) {
      throw await refuseHeader(request, 'Host', request.host, 'To serve under this name, start with --public-url.');
    }
    const needsOrigin = request.ws && socket && access === 'open';
    if (origin === undefined ? needsOrigin : !site.allowsOrigin(origin, request.socket)) {
      throw await refuseHeader(request, 'Origin', origin, 'To allow a page, start with --origin.');
    }
    if (request.is404 || (request.ws && !socket)) notFound();
    if (access === 'open') return;
    if (access === undefined || access === 'probe') throw new SandtermError('FORBIDDEN', 'This route is closed.');

    await bySender.add(senderOf(request), () => nextTurn());
    request.principal = await identify(request);
    await byAccount.add(accountOf(request.principal), () => nextTurn());
    // An admin sees at once what a command has changed.
    if (access === 'admin') await store.refresh();
    // A route would wait in vain for the close of a connection that has closed meanwhile.
    if (request.socket.destroyed) throw new SandtermError('INVALID_REQUEST', 'The connection has closed.');
    // A browser has one cookie for all its windows, so it may have changed hands since the request was begun.
    const begunFor = request.headers[USER_HEADER];
    if (begunFor !== undefined && begunFor !== publicIdOf(request.principal)) {
      throw new SandtermError('UNAUTHORIZED', 'This was begun for one user, and another is signed in now.');
    }
    await requestRate.count(request.principal);
    if (RANK[request.principal.role] < RANK[access]) {
      throw new SandtermError(
        'FORBIDDEN',
        access === 'admin' ? 'Only an admin may do this.' : 'A share link does not allow this.',
      );
    }
  });
  // What is acknowledged is on the record.
  app.addHook('onSend', async ({ method }) => void (method === 'GET' || (await services.audit.written)));
  return { identifySocket, refuse };
}
