// A terminal's side of recording: it passes each run's output to the recorder, if there is one.
import { SandtermError } from '../protocol/errors.ts';
import type { Recording, RecordingNotice } from '../protocol/recordings.ts';
import type { Size } from '../protocol/terminal.ts';
import { cutCharacter, NO_BYTES } from './asciicast.ts';
import type { Recorder, Source } from './recorder.ts';
import type { Recordings, Subject } from './recordings.ts';

export class Tap {
  /** `notice` has changed. */
  onChange = () => {};
  private recorder?: Recorder;
  private source?: Source;
  /** For a recording that begins in the middle of a character. */
  private cut = NO_BYTES;

  constructor(
    private readonly recordings: Recordings,
    private readonly terminal: Omit<Subject, 'adminsCanWatch'>,
  ) {
    this.take(recordings.restoredFor(terminal.terminalId));
  }

  get notice(): RecordingNotice | undefined {
    return this.recorder?.notice;
  }

  /** Before a program starts that the operator wants recorded. Throws if it could not be. */
  checkRoom(): void {
    this.recordings.checkRoom({ ...this.terminal, adminsCanWatch: true });
  }

  /** Once that program runs, and before its output is read. */
  beginForOperator(size: Size): void {
    this.begin(true, { offset: 0, size, cut: '', owesScreen: false });
  }

  /** The user's own. Asking twice gives the same one. */
  async start(): Promise<{ recording: Recording; isNew: boolean }> {
    const { source, recordings } = this;
    if (this.recorder?.notice) return { recording: this.recorder.file.note, isNew: false };
    if (!source?.isLive) throw new SandtermError('CONFLICT', 'Only a terminal that is running can be recorded.');
    recordings.checkRoom({ ...this.terminal, adminsCanWatch: false });
    const { offset = 0, size } = source;
    const recorder = this.begin(false, { offset, size, cut: this.cut.toString('hex'), owesScreen: true });
    recorder.follow(source);
    await recorder.flush();
    const { note } = recorder.file;
    if (note.failedAtMs === undefined) return { recording: note, isNew: true };
    await recordings.delete(note);
    throw new SandtermError('STORAGE_FAILED', "Cannot record: the server's disk is full or failing.");
  }

  /** At the user's wish. Resolves with the recording, if there was one. */
  async stop(): Promise<Recording | undefined> {
    if (this.notice?.adminsCanWatch) {
      throw new SandtermError('FORBIDDEN', 'The operator has this profile recorded. It ends with the terminal.');
    }
    const note = this.notice && this.recorder?.file.note;
    await this.end();
    return note;
  }

  /** The program has ended. */
  async end(): Promise<void> {
    if (this.recorder) await this.recordings.end(this.recorder);
  }

  follow(source: Source): void {
    [this.source, this.cut] = [source, NO_BYTES];
    this.recorder?.follow(source);
  }

  unfollow(): void {
    this.source = undefined;
    this.recorder?.unfollow();
  }

  output(bytes: Buffer): void {
    this.cut = cutCharacter(bytes, this.cut);
    this.recorder?.output(bytes);
  }

  resized(): void {
    this.recorder?.resized();
  }

  dropped(): void {
    this.recorder?.dropped();
  }

  async flush(): Promise<void> {
    await this.recorder?.flush();
  }

  private begin(adminsCanWatch: boolean, at: { offset: number; size: Size; cut: string; owesScreen: boolean }) {
    const size = { cols: at.size.cols, rows: at.size.rows };
    const recorder = this.recordings.begin({ ...this.terminal, adminsCanWatch }, { ...at, size, atMs: 0 });
    this.take(recorder);
    this.onChange();
    return recorder;
  }

  private take(recorder?: Recorder): void {
    this.recorder = recorder;
    if (recorder) recorder.onChange = () => this.onChange();
  }
}
