// The gateway that keeps the organisation's API key out of sandboxes.
import { isIPv6 } from 'node:net';
import { bypassingProxy } from '../config/proxy.ts';
import type { DataFolder } from '../data-folder.ts';
import type { SandboxDriver } from '../sandbox/driver.ts';
import { collect } from '../sandbox/run.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { readApiKey } from './key.ts';
import { Listener } from './listener.ts';
import { RELAY_URL, Relays } from './relay.ts';
import { GatewayTokens } from './tokens.ts';
import { Upstream } from './upstream.ts';

/** Claude Code's first-run wizard calls Anthropic whatever the base URL is, and exits if it cannot. */
const SKIP_WIZARD = `umask 077; [ -e ~/.claude.json ] || echo '{"hasCompletedOnboarding":true}' > ~/.claude.json`;

export interface Gateway {
  /** All that a user's programs are told: where the gateway is, and their own token. */
  envFor(userId: string): Record<string, string>;
  /** Puts the gateway within reach of a sandbox that is starting. Never rejects. */
  prepare(sandbox: Sandbox): Promise<void>;
  /** Programs that hold the token are cut off. The user's next one gets a new token. */
  revoke(userId: string): void;
  close(): Promise<void>;
}

/** Undefined if no key is configured. */
export async function startGateway(folder: DataFolder, driver: SandboxDriver): Promise<Gateway | undefined> {
  const { config, db, log } = folder;
  const apiKey = readApiKey(config);
  if (!apiKey) return undefined;
  const tokens = new GatewayTokens(db, apiKey);
  const listener = new Listener(folder, tokens, new Upstream(config.gateway.upstream, apiKey, config.hostEnv));
  const { host, port } = await listener.listen();
  log.info({ host: config.gateway.host, port, upstream: config.gateway.upstream }, 'the gateway is listening');

  const relays = driver.isolated && !config.gateway.url ? new Relays(driver, { host, port }, log) : undefined;
  await relays?.listen();
  const url = config.gateway.url ?? (relays ? RELAY_URL : `http://${isIPv6(host) ? `[${host}]` : host}:${port}`);
  const isOffline = driver.isolated && config.sandbox.network === 'gateway';
  const skipWizard = ({ id }: Sandbox) =>
    driver.spawn(id, { argv: ['sh', '-c', SKIP_WIZARD], hasNoInput: true }).then(collect);

  return {
    envFor: (userId) => ({
      ...bypassingProxy(url, { ...(!driver.isolated && config.hostEnv), ...config.sandbox.env }),
      ANTHROPIC_BASE_URL: url,
      // As ANTHROPIC_API_KEY, Claude Code would first ask whether to use it.
      ANTHROPIC_AUTH_TOKEN: tokens.of(userId) ?? '',
      ...(isOffline && { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }),
    }),
    async prepare(sandbox) {
      await Promise.all([relays?.open(sandbox), isOffline && skipWizard(sandbox)]).catch((err) =>
        log.warn({ err, sandbox: sandbox.id }, 'could not prepare a sandbox for the gateway'),
      );
    },
    revoke: (userId) => tokens.revoke(userId),
    async close() {
      await listener.close();
      relays?.close();
    },
  };
}
