// Turns one program's output into a recording. What it cannot take, it marks and makes up for with a screen.

import type { Config } from '../config/schema.ts';
import type { MemoryBudget } from '../memory/budget.ts';
import type { RecordingNotice } from '../protocol/recordings.ts';
import type { Size } from '../protocol/terminal.ts';
import { ByteRate } from '../rates.ts';
import { cutCharacter, markerLine, NO_BYTES, outputLine, resizeLine, wholeCharacters } from './asciicast.ts';
import type { CastFile, Position } from './cast-file.ts';
import { WriteQueue } from './write-queue.ts';

/** Output past this burst and this rate is a flood. No one could read it, and it would use up the user's room. */
const BURST_BYTES = 4 * 1024 * 1024;
const BYTES_PER_MS = (512 * 1024) / 1000;
/** Twice the backlog that a supervisor hands to a new server, which is no flood. */
const MAX_QUEUED_BYTES = 16 * 1024 * 1024;
/** The same, for a user who has no room in the memory budget: two batches. */
const TIGHT_QUEUED_BYTES = 1024 * 1024;
/** Aborts a sequence that the output was cut in. */
const CANCEL = '\x18';

const GAPS = {
  flood: { checkMs: 250, marker: 'Output came too fast to record in full from here.' },
  limit: { checkMs: 1000, marker: "Output is missing here: the user's recordings were at their size limit." },
  // The file writes this marker itself, once it can.
  disk: { checkMs: 2000, marker: undefined },
};
const GOES_ON = 'All output is recorded again from here.';
const SERVER_AWAY = 'Output may be missing here: the server was away, or could not take it.';

/** A running program, as far as a recording needs it. */
export interface Source {
  readonly size: Size;
  /** False while a supervisor's backlog is replayed. */
  readonly isLive: boolean;
  readonly isBlank: boolean;
  /** In the program's log, past all that the recorder was told. Only with a supervisor. */
  readonly offset?: number;
  /** The screen after exactly that. The plain protocol has none. */
  paint?(extent: 'screen'): Promise<{ bytes: Uint8Array }>;
}

export interface RecorderContext {
  memory: MemoryBudget;
  limits: Config['limits'];
  /** The recording that takes over from one that is full. */
  nextPart(full: CastFile, position: Position): CastFile;
  onPause(file: CastFile, why: string, error?: unknown): void;
}

export class Recorder {
  /** `notice` has changed. */
  onChange = () => {};
  private readonly queue: WriteQueue;
  private source?: Source;
  private offset: number;
  private atMs: number;
  private size: Size;
  private cut: Buffer;
  /** While output is left out. */
  private gap?: { why: keyof typeof GAPS; recentBytes: number; timer?: NodeJS.Timeout };
  private readonly rate = new ByteRate(BYTES_PER_MS, BURST_BYTES);
  private paused?: string;

  constructor(
    file: CastFile,
    private readonly context: RecorderContext,
    /** It has followed this program before, here or in an earlier server. */
    private isResumed = false,
  ) {
    const { position } = file.note;
    ({ offset: this.offset, atMs: this.atMs, size: this.size } = position);
    this.cut = Buffer.from(position.cut, 'hex');
    if (isResumed && position.owesScreen) this.gap = { why: 'flood', recentBytes: 0 };
    this.queue = new WriteQueue(file, context.memory.hold(file.note.userId), {
      position: () => this.position(),
      onWritten: (error) => {
        if (error && this.gap?.why !== 'disk') this.beginGap('disk');
        this.updateNotice(error);
      },
    });
  }

  get file(): CastFile {
    return this.queue.file;
  }

  get notice(): RecordingNotice | undefined {
    const { adminsCanWatch, endedAt } = this.file.note;
    return endedAt ? undefined : { adminsCanWatch, paused: this.paused };
  }

  follow(source: Source): void {
    if (this.file.note.endedAt) return;
    this.source = source;
    if (!this.isResumed) {
      // So that the header is written even if no output comes.
      this.queue.noteChange();
      if (source.isBlank) this.addSize(source.size);
      else this.addScreen();
    } else if (source.offset === undefined) this.addMarker(SERVER_AWAY);
    else this.dropped();
    this.isResumed = true;
    this.checkGapLater();
  }

  /** While the source can still paint. */
  unfollow(): void {
    if (this.gap && this.source && !this.isRepeating && this.hasRoom) this.endGap();
    clearTimeout(this.gap?.timer);
    this.source = undefined;
  }

  /** Told after the source's screen has them. */
  output(all: Buffer): void {
    if (!this.source) return;
    const { offset: end = this.offset + all.length, isLive } = this.source;
    // A replay begins at the screen's checkpoint, which is behind the recording.
    if (end <= this.offset) return;
    const [bytes, before] = [all.subarray(Math.max(0, all.length - (end - this.offset))), this.cut];
    [this.offset, this.cut] = [end, cutCharacter(bytes, before)];
    if (!this.gap && !this.hasRoom) this.beginGap('limit');
    else if (!this.gap && this.isFlooded) this.beginGap('flood');
    if (this.gap) {
      this.gap.recentBytes += bytes.length;
      return;
    }
    const line = outputLine(this.now(), wholeCharacters(bytes, before));
    if (isLive) this.rate.count(line.length);
    this.queue.add(line);
    this.splitIfFull();
    this.queue.flushIfLarge();
  }

