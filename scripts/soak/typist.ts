// One terminal in use: it types numbered lines into a file, and reconnects or starts again whatever happens.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import type { User } from './user.ts';

export type TerminalKind = 'shell' | 'kept' | 'plain' | 'recorded';
/** A terminal that types rarely also tries again rarely, or thousands would swamp a server that is starting. */
const RETRIES_PER_PAUSE = 3;
const LINES_BETWEEN_FLOODS = 20;

/** Each line is signed by its user. These are the other signatures in `output`. */
export const strangersIn = (output: string, { id }: User): string[] =>
  [...output.matchAll(/by:([\w-]+)\./g)].filter((match) => match[1] !== id).map((match) => `${id} saw ${match[1]}`);

export class Typist {
  /** The lines that the shell said it had written. */
  readonly confirmed: number[] = [];
  /** Lines of which the server could not say whether they had arrived. */
  givenUp = 0;
  /** Other users' lines that it was shown. */
  readonly strangers: string[] = [];
  socket?: WebSocket;
  private terminalId?: string;
  private typed = 0;
  private typedSinceFlood = 0;
  private pending?: string;
  private input = { epoch: '', bytes: 0 };
  private dueAt?: number;
  private timer?: NodeJS.Timeout;
  private isAttached = false;
  private isStopping = false;
  private running?: Promise<void>;

  constructor(
    private readonly user: User,
    readonly file: string,
    readonly kind: TerminalKind,
    private readonly pauseMs: number,
  ) {}

  /** Lines that were typed, into a terminal that then ended or a server that died, and never confirmed. */
  get inDoubt(): number {
    return this.typed - this.confirmed.length;
  }

  start(): void {
    this.running = (async () => {
      while (!this.isStopping) {
        const hasExited = await this.connect();
        this.isAttached = false;
        clearTimeout(this.timer);
        if (this.isStopping) return;
        await sleep((this.pauseMs / RETRIES_PER_PAUSE) * (0.5 + this.user.random()));
        if (this.isStopping) return;
        if (hasExited) await this.user.api(`POST /api/terminals/${this.terminalId}/restart`);
      }
    })();
  }

  /** Cuts its pause short. */
  hurry(withinMs: number): void {
    this.dueAt = Math.min(this.dueAt ?? Infinity, Date.now() + withinMs * this.user.random());
    if (this.isAttached && !this.pending) this.typeSoon();
  }

  floodNext(): void {
    this.typedSinceFlood = 0;
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    this.socket?.terminate();
    await this.running;
  }

  /** Resolves when the socket closes, with whether the terminal has exited. */
  private async connect(): Promise<boolean> {
    const isPlain = this.kind === 'plain';
    const target = this.terminalId ? { terminal: this.terminalId } : { profile: isPlain ? 'shell' : this.kind };
    const socket = this.user.openTerminal({ ...target, client: this.file }, isPlain);
    this.socket = socket;
    let [hasExited, received, tail] = [false, 0, ''];
    socket.on('message', (data: Buffer, isBinary) => {
      if (!isBinary && !isPlain) {
        hasExited = this.hear(JSON.parse(`${data}`)) || hasExited;
        return;
      }
      received += data.length;
      if (!isPlain) socket.send(JSON.stringify({ type: 'ack', bytes: received }));
      const text = tail + data.toString('latin1');
      tail = text.slice(-20);
      this.strangers.push(...strangersIn(text, this.user));
      if (!this.pending || !text.includes(`ok${this.typed}.`)) return;
      this.confirmed.push(this.typed);
      this.pending = undefined;
      this.typeSoon();
    });
    if (isPlain) once(socket, 'message').then(() => this.resume('', 0), String);
    const [code, reason] = await new Promise<[number, Buffer]>((done) => socket.on('close', (...why) => done(why)));
    // 1006 is a link that was lost, over which nothing can be told.
    if (isPlain && code !== 1006)
      this.user.note(/^exit code/.test(`${reason}`) ? 'unexplained' : 'ended', `${reason}`, true);
    return hasExited;
  }

  private hear(frame): boolean {
    if (frame.type === 'attached') {
      this.terminalId = frame.terminalId;
      this.resume(frame.inputEpoch, frame.inputBytes);
    }
    if (frame.type === 'error') this.user.note('told', frame.message);
    if (frame.code === 'TERMINAL_NOT_FOUND') this.terminalId = undefined;
    if (frame.type !== 'exit') return false;
    this.pending = undefined;
    this.user.note(frame.message ? 'ended' : 'unexplained', frame.message ?? `${this.kind}: exit code ${frame.code}`);
    return true;
  }

  /** Sends again a line that the server did not get. Under a new epoch nobody knows, so the line is given up. */
  private resume(epoch: string, bytes: number): void {
    if (!epoch || epoch !== this.input.epoch) {
      this.givenUp += Number(!!this.pending);
      [this.pending, this.typedSinceFlood] = [undefined, 0];
    }
    this.isAttached = true;
    const isMissing = bytes < this.input.bytes;
    this.input = { epoch, bytes };
    if (!this.pending) this.typeSoon();
    else if (isMissing) this.send(this.pending);
  }

  private typeSoon(): void {
    clearTimeout(this.timer);
    // A pause goes on over a reconnect, or a server that is killed often would see no typing.
    this.dueAt ??= Date.now() + this.pauseMs * 2 * this.user.random();
    const type = () => {
      if (this.socket?.readyState !== WebSocket.OPEN) return;
      this.dueAt = undefined;
      const line = ++this.typed;
      // Built-in commands only, which work in a sandbox that has no process to spare.
      const flood = this.typedSinceFlood++ % LINES_BETWEEN_FLOODS ? '' : "printf '%s of a flood\\n' {1..3000}; ";
      this.pending = `${flood}echo ${line} >>${this.file} && echo "by":${this.user.id}. "ok"${line}.\r`;
      this.send(this.pending);
    };
    this.timer = setTimeout(type, this.dueAt - Date.now());
  }

  private send(data: string): void {
    this.input.bytes += data.length;
    this.socket?.send(JSON.stringify({ type: 'input', data }));
  }
}
