// Every user's recordings. The folder describes itself, so a copy of it is a backup that fits any database.

import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { newId } from '../auth/secrets.ts';
import type { DataFolder } from '../data-folder.ts';
import type { MemoryBudget } from '../memory/budget.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Recording } from '../protocol/recordings.ts';
import { CastFile, loadNote, NOTE_SUFFIX, type Note, type Position, pruneDamaged, type Usage } from './cast-file.ts';
import { Recorder, type RecorderContext } from './recorder.ts';

/** Of each kind, as with bytes: a user's own recordings never take the room of the operator's. */
const MAX_RECORDINGS_PER_USER = 5000;

export type Subject = Pick<Recording, 'userId' | 'terminalId' | 'profile' | 'adminsCanWatch'>;

export const recordingsFolderOf = ({ dataDir }: { dataDir: string }) => join(dataDir, 'recordings');

export const noSuchRecording = () =>
  new SandtermError('NOT_FOUND', 'There is no such recording. It may have been deleted, or have grown too old.');

export class Recordings {
  private readonly path: string;
  private readonly files = new Map<string, CastFile>();
  private readonly damaged = new Set<string>();
  private readonly usages = new Map<string, Usage>();
  /** Each stays until its last line is written. */
  private readonly recorders = new Set<Recorder>();
  private readonly context: RecorderContext;

  constructor(
    private readonly folder: Pick<DataFolder, 'config' | 'audit' | 'users' | 'log'>,
    memory: MemoryBudget,
  ) {
    const { config, audit, log } = folder;
    this.path = recordingsFolderOf(config);
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    this.context = {
      limits: config.limits,
      memory,
      nextPart: (full, position) => this.create(full.note, position),
      onPause: ({ note: { id, userId, terminalId, adminsCanWatch } }, why, err) => {
        log.warn({ err, recording: id, why }, 'a recording is paused');
        const detail = { recording: id, terminal: terminalId, why };
        if (adminsCanWatch) audit.record({ userId, name: this.nameOf(userId) }, 'recording.pause', detail);
      },
    };
  }

  /** Takes over from the server before, and ends the recordings of terminals that did not outlive it. */
  restore(runningTerminals: Set<string>): void {
    const names = readdirSync(this.path).filter((name) => name.endsWith(NOTE_SUFFIX));
    for (const name of names) {
      const id = name.slice(0, -NOTE_SUFFIX.length);
      try {
        this.add(loadNote(this.path, id));
      } catch (err) {
        this.damaged.add(id);
        this.folder.log.warn({ err, file: join(this.path, name) }, 'passed over a damaged recording');
      }
    }
    const unclaimed = new Set(runningTerminals);
    for (const file of this.newestFirst(({ endedAt }) => !endedAt)) {
      const { note } = file;
      if (unclaimed.delete(note.terminalId)) this.recorders.add(new Recorder(file, this.context, true));
      else {
        note.endedAt = note.startedAt + note.position.atMs;
        this.trySaveNote(file);
      }
    }
  }

  /** The one that a terminal had when the last server stopped. */
  restoredFor(terminalId: string): Recorder | undefined {
    return this.recordersOf(terminalId)[0];
  }

  checkRoom({ userId, adminsCanWatch }: Pick<Subject, 'userId' | 'adminsCanWatch'>): void {
    const { bytes, count } = this.usageOf({ userId, adminsCanWatch });
    const maxBytes = this.context.limits.recordingBytesPerUser;
    if (bytes < maxBytes && count < MAX_RECORDINGS_PER_USER) return;
    const limit = bytes < maxBytes ? `${count} recordings` : `${+(maxBytes / 2 ** 20).toFixed(2)} MiB`;
    const problem = adminsCanWatch
      ? `This profile must be recorded, and your recordings are at the limit of ${limit}. Ask an admin to delete some.`
      : `Your recordings are at the limit of ${limit}. Delete some first.`;
    throw new SandtermError('LIMIT_REACHED', problem);
  }

