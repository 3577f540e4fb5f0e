// The page and its assets. `/` is also a chat socket, so the caller supplies that half.
import { join } from 'node:path';
import fastifyStatic from '@fastify/static';
import type { WebsocketHandler } from '@fastify/websocket';
import { z } from 'zod';
import { packagePath } from '../package.ts';
import { type App, allow } from './types.ts';

const root = packagePath('dist/page');

export async function pageRoutes(app: App, onSocket: WebsocketHandler): Promise<void> {
  // Files are served by the routes below, so that each passes the gate like any other.
  await app.register(fastifyStatic, { root, serve: false, preCompressed: true, cacheControl: false });
  const schema = { hide: true, params: z.object({ file: z.string().regex(/^\w[\w.-]*$/) }) };

  app.route({
    method: 'GET',
    url: '/',
    config: { access: 'open', socket: true },
    schema: { hide: true },
    handler: (_, reply) => reply.header('cache-control', 'no-cache').sendFile('index.html'),
    wsHandler: onSocket,
  });
  // An asset's name holds its hash.
  app.get('/assets/:file', { config: allow('open'), schema }, ({ params }, reply) =>
    reply.header('cache-control', 'public, max-age=31536000, immutable').sendFile(params.file, join(root, 'assets')),
  );
  app.get('/:file(^[\\w-]+\\.\\w+$)', { config: allow('open'), schema }, ({ params }, reply) =>
    reply.header('cache-control', 'no-cache').sendFile(params.file),
  );
}
