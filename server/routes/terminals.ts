// The terminal socket, and listing, naming and ending terminals.
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { IdParamsSchema, NameSchema, TerminalInfoSchema } from '../protocol/api.ts';
import { TERMINAL_SUBPROTOCOL } from '../protocol/constants.ts';
import type { Services } from '../services.ts';
import { servePlain, serveV1 } from '../terminal/connection.ts';
import { auditStart } from '../terminal/start-audit.ts';
import { admit, peerOf } from './sockets.ts';
import { type App, allow } from './types.ts';

export function terminalRoutes(app: App, services: Services): void {
  const { terminals, audit } = services;
  const config = allow('user');
  const one = { params: IdParamsSchema, response: { 200: TerminalInfoSchema } };
  const terminalOf = ({ principal, params }: FastifyRequest<{ Params: { id: string } }>) =>
    terminals.get(principal.userId, params.id);

  app.get(
    '/ws',
    { websocket: true, config: { access: 'guest', socket: true }, schema: { hide: true } },
    (socket, request) => {
      const { principal, ip: address, query } = request;
      const peer = peerOf(services, socket, request);
      const serve = socket.protocol === TERMINAL_SUBPROTOCOL ? serveV1 : servePlain;
      if (admit(services, peer, principal)) void serve(services, { peer, principal, address, query });
    },
  );

  app.get(
    '/api/terminals',
    {
      config,
      schema: {
        summary: 'List your terminals',
        response: { 200: z.object({ terminals: z.array(TerminalInfoSchema) }) },
      },
    },
    ({ principal }) => ({ terminals: terminals.list(principal.userId).map((terminal) => terminal.describe()) }),
  );

  app.put(
    '/api/terminals/order',
    { config, schema: { summary: 'Put your terminals in order', body: z.object({ ids: z.array(z.string()) }) } },
    async ({ principal, body }, reply) => {
      await terminals.reorder(principal.userId, body.ids);
      return reply.code(204).send();
    },
  );

  app.get('/api/terminals/:id', { config, schema: { summary: 'Describe a terminal', ...one } }, (request) =>
    terminalOf(request).describe(),
  );

  app.patch(
    '/api/terminals/:id',
    { config, schema: { summary: 'Name a terminal', body: z.object({ name: NameSchema.nullable() }), ...one } },
    async (request) => {
      const terminal = terminalOf(request);
      await terminals.rename(terminal, request.body.name);
      return terminal.describe();
    },
  );

  app.delete(
    '/api/terminals/:id',
    { config, schema: { summary: 'End a terminal and forget it', params: IdParamsSchema } },
    async (request, reply) => {
      await terminals.delete(terminalOf(request));
      audit.record(request.principal, 'terminal.end', { terminal: request.params.id });
      return reply.code(204).send();
    },
  );

  app.post(
    '/api/terminals/:id/restart',
    { config, schema: { summary: "Run an exited terminal's profile again", ...one } },
    async (request) => {
      const terminal = terminalOf(request);
      if (!terminal.hasExited) return terminal.describe();
      const { id, profile } = terminal.record;
      const { started, failed } = auditStart(audit, request.principal, { terminal: id, profile, address: request.ip });
      const restarting = terminals.restart(terminal);
      restarting.then(started, failed);
      await restarting;
      return terminal.describe();
    },
  );

  app.get(
    '/api/terminals/:id/jobs',
    {
      config,
      schema: {
        summary: 'Name what runs in a terminal, its shell aside',
        params: IdParamsSchema,
        response: { 200: z.object({ jobs: z.array(z.string()) }) },
      },
    },
    async (request) => ({ jobs: await terminalOf(request).jobs() }),
  );
}
