// The gateway that keeps the organisation's API key out of sandboxes.

import { connect, isIPv6 } from 'node:net';
import { splice } from '../../supervisor/duplex.ts';
import { bypassingProxy } from '../config/proxy.ts';
import type { SandboxSettings } from '../config/schema.ts';
import type { DataFolder } from '../data-folder.ts';
import type { MemoryBudget } from '../memory/budget.ts';
import type { SandboxDriver } from '../sandbox/driver.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import type { LoopbackService } from '../sandbox/supervisor/ports.ts';
import type { Templates } from '../templates/templates.ts';
import { readApiKey } from './key.ts';
import { Listener, MAX_CONNECTIONS_PER_SANDBOX } from './listener.ts';
import { GatewayTokens } from './tokens.ts';
import { Upstream } from './upstream.ts';

/** Claude Code's first-run wizard calls Anthropic whatever the base URL is, and exits if it cannot. */
const SKIP_WIZARD = `umask 077; [ -e ~/.claude.json ] || echo '{"hasCompletedOnboarding":true}' > ~/.claude.json`;

const PORT_IN_SANDBOX = 7778;

export interface Gateway {
  /** Where it listens on the server's machine. */
  port: number;
  /** Brings it to a port on each sandbox's own loopback, so that the sandbox needs no network at all. */
  services: LoopbackService[];
  /** All that a user's programs are told: where the gateway is, and their own token. */
  envFor(userId: string): Record<string, string>;
  /** For a sandbox that is starting. Never rejects. */
  prepare(sandbox: RunningSandbox): Promise<void>;
  /** Programs that hold the token are cut off. The user's next one gets a new token. */
  revoke(userId: string): Promise<void>;
  close(): Promise<void>;
}

/** Undefined if no key is configured. */
export async function startGateway(
  folder: DataFolder,
  driver: SandboxDriver,
  templates: Templates,
  memory: MemoryBudget,
): Promise<Gateway | undefined> {
  const { config, log } = folder;
  const apiKey = readApiKey(config);
  if (!apiKey) return undefined;
  const tokens = await GatewayTokens.load(folder, apiKey);
  const upstream = new Upstream(config.gateway.upstream, apiKey, config.hostEnv);
  const isOpenTo = (userId: string) => templates.settingsFor(userId).network !== 'none';
  const listener = new Listener(folder, tokens, upstream, memory, isOpenTo);
  const { host, port } = await listener.listen();
  log.info({ host: config.gateway.host, port, upstream: config.gateway.upstream }, 'the gateway is listening');

  const isCarried = driver.isolated && !config.gateway.url;
  const service: LoopbackService = {
    port: PORT_IN_SANDBOX,
    maxConnections: MAX_CONNECTIONS_PER_SANDBOX,
    serve: (connection) => splice(connection, connect({ host, port, noDelay: true, allowHalfOpen: true })),
  };
  const address = isCarried ? `127.0.0.1:${PORT_IN_SANDBOX}` : `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const url = config.gateway.url ?? `http://${address}`;
  const isOffline = ({ network }: SandboxSettings) => driver.isolated && network !== 'internet';

  function envFor(userId: string): Record<string, string> {
    if (!isOpenTo(userId)) return {};
    const settings = templates.settingsFor(userId);
    return {
      ...bypassingProxy(url, { ...(!driver.isolated && config.hostEnv), ...settings.env }),
      ANTHROPIC_BASE_URL: url,
      // As ANTHROPIC_API_KEY, Claude Code would first ask whether to use it.
      ANTHROPIC_AUTH_TOKEN: tokens.of(userId) ?? '',
      ...(isOffline(settings) && { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }),
    };
  }

  return {
    port,
    services: isCarried ? [service] : [],
    envFor,
    async prepare(sandbox) {
      if (!isOffline(sandbox.settings)) return;
      await sandbox
        .run({ argv: ['sh', '-c', SKIP_WIZARD] })
        .catch((err) => log.warn({ err }, 'could not prepare a sandbox for the gateway'));
    },
    revoke: (userId) => tokens.revoke(userId),
    close: () => listener.close(),
  };
}
