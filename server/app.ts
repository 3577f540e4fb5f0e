// Builds the HTTP server from the services, explicitly. It does not listen.

import type { Server as HttpsServer } from 'node:https';
import cookie from '@fastify/cookie';
import cors from '@fastify/cors';
import websocket from '@fastify/websocket';
import Fastify, { type FastifyBaseLogger, LogController } from 'fastify';
import { serializerCompiler, validatorCompiler, type ZodTypeProvider } from 'fastify-type-provider-zod';
import helmet from 'helmet';
import { MAX_FRAME_BYTES, TERMINAL_SUBPROTOCOL } from './protocol/constants.ts';
import { adminRoutes } from './routes/admin.ts';
import { chatRoutes } from './routes/chat.ts';
import { credentialRoutes } from './routes/credentials.ts';
import { egressRoutes } from './routes/egress.ts';
import { notFound, sendError } from './routes/errors.ts';
import { eventRoutes } from './routes/events.ts';
import { fileRoutes } from './routes/files.ts';
import { installGate } from './routes/gate.ts';
import { gatewayRoutes } from './routes/gateway.ts';
import { loginRoutes } from './routes/logins.ts';
import { monitoringRoutes } from './routes/monitoring.ts';
import { oidcRoutes } from './routes/oidc.ts';
import { openApiRoutes } from './routes/openapi.ts';
import { pageRoutes } from './routes/page.ts';
import { previewRoutes } from './routes/previews.ts';
import { pushRoutes } from './routes/push.ts';
import { recordingRoutes } from './routes/recordings.ts';
import { countRequestMemory } from './routes/request-memory.ts';
import { sandboxRoutes } from './routes/sandbox.ts';
import { sessionRoutes } from './routes/session.ts';
import { settingsRoutes } from './routes/settings.ts';
import { setupRoutes } from './routes/setup.ts';
import { templateRoutes } from './routes/templates.ts';
import { terminalRoutes } from './routes/terminals.ts';
import { tunnelRoutes } from './routes/tunnels.ts';
import { type App, allow } from './routes/types.ts';
import { upkeepRoutes } from './routes/upkeep.ts';
import { installWaitingRoom } from './routes/waiting-room.ts';
import type { Services } from './services.ts';
import { followRenewals, readCertificate } from './tls.ts';

const MAX_JSON_BODY_BYTES = 64 * 1024;
/** How long clients get to answer the close frame at shutdown. */
const CLOSE_GRACE_MS = 1000;

/** Nothing but our own files. xterm.js writes style elements, which is why those may be inline. */
const CONTENT_SECURITY_POLICY = {
  defaultSrc: ["'none'"],
  // The player of recordings is WebAssembly. This allows no eval of JavaScript.
  scriptSrc: ["'self'", "'wasm-unsafe-eval'"],
  styleSrc: ["'self'", "'unsafe-inline'"],
  imgSrc: ["'self'", 'data:', 'blob:'],
  fontSrc: ["'self'"],
  connectSrc: ["'self'"],
  manifestSrc: ["'self'"],
  workerSrc: ["'self'"],
  baseUri: ["'none'"],
  formAction: ["'self'"],
  frameAncestors: ["'none'"],
};

export async function buildApp(services: Services): Promise<App> {
  const { config, site } = services;
  const app = Fastify({
    ...(config.tls && { https: readCertificate(config.tls) }),
    loggerInstance: services.log as FastifyBaseLogger,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: MAX_JSON_BODY_BYTES,
    trustProxy: config.trustedProxies.length > 0 && config.trustedProxies,
    forceCloseConnections: true,
    frameworkErrors: sendError,
    // A proxy may strip the public URL's sub-path or leave it on.
    rewriteUrl: ({ url = '/' }) => (url.startsWith(`${site.basePath}/`) ? url.slice(site.basePath.length) : url),
  }).withTypeProvider<ZodTypeProvider>();
  if (config.tls) followRenewals(app.server as HttpsServer, config.tls, services.log);
  app.setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler);
  app.setErrorHandler(sendError).setNotFoundHandler(notFound);

  await app.register(websocket, {
    options: {
      maxPayload: MAX_FRAME_BYTES,
      // One frame per socket in each turn of the event loop, so that a flood waits behind everyone else.
      allowSynchronousEvents: false,
      autoPong: false,
      handleProtocols: (offered) => offered.has(TERMINAL_SUBPROTOCOL) && TERMINAL_SUBPROTOCOL,
    },
    // ws has already begun to close, with the code that names the fault.
    errorHandler: (err, _socket, request) => request.log.debug({ err }, 'a socket broke the protocol'),
    preClose: () => closeSockets(app),
  });
  await app.register(cookie);
  // Not Fastify's plugin, which parses the policy again for each request.
  const setSafeHeaders = helmet({
    contentSecurityPolicy: {
      useDefaults: false,
      directives: { ...CONTENT_SECURITY_POLICY, frameSrc: [services.previews.names.frameSource] },
    },
    // It would bind every other service on the host name too; that is the proxy's decision.
    strictTransportSecurity: false,
  });
  app.addHook('onRequest', ({ raw }, reply, done) => setSafeHeaders(raw, reply.raw, () => done()));
  await app.register(cors, {
    origin: async () => site.foreignOrigins,
    methods: ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'],
    maxAge: 600,
  });
  const gate = installGate(app, services);
  const waitingRoom = installWaitingRoom(app);
  countRequestMemory(app, services.memory);

  await openApiRoutes(app, services);
  monitoringRoutes(app, services);
  sessionRoutes(app, services);
  oidcRoutes(app, services);
  credentialRoutes(app, services);
  loginRoutes(app, services);
  adminRoutes(app, services);
  egressRoutes(app, services);
  sandboxRoutes(app, services);
  templateRoutes(app, services);
  settingsRoutes(app, services);
  pushRoutes(app, services);
  setupRoutes(app, services);
  terminalRoutes(app, services);
  recordingRoutes(app, services);
  upkeepRoutes(app, services);
  tunnelRoutes(app, services);
  eventRoutes(app, services);
  previewRoutes(app, services, waitingRoom);
  await fileRoutes(app, services);
  gatewayRoutes(app, services);
  await pageRoutes(app, chatRoutes(app, services, gate));
  if (site.basePath) {
    // The page's addresses are relative, and need the final slash.
    app.get(site.basePath, { config: allow('open'), schema: { hide: true } }, (_, reply) =>
      reply.redirect(`${site.basePath}/`),
    );
  }
  return app;
}

async function closeSockets({ websocketServer }: App): Promise<void> {
  for (const socket of websocketServer.clients) socket.close(1001, 'The server is shutting down.');
  const stragglers = setTimeout(() => {
    for (const socket of websocketServer.clients) socket.terminate();
  }, CLOSE_GRACE_MS);
  await new Promise((resolve) => websocketServer.close(resolve));
  clearTimeout(stragglers);
}
