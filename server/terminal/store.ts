// What is kept of terminals across a restart: a row each, and the last screen in a file.
import { mkdirSync } from 'node:fs';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { TerminalExit } from '../protocol/api.ts';
import { SizeSchema } from '../protocol/terminal.ts';
import type { Database } from '../store/database.ts';
import type { Repaint } from './viewer.ts';

export interface TerminalRecord {
  id: string;
  userId: string;
  profile: string;
  name: string | null;
  persist: boolean;
  createdAt: number;
  exit?: TerminalExit;
}
type Row = Omit<TerminalRecord, 'persist' | 'exit'> & { persist: number; exit: string | null };

/** A screen file is the columns and rows, as two big-endian 16-bit numbers, and then a repaint. */
const HEADER_BYTES = 4;

export class TerminalStore {
  private readonly screens: string;
  /** The newest file operation of each terminal, so that the next one waits for it. */
  private readonly busy = new Map<string, Promise<void>>();

  constructor(
    private readonly db: Database,
    dataDir: string,
    private readonly log: Logger,
  ) {
    this.screens = join(dataDir, 'screens');
    mkdirSync(this.screens, { recursive: true, mode: 0o700 });
  }

  all(): TerminalRecord[] {
    const rows = this.db.prepare<[], Row>('SELECT * FROM terminals ORDER BY createdAt').all();
    return rows.map((row) => ({
      ...row,
      persist: row.persist === 1,
      exit: row.exit ? JSON.parse(row.exit) : undefined,
    }));
  }

  save({ persist, exit, ...fields }: TerminalRecord): void {
    this.db
      .prepare('REPLACE INTO terminals VALUES (:id, :userId, :profile, :name, :persist, :createdAt, :exit)')
      .run({ ...fields, persist: Number(persist), exit: exit ? JSON.stringify(exit) : null });
  }

  /** For changes that nobody waits on. Terminals keep working on a full disk, and only a restart forgets them. */
  trySave(record: TerminalRecord): void {
    try {
      this.save(record);
    } catch (err) {
      this.log.error({ err, terminal: record.id }, 'could not save a terminal');
    }
  }

  async delete(id: string): Promise<void> {
    await this.inTurn(id, (file) => rm(file, { force: true }));
    this.db.transaction(() => {
      this.db.prepare('DELETE FROM terminals WHERE id = ?').run(id);
      this.db.prepare('DELETE FROM credentials WHERE terminalId = ?').run(id);
    })();
  }

  saveScreen(id: string, { size, bytes }: Repaint): Promise<void> {
    const header = Buffer.alloc(HEADER_BYTES);
    header.writeUInt16BE(size.cols, 0);
    header.writeUInt16BE(size.rows, 2);
    return this.inTurn(id, async (file) => {
      try {
        await writeFile(`${file}.new`, [header, bytes], { mode: 0o600 });
        await rename(`${file}.new`, file);
      } finally {
        await rm(`${file}.new`, { force: true });
      }
    });
  }

  async loadScreen(id: string): Promise<Repaint | undefined> {
    await this.busy.get(id);
    const saved = await readFile(join(this.screens, id)).catch(() => undefined);
    if (!saved || saved.length <= HEADER_BYTES) return undefined;
    const { data: size } = SizeSchema.safeParse({ cols: saved.readUInt16BE(0), rows: saved.readUInt16BE(2) });
    return size && { size, bytes: saved.subarray(HEADER_BYTES) };
  }

  private inTurn(id: string, operation: (file: string) => Promise<void>): Promise<void> {
    const done = (this.busy.get(id) ?? Promise.resolve())
      .then(() => operation(join(this.screens, id)))
      .catch((err) => this.log.error({ err, terminal: id }, 'could not save a screen'))
      .finally(() => this.busy.get(id) === done && this.busy.delete(id));
    this.busy.set(id, done);
    return done;
  }
}
