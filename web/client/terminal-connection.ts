// The client's half of sandterm.v1, for any emulator: attaching, acknowledging, sizes, and input exactly once.
import {
  ACK_EVERY_BYTES,
  ACK_EVERY_MS,
  CLOSE_UNAUTHORIZED,
  TERMINAL_SUBPROTOCOL,
} from '../../server/protocol/constants.ts';
import type { RecordingNotice } from '../../server/protocol/recordings.ts';
import type { Size, TerminalClientFrame, TerminalServerFrame } from '../../server/protocol/terminal.ts';
import type { Api } from './api.ts';
import { INPUT_FRAME_BYTES, InputLog, MAX_UNCONFIRMED_BYTES } from './input-log.ts';
import { Link, type Loss } from './link.ts';

export type TerminalState =
  | { name: 'connecting' }
  | { name: 'starting'; message: string }
  | { name: 'connected'; terminalId: string; readOnly: boolean }
  | { name: 'reconnecting'; message: string }
  | { name: 'exited'; code: number; reason?: string; message?: string }
  | { name: 'failed'; code: string; message: string };

export interface ConnectionOptions {
  api: Api;
  /** The terminal to attach to. Without it, `profile` or the default profile is started. */
  terminalId?: string;
  profile?: string;
  onState?(state: TerminalState): void;
  /** A fault that the terminal survives, such as a full disk on the server. */
  onWarning?(message: string, code: string): void;
  /** Whether the terminal is recorded, which its viewer must be shown. Told at each attach and change. */
  onRecording?(notice?: RecordingNotice): void;
  /** Input that did not reach the program, or may not have, and will not be sent again. */
  onInputLost?(text: string, why: string): void;
}

export interface Screen {
  /** Calls `done` once the bytes are parsed. */
  write(bytes: Uint8Array, done: () => void): void;
  /** The next writes replace all that is shown. */
  beforeRepaint?(): void;
  /** The writes so far end with a repaint that had its scrollback. */
  afterFullRepaint?(): void;
  /** The program printed something. */
  noteOutput?(): void;
  /** These bytes will be sent. */
  noteInput?(bytes: Uint8Array): void;
  /** The writes so far hold the echo, if any, of all input up to `echoedUpTo`, a time of `performance.now()`. */
  noteAnswer?(roundTripMs: number, echoedUpTo: number): void;
  /** Takes effect after the writes before it. */
  resize(size: Size): void;
}

/** The time that a program gets to echo a key. A ping follows typing by this much, and its pong confirms both. */
const ECHO_MS = 50;
const REFUSAL_CLOSE_CODES = [1000, 1008, 1009, 1011];
/** Aborts a sequence that the last socket was cut in. */
const CANCEL = Uint8Array.of(0x18);
const NO_REPAINT = { bytes: 0, scrollbackFollows: false };
const encoder = new TextEncoder();
const isSameSize = (a?: Size, b?: Size) => a?.cols === b?.cols && a?.rows === b?.rows;

export class TerminalConnection {
  state: TerminalState = { name: 'connecting' };
  terminalId?: string;
  private readonly client = crypto.getRandomValues(new Uint32Array(4)).join('-');
  private readonly input = new InputLog();
  private readonly link: Link<TerminalClientFrame>;
  private size?: Size;
  private actualSize?: Size;
  private colors?: { foreground: string; background: string };
  private refusal?: { code: string; message: string };
  private output = { parsed: 0, acked: 0, isAckDue: false };
  /** What is still to come of the repaint that was announced last. */
  private repaint = NO_REPAINT;
  private isConfirmDue = false;
  private typedAt = 0;
  /** When each unanswered ping of this socket left. */
  private pings: number[] = [];
  private isClosed = false;
  /** Input from before this socket attached, until the server has counted it. */
  private isCatchingUp = false;

