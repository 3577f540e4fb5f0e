// Checks the gateway's settings and port, and that its upstream takes the key.

import type { DataFolder } from '../../data-folder.ts';
import { readApiKey } from '../../gateway/key.ts';
import { Listener } from '../../gateway/listener.ts';
import { GatewayTokens } from '../../gateway/tokens.ts';
import { Upstream } from '../../gateway/upstream.ts';
import { MemoryBudget } from '../../memory/budget.ts';
import { OWNER_ID } from '../../protocol/constants.ts';
import { isServerRunning } from '../../store/locks.ts';
import { checkPort } from './addresses.ts';
import type { Finding } from './finding.ts';

const topic = 'gateway';
const TIMEOUT_MS = 10_000;

/** Through a gateway of its own, so by the way that a sandbox's request takes. Counting tokens costs nothing. */
async function countNothing(folder: DataFolder, apiKey: string) {
  const gateway = { ...folder.config.gateway, host: '127.0.0.1', port: 0, dailyTokens: undefined };
  const tokens = await GatewayTokens.load(folder, apiKey);
  const upstream = new Upstream(gateway.upstream, apiKey, folder.config.hostEnv);
  const listener = new Listener(
    { ...folder, config: { ...folder.config, gateway } },
    tokens,
    upstream,
    new MemoryBudget(),
  );
  const { host, port } = await listener.listen();
  try {
    const response = await fetch(`http://${host}:${port}/v1/messages/count_tokens`, {
      method: 'POST',
      headers: {
        'x-api-key': tokens.of(OWNER_ID) ?? '',
        'anthropic-version': '2023-06-01',
        'content-type': 'application/json',
      },
      body: '{}',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const body = (await response.json().catch(() => null)) as { error?: { type?: string; message?: string } } | null;
    // The key is checked before the body, which names no model since any name would grow old.
    const isAccepted = response.ok ? !!body : body?.error?.type === 'invalid_request_error';
    return {
      isAccepted,
      said: body?.error?.message ?? `It answers with HTTP ${response.status}, and not as the API does.`,
    };
  } finally {
    await listener.close();
  }
}

async function checkUpstream(folder: DataFolder, apiKey: string): Promise<Finding> {
  const { upstream } = folder.config.gateway;
  const { isAccepted, said } = await countNothing(folder, apiKey).catch((error: Error) => ({
    isAccepted: false,
    said: `It does not answer: ${error.message}.`,
  }));
  if (isAccepted) return { topic, said: `${upstream} accepts the key.` };
  const fix = "Check the key, gateway.upstream, and this machine's way to it.";
  return { topic, said: `${upstream}: ${said}`, fix };
}

export async function* checkGateway(folder: DataFolder): AsyncGenerator<Finding> {
  const { config } = folder;
  let apiKey: string | undefined;
  try {
    apiKey = readApiKey(config);
  } catch (error) {
    return yield {
      topic,
      said: (error as Error).message,
      fix: 'Change that setting. The server does not start with it.',
    };
  }
  if (!apiKey) return;
  if (config.gateway.port && !isServerRunning(config.dataDir)) {
    yield await checkPort(topic, config.gateway, { host: 'gateway.host', port: 'gateway.port' });
  }
  yield await checkUpstream(folder, apiKey);
}
