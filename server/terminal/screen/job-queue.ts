// Inside the worker: runs one terminal's jobs in order, a turn at a time, and gathers what there is to report.
import type { Size } from '../../protocol/terminal.ts';
import type { Job, Report } from './messages.ts';
import { Screen } from './screen.ts';

/** A flood has ended after this much quiet, and the text held back is parsed to free its memory. */
const QUIET_MS = 250;
/** Far more than a program that reads its answers asks for. Answers beyond it are dropped. */
const MAX_REPLY_CHARS_PER_SECOND = 256 * 1024;
/** Each reflows the scrollback, so a flood of them is minutes of work. Older ones are skipped. */
const MAX_WAITING_RESIZES = 16;
/** A screen grows only as fast as it is worked on: by a few megabytes in this time. */
const WEIGH_AFTER_WORK_MS = 20;
/** Thousands of screens can fill side by side, and must not all be full before the budget knows. */
const WEIGH_AFTER_LINES = 200;

const asBuffer = ({ buffer, byteOffset, length }: Uint8Array) => Buffer.from(buffer, byteOffset, length);

export class JobQueue {
  readonly #screen: Screen;
  readonly #wake: () => void;
  readonly #jobs: (Job | { type: 'catchUp' })[] = [];
  /** The job in hand, and above it a weighing that has interrupted it. */
  readonly #begun: Generator<void>[] = [];
  #quietTimer: NodeJS.Timeout | undefined;
  #resizes = 0;
  #unweighedMs = 0;
  #weighedLines = 0;
  #reports: Report[] = [];
  #title: string | undefined;
  #replies = '';
  #replyWindow = { endsAt: 0, chars: 0 };

  /** `wake` is called whenever there is new work. */
  constructor(size: Size, scrollback: number, wake: () => void) {
    this.#wake = wake;
    this.#screen = new Screen({
      size,
      scrollback,
      onReply: (text) => this.#reply(text),
      onTitle: (title) => {
        this.#title = title;
      },
    });
  }

  get isIdle(): boolean {
    return this.#begun.length === 0 && this.#jobs.length === 0;
  }

  push(job: Job | { type: 'catchUp' }): void {
    clearTimeout(this.#quietTimer);
    this.#jobs.push(job);
    if (job.type === 'resize') this.#resizes++;
    this.#wake();
  }

  /** Works until idle or until `deadline`, on the clock of `performance.now()`. */
  takeTurn(deadline: number): Report[] {
    const began = performance.now();
    do {
      const current = this.#begun.pop() ?? this.#runNext();
      if (!current.next().done) this.#begun.push(current);
    } while (!this.isIdle && performance.now() < deadline);
    this.#unweighedMs += performance.now() - began;
    const lines = this.#screen.internals.buffers.normal.lines.length;
    if (this.#unweighedMs > WEIGH_AFTER_WORK_MS || lines > this.#weighedLines + WEIGH_AFTER_LINES) {
      this.#weighedLines = lines;
      this.#unweighedMs = Number.NEGATIVE_INFINITY;
      this.#begun.push(this.#weigh());
    }
    if (this.isIdle && this.#screen.isBehind) {
      this.#quietTimer = setTimeout(() => this.push({ type: 'catchUp' }), QUIET_MS);
    }
    return this.#takeReports();
  }

  dispose(): void {
    clearTimeout(this.#quietTimer);
    this.#screen.dispose();
  }

  *#runNext(): Generator<void> {
    const job = this.#jobs.shift();
    switch (job?.type) {
      case 'restore':
        yield* this.#screen.write(asBuffer(job.bytes));
        yield* this.#screen.catchUp();
        this.#replies = '';
        this.#reports.push({ type: 'restored' });
        yield* this.#weigh();
        break;
      case 'write':
        yield* this.#screen.write(asBuffer(job.bytes));
        this.#reports.push({ type: 'consumed', bytes: job.bytes.length, reply: this.#replies });
        this.#replies = '';
        break;
      case 'repaint': {
        const bytes = yield* this.#screen.repaint(job.extent);
        this.#reports.push({ type: 'repaint', bytes });
        // Every change is followed by a checkpoint, so this also weighs a screen that takes little work.
        if (job.extent === 'all') yield* this.#weigh();
        break;
      }
      case 'resize':
        if (--this.#resizes < MAX_WAITING_RESIZES) yield* this.#screen.resize(job.size);
        break;
      case 'colors':
        this.#screen.setColors(job.colors);
        break;
      case 'catchUp':
        yield* this.#screen.catchUp();
    }
  }

  *#weigh(): Generator<void> {
    const bytes = yield* this.#screen.internals.weigh();
    this.#reports.push({ type: 'weight', bytes });
    this.#unweighedMs = 0;
  }

  #reply(text: string): void {
    const now = performance.now();
    if (now > this.#replyWindow.endsAt) this.#replyWindow = { endsAt: now + 1000, chars: 0 };
    this.#replyWindow.chars += text.length;
    if (this.#replyWindow.chars <= MAX_REPLY_CHARS_PER_SECOND) this.#replies += text;
  }

  /** Only the last title counts, so a flood of them costs the main thread one call a turn. */
  #takeReports(): Report[] {
    const reports = this.#reports;
    if (this.#title !== undefined) reports.unshift({ type: 'title', title: this.#title });
    this.#reports = [];
    this.#title = undefined;
    return reports;
  }
}
