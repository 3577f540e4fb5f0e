// A server with the real Claude Code, whose pushes go to the test's own service.
import { once } from 'node:events';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import WebSocket from 'ws';
import { ClaudeServer } from '../support/claude.ts';
import { PushService } from './service.ts';

export class PushingServer extends ClaudeServer {
  service = new PushService();

  /** A new device of the token's user. It ends with the test. */
  async subscribe({ token = this.key, headers = {}, showsText = undefined, origin = undefined } = {}) {
    const device = this.service.device((await this.api('GET /api/push')).body.publicKey, origin);
    const ask = (route, body = device.subscription) => this.api(route, { token, headers, body });
    expect((await ask('PUT /api/push/subscription', { ...device.subscription, showsText })).status).toBe(204);
    onTestFinished(async () => void (await ask('DELETE /api/push/subscription').catch(() => {})));
    return {
      ...device,
      expectMessages: () => expect.poll(device.messages),
      ask,
      test: () => ask('POST /api/push/test'),
    };
  }

  /** Stands for an open page. `report` resolves once the server has read the report. */
  async page(token = this.key) {
    const socket = new WebSocket(`ws://127.0.0.1:${this.port}/events?token=${token}`);
    onTestFinished(() => socket.terminate());
    await once(socket, 'open');
    async function report(isVisible: boolean, idleMs = 0) {
      socket.send(JSON.stringify({ type: 'presence', isVisible, idleMs }));
      socket.ping();
      await once(socket, 'pong');
    }
    return { socket, report };
  }

  override async dispose() {
    await super.dispose();
    this.service.close();
  }
}

export function sharedPushingServer(config = {}, names = {}) {
  const server = new PushingServer(config);
  beforeAll(async () => {
    await server.service.serve(server, names);
    await server.start();
  });
  afterAll(() => server.dispose());
  return server;
}
