// Signing in and out, who the caller is, and tickets for sockets.
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Principal } from '../auth/credentials.ts';
import { capped } from '../log.ts';
import { VERSION } from '../package.ts';
import { type Me, MeSchema, SignInMethodsSchema } from '../protocol/api.ts';
import type { Services } from '../services.ts';
import { cookieName, hasSiblingPreviews, publicIdOf } from './gate.ts';
import { describeTemplates } from './templates.ts';
import { type App, allow } from './types.ts';

const DEVICE_LIFETIME_MS = 30 * 86_400_000;

export function cookieOptions(services: Services, request: FastifyRequest) {
  const { site } = services;
  const isPublic = site.isPublicHost(request.host);
  const secure = request.protocol === 'https' || (isPublic && site.isPublicSecure);
  // A browser refuses a `__Host-` cookie with any other path.
  const path = (isPublic && !hasSiblingPreviews(services, request) && site.basePath) || '/';
  return { httpOnly: true, sameSite: 'strict', secure, path } as const;
}

/** Gives the browser a credential of its own, in a cookie that scripts cannot read. */
export async function signInDevice(
  services: Services,
  reply: FastifyReply,
  who: Pick<Principal, 'userId' | 'name'>,
  {
    parentId = null,
    method,
    lifetimeMs = DEVICE_LIFETIME_MS,
  }: { parentId?: string | null; method: string; lifetimeMs?: number },
): Promise<void> {
  const { request } = reply;
  const label = capped(request.headers['user-agent']) || 'Unknown browser';
  const expiresAt = Date.now() + lifetimeMs;
  // The browser changes hands, and must not be called for whoever had it.
  const earlier = await services.credentials.authenticate(request.cookies[cookieName(services, request)] ?? '');
  if (earlier && earlier.userId !== who.userId) await services.push.subscriptions.deleteMadeWith(earlier);
  const { secret } = await services.credentials.issue({
    userId: who.userId,
    kind: 'device',
    label,
    parentId,
    expiresAt,
  });
  reply.setCookie(cookieName(services, request), secret, {
    ...cookieOptions(services, request),
    expires: new Date(expiresAt),
  });
  services.audit.record(who, 'session.sign-in', { method, address: request.ip });
}

export function describeMe(services: Services, principal: Principal): Me {
  const { config, sandboxes, terminals, driverName } = services;
  const { userId, name, role, share } = principal;
  const common = { id: publicIdOf(principal), name, role, version: VERSION, scrollback: config.terminals.scrollback };
  if (share) return { ...common, share };
  const { isolated, workspace } = sandboxes.driver;
  const profiles = terminals.profiles.of(userId).map(({ name, persist }) => ({ name, persist }));
  const sandbox = { driver: driverName, isolated, workspace, network: sandboxes.of(userId).settings.network };
  const templates = describeTemplates(services, userId);
  const hasTemplates = templates.offered.length > 1 || templates.lost !== undefined;
  return { ...common, sandbox, profiles, files: config.files, ...(hasTemplates && { templates }) };
}

export function sessionRoutes(app: App, services: Services): void {
  const { config, credentials, tickets, audit } = services;

  app.get(
    '/api/sign-in',
    { config: allow('open'), schema: { summary: 'List the ways to sign in', response: { 200: SignInMethodsSchema } } },
    () => ({ oidc: !!config.auth.oidc }),
  );

  app.get(
    '/api/me',
    {
      config: allow('guest'),
      schema: { summary: 'Say who you are, and what the server offers', response: { 200: MeSchema } },
    },
    ({ principal }) => describeMe(services, principal),
  );

  app.post(
    '/api/session',
    { config: allow('user'), schema: { summary: 'Trade a key or token for a cookie', response: { 200: MeSchema } } },
    async ({ principal }, reply) => {
      await signInDevice(services, reply, principal, { parentId: principal.credentialId, method: 'token' });
      return describeMe(services, principal);
    },
  );

  app.delete(
    '/api/session',
    { config: allow('user'), schema: { summary: 'Sign this device out' } },
    async (request, reply) => {
      const { userId, credentialId } = request.principal;
      const isDevice = (await credentials.list(userId)).some(
        ({ id, kind }) => id === credentialId && kind === 'device',
      );
      if (isDevice) await credentials.revoke(userId, credentialId);
      audit.record(request.principal, 'session.sign-out', { address: request.ip });
      return reply.clearCookie(cookieName(services, request), cookieOptions(services, request)).code(204).send();
    },
  );

  app.post(
    '/api/tickets',
    {
      config: allow('guest'),
      schema: {
        summary: 'Get a ticket that opens one socket within 30 seconds',
        response: { 200: z.object({ ticket: z.string() }) },
      },
    },
    ({ principal }) => ({ ticket: tickets.issue(principal.credentialId) }),
  );
}
