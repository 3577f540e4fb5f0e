// A socket, opened again with a fresh ticket whenever it closes or goes silent.
import type { SandtermError } from '../../server/protocol/errors.ts';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
const PING_EVERY_MS = 5000;
/** Silence for this long after a ping means a dead link. It doubles each time, since a slow link looks the same. */
const FIRST_PATIENCE_MS = 4000;
const LONGEST_PATIENCE_MS = 32_000;
/** The ping may wait behind a long upload, which shows life by moving this far. A few keys leave on a dead link too. */
const UPLOAD_PROGRESS_BYTES = 4096;
/** A socket that lasted this long was not too slow. */
const STEADY_AFTER_MS = 60_000;

/** A close frame, a refused ticket, or neither after silence. */
export interface Loss {
  close?: { code: number; reason: string };
  error?: SandtermError<string>;
}

interface LinkHandlers {
  protocol?: string;
  address(): Promise<string>;
  onOpen(): void;
  onMessage(data: string | ArrayBuffer): void;
  /** Another attempt follows, unless this calls `close`. */
  onLost(loss: Loss): void;
}

type Timer = ReturnType<typeof setTimeout>;

export class Link<Frame> {
  private socket?: WebSocket;
  /** Aborted when the attempt is given up, so that nothing of it is heard afterwards. */
  private attempt = new AbortController();
  private failures = 0;
  private patienceMs = FIRST_PATIENCE_MS;
  private retryTimer?: Timer;
  private pingTimer?: Timer;
  private silenceTimer?: Timer;

  constructor(private readonly handlers: LinkHandlers) {}

  open(): void {
    const signal = this.beginAttempt();
    this.handlers.address().then(
      (url) => signal.aborted || this.dial(url, signal),
      (error) => signal.aborted || this.lose({ error }),
    );
  }

  close(): void {
    this.attempt.abort();
    for (const timer of [this.retryTimer, this.pingTimer, this.silenceTimer]) clearTimeout(timer);
    this.socket?.close();
    this.socket = this.retryTimer = this.pingTimer = this.silenceTimer = undefined;
  }

  /** The socket has done its job, so the next retry is a quick one. */
  noteSuccess(): void {
    this.failures = 0;
  }

  send(frame: Frame | { type: 'ping' } | Uint8Array<ArrayBuffer>): void {
    if (this.socket?.readyState !== WebSocket.OPEN) return;
    this.socket.send(frame instanceof Uint8Array ? frame : JSON.stringify(frame));
  }

  ping(): void {
    if (this.socket?.readyState !== WebSocket.OPEN) return;
    this.send({ type: 'ping' });
    this.expectAnswer();
    clearTimeout(this.pingTimer);
    this.pingTimer = setTimeout(() => this.ping(), PING_EVERY_MS);
  }

  private beginAttempt(): AbortSignal {
    this.close();
    this.attempt = new AbortController();
    const { signal } = this.attempt;
    // After a sleep or a change of network, find out at once.
    const wake = () => (this.retryTimer ? this.open() : this.ping());
    for (const event of ['online', 'visibilitychange']) globalThis.addEventListener?.(event, wake, { signal });
    return signal;
  }

  private dial(url: string, signal: AbortSignal): void {
    const socket = new WebSocket(url, this.handlers.protocol);
    const dialledAt = Date.now();
    socket.binaryType = 'arraybuffer';
    this.socket = socket;
    // Browsers open one host's sockets one after another, so a handshake may wait its turn.
    this.expectAnswer(2 * this.patienceMs);
    const noteAlive = () => {
      clearTimeout(this.silenceTimer);
      this.silenceTimer = undefined;
      if (Date.now() - dialledAt > STEADY_AFTER_MS) this.patienceMs = FIRST_PATIENCE_MS;
    };
    const onOpen = () => {
      noteAlive();
      this.handlers.onOpen();
      this.ping();
    };
    const onMessage = ({ data }: MessageEvent) => {
      noteAlive();
      this.handlers.onMessage(data);
    };
    socket.addEventListener('open', onOpen, { signal });
    socket.addEventListener('message', onMessage, { signal });
    socket.addEventListener('close', (close) => this.lose({ close }), { signal });
  }

  private expectAnswer(withinMs = this.patienceMs): void {
    const unsent = () => this.socket?.bufferedAmount ?? 0;
    const unsentBefore = unsent();
    this.silenceTimer ??= setTimeout(() => {
      this.silenceTimer = undefined;
      if (unsentBefore - unsent() > UPLOAD_PROGRESS_BYTES) return this.expectAnswer();
      this.patienceMs = Math.min(2 * this.patienceMs, LONGEST_PATIENCE_MS);
      this.lose({});
    }, withinMs);
  }

  private lose(loss: Loss): void {
    this.beginAttempt();
    const delayMs = Math.min(FIRST_RETRY_MS * 2 ** this.failures++, LONGEST_RETRY_MS);
    this.retryTimer = setTimeout(() => this.open(), delayMs * (0.5 + Math.random() / 2));
    this.handlers.onLost(loss);
  }
}
