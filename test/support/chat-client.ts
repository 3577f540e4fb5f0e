// A scripted client of the chat sockets. It checks every frame that it gets against the published schema.
import { EventEmitter, once } from 'node:events';
import WebSocket from 'ws';
import { ServerMessageSchema } from '../../server/protocol/chat.ts';

const WAIT_MS = 60_000;

export class ChatClient {
  socket: WebSocket;
  opened: Promise<unknown>;
  closed: Promise<{ code: number; reason: string }>;
  /** Everything that it got, in order. */
  frames = [];
  waitMs = WAIT_MS;
  private readonly taken = new Set();
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private requests = 0;

  /** On `/chat` with the token; or, given an `origin`, on `/`, where it has yet to say hello. */
  constructor({ port, key }: { port: number; key?: string }, { token = key, origin = undefined } = {}) {
    this.socket = new WebSocket(`ws://127.0.0.1:${port}/${origin ? '' : `chat?token=${token}`}`, { origin });
    this.opened = once(this.socket, 'open');
    this.opened.catch(() => {});
    this.closed = new Promise((done) => this.socket.on('close', (code, reason) => done({ code, reason: `${reason}` })));
    this.socket.on('close', () => this.changes.emit('change'));
    this.socket.on('message', (data) => {
      const frame = JSON.parse(`${data}`);
      ServerMessageSchema.parse(frame);
      this.frames.push(frame);
      this.changes.emit('change');
    });
  }

  async send(frame) {
    await this.opened;
    this.socket.send(typeof frame === 'string' || frame instanceof Uint8Array ? frame : JSON.stringify(frame));
  }

  /** The frames so far that have this type and these fields. */
  all(type: string | undefined, fields = {}) {
    const wanted = Object.entries(type ? { type, ...fields } : fields);
    return this.frames.filter((frame) => wanted.every(([name, value]) => frame[name] === value));
  }

  /** The oldest such frame that no earlier call has returned, once there is one. */
  async next(type: string | undefined, fields = {}) {
    const signal = AbortSignal.timeout(this.waitMs);
    for (;;) {
      const frame = this.all(type, fields).find((candidate) => !this.taken.has(candidate));
      if (frame) return this.taken.add(frame) && frame;
      if (signal.aborted || this.socket.readyState === WebSocket.CLOSED) {
        const last = JSON.stringify(this.frames.slice(-5)).slice(0, 3000);
        throw new Error(`No ${type ?? 'reply'} ${JSON.stringify(fields)} came. The last frames: ${last}`);
      }
      await once(this.changes, 'change', { signal }).catch(() => {});
    }
  }

  /** The reply, which may be an `error` frame. */
  async request(type: string, fields = {}) {
    const reqId = `r${++this.requests}`;
    await this.send({ type, reqId, ...fields });
    return this.next(undefined, { reqId });
  }

  /** The reply, which must not be an error. */
  async call(type: string, fields = {}) {
    const reply = await this.request(type, fields);
    if (reply.type !== `${type}.ok`) throw new Error(`${type} failed: ${JSON.stringify(reply)}`);
    return reply;
  }

  /** Returns the new chat's id. */
  async create(fields = {}): Promise<string> {
    return (await this.call('chat.create', { cwd: '.', ...fields })).chat.id;
  }

  /** The next `run.finished` of a chat, with the run's `messages` and, as `text`, Claude's last words. */
  async finished(chatId: string) {
    const finished = await this.next('run.finished', { chatId });
    const added = this.all('message.added', { chatId }).map(({ message }) => message);
    const messages = added.filter(({ runId }) => runId === finished.runId);
    return { ...finished, messages, text: messages.findLast(({ role }) => role === 'assistant')?.text };
  }

  /** Sends a message, and waits for its run to end. */
  async say(chatId: string, text: string, fields = {}) {
    await this.call('message.send', { chatId, text, ...fields });
    return this.finished(chatId);
  }

  /** Sends a message, and waits for the permission request that it leads to. */
  async prompt(chatId: string, text: string) {
    await this.call('message.send', { chatId, text });
    return this.next('permission.request', { chatId });
  }

  close() {
    this.socket.terminate();
  }
}
