// The lines of a recording on their way to the disk, in batches and in order. Nothing waits for it.
import type { Holding } from '../memory/budget.ts';
import { SerialQueue } from '../queues.ts';
import type { CastFile, Position } from './cast-file.ts';

/** With no supervisor, a crash loses this much. */
const WRITE_AFTER_MS = 250;
const WRITE_AFTER_BYTES = 512 * 1024;

export interface QueueOwner {
  /** Where the lines so far leave off. */
  position(): Position;
  onWritten(error?: unknown): void;
}

export class WriteQueue {
  /** All that the disk does not have yet. */
  bytes = 0;
  /** How large the file will be with all of that. */
  fileBytes: number;
  private batch: { lines: (Buffer | Promise<Buffer>)[]; bytes: number } = { lines: [], bytes: 0 };
  private timer?: NodeJS.Timeout;
  private readonly writes = new SerialQueue();

  constructor(
    public file: CastFile,
    private readonly holding: Holding,
    private readonly owner: QueueOwner,
  ) {
    this.fileBytes = file.note.bytes;
  }

  /** After a `flush`. */
  turnTo(file: CastFile): void {
    [this.file, this.fileBytes] = [file, 0];
  }

  /** A line that is still being made keeps its place. It must not reject. */
  add(line: Buffer | Promise<Buffer>): void {
    const { batch, file } = this;
    const count = (ready: Buffer) => {
      batch.bytes += ready.length;
      this.bytes += ready.length;
      this.holding.set(this.bytes);
      if (file === this.file) this.fileBytes += ready.length;
      return ready;
    };
    batch.lines.push(line instanceof Promise ? line.then(count) : count(line));
    this.noteChange();
  }

  /** Call it once the owner's position has caught up with the lines. */
  flushIfLarge(): void {
    if (this.batch.bytes >= WRITE_AFTER_BYTES) void this.flush();
  }

  /** The position has moved, perhaps with no line. */
  noteChange(): void {
    this.timer ??= setTimeout(() => void this.flush(), WRITE_AFTER_MS);
  }

  /** Resolves when the disk has taken or refused all so far. */
  flush(): Promise<void> {
    if (!this.timer) return this.writes.settled();
    this.timer = void clearTimeout(this.timer);
    const [{ batch, file }, position] = [this, this.owner.position()];
    this.batch = { lines: [], bytes: 0 };
    return this.afterwards(async () => {
      try {
        await file.append(await Promise.all(batch.lines), position);
      } catch (error) {
        if (file === this.file) this.fileBytes -= batch.bytes;
        throw error;
      } finally {
        this.bytes -= batch.bytes;
        this.holding.set(this.bytes);
      }
    });
  }

  /** Does `work` once all before it is done. */
  afterwards(work: () => Promise<void>): Promise<void> {
    const { owner } = this;
    return this.writes.add(() =>
      work().then(
        () => owner.onWritten(),
        (error) => owner.onWritten(error),
      ),
    );
  }
}