  /** It is on disk at once, so that a program which outlives a crash is never left unrecorded. */
  begin(subject: Subject, position: Position): Recorder {
    const recorder = new Recorder(this.create(subject, position), this.context);
    this.trySaveNote(recorder.file);
    this.recorders.add(recorder);
    return recorder;
  }

  async end(recorder: Recorder): Promise<void> {
    await recorder.end();
    this.recorders.delete(recorder);
  }

  /** Newest first. Those that go on are brought up to date. */
  async list(isWanted: (recording: Recording) => boolean): Promise<Recording[]> {
    await Promise.all([...this.recorders].map((recorder) => isWanted(recorder.file.note) && recorder.flush()));
    return this.newestFirst(isWanted).map(({ note }) => note);
  }

  find(id: string): Recording | undefined {
    return this.files.get(id)?.note;
  }

  async read({ id, terminalId }: Recording): ReturnType<CastFile['read']> {
    await Promise.all(this.recordersOf(terminalId).map((recorder) => recorder.flush()));
    const file = this.files.get(id);
    if (!file) throw noSuchRecording();
    return file.read().catch((error) => Promise.reject(error.code === 'ENOENT' ? noSuchRecording() : error));
  }

  /** One that goes on is ended first. */
  async delete({ id, terminalId }: Recording): Promise<void> {
    const file = this.files.get(id);
    if (!file) return;
    this.files.delete(id);
    const finish = (recorder: Recorder) => (recorder.file === file ? this.end(recorder) : recorder.flush());
    await Promise.all(this.recordersOf(terminalId).map(finish));
    await file.delete();
  }

  async purge(userId: string): Promise<void> {
    for (const { note } of this.newestFirst((note) => note.userId === userId)) await this.delete(note);
  }

  async prune(): Promise<void> {
    const oldest = Date.now() - this.folder.config.recordings.retention;
    for (const { note } of this.newestFirst(({ endedAt }) => !!endedAt && endedAt < oldest)) await this.delete(note);
    for (const id of this.damaged) if (await pruneDamaged(this.path, id, oldest)) this.damaged.delete(id);
  }

  /** Those that are still open are the next server's. */
  async close(): Promise<void> {
    await Promise.all([...this.recorders].map((recorder) => recorder.flush()));
  }

  /** A database from before its user was added does not know them. */
  nameOf(userId: string): string {
    return this.folder.users.find(userId)?.name ?? userId;
  }

  private recordersOf(terminalId: string): Recorder[] {
    return [...this.recorders].filter(({ file }) => file.note.terminalId === terminalId);
  }

  private newestFirst(isWanted: (recording: Recording) => boolean): CastFile[] {
    const found = [...this.files.values()].filter(({ note }) => isWanted(note));
    return found.reverse().sort((a, b) => b.note.startedAt - a.note.startedAt);
  }

  private create({ userId, terminalId, profile, adminsCanWatch }: Subject, position: Position): CastFile {
    const subject = { userId, terminalId, profile, adminsCanWatch };
    return this.add({ id: newId(), ...subject, startedAt: Date.now(), bytes: 0, position });
  }

  private add(note: Note): CastFile {
    const file = new CastFile(this.path, note, this.usageOf(note));
    this.files.set(note.id, file);
    return file;
  }

  private usageOf({ userId, adminsCanWatch }: Pick<Subject, 'userId' | 'adminsCanWatch'>): Usage {
    const key = `${userId} ${adminsCanWatch}`;
    const usage = this.usages.get(key) ?? { bytes: 0, count: 0 };
    this.usages.set(key, usage);
    return usage;
  }

  private trySaveNote(file: CastFile): void {
    try {
      file.saveNoteNow();
    } catch (err) {
      this.folder.log.warn({ err, recording: file.note.id }, 'could not save a recording');
    }
  }
}
