// `sandterm login`: a command line asks, its user confirms in the page, and it collects a token.

import { z } from 'zod';
import { Logins } from '../auth/logins.ts';
import { SandtermError } from '../protocol/errors.ts';
import { LoginResultSchema, LoginSchema, NewLoginSchema } from '../protocol/remote.ts';
import type { Services } from '../services.ts';
import { limitByAddress } from './address-rate.ts';
import { type App, allow } from './types.ts';

/** For each address. */
const TRIES_PER_MINUTE = 20;

export function loginRoutes(app: App, { credentials, audit }: Services): void {
  const logins = new Logins();
  const onRequest = limitByAddress(TRIES_PER_MINUTE, 'logins');

  app.post(
    '/api/logins',
    {
      config: allow('open'),
      onRequest,
      schema: { summary: 'Begin to sign a command line in', body: NewLoginSchema, response: { 200: LoginSchema } },
    },
    ({ body, ip }) => logins.begin(body.label, ip),
  );

  app.post(
    '/api/logins/confirm',
    {
      config: allow('user'),
      onRequest,
      schema: {
        summary: 'Let the command line that shows this code act as you',
        body: z.object({ code: z.string().max(100) }),
        response: { 200: NewLoginSchema },
      },
    },
    ({ principal, body }) => logins.confirm(body.code, principal.credentialId),
  );

  app.post(
    '/api/logins/token',
    {
      config: allow('open'),
      schema: {
        summary: 'Collect the token, once the code is confirmed',
        body: z.object({ secret: z.string() }),
        response: { 200: LoginResultSchema },
      },
    },
    async ({ body }) => {
      const { confirmedBy, label, address } = logins.collect(body.secret);
      if (!confirmedBy) return {};
      const principal = await credentials.current(confirmedBy);
      if (!principal) throw new SandtermError('UNAUTHORIZED', 'The browser that confirmed the code was signed out.');
      const parentId = await credentials.sourceOf(confirmedBy);
      const { id, secret } = await credentials.issue({ userId: principal.userId, kind: 'token', label, parentId });
      audit.record(principal, 'token.create', { credential: id, label, method: 'login', address });
      return { token: secret };
    },
  );
}
