// One socket's view of a terminal. It gets the stream while it keeps up, and repaints when it does not.
import type { TerminalExit } from '../protocol/api.ts';
import { ACK_EVERY_BYTES, CLOSE_TOO_SLOW } from '../protocol/constants.ts';
import type { Peer } from '../protocol/socket.ts';
import type { Size, TerminalServerFrame } from '../protocol/terminal.ts';
import { closeCodeOf } from './frames.ts';
import type { Extent } from './screen/pool.ts';

/** Unacknowledged bytes. All of it stands between Ctrl-C and the prompt: 64 ms on a 2 MB/s link. */
export const WINDOW_BYTES = 128 * 1024;
/** Under a flood a viewer gets this many screens a second, and none of the stream. */
const REPAINT_EVERY_MS = 1000 / 40;
/** More output than this between two repaints is a flood: 1.3 MB/s at the full rate of repaints. */
const FLOOD_BYTES = 32 * 1024;
/** Less output than this in one check is quiet: a spinner or a clock must not put off the scrollback for ever. */
const QUIET_BYTES = 8 * 1024;
const QUIET_CHECK_MS = 150;
/** Text frames, which no window holds back. They wait only once the kernel's buffers are full. */
const MAX_UNSENT_FRAMES = 1000;
/** Aborts a sequence that the stream was cut in, which the repaint's ESC would otherwise complete. */
const CANCEL = Uint8Array.of(0x18);
const UNSAVED =
  "The server's disk is full or failing. This terminal works on, but a restart of the server would lose its screen.";

export interface Repaint {
  size: Size;
  bytes: Uint8Array;
}
export type Painter = (extent: Extent) => Promise<Repaint>;

export interface ViewerIdentity {
  name: string;
  guest: boolean;
  readOnly: boolean;
  address: string;
}

export class Viewer {
  /** The size of its window, which the terminal takes while this viewer is the one who types. */
  wantedSize?: Size;
  showsRecording = false;
  private state: 'waiting' | 'live' | 'behind' | 'repainting' | 'gone' = 'waiting';
  private paint?: Painter;
  private toldSize?: Size;
  private unsentFrames = 0;
  private sentBytes = 0;
  private ackedBytes = 0;
  /** A repaint may be larger than the window, so the window counts from its end. */
  private repaintEnd = 0;
  private repaintedAt = 0;
  /** Whether the last repaint was made in a flood. */
  private wasFlooded = false;
  private hasScrollback = true;
  private knowsOfUnsaved = false;
  /** Output since the last repaint or the last check for quiet. */
  private recentBytes = 0;
  /** Output that follows the repaint being made. Dropped if it outgrows `room`. */
  private held?: { chunks: Uint8Array[]; room: number };
  private timer?: NodeJS.Timeout;

  constructor(
    readonly peer: Peer,
    readonly identity: ViewerIdentity,
  ) {
    peer.onClose(() => this.enter('gone'));
  }

  /** Whether it holds everything: nothing was skipped, and no scrollback is owed. */
  get isCurrent(): boolean {
    return this.state === 'live' && this.hasScrollback;
  }

  /** Whether it has yet to be shown anything. */
  get isWaiting(): boolean {
    return this.state === 'waiting';
  }

  tell(frame: TerminalServerFrame): void {
    if (this.state === 'gone') return;
    if (++this.unsentFrames > MAX_UNSENT_FRAMES) return this.peer.close(CLOSE_TOO_SLOW, 'This client does not read.');
    this.peer.send(JSON.stringify(frame), () => this.unsentFrames--);
  }

  /** Warns it once each time that saving begins to fail. */
  noteUnsaved(isUnsaved: boolean): void {
    if (this.state === 'waiting') return;
    if (isUnsaved && !this.knowsOfUnsaved) this.tell({ type: 'error', code: 'STORAGE_FAILED', message: UNSAVED });
    this.knowsOfUnsaved = isUnsaved;
  }

  /** Tells it of a failure that leaves it nothing to view. */
  refuse(error: unknown): void {
    const told = this.peer.report(error);
    this.tell({ type: 'error', code: told.code, message: told.message });
    this.peer.close(closeCodeOf(told), told.message);
  }

  /** Tells it how the program ended, after the last screen if it lacks that. */
  dismiss({ code = -1, reason, message }: Partial<TerminalExit> = {}, last?: Repaint): void {
    if (last) this.show(last);
    this.tell({ type: 'exit', code, reason, message });
    this.peer.close(1000, message ?? `exit code ${code}`);
  }

