// A user's own devices, tokens and share links.
import { z } from 'zod';
import { CredentialInfoSchema, IdParamsSchema, NameSchema, NewShareSchema, ShareSchema } from '../protocol/api.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

export const NewTokenSchema = z.object({ id: z.string(), token: z.string() });

export function credentialRoutes(app: App, services: Services): void {
  const { config: settings, credentials, endRevoked, terminals, site, audit } = services;
  const config = allow('user');

  app.get(
    '/api/credentials',
    {
      config,
      schema: {
        summary: 'List your devices, tokens and share links',
        response: { 200: z.object({ credentials: z.array(CredentialInfoSchema) }) },
      },
    },
    async ({ principal: { userId, credentialId } }) => ({
      credentials: (await credentials.list(userId)).map((each) => ({
        ...each,
        writable: each.writable === 1,
        current: each.id === credentialId,
      })),
    }),
  );

  app.delete(
    '/api/credentials/:id',
    { config, schema: { summary: 'Revoke one, and close its sockets', params: IdParamsSchema } },
    async ({ principal, params }, reply) => {
      const { id, kind, label, terminalId } = await credentials.revoke(principal.userId, params.id);
      await endRevoked();
      const detail = { user: principal.name, kind, label, terminal: terminalId ?? undefined, credential: id };
      audit.record(principal, 'credential.revoke', detail);
      return reply.code(204).send();
    },
  );

  app.post(
    '/api/tokens',
    {
      config,
      schema: { summary: 'Make a token', body: z.object({ label: NameSchema }), response: { 200: NewTokenSchema } },
    },
    async ({ principal, body: { label } }) => {
      const parentId = await credentials.sourceOf(principal.credentialId);
      const { id, secret } = await credentials.issue({ userId: principal.userId, kind: 'token', label, parentId });
      audit.record(principal, 'token.create', { credential: id, label });
      return { id, token: secret };
    },
  );

  app.post(
    '/api/terminals/:id/shares',
    {
      config,
      schema: {
        summary: 'Make a link to one terminal',
        params: IdParamsSchema,
        body: NewShareSchema,
        response: { 200: ShareSchema },
      },
    },
    async (request) => {
      const { principal, params, body } = request;
      const terminalId = terminals.get(principal.userId, params.id).record.id;
      const expiresAt = Date.now() + body.expiresInSeconds * 1000;
      const { id, secret } = await credentials.issue({
        userId: principal.userId,
        kind: 'share',
        label: body.label,
        parentId: await credentials.sourceOf(principal.credentialId),
        terminalId,
        writable: body.writable ? 1 : 0,
        expiresAt,
      });
      const { label, writable } = body;
      audit.record(principal, 'share.create', { credential: id, label, terminal: terminalId, writable });
      return { id, token: secret, url: `${settings.publicUrl ?? site.baseUrl(request)}/#share=${secret}`, expiresAt };
    },
  );
}
