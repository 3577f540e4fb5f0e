// What an orchestrator and Prometheus ask.
import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { z } from 'zod';
import type { Counts } from '../egress/traffic.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

/** Anyone may ask, and must not be able to keep the engine busy by it. */
const READINESS_LASTS_MS = 1000;
const response = { 200: z.object({ status: z.literal('ok') }) };

function createRegistry(services: Services): Registry {
  const { sandboxes, terminals, chats, connections, egress, tunnels, previews, memory } = services;
  const register = new Registry();
  const gauge = (name: string, help: string, read: () => number | Promise<number>) =>
    new Gauge({
      name: `sandterm_${name}`,
      help,
      registers: [register],
      async collect() {
        this.set(await read());
      },
    });
  const counter = (name: string, help: string, read: () => number) =>
    new Counter({
      name: `sandterm_${name}_total`,
      help,
      registers: [register],
      collect() {
        this.reset();
        this.inc(read());
      },
    });
  const total = (read: (sandbox: Sandbox) => number) => () =>
    sandboxes.active().reduce((sum, one) => sum + read(one), 0);
  gauge('sandboxes', 'Sandboxes that are starting, running or stopping.', () => sandboxes.active().length);
  gauge(
    'sandbox_cpu_cores',
    'Cores that all sandboxes use.',
    total(({ activity }) => activity.cpuShare),
  );
  gauge(
    'sandbox_memory_bytes',
    'Memory that all sandboxes use.',
    total(({ activity }) => activity.memoryBytes),
  );
  gauge('memory_budget_bytes', 'What the server may hold for all users together.', () => memory.limit);
  gauge('memory_budget_used_bytes', 'What it holds for them.', () => memory.used);
  counter(
    'memory_budget_refusals',
    'Requests and connections refused or cut for want of memory.',
    () => memory.refusals,
  );
  gauge('terminals', 'Terminals whose program runs.', () => terminals.countRunning());
  gauge('chats', 'Stored chats.', () => chats.catalog.stored.count());
  gauge('chat_runs', 'Chats in which an agent works or waits for an answer.', () => chats.activity().running);
  gauge('claude_processes', 'Agent processes that chats hold, warm ones included.', () => chats.activity().processes);
  gauge('sockets', 'Open WebSockets of signed-in users and guests.', () => connections.count);
  gauge('tunnels', 'Open connections through /tunnel.', () => tunnels.count('ports'));
  gauge('ssh_connections', 'Open ssh connections.', () => tunnels.count('ssh'));
  new Counter({
    name: 'sandterm_tunnel_bytes_total',
    help: 'Bytes that tunnels and ssh carried into and out of sandboxes.',
    labelNames: ['direction'],
    registers: [register],
    collect() {
      this.reset();
      for (const [direction, bytes] of Object.entries(tunnels.bytes)) this.inc({ direction }, bytes);
    },
  });
  gauge('preview_requests', 'Open requests and WebSockets of previews.', () => previews.openCount);
  counter('preview_bytes', 'Bytes that previews have carried, in both directions.', () => previews.bytesCarried);
  gauge('egress_open_connections', 'Open connections to allowed hosts.', () => egress.openConnections);
  const byHost = (name: string, help: string, hosts: Map<string, Counts>, field: keyof Counts) =>
    new Counter({
      name: `sandterm_egress_${name}_total`,
      help,
      labelNames: ['host'],
      registers: [register],
      collect() {
        this.reset();
        for (const [host, counts] of hosts) this.inc({ host }, counts[field]);
      },
    });
  const { carried, refused } = egress.traffic;
  byHost('connections', 'Connections to allowed hosts that have ended.', carried, 'connections');
  byHost('sent_bytes', 'Bytes that those connections sent.', carried, 'sentBytes');
  byHost('received_bytes', 'Bytes that those connections received.', carried, 'receivedBytes');
  byHost('refusals', 'Requests that the allow-list refused.', refused, 'refusals');
  collectDefaultMetrics({ register });
  return register;
}

/** Call it before the other routes, so that their answers are counted. */
export function monitoringRoutes(app: App, services: Services): void {
  const registry = createRegistry(services);
  const responses = new Counter({
    name: 'sandterm_http_responses_total',
    help: 'HTTP responses, by route and status.',
    labelNames: ['route', 'status'],
    registers: [registry],
  });
  app.addHook('onResponse', async ({ routeOptions }, { statusCode }) => {
    responses.inc({ route: routeOptions.url ?? 'none', status: statusCode });
  });

  let readiness: Promise<unknown> | undefined;
  async function checkReady(): Promise<void> {
    try {
      await services.store.refresh();
      await services.sandboxes.driver.list();
    } catch (cause) {
      throw new SandtermError('SANDBOX_UNAVAILABLE', 'The database or the engine is not answering.', { cause });
    } finally {
      setTimeout(() => {
        readiness = undefined;
      }, READINESS_LASTS_MS).unref();
    }
  }

  const probe = (summary: string) => ({ config: allow('probe'), schema: { summary, response } });
  app.get('/healthz', probe('Say that the server is up'), () => ({ status: 'ok' }) as const);
  app.get('/readyz', probe('Say that the database and the engine answer too'), async () => {
    readiness ??= checkReady();
    await readiness;
    return { status: 'ok' } as const;
  });
  app.get('/metrics', { config: allow('admin'), schema: { summary: 'Metrics for Prometheus' } }, async (_, reply) =>
    reply.type(registry.contentType).send(await registry.metrics()),
  );
}
