// A socket, opened again with a fresh ticket whenever it closes or goes silent.
import type { SandtermError } from '../../server/protocol/errors.ts';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
/** Silence is counted in ticks, so a page that was too busy to listen does not blame the link. */
const TICK_MS = 500;
const PING_AFTER_MS = 1000;
/** Silence for this long means a dead link. A slow link looks the same, so it grows to twice any long silence. */
const FIRST_PATIENCE_MS = 4500;
const LONGEST_PATIENCE_MS = 36_000;
/** After this long without a late answer, the link is no longer slow. */
const STEADY_AFTER_MS = 10_000;
/** The ping may wait behind a long upload, which shows life by moving this far. A few keys leave on a dead link too. */
const UPLOAD_PROGRESS_BYTES = 4096;
/** A browser shows nothing of a message until all of it is there. One that was announced may come as slowly as this. */
const SLOWEST_BYTES_PER_MS = 16;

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
  /** A ping has left. The server answers each, in order. */
  onPing?(): void;
  /** How many bytes the server has announced and not yet delivered. */
  awaitedBytes?(): number;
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
  private ticker?: Timer;
  private silentMs = 0;
  private steadyMs = 0;
  /** The most that waited to be sent, since the upload last moved. */
  private unsentBytes = 0;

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
    clearTimeout(this.retryTimer);
    clearInterval(this.ticker);
    this.socket?.close();
    this.socket = this.retryTimer = this.ticker = undefined;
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
    this.handlers.onPing?.();
  }

  private beginAttempt(): AbortSignal {
    this.close();
    this.attempt = new AbortController();
    const { signal } = this.attempt;
    // After a sleep or a change of network, find out at once.
    const wake = () => (this.retryTimer ? this.open() : this.ping());
    const page = globalThis as Partial<EventTarget>;
    for (const event of ['online', 'visibilitychange']) page.addEventListener?.(event, wake, { signal });
    return signal;
  }

  private dial(url: string, signal: AbortSignal): void {
    const socket = new WebSocket(url, this.handlers.protocol);
    socket.binaryType = 'arraybuffer';
    this.socket = socket;
    // Browsers open one host's sockets one after another, so a handshake may wait its turn.
    this.silentMs = -this.patienceMs;
    this.unsentBytes = 0;
    this.ticker = setInterval(() => this.tick(socket), TICK_MS);
    const onOpen = () => {
      this.noteAlive();
      this.handlers.onOpen();
    };
    const onMessage = ({ data }: MessageEvent) => {
      this.noteAlive();
      this.handlers.onMessage(data);
    };
    socket.addEventListener('open', onOpen, { signal });
    socket.addEventListener('message', onMessage, { signal });
    socket.addEventListener('close', (close) => this.lose({ close }), { signal });
  }

  private tick({ bufferedAmount }: WebSocket): void {
    const hasMoved = this.unsentBytes - bufferedAmount > UPLOAD_PROGRESS_BYTES;
    this.unsentBytes = hasMoved ? bufferedAmount : Math.max(this.unsentBytes, bufferedAmount);
    if (hasMoved) this.noteAlive();
    this.silentMs += TICK_MS;
    this.steadyMs += TICK_MS;
    if (this.silentMs === PING_AFTER_MS) this.ping();
    const downloadMs = Math.min((this.handlers.awaitedBytes?.() ?? 0) / SLOWEST_BYTES_PER_MS, LONGEST_PATIENCE_MS);
    if (this.silentMs < Math.max(this.patienceMs, downloadMs)) return;
    this.noteLate();
    this.lose({});
  }

  private noteAlive(): void {
    if (this.silentMs > FIRST_PATIENCE_MS / 2) this.noteLate();
    else if (this.steadyMs > STEADY_AFTER_MS) this.patienceMs = FIRST_PATIENCE_MS;
    this.silentMs = 0;
  }

  private noteLate(): void {
    this.steadyMs = 0;
    this.patienceMs = Math.min(Math.max(this.patienceMs, 2 * this.silentMs), LONGEST_PATIENCE_MS);
  }

  private lose(loss: Loss): void {
    this.beginAttempt();
    const delayMs = Math.min(FIRST_RETRY_MS * 2 ** this.failures++, LONGEST_RETRY_MS);
    this.retryTimer = setTimeout(() => this.open(), delayMs * (0.5 + Math.random() / 2));
    this.handlers.onLost(loss);
  }
}
