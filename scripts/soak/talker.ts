// One chat in use: it sends messages, allows tools, and remembers all that the server acknowledged.
import { setTimeout as sleep } from 'node:timers/promises';
import { ChatClient } from '../../test/support/chat-client.ts';
import type { User } from './user.ts';

const POLL_MS = 500;
const STREAM = 'mock:slow 40 50';

export class Talker {
  /** The ids of messages that a reply or an event named. */
  readonly acknowledged = new Set<string>();
  succeeded = 0;
  private client?: ChatClient;
  private chatId?: string;
  private sent = 0;
  private isStopping = false;
  private running?: Promise<void>;

  constructor(
    private readonly user: User,
    private readonly pauseMs: number,
  ) {}

  get socket() {
    return this.client?.socket;
  }

  start(): void {
    this.running = (async () => {
      while (!this.isStopping) {
        await this.converse().catch(() => sleep(POLL_MS));
        this.client?.close();
      }
    })();
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    this.client?.close();
    await this.running;
  }

  /** Compares the stored chat with what was acknowledged, and deletes it. */
  async audit() {
    const client = this.connect();
    const { chatId } = this;
    await client.call('run.stop', { chatId });
    await this.awaitRun(client);
    const { messages, runs } = await client.call('chat.open', { chatId });
    await client.call('chat.delete', { chatId });
    client.close();
    const stored = new Set(messages.map(({ id }) => id));
    const asked = messages.filter(({ role }) => role === 'user');
    const repliesOf = (runId) => messages.filter((message) => message.runId === runId && message.role === 'assistant');
    const streamed = asked.filter(
      ({ text, runId }) => text.includes(STREAM) && runs.some((run) => run.runId === runId && run.status === 'success'),
    );
    const ended = new Set(runs.map(({ runId }) => runId));
    return {
      lost: [...this.acknowledged].filter((id) => !stored.has(id)).length,
      doubled: asked.length - new Set(asked.map(({ text }) => text)).size,
      replies: streamed.map(({ runId }) =>
        repliesOf(runId)
          .map(({ text }) => text)
          .join('|'),
      ),
      withoutOutcome: asked.filter(({ runId }) => runId && !ended.has(runId)).length,
      unexplained: runs.filter(({ status, error }) => !['success', 'stopped'].includes(status) && !error).length,
    };
  }

  private connect(): ChatClient {
    this.client = new ChatClient(this.user.server, { token: this.user.token });
    this.client.socket.on('error', () => {});
    this.client.socket.on('message', (data) => {
      const frame = JSON.parse(`${data}`);
      if (frame.type === 'message.added') this.acknowledged.add(frame.message.id);
      if (frame.type === 'message.send.ok') this.acknowledged.add(frame.messageId);
      if (frame.type === 'error') this.user.note('told', frame.message);
      if (frame.type === 'run.finished' && frame.error) this.user.note('ended', frame.error);
    });
    return this.client;
  }

  /** A message whose reply did not come is sent again, under the same key. */
  private async converse(): Promise<void> {
    const client = this.connect();
    this.chatId ??= await client.create();
    await this.awaitRun(client);
    while (!this.isStopping) {
      const key = `message-${this.sent}`;
      const text = `${key}\n${this.sent % 2 ? `mock:bash touch ${key}` : STREAM}`;
      await client.call('message.send', { chatId: this.chatId, text, idempotencyKey: key });
      this.sent++;
      await this.awaitRun(client);
      await Promise.race([sleep(this.pauseMs * 2 * this.user.random()), client.closed]);
    }
  }

  private async awaitRun(client: ChatClient): Promise<void> {
    for (;;) {
      const { running, runs, pendingPermissions } = await client.call('chat.open', { chatId: this.chatId });
      this.succeeded = runs.filter(({ status }) => status === 'success').length;
      if (!running) return;
      for (const { requestId } of pendingPermissions) {
        await client.request('permission.respond', { requestId, allow: true });
      }
      await sleep(POLL_MS);
    }
  }
}
