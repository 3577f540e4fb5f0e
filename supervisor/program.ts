// One program: its process, its log, and the stream on which a server follows it.
import { Log } from './log.ts';
import { PIECE_BYTES, type Piece, type Stream } from './mux.ts';
import { startOnPipes } from './pipes.ts';
import {
  type InputNote,
  type Job,
  type Launch,
  MAX_MARKS,
  type OutputNote,
  type ProgramMessage,
  type Receipt,
  type Reply,
  type Tree,
} from './protocol.ts';
import { type Child, startOnPty } from './pty.ts';
import { endTree, listJobs, readText } from './trees.ts';

/** Output that no server has made safe. Past this, the program is held back. */
export const MAX_LOG_BYTES = 8 * 1024 * 1024;
/** The same for pipes. A server makes only whole lines safe, and takes lines of up to 64 MiB. */
const MAX_PIPE_LOG_BYTES = 65 * 1024 * 1024;
/** A terminal that was held back for this long drops its oldest output instead, so that a build finishes. */
const DROP_AFTER_MS = 60_000;
/** More than a pipe holds when its program exits. */
const DRAIN_BYTES = 1024 * 1024;
const KEPT_ERROR_BYTES = 16 * 1024;
/** This many small writes leave at once after input or quiet. Later ones are gathered for a moment. */
const PROMPT_WRITES = 3;
const GATHER_MS = 1;
/** One receipt serves many keys, and none stands before an echo. */
const RECEIPT_AFTER_MS = 40;

export class Program {
  private readonly log = new Log();
  private readonly marks = new Map<string, number>();
  private readonly exited: Promise<void>;
  private onExited = () => {};
  private child?: Child;
  private code?: number;
  private ending?: Promise<void>;
  private errors = Buffer.alloc(0);
  private inputBytes = 0;
  private follower?: { stream: Stream; offset: number; errorBytes: number; knowsOfExit?: true };
  private promptWrites = PROMPT_WRITES;
  private lastOutputAt = 0;
  private gatherTimer?: NodeJS.Timeout;
  private receiptTimer?: NodeJS.Timeout;
  private dropTimer?: NodeJS.Timeout;
  private overflow: 'hold' | 'drop' | 'drain' = 'hold';
  private isHeld = false;

  constructor(readonly launch: Launch) {
    this.exited = new Promise((resolve) => {
      this.onExited = resolve;
    });
  }

  /** While it runs. */
  get pid(): number | undefined {
    return this.code === undefined ? this.child?.pid : undefined;
  }

  /** Resolves with the pid. */
  async start(env: Record<string, string>): Promise<number> {
    const { argv, cwd, size } = this.launch;
    const onOutput = (bytes: Buffer) => this.take(bytes);
    const options = { argv, env, cwd, onOutput, onExit: (code: number) => this.noteExit(code) };
    if (size) this.log.resize(size);
    this.child = size
      ? startOnPty(options, size)
      : await startOnPipes({
          ...options,
          onErrors: (bytes) => this.takeErrors(bytes),
          onDraining: () => this.setOverflow('drain'),
          endTree: () => this.endTree(),
        });
    return this.child.pid;
  }

  /** Sends the log from `offset` on, in place of whoever followed before. */
  attach(stream: Stream, offset: number): void {
    this.follower?.stream.close();
    const { end } = this.log;
    this.follower = { stream, offset: Math.min(offset, end), errorBytes: this.errors.length };
    const { inputBytes, child } = this;
    stream.say({ type: 'attached', pid: child?.pid ?? 0, end, inputBytes, marks: [...this.marks] } satisfies Reply);
    stream.onPiece = (piece) => this.type(stream, piece);
    stream.onMessage = (message) => this.obey(message as ProgramMessage);
    stream.onCredit = () => this.flush();
    this.flush();
  }

  detach(stream: Stream): void {
    if (this.follower?.stream === stream) this.follower = undefined;
    this.pace();
  }

  /** Resolves when its whole tree is gone and its exit is in the log. */
  async end(): Promise<void> {
    await this.endTree();
    await this.exited;
  }

  /** What it has left running. A server asks once it has stored the exit, so the log can go. */
  listJobs(): Job[] {
    this.log.trim(this.log.end);
    return listJobs(this.tree);
  }

  endJob(group: number): Promise<void> {
    return endTree({ ...this.tree, group });
  }

  /** After its exit, a process with its pid leads another program's session. */
  private get tree(): Tree {
    const pid = this.child?.pid;
    return {
      marker: this.launch.marker,
      pid: this.code !== undefined && readText(`/proc/${pid}/stat`) ? undefined : pid,
    };
  }