  constructor(
    private readonly screen: Screen,
    private readonly options: ConnectionOptions,
  ) {
    this.terminalId = options.terminalId;
    this.link = new Link({
      protocol: TERMINAL_SUBPROTOCOL,
      address: () => {
        const target = this.terminalId ? { terminal: this.terminalId } : { profile: options.profile };
        const shows = options.onRecording && 'recording';
        return options.api.socketUrl('ws', { ...target, ...this.size, client: this.client, shows });
      },
      onOpen: () => {
        this.output = { parsed: 0, acked: 0, isAckDue: false };
        this.repaint = NO_REPAINT;
        this.refusal = undefined;
        this.pings = [];
        this.sendSize();
      },
      onMessage: (data) => (typeof data === 'string' ? this.apply(JSON.parse(data)) : this.write(data)),
      onPing: () => this.pings.push(performance.now()),
      awaitedBytes: () => this.repaint.bytes,
      onLost: (loss) => this.explain(loss),
    });
  }

  get hasEnded(): boolean {
    return this.state.name === 'exited' || this.state.name === 'failed';
  }

  /** Whether something typed may not have reached the server, so that leaving the page could lose it. */
  get hasUnconfirmedInput(): boolean {
    return this.input.hasTyping;
  }

  /** Connects, or tries again at once. */
  connect(): void {
    if (this.isClosed) return;
    if (this.state.name !== 'reconnecting') this.enter({ name: 'connecting' });
    this.link.open();
  }

  /** For good. The terminal runs on at the server. */
  close(): void {
    this.isClosed = true;
    this.link.close();
  }

  /** Runs an exited terminal's program again, below its last screen. */
  async restart(): Promise<void> {
    const before = this.state;
    if (before.name !== 'exited') return;
    this.enter({ name: 'starting', message: 'Starting…' });
    try {
      await this.options.api.request('POST', `api/terminals/${this.terminalId}/restart`);
    } catch (error) {
      this.end(before);
      throw error;
    }
    if (!this.isClosed) this.link.open();
  }

  /** While there is no link, input is kept for the next one. */
  type(data: string | Uint8Array): void {
    if (this.hasEnded || (this.state.name === 'connected' && this.state.readOnly)) return;
    const bytes = typeof data === 'string' ? encoder.encode(data) : data.slice();
    if (this.input.add(bytes)) {
      this.screen.noteInput?.(bytes);
      return this.flush();
    }
    const why = `It is more than the limit of ${MAX_UNCONFIRMED_BYTES / 2 ** 20} MiB.`;
    this.options.onInputLost?.(new TextDecoder().decode(bytes), why);
  }

  /** The size that this viewer would like. The screen changes when the server says so. */
  resize(size: Size): void {
    if (isSameSize(size, this.size)) return;
    this.size = size;
    this.sendSize();
  }

  /** Makes this viewer's size the terminal's, as typing does. */
  takeSize(): void {
    // Only when needed, since any input puts off the sandbox's stop for idleness.
    if (this.canWrite && !isSameSize(this.size, this.actualSize)) this.link.send({ type: 'input', data: '' });
  }

  /** What programs are told when they ask, as `#rrggbb`. */
  setColors(colors: { foreground: string; background: string }): void {
    this.colors = colors;
    if (this.canWrite) this.link.send({ type: 'colors', ...colors });
  }

  private get canWrite(): boolean {
    return this.state.name === 'connected' && !this.state.readOnly;
  }

  /** Also while the terminal starts, so that its program begins at the right size. */
  private sendSize(): void {
    const isStarting = !this.terminalId || this.state.name === 'starting';
    if (this.size && (this.canWrite || isStarting)) this.link.send({ type: 'resize', ...this.size });
  }

  private enter(state: TerminalState): void {
    this.state = state;
    this.options.onState?.(state);
  }

  private end(state: TerminalState): void {
    // What was typed into a live terminal just before its end is no loss: it is usually the cause.
    const isLoss = this.state.name !== 'connected' || this.isCatchingUp;
    const text = this.input.clear();
    this.link.close();
    this.options.onRecording?.(undefined);
    this.enter(state);
    if (text && isLoss) this.options.onInputLost?.(text, 'The terminal was not running.');
  }

  private apply(frame: TerminalServerFrame): void {
    if (frame.type === 'attached' || frame.type === 'recording') this.options.onRecording?.(frame.recording);
    if (frame.type === 'attached') this.attach(frame);
    else if (frame.type === 'size') this.applySize(frame);
    else if (frame.type === 'repaint') this.beginRepaint(frame);
    else if (frame.type === 'status') this.enter({ name: 'starting', message: frame.message });
    else if (frame.type === 'error' && this.state.name === 'connected')
      this.options.onWarning?.(frame.message, frame.code);
    else if (frame.type === 'error') this.refusal = { code: frame.code, message: frame.message };
    else if (frame.type === 'exit') {
      this.end({ name: 'exited', code: frame.code, reason: frame.reason, message: frame.message });
    } else if (frame.type === 'pong') this.notePong(frame.inputBytes);
  }

