// The two legs of a sign-in through OpenID Connect. Both end on our own page: no parameter says where to go.

import type { FastifyReply, FastifyRequest } from 'fastify';
import { Oidc } from '../auth/oidc.ts';
import { capped } from '../log.ts';
import type { Services } from '../services.ts';
import { limitByAddress } from './address-rate.ts';
import { cookieName } from './gate.ts';
import { cookieOptions, signInDevice } from './session.ts';
import type { App } from './types.ts';

const ATTEMPT_LIFETIME_SECONDS = 600;
/** Per address and leg. Each request costs the provider a few. */
const SIGN_INS_PER_MINUTE = 120;

export function oidcRoutes(app: App, services: Services): void {
  const { config, site, users, audit } = services;
  const settings = config.auth.oidc;
  if (!settings) return;
  const oidc = new Oidc(settings, config.hostEnv);
  const attemptCookie = (request: FastifyRequest) => `${cookieName(services, request)}-attempt`;
  /** Set from a refusal to the next sign-in. Without it the provider would send the same account back, unasked. */
  const refusedCookie = (request: FastifyRequest) => `${cookieName(services, request)}-refused`;
  const onRequest = limitByAddress(SIGN_INS_PER_MINUTE, 'sign-ins');
  const options = { config: { access: 'open' }, onRequest, schema: { hide: true } } as const;

  const callbackUrl = (request: FastifyRequest) => `${site.baseUrl(request)}/auth/oidc/callback`;
  const toPage = (reply: FastifyReply, error?: 'NOT_ALLOWED' | 'REMOVED' | 'FAILED') =>
    reply.redirect(`${site.baseUrl(reply.request)}/${error ? `#error=${error}` : ''}`);
  const fail = (reply: FastifyReply, err: unknown) => {
    const { error, error_description } = err as Record<string, unknown>;
    const providerSaid = capped([error, error_description].filter(Boolean).join(': '));
    reply.log.warn({ err, providerSaid }, 'a sign-in through OIDC failed');
    return toPage(reply, 'FAILED');
  };

  app.get('/auth/oidc/start', options, async (request, reply) => {
    try {
      const { url, attempt } = await oidc.begin(callbackUrl(request), !!request.cookies[refusedCookie(request)]);
      // Lax, since the way back is a navigation from the provider's site.
      const lasting = { sameSite: 'lax', maxAge: ATTEMPT_LIFETIME_SECONDS } as const;
      reply.setCookie(attemptCookie(request), JSON.stringify(attempt), {
        ...cookieOptions(services, request),
        ...lasting,
      });
      return reply.redirect(url.href);
    } catch (error) {
      return fail(reply, error);
    }
  });

  app.get('/auth/oidc/callback', options, async (request, reply) => {
    reply.clearCookie(attemptCookie(request), cookieOptions(services, request));
    try {
      const attempt = request.cookies[attemptCookie(request)];
      if (!attempt) throw new Error('the browser did not begin this sign-in, or took over 10 minutes');
      const arrivedAt = new URL(new URL(request.url, 'http://unused').search, callbackUrl(request));
      const { isAllowed, ...identity } = await oidc.finish(arrivedAt, JSON.parse(attempt));
      const user = isAllowed ? await users.vouchedFor(identity) : undefined;
      if (!user) await users.noteRefused(identity);
      if (!user || user.removedAt) {
        audit.record({ userId: user?.id ?? null, name: identity.name }, 'session.refuse', { address: request.ip });
        reply.setCookie(refusedCookie(request), '1', cookieOptions(services, request));
        return toPage(reply, user ? 'REMOVED' : 'NOT_ALLOWED');
      }
      if (request.cookies[refusedCookie(request)])
        reply.clearCookie(refusedCookie(request), cookieOptions(services, request));
      const how = { method: 'oidc', lifetimeMs: settings.sessionLifetime };
      await signInDevice(services, reply, { userId: user.id, name: user.name }, how);
      return toPage(reply);
    } catch (error) {
      return fail(reply, error);
    }
  });
}
