// The main thread's handle on one emulator: batches its output for the worker and paces the program.
import type { Size } from '../../protocol/terminal.ts';
import type { Colors, Extent, Job, Report } from './messages.ts';

export interface EmulatorOptions {
  /** Turns in a thread go by user. */
  userId: string;
  size: Size;
  scrollback: number;
  /** All that it is asked waits until `restore` is called. */
  awaitsRestore?: boolean;
  /** Answers to queries, to write to the program, with the `offset` of the last write in the batch that asked. */
  onReply(bytes: Uint8Array, offset: number): void;
  onTitle(title: string): void;
  onDrain(): void;
  /** About how much memory it holds. Told from time to time while it works. */
  onWeight?(bytes: number): void;
  /** The emulator is gone, and its repaints reject. Called at most once, and never after `dispose`. */
  onFailure(error: Error): void;
}

export interface Emulator {
  /** Output that it has not parsed yet. */
  readonly backlogBytes: number;
  readonly isPainting: boolean;
  /** Writes a repaint ahead of all that waits. Resolves once that is parsed, or the emulator is gone. */
  restore(repaint: Uint8Array): Promise<void>;
  /** Copies `bytes`. After `false`, pause the program until `onDrain`. */
  write(bytes: Uint8Array, offset?: number): boolean;
  /** Ends the batch. */
  flush(): void;
  resize(size: Size): void;
  /** The bytes that bring a viewer to the state after exactly what was written before this call. */
  repaint(extent: Extent): Promise<Uint8Array>;
  /** Its whole repaint, after which it is disposed of. Until then it has all of its user's turns. */
  finish(): Promise<Uint8Array>;
  /** What colour queries answer, unless the program has set its own. */
  setColors(colors: Colors): void;
  /** Repaints that are still pending reject. */
  dispose(): void;
}

export interface Channel {
  send(jobs: Job[]): void;
  hurry(): void;
  close(): void;
}

/** Large enough that a message costs little per byte. */
const BATCH_BYTES = 64 * 1024;
/** The most that a Ctrl-C waits behind: about 25 ms of output that cannot be skipped. */
const HIGH_WATER_BYTES = 256 * 1024;
/** The program resumes while the worker still has something to do. */
const LOW_WATER_BYTES = HIGH_WATER_BYTES / 2;
/** Output with an ESC in it may be a query, with a program waiting for the answer. */
const QUERY_DELAY_MS = 1;
/** Nobody waits for plain text, so an echo is long gone before the worker wakes for it. */
const TEXT_DELAY_MS = 16;
const ESC = 0x1b;

export class RemoteEmulator implements Emulator {
  readonly #options: EmulatorOptions;
  readonly #channel: Channel;
  readonly #repaints: { resolve(bytes: Uint8Array): void; reject(error: Error): void }[] = [];
  #batch: Buffer[] = [];
  #batchBytes = 0;
  #batchOffset = 0;
  /** Of the batches that the worker has. */
  readonly #offsets: number[] = [];
  #timer: NodeJS.Timeout | undefined;
  #mayHoldQuery = false;
  #backlogBytes = 0;
  #paused = false;
  #ended: Error | undefined;
  /** The jobs that wait for `restore`. */
  #withheld: Job[] | undefined;
  #onRestored = () => {};

  constructor(options: EmulatorOptions, channel: Channel) {
    this.#options = options;
    this.#channel = channel;
    if (options.awaitsRestore) this.#withheld = [];
  }

  get backlogBytes(): number {
    return this.#backlogBytes;
  }

  get isPainting(): boolean {
    return this.#repaints.length > 0;
  }

  /** It is no part of the backlog, which would pause the program and so delay an echo. */
  async restore(repaint: Uint8Array): Promise<void> {
    if (this.#ended) return;
    this.#channel.send([{ type: 'restore', bytes: new Uint8Array(repaint) }, ...(this.#withheld ?? [])]);
    this.#withheld = undefined;
    await new Promise<void>((resolve) => {
      this.#onRestored = resolve;
    });
  }

  write(bytes: Uint8Array, offset = 0): boolean {
    if (this.#ended || bytes.length === 0) return true;
    this.#batchOffset = offset;
    const copy = Buffer.from(bytes);
    this.#batch.push(copy);
    this.#batchBytes += copy.length;
    this.#backlogBytes += copy.length;
    if (this.#batchBytes >= BATCH_BYTES) {
      this.#flush();
    } else if (!this.#mayHoldQuery && copy.includes(ESC)) {
      this.#mayHoldQuery = true;
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#flush(), QUERY_DELAY_MS);
    } else {
      this.#timer ??= setTimeout(() => this.#flush(), TEXT_DELAY_MS);
    }
    this.#paused ||= this.#backlogBytes >= HIGH_WATER_BYTES;
    return !this.#paused;
  }

  flush(): void {
    if (this.#batchBytes > 0) this.#flush();
  }

  resize({ cols, rows }: Size): void {
    this.#flush({ type: 'resize', size: { cols, rows } });
  }

  repaint(extent: Extent): Promise<Uint8Array> {
    if (this.#ended) return Promise.reject(this.#ended);
    this.#flush({ type: 'repaint', extent });
    return new Promise((resolve, reject) => this.#repaints.push({ resolve, reject }));
  }

  finish(): Promise<Uint8Array> {
    this.#channel.hurry();
    return this.repaint('all').finally(() => this.dispose());
  }

  setColors({ foreground, background }: Colors): void {
    this.#flush({ type: 'colors', colors: { foreground, background } });
  }

  dispose(): void {
    this.#end(new Error('The screen emulator was disposed'));
  }

  receive(report: Report): void {
    if (this.#ended) return;
    switch (report.type) {
      case 'consumed': {
        const offset = this.#offsets.shift() ?? 0;
        if (report.reply) this.#options.onReply(Buffer.from(report.reply), offset);
        this.#backlogBytes -= report.bytes;
        if (this.#paused && this.#backlogBytes <= LOW_WATER_BYTES) {
          this.#paused = false;
          this.#options.onDrain();
        }
        break;
      }
      case 'restored':
        this.#onRestored();
        break;
      case 'weight':
        this.#options.onWeight?.(report.bytes);
        break;
      case 'title':
        this.#options.onTitle(report.title);
        break;
      case 'repaint':
        this.#repaints.shift()?.resolve(report.bytes);
        break;
      case 'failure':
        this.#end(report.error);
        this.#options.onFailure(report.error);
    }
  }

  /** Sends the batch, and then `jobs`. */
  #flush(...jobs: Job[]): void {
    if (this.#ended) return;
    if (this.#batchBytes > 0) {
      // Memory of its own, outside Node's shared pool, so that it can be transferred.
      const bytes = Buffer.allocUnsafeSlow(this.#batchBytes);
      let offset = 0;
      for (const chunk of this.#batch) offset += chunk.copy(bytes, offset);
      jobs.unshift({ type: 'write', bytes });
      this.#offsets.push(this.#batchOffset);
    }
    this.#clearBatch();
    if (this.#withheld) this.#withheld.push(...jobs);
    else this.#channel.send(jobs);
  }

  #clearBatch(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#mayHoldQuery = false;
    this.#batch = [];
    this.#batchBytes = 0;
  }

  #end(error: Error): void {
    if (this.#ended) return;
    this.#ended = error;
    this.#clearBatch();
    this.#channel.close();
    this.#onRestored();
    for (const repaint of this.#repaints.splice(0)) repaint.reject(error);
  }
}