  /** `first` is the extent of its first repaint. There is none if there has been no output. */
  begin(size: Size, paint: Painter, first?: Extent): void {
    if (this.state !== 'waiting') return;
    this.toldSize = size;
    this.paint = paint;
    if (first) void this.repaint(first);
    else this.enter('live');
  }

  output(bytes: Uint8Array): void {
    this.recentBytes += bytes.length;
    if (this.state === 'live') {
      const inFlight = this.sentBytes - Math.max(this.ackedBytes, this.repaintEnd);
      if (inFlight < WINDOW_BYTES && !this.isStillFlooded) this.send(bytes);
      else this.fallBehind();
    } else if (this.held) {
      this.held.chunks.push(bytes);
      if (this.recentBytes > this.held.room) this.held = undefined;
    }
  }

  resized(size: Size): void {
    if (this.state === 'live') this.tellSize(size);
    // What was held came partly before the change and partly after, so it needs a new repaint.
    this.held = undefined;
  }

  ack(totalBytes: number): void {
    this.ackedBytes = Math.min(Math.max(totalBytes, this.ackedBytes), this.sentBytes);
    if (this.state === 'behind' && !this.timer) this.repaintWhenDrained();
  }

  /** Replaces all that the viewer shows. */
  show({ size, bytes }: Repaint, scrollbackFollows = false): void {
    const parts = this.sentBytes > 0 ? [CANCEL, bytes] : [bytes];
    this.tell({ type: 'repaint', bytes: parts.reduce((sum, part) => sum + part.length, 0), scrollbackFollows });
    this.tellSize(size);
    for (const part of parts) this.send(part);
    this.repaintEnd = this.sentBytes;
  }

  /** The last few bytes are acknowledged only by the client's timer, and are not waited for. */
  private get isDrained(): boolean {
    return this.sentBytes - this.ackedBytes < ACK_EVERY_BYTES && this.peer.backlog < WINDOW_BYTES;
  }

  /** A flood that only paused while its repaint was made must not get a whole window. */
  private get isStillFlooded(): boolean {
    return this.wasFlooded && this.recentBytes > QUIET_BYTES && performance.now() < this.repaintedAt + REPAINT_EVERY_MS;
  }

  private enter(state: Viewer['state']): void {
    clearTimeout(this.timer);
    this.timer = this.held = undefined;
    if (this.state !== 'gone') this.state = state;
  }

  private later(delayMs: number, action: () => void): void {
    this.timer = setTimeout(() => {
      this.timer = undefined;
      action();
    }, delayMs);
  }

  private fallBehind(): void {
    this.enter('behind');
    this.repaintWhenDrained();
  }

  private repaintWhenDrained(): void {
    if (!this.isDrained) return;
    const wait = this.repaintedAt + REPAINT_EVERY_MS - performance.now();
    if (wait > 0) this.later(wait, () => void this.repaint('screen'));
    else void this.repaint('screen');
  }

  private async repaint(extent: Extent): Promise<void> {
    // In a flood, going back to the stream would only fill the link with a window of stale lines.
    this.wasFlooded = this.recentBytes > FLOOD_BYTES;
    const room = this.wasFlooded ? QUIET_BYTES : WINDOW_BYTES;
    this.enter('repainting');
    this.held = { chunks: [], room };
    this.recentBytes = 0;
    this.repaintedAt = performance.now();
    // It fails only when the terminal ends, which then finishes every viewer.
    const repaint = await this.paint?.(extent).catch(() => undefined);
    if (!repaint || this.state !== 'repainting') return;

    this.hasScrollback = extent === 'all';
    this.show(repaint, !this.hasScrollback);
    const { held } = this;
    if (!held) return this.fallBehind();
    this.enter('live');
    if (held.chunks.length) this.send(Buffer.concat(held.chunks));
    if (!this.hasScrollback) this.addScrollbackWhenQuiet();
  }

  private addScrollbackWhenQuiet(): void {
    this.recentBytes = 0;
    this.later(QUIET_CHECK_MS, () => {
      if (this.recentBytes < QUIET_BYTES && this.isDrained) void this.repaint('all');
      else this.addScrollbackWhenQuiet();
    });
  }

  private tellSize({ cols, rows }: Size): void {
    if (cols !== this.toldSize?.cols || rows !== this.toldSize.rows) this.tell({ type: 'size', cols, rows });
    this.toldSize = { cols, rows };
  }

  private send(bytes: Uint8Array): void {
    this.sentBytes += bytes.length;
    this.peer.send(bytes);
  }
}
