// Sockets that carry one connection into the caller's own sandbox: to a port on its loopback, or to sshd.
import type { Duplex } from 'node:stream';
import type { FastifyRequest } from 'fastify';
import type { WebSocket } from 'ws';
import { type Reach, requireReach } from '../auth/reach.ts';
import { connectLoopback } from '../previews/loopback.ts';
import { CLOSE_RESET, SshHostSchema, SshQuerySchema, TunnelQuerySchema } from '../protocol/remote.ts';
import { streamOf } from '../remote/socket-stream.ts';
import { describeSshHost, startSshd } from '../remote/sshd.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Services } from '../services.ts';
import { admit, peerOf } from './sockets.ts';
import { type App, allow } from './types.ts';

interface Destination {
  reach: Reach;
  port?: number;
  halfClose?: boolean;
  connect(sandbox: Sandbox): Promise<Duplex>;
}

export function tunnelRoutes(app: App, services: Services): void {
  const { config, sandboxes, tunnels } = services;
  const needing =
    (reach: Reach) =>
    async ({ principal }: Pick<FastifyRequest, 'principal'>) =>
      requireReach(config, principal.userId, reach);
  const socketRoute = { websocket: true, config: { access: 'user', socket: true } } as const;

  function serve(socket: WebSocket, request: FastifyRequest, { reach, port, halfClose, connect }: Destination): void {
    const { principal, ip: address } = request;
    const peer = peerOf(services, socket, request);
    if (!admit(services, peer, principal)) return;
    const holding = peer.memory.hold((cause) => fail(cause));
    const client = streamOf(socket, { halfClose, onFull: (bytes) => holding.set(bytes) });
    // A close that this end began, as on revocation, does not wait for the client's answer.
    peer.onClose(() => socket.readyState === socket.CLOSED || client.destroy());
    const fail = (error: unknown) => {
      peer.close(CLOSE_RESET, peer.report(error).message);
      client.destroy();
    };
    const sandbox = sandboxes.of(principal.userId);
    const tunnel = { reach, principal, detail: { port, address }, client, fail };
    void tunnels.carry(tunnel, sandbox.activity, () => connect(sandbox));
  }

  app.get(
    '/tunnel',
    { ...socketRoute, preValidation: needing('ports'), schema: { hide: true, querystring: TunnelQuerySchema } },
    (socket, request) => {
      const { port, halfClose } = request.query;
      const connect = async (sandbox: Sandbox) => connectLoopback(await sandbox.ensureRunning(), port);
      serve(socket, request, { reach: 'ports', port, halfClose, connect });
    },
  );

  app.get(
    '/ssh',
    { ...socketRoute, preValidation: needing('ssh'), schema: { hide: true, querystring: SshQuerySchema } },
    (socket, request) =>
      serve(socket, request, { reach: 'ssh', connect: (sandbox) => startSshd(sandbox, request.query.key) }),
  );

  app.post(
    '/api/ssh',
    {
      config: allow('user'),
      preValidation: needing('ssh'),
      schema: { summary: 'Start your sandbox, and get its ssh user and host key', response: { 200: SshHostSchema } },
    },
    ({ principal }) => describeSshHost(sandboxes.of(principal.userId)),
  );
}