  private notePong(inputBytes: number): void {
    const sentAt = this.pings.shift();
    if (this.state.name !== 'connected') return;
    this.link.noteSuccess();
    this.input.confirm(inputBytes);
    this.isCatchingUp &&= !this.input.isEmpty;
    if (sentAt) this.screen.noteAnswer?.(performance.now() - sentAt, sentAt - ECHO_MS);
  }

  private applySize(size: Size): void {
    this.actualSize = size;
    this.screen.resize(size);
  }

  private beginRepaint(repaint: typeof NO_REPAINT): void {
    this.repaint = repaint;
    this.screen.beforeRepaint?.();
  }

  private attach(frame: Extract<TerminalServerFrame, { type: 'attached' }>): void {
    const { terminalId, readOnly } = frame;
    const lost = this.input.resume(frame.inputBytes, frame.inputEpoch);
    if (readOnly) this.input.clear();
    this.terminalId = terminalId;
    this.isCatchingUp = !this.input.isEmpty;
    // A socket that is closed for the input that it brings must not come back at full speed.
    if (!this.isCatchingUp) this.link.noteSuccess();
    this.screen.write(CANCEL, () => {});
    this.applySize(frame);
    this.enter({ name: 'connected', terminalId, readOnly });
    if (lost) this.options.onInputLost?.(lost, 'The server restarted, and may have missed it.');
    if (!this.canWrite) return;
    this.sendSize();
    if (this.colors) this.setColors(this.colors);
    this.flush();
    if (this.isCatchingUp) this.link.ping();
  }

  private flush(): void {
    if (!this.canWrite) return;
    for (const frame of this.input.take()) {
      this.link.send(frame);
      // The answers show that a long paste is moving.
      if (frame.length === INPUT_FRAME_BYTES) this.link.ping();
    }
    if (this.input.isEmpty) return;
    this.typedAt = performance.now();
    if (!this.isConfirmDue) this.confirmIn(ECHO_MS);
  }

  private confirmIn(delayMs: number): void {
    this.isConfirmDue = true;
    // A timer may fire a little early.
    setTimeout(() => {
      const leftMs = this.typedAt + ECHO_MS - performance.now();
      this.isConfirmDue = false;
      this.link.ping();
      if (leftMs > 0) this.confirmIn(leftMs);
    }, delayMs + 2);
  }

  private write(data: ArrayBuffer): void {
    const { output } = this;
    const ack = () => {
      if (output !== this.output || output.acked === output.parsed) return;
      output.acked = output.parsed;
      this.link.send({ type: 'ack', bytes: output.parsed });
    };
    this.screen.write(new Uint8Array(data), () => {
      output.parsed += data.byteLength;
      if (output.parsed - output.acked >= ACK_EVERY_BYTES) return ack();
      if (output.isAckDue) return;
      output.isAckDue = true;
      setTimeout(() => {
        output.isAckDue = false;
        ack();
      }, ACK_EVERY_MS);
    });
    const { bytes, scrollbackFollows } = this.repaint;
    if (bytes <= 0) return this.screen.noteOutput?.();
    this.repaint = { bytes: bytes - data.byteLength, scrollbackFollows };
    if (this.repaint.bytes <= 0 && !scrollbackFollows) this.screen.afterFullRepaint?.();
  }

  private explain({ close, error }: Loss): void {
    if (close?.code === CLOSE_UNAUTHORIZED) {
      this.end({ name: 'failed', code: 'UNAUTHORIZED', message: close.reason });
    } else if (error?.code === 'UNAUTHORIZED' || error?.code === 'FORBIDDEN') {
      this.end({ name: 'failed', code: error.code, message: error.message });
    } else if (this.refusal && close && REFUSAL_CLOSE_CODES.includes(close.code)) {
      this.end({ name: 'failed', ...this.refusal });
    } else {
      this.enter({ name: 'reconnecting', message: close?.reason || error?.message || 'The connection was lost.' });
    }
  }
}
