// Encrypts and signs one push, hands it to a push service, and says what came of it.

import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DriverName } from '../config/schema.ts';
import type { DataFolder } from '../data-folder.ts';
import { ProxyRefusal } from '../egress/company-proxy.ts';
import { engineAddresses } from '../egress/own-services.ts';
import { Refused } from '../egress/policy.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { PushMessage } from '../protocol/push.ts';
import { MinuteRate } from '../rates.ts';
import { targetOf } from './endpoint.ts';
import { post } from './post.ts';
import type { Subscription, Subscriptions } from './subscriptions.ts';
import { contactOf, vapidKeys } from './vapid.ts';

const TIMEOUT_MS = 10_000;
const RETRY_AFTER_MS = [2000, 30_000];
/** How long a service keeps a push for a device that is off. */
const TTL_SECONDS = 12 * 3600;
/** Over all of a user's devices, with tests and retries. */
export const MAX_PUSHES_PER_MINUTE = 120;

/** Its message never holds more of the address than the host: the rest is a secret. */
class PushFailure extends SandtermError {
  constructor(
    message: string,
    readonly mayPass = false,
  ) {
    super('PUSH_FAILED', message);
  }
}

function explain(host: string, error: unknown): SandtermError {
  if (error instanceof SandtermError) return error;
  const { code, name } = error as NodeJS.ErrnoException;
  // One text for both, so that it tells nothing of the names on the server's own network.
  if (error instanceof Refused || code === 'ENOTFOUND') {
    return new PushFailure(`The server finds no public address for ${host}.`, !(error instanceof Refused));
  }
  const cause = error instanceof ProxyRefusal ? error.message : (code ?? 'the connection failed');
  const isLate = name === 'AbortError' || name === 'TimeoutError';
  return new PushFailure(`The server cannot reach ${host}: ${isLate ? 'it did not answer in time' : cause}.`, true);
}

export class Sender {
  private readonly lifetime = new AbortController();
  private readonly sent = new MinuteRate();

  constructor(
    private readonly folder: Pick<DataFolder, 'config' | 'log'>,
    private readonly driver: DriverName,
    private readonly subscriptions: Subscriptions,
  ) {}

  /** One attempt. A subscription that its service has ended is dropped. */
  async send(subscription: Subscription, message: PushMessage): Promise<void> {
    const { userId, endpoint } = subscription;
    const { host } = targetOf(endpoint);
    await this.count(userId);
    const status = await this.post(subscription, message).catch((error) => Promise.reject(explain(host, error)));
    if (status >= 200 && status < 300) return;
    if (status !== 404 && status !== 410) {
      throw new PushFailure(`${host} refused the push with HTTP ${status}.`, status === 429 || status >= 500);
    }
    await this.subscriptions.delete(userId, endpoint);
    throw new SandtermError('NOT_FOUND', `${host} has ended this subscription. Turn notifications on again.`);
  }

  /** Tries again after a fault that may pass, while `compose` still has something to say. Never rejects. */
  async deliver({ userId, endpoint }: Subscription, compose: (to: Subscription) => Promise<PushMessage | undefined>) {
    for (const delayMs of [...RETRY_AFTER_MS, undefined]) {
      try {
        const subscription = this.lifetime.signal.aborted ? undefined : await this.subscriptions.find(userId, endpoint);
        const message = subscription && (await compose(subscription));
        return message && (await this.send(subscription, message));
      } catch (err) {
        if (this.lifetime.signal.aborted) return;
        const isFinal = !delayMs || !(err instanceof PushFailure && err.mayPass);
        if (isFinal) return this.folder.log.warn({ err, userId }, 'a push was not delivered');
        await sleep(delayMs, undefined, { ref: false });
      }
    }
  }

  close(): void {
    this.lifetime.abort();
  }

  private async post({ userId, endpoint, p256dh, auth }: Subscription, message: PushMessage): Promise<number> {
    const { config } = this.folder;
    // Most servers never need it.
    const { generateRequestDetails } = await import('web-push');
    const { headers, body } = generateRequestDetails({ endpoint, keys: { p256dh, auth } }, JSON.stringify(message), {
      vapidDetails: { subject: contactOf(config), ...vapidKeys(config.dataDir) },
      TTL: TTL_SECONDS,
      urgency: 'high',
      // A newer push for a chat replaces one that is still on its way. The service reads this, so it is a hash.
      topic: createHash('sha256').update(`${auth} ${message.chatId}`).digest('base64url').slice(0, 32),
    });
    const denied = engineAddresses(config, this.driver);
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), TIMEOUT_MS);
    const signal = AbortSignal.any([this.lifetime.signal, late.signal]);
    const posting = post({ userId, endpoint, headers, body, hostEnv: config.hostEnv, denied, signal });
    return posting.finally(() => clearTimeout(timer));
  }

  private async count(userId: string): Promise<void> {
    if (!(await this.sent.count(userId, MAX_PUSHES_PER_MINUTE)).isOver) return;
    const problem = `You have had ${MAX_PUSHES_PER_MINUTE} pushes in a minute, which is the limit.`;
    throw new SandtermError('LIMIT_REACHED', problem);
  }
}
