// The API for ports and previews, and the fork in front of all routes that gives previews their host names.

import { type IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { requireReach } from '../auth/reach.ts';
import type { Exchange } from '../previews/forward.ts';
import { IdParamsSchema } from '../protocol/api.ts';
import { SandtermError } from '../protocol/errors.ts';
import { NewPreviewSchema, NewPreviewShareSchema, PortInfoSchema, PreviewShareSchema } from '../protocol/previews.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';
import type { WaitingRoom } from './waiting-room.ts';

/** Time enough to paste it into another browser. */
const LINK_LIFETIME_MS = 120_000;

/** Node.js leaves an upgrade's connection bare, so a refusal needs a response made for it. */
function exchangeOfUpgrade(request: IncomingMessage, socket: Socket, head: Buffer): Exchange {
  const response = new ServerResponse(request);
  response.shouldKeepAlive = false;
  socket.on('error', () => {});
  response.assignSocket(socket);
  response.on('finish', () => socket.destroySoon());
  socket.on('drain', () => response.emit('drain'));
  // A browser that has given up on an app's answer, or has vanished, would hold its place for ever.
  socket.allowHalfOpen = false;
  socket.setKeepAlive(true, 60_000).unshift(head);
  return { request, response, upgrade: socket };
}

/** A request under a preview's name never meets the router, so no route of Sandterm's exists in an app's origin. */
function divertPreviewHosts({ server }: App, { previews }: Services, waitingRoom: WaitingRoom): void {
  function divert<Rest extends unknown[]>(
    event: string,
    exchangeOf: (request: IncomingMessage, ...rest: Rest) => Exchange,
  ) {
    const listeners = server.listeners(event);
    server.removeAllListeners(event).on(event, (request: IncomingMessage, ...rest) => {
      const address = previews.names.addressOf(request.headers.host);
      if (!address) return listeners.forEach((listener) => void listener.call(server, request, ...rest));
      try {
        const exchange = exchangeOf(request, ...(rest as Rest));
        void previews.serve(exchange, address, () => waitingRoom.excuse(request.socket, exchange.response));
      } catch {
        // An upgrade that is sent behind an unanswered request finds its connection taken.
        request.socket.destroy();
      }
    });
  }
  divert('request', (request, response: ServerResponse) => ({ request, response }));
  divert('upgrade', exchangeOfUpgrade);
}

export function previewRoutes(app: App, services: Services, waitingRoom: WaitingRoom): void {
  const { config: settings, previews, credentials, site, audit } = services;
  const { passes } = previews;
  const config = allow('user');
  divertPreviewHosts(app, services, waitingRoom);
  app.addHook('preClose', async () => previews.closeAll());

  function wildcardFor(request: FastifyRequest): string {
    requireReach(settings, request.principal.userId, 'ports');
    return previews.names.wildcardFor(site.baseUrl(request), request.socket.localPort);
  }

  app.get(
    '/api/ports',
    {
      config,
      schema: {
        summary: 'List the ports that your programs listen on',
        response: { 200: z.object({ ports: z.array(PortInfoSchema) }) },
      },
    },
    async ({ principal: { userId } }) => {
      requireReach(settings, userId, 'ports');
      return { ports: await previews.ports.read(userId) };
    },
  );

  app.post(
    '/api/previews',
    {
      config,
      schema: {
        summary: 'Get a link that opens the preview of a port, once',
        body: NewPreviewSchema,
        response: { 200: z.object({ url: z.string() }) },
      },
    },
    async (request) => {
      const { principal, body } = request;
      const { userId, credentialId: parentId } = principal;
      const wildcard = wildcardFor(request);
      const link = await passes.issue({ userId, port: body.port, kind: 'link', label: '', parentId }, LINK_LIFETIME_MS);
      audit.record(principal, 'preview.open', { port: body.port, address: request.ip });
      return { url: previews.linkTo(wildcard, link, body.path) };
    },
  );

  app.get(
    '/api/previews/shares',
    {
      config,
      schema: {
        summary: 'List your share links to previews',
        response: { 200: z.object({ shares: z.array(PreviewShareSchema) }) },
      },
    },
    async ({ principal }) => ({ shares: await passes.list(principal.userId, 'share') }),
  );

  app.post(
    '/api/previews/shares',
    {
      config,
      schema: {
        summary: 'Make a link that lets anyone into the preview of a port',
        body: NewPreviewShareSchema,
        response: { 200: PreviewShareSchema.extend({ url: z.string() }) },
      },
    },
    async (request) => {
      const { principal, body } = request;
      const { port, label, expiresInSeconds } = body;
      const wildcard = wildcardFor(request);
      const parentId = await credentials.sourceOf(principal.credentialId);
      const fields = { userId: principal.userId, port, kind: 'share', label, parentId } as const;
      const share = await passes.issue(fields, expiresInSeconds * 1000);
      audit.record(principal, 'preview.share', { port, label, share: share.id });
      return { ...share, url: previews.linkTo(wildcard, share) };
    },
  );

  app.delete(
    '/api/previews/shares/:id',
    { config, schema: { summary: 'Revoke one, and close its connections', params: IdParamsSchema } },
    async ({ principal, params }, reply) => {
      const share = await passes.revoke({ userId: principal.userId, kind: 'share', id: params.id });
      if (!share) throw new SandtermError('NOT_FOUND', 'No such share link.');
      const { id, port, label } = share;
      await previews.closeRevoked();
      audit.record(principal, 'preview.unshare', { port, label, share: id });
      return reply.code(204).send();
    },
  );
}