  resized(): void {
    const { source } = this;
    if (!source || (source.offset ?? Number.POSITIVE_INFINITY) < this.offset) return;
    this.offset = source.offset ?? this.offset;
    if (!this.gap && !this.hasRoom) this.beginGap('limit');
    if (this.gap) return;
    this.queue.noteChange();
    this.addSize(source.size);
  }

  /** The source has jumped ahead in the program's log. */
  dropped(): void {
    const offset = this.source?.offset ?? 0;
    if (offset <= this.offset) return;
    [this.offset, this.cut] = [offset, NO_BYTES];
    if (!this.gap) this.addMarker(SERVER_AWAY);
  }

  /** Resolves when all so far is on disk, or is known to be missing. */
  flush(): Promise<void> {
    return this.queue.flush();
  }

  end(): Promise<void> {
    const { file, queue } = this;
    if (file.note.endedAt) return queue.flush();
    this.unfollow();
    file.note.endedAt = Date.now();
    queue.noteChange();
    this.onChange();
    return queue.flush();
  }

  private get hasRoom(): boolean {
    return this.file.usage.bytes + this.queue.bytes < this.context.limits.recordingBytesPerUser;
  }

  private get isFlooded(): boolean {
    const limit = this.context.memory.hasRoom(this.file.note.userId) ? MAX_QUEUED_BYTES : TIGHT_QUEUED_BYTES;
    return this.rate.isOver || this.queue.bytes > limit;
  }

  /** The source is still replaying what the recording has. */
  private get isRepeating(): boolean {
    return (this.source?.offset ?? this.offset) < this.offset;
  }

  private now(): number {
    this.atMs = Math.max(this.atMs, Date.now() - this.file.note.startedAt);
    return this.atMs;
  }

  private position(): Position {
    const { offset, atMs, size, cut, gap } = this;
    return { offset, atMs, size, cut: cut.toString('hex'), owesScreen: !!gap };
  }

  private addMarker(label: string): void {
    this.queue.add(markerLine(this.now(), label));
  }

  private addSize(size: Size, isForced = false): void {
    if (!isForced && size.cols === this.size.cols && size.rows === this.size.rows) return;
    this.size = { cols: size.cols, rows: size.rows };
    this.queue.add(resizeLine(this.now(), size));
  }

  private addScreen(): void {
    const { source } = this;
    if (!source) return;
    // A resize may have been among the lines that the disk refused.
    this.addSize(source.size, this.gap?.why === 'disk');
    const atMs = this.now();
    const toLine = ({ bytes }: { bytes: Uint8Array }) => {
      const line = outputLine(atMs, CANCEL + wholeCharacters(Buffer.from(bytes)));
      this.rate.count(line.length);
      return line;
    };
    this.queue.add(source.paint?.('screen').then(toLine, () => NO_BYTES) ?? outputLine(atMs, CANCEL));
  }

  private beginGap(why: keyof typeof GAPS): void {
    clearTimeout(this.gap?.timer);
    this.gap = { why, recentBytes: 0 };
    const { marker } = GAPS[why];
    if (marker) this.addMarker(marker);
    this.checkGapLater();
  }

  private checkGapLater(): void {
    const { gap } = this;
    if (gap && this.source) gap.timer = setTimeout(() => this.checkGap(gap), GAPS[gap.why].checkMs);
  }

  private checkGap(gap: NonNullable<Recorder['gap']>): void {
    if (!this.hasRoom && gap.why !== 'limit') return this.beginGap('limit');
    if (this.hasRoom && !this.isFlooded && !this.isRepeating) {
      if (gap.why !== 'flood' || gap.recentBytes < GAPS.flood.checkMs * BYTES_PER_MS) return this.endGap();
      if (this.source?.paint) this.addScreen();
      this.splitIfFull();
    }
    gap.recentBytes = 0;
    this.checkGapLater();
  }

  private endGap(): void {
    clearTimeout(this.gap?.timer);
    this.addMarker(GOES_ON);
    this.addScreen();
    this.gap = undefined;
  }

  private splitIfFull(): void {
    const { file: full, queue, context } = this;
    if (queue.fileBytes < context.limits.recordingBytes) return;
    void queue.flush();
    this.atMs = 0;
    const next = context.nextPart(full, { ...this.position(), owesScreen: true });
    queue.turnTo(next);
    // In this order, a crash leaves one of them open.
    void queue.afterwards(async () => {
      await next.saveNote().finally(() => {
        full.note.endedAt = next.note.startedAt;
        return full.saveNote();
      });
    });
    this.addScreen();
  }

  private updateNotice(error?: unknown): void {
    const { file } = this;
    // A full disk may still take a marker, in the file's last block.
    const paused =
      file.note.failedAtMs !== undefined || this.gap?.why === 'disk'
        ? "The server's disk is full or failing."
        : this.gap?.why === 'limit'
          ? 'The size limit for recordings was reached.'
          : undefined;
    if (paused === this.paused) return;
    this.paused = paused;
    if (paused) this.context.onPause(file, paused, error);
    if (!file.note.endedAt) this.onChange();
  }
}