  private endTree(): Promise<void> {
    this.ending ??= endTree(this.tree);
    return this.ending;
  }

  private noteExit(code: number): void {
    this.code = code;
    this.flush();
    this.onExited();
    // A terminal's jobs run on until the server forgets it.
    if (!this.launch.size || this.launch.life === 'link') void this.endTree();
  }

  private obey(message: ProgramMessage): void {
    if (message.type === 'safe') {
      this.log.trim(message.offset);
      if (this.overflow === 'drop') this.overflow = 'hold';
    } else if (this.code === undefined) {
      this.log.resize(message.size);
      this.child?.resize(message.size);
    }
    this.flush();
  }

  private type(stream: Stream, { bytes, note, cost }: Piece): void {
    const { mark, end } = (note ?? {}) as InputNote;
    this.inputBytes += bytes.length;
    this.promptWrites = PROMPT_WRITES;
    if (end) this.child?.input.end();
    else this.child?.input.write(bytes, () => stream.grant(cost));
    this.receiptTimer ??= setTimeout(() => {
      this.receiptTimer = undefined;
      this.follower?.stream.say({ type: 'received', inputBytes: this.inputBytes } satisfies Receipt);
    }, RECEIPT_AFTER_MS);
    if (!mark) return;
    this.marks.delete(mark[0]);
    this.marks.set(...mark);
    if (this.marks.size > MAX_MARKS) this.marks.delete(this.marks.keys().next().value as string);
  }

  private take(bytes: Buffer): void {
    const { log } = this;
    log.append(bytes);
    if (this.overflow === 'drop') log.trim(log.end - MAX_LOG_BYTES);
    const unsent = log.end - (this.follower?.offset ?? log.end);
    const now = performance.now();
    if (now - this.lastOutputAt > GATHER_MS) this.promptWrites = PROMPT_WRITES;
    this.lastOutputAt = now;
    if (this.promptWrites-- > 0 || unsent >= PIECE_BYTES) return this.flush();
    this.pace();
    this.gatherTimer ??= setTimeout(() => {
      this.gatherTimer = undefined;
      this.flush();
    }, GATHER_MS);
  }

  private takeErrors(bytes: Buffer): void {
    this.errors = Buffer.concat([this.errors, bytes]).subarray(-KEPT_ERROR_BYTES);
    if (this.follower) this.follower.errorBytes += bytes.length;
    this.flush();
  }

  private flush(): void {
    while (this.follower?.stream.hasRoom && this.sendNext(this.follower));
    if (this.launch.life === 'link') this.log.trim(this.follower?.offset ?? 0);
    this.pace();
  }

  /** False if the follower has everything. */
  private sendNext(follower: NonNullable<Program['follower']>): boolean {
    const { log, code } = this;
    const send = (note?: OutputNote, bytes?: Buffer) => follower.stream.send(bytes, note);
    const entry = log.at(follower.offset);
    if (follower.offset < log.start) {
      send({ type: 'gap', offset: log.start, size: log.startSize });
      follower.offset = log.start;
    } else if (entry?.size) {
      send({ type: 'size', size: entry.size });
      follower.offset++;
    } else if (entry) {
      send(undefined, entry.bytes);
      follower.offset += entry.bytes.length;
    } else if (follower.errorBytes > 0) {
      send({ type: 'errors' }, this.errors.subarray(-follower.errorBytes));
      follower.errorBytes = 0;
    } else if (code !== undefined && !follower.knowsOfExit) {
      send({ type: 'exit', code });
      follower.knowsOfExit = true;
    } else return false;
    return true;
  }

  private setOverflow(overflow: Program['overflow']): void {
    this.overflow = overflow;
    this.pace();
  }

  /** Holds the program back while its follower is behind, since all that is read ahead stands before a Ctrl-C. */
  private pace(): void {
    const { log, follower, overflow } = this;
    const limit = this.launch.size ? MAX_LOG_BYTES : MAX_PIPE_LOG_BYTES;
    const room = { hold: limit, drain: limit + DRAIN_BYTES, drop: Number.POSITIVE_INFINITY }[overflow];
    const isFull = log.end - log.start >= room;
    const isAhead = !!follower && overflow !== 'drain' && log.end - follower.offset >= PIECE_BYTES;
    if (isFull && this.launch.size) this.dropTimer ??= setTimeout(() => this.setOverflow('drop'), DROP_AFTER_MS);
    else this.dropTimer = void clearTimeout(this.dropTimer);
    const isHeld = isFull || isAhead;
    // Node lets a pipe flow again when its program exits, so a hold is repeated.
    if (isHeld || this.isHeld) this.child?.hold(isHeld);
    this.isHeld = isHeld;
  }
}
