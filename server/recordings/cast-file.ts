// One recording on disk: ID.cast, and a note ID.json that says whose it is and how much of it is whole.
import { constants, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { open, rm, stat, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { z } from 'zod';
import { RecordingSchema } from '../protocol/recordings.ts';
import { SizeSchema } from '../protocol/terminal.ts';
import { headerLine, markerLine } from './asciicast.ts';

/** A note is overwritten in place by one write of this size, which a crash cannot split and a full disk still takes. */
const NOTE_BYTES = 2048;
const IN_PLACE = { flag: constants.O_WRONLY | constants.O_CREAT, mode: 0o600 } as unknown as { flag: string };
const DISK_FAILED = "Output is missing here: the server's disk was full or failing.";

/** Where the last line leaves off, for a later server to go on from. */
const PositionSchema = z.object({
  /** In the program's log. */
  offset: z.int(),
  atMs: z.number(),
  size: SizeSchema,
  /** The start of a character, in hex. */
  cut: z.string(),
  /** Output was left out, and no screen has made up for it yet. */
  owesScreen: z.boolean(),
});
export type Position = z.infer<typeof PositionSchema>;

const NoteSchema = RecordingSchema.extend({
  position: PositionSchema,
  /** The disk took nothing from this time on, and so no marker either. */
  failedAtMs: z.number().optional(),
});
export type Note = z.infer<typeof NoteSchema>;

/** What a user's recordings of one kind add up to. */
export interface Usage {
  bytes: number;
  count: number;
}

export const NOTE_SUFFIX = '.json';

/** Throws if the note is damaged. Cuts off what a crash left half written, or wrote and did not note. */
export function loadNote(folder: string, id: string): Note {
  const note = { ...NoteSchema.parse(JSON.parse(readFileSync(join(folder, id + NOTE_SUFFIX), 'utf8'))), id };
  const path = join(folder, `${id}.cast`);
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  // After a power cut, or in a copy of the folder that was made while it grew.
  if (size < note.bytes) {
    note.bytes = size && readFileSync(path).lastIndexOf('\n') + 1;
    note.position.owesScreen = true;
  }
  if (size > note.bytes) truncateSync(path, note.bytes);
  return note;
}

/** Whose it is cannot be told, so only its age can end it. Resolves with whether it is gone. */
export async function pruneDamaged(folder: string, id: string, oldest: number): Promise<boolean> {
  const notePath = join(folder, id + NOTE_SUFFIX);
  const { mtimeMs } = await stat(notePath).catch(() => ({ mtimeMs: 0 }));
  if (mtimeMs >= oldest) return false;
  await rm(join(folder, `${id}.cast`), { force: true });
  await rm(notePath, { force: true });
  return true;
}

/** Its owner waits for each change before it makes the next. */
export class CastFile {
  private readonly path: string;
  private readonly notePath: string;

  constructor(
    folder: string,
    readonly note: Note,
    readonly usage: Usage,
  ) {
    this.path = join(folder, `${note.id}.cast`);
    this.notePath = join(folder, note.id + NOTE_SUFFIX);
    usage.bytes += note.bytes;
    usage.count++;
  }

  /** All or nothing. After a failure, the next lines that the disk takes begin with a marker. */
  async append(lines: Buffer[], position: Position): Promise<void> {
    const { note } = this;
    const bytes = Buffer.concat([...this.owedHeader(), ...this.owedMarker(), ...lines]);
    try {
      // No recording may be on disk without a note, or no purge would find it.
      if (note.bytes === 0) await this.saveNote();
      await this.write(bytes);
    } catch (error) {
      note.failedAtMs ??= note.position.atMs;
      note.position = { ...position, size: note.position.size, owesScreen: true };
      await truncate(this.path, note.bytes).catch(() => {});
      await this.saveNote().catch(() => {});
      throw error;
    }
    this.usage.bytes += bytes.length;
    Object.assign(note, { bytes: note.bytes + bytes.length, position, failedAtMs: undefined });
    await this.saveNote();
  }

  saveNote(): Promise<void> {
    return writeFile(this.notePath, this.encodeNote(), IN_PLACE);
  }

  saveNoteNow(): void {
    writeFileSync(this.notePath, this.encodeNote(), IN_PLACE);
  }

  /** Its whole lines as of now, with those that the disk did not take. */
  async read(): Promise<{ bytes: number; content: Readable }> {
    const { bytes } = this.note;
    const owed = Buffer.concat([...this.owedHeader(), ...this.owedMarker()]);
    const stored = bytes > 0 ? (await open(this.path)).createReadStream({ end: bytes - 1 }) : undefined;
    async function* parts() {
      if (stored) yield* stored;
      yield owed;
    }
    const content = Readable.from(parts(), { objectMode: false }).on('close', () => stored?.destroy());
    return { bytes: bytes + owed.length, content };
  }

  async delete(): Promise<void> {
    this.usage.bytes -= this.note.bytes;
    this.usage.count--;
    await rm(this.path, { force: true });
    await rm(this.notePath, { force: true });
  }

  private owedHeader(): Buffer[] {
    const { bytes, position, startedAt, profile } = this.note;
    return bytes === 0 ? [headerLine(position.size, startedAt, profile)] : [];
  }

  private owedMarker(): Buffer[] {
    const { failedAtMs } = this.note;
    return failedAtMs === undefined ? [] : [markerLine(failedAtMs, DISK_FAILED)];
  }

  private async write(bytes: Buffer): Promise<void> {
    const file = await open(this.path, IN_PLACE.flag, 0o600);
    try {
      for (let done = 0; done < bytes.length; ) {
        done += (await file.write(bytes, done, bytes.length - done, this.note.bytes + done)).bytesWritten;
      }
    } finally {
      await file.close();
    }
  }

  private encodeNote(): Buffer {
    const bytes = Buffer.alloc(NOTE_BYTES, ' ');
    bytes.write(JSON.stringify(this.note));
    return bytes;
  }
}
