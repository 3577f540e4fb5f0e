// What is kept of terminals across a restart: a row each, and the last screen in a file.
import { mkdirSync } from 'node:fs';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { TerminalExit } from '../protocol/api.ts';
import type { Database } from '../store/database.ts';
import { decodeScreen, encodeScreen, type SavedScreen } from './screen-file.ts';

export interface TerminalRecord {
  id: string;
  userId: string;
  profile: string;
  name: string | null;
  persist: boolean;
  /** Under which a supervisor holds its program. */
  program: string | null;
  /** The programs of earlier runs, whose jobs may still be running. */
  leftBy: string[];
  createdAt: number;
  /** Among the user's terminals, lowest first. */
  position: number;
  exit?: TerminalExit;
}
type Row = Omit<TerminalRecord, 'persist' | 'exit' | 'leftBy'> & {
  persist: number;
  leftBy: string;
  exit: string | null;
};

export class TerminalStore {
  private readonly screens: string;
  /** The newest file operation of each terminal, so that the next one waits for it. */
  private readonly busy = new Map<string, Promise<void>>();
  /** What the disk did not take, by terminal, until it does. A row that is null is to be deleted. */
  private readonly owedRows = new Map<string, TerminalRecord | null>();
  private readonly owedScreens = new Map<string, SavedScreen>();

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
      leftBy: JSON.parse(row.leftBy),
      exit: row.exit ? JSON.parse(row.exit) : undefined,
    }));
  }

  save({ persist, exit, leftBy, ...fields }: TerminalRecord): void {
    this.db
      .prepare(
        'REPLACE INTO terminals VALUES (:id, :userId, :profile, :name, :persist, :createdAt, :exit, :position, :program, :leftBy)',
      )
      .run({
        ...fields,
        persist: Number(persist),
        leftBy: JSON.stringify(leftBy),
        exit: exit ? JSON.stringify(exit) : null,
      });
  }

  async rename(record: TerminalRecord, name: string | null): Promise<void> {
    this.save({ ...record, name });
    record.name = name;
  }

  /** All or none. */
  async reorder(records: TerminalRecord[]): Promise<void> {
    this.db.transaction(() => {
      for (const [position, record] of records.entries()) this.save({ ...record, position });
    })();
    for (const [position, record] of records.entries()) record.position = position;
  }

  /** Resolves once the disk has taken it or refused it, so that terminals keep working on a full disk. */
  async trySave(record: TerminalRecord): Promise<void> {
    this.writeRow(record.id, record);
  }

  async delete(id: string): Promise<void> {
    await this.inTurn(id, (file) => {
      this.owedScreens.delete(id);
      return rm(file, { force: true });
    });
    this.writeRow(id, null);
  }

  owes(id: string): boolean {
    return this.owedRows.has(id) || this.owedScreens.has(id);
  }

  /** Tries again all that the disk did not take. */
  async catchUp(): Promise<void> {
    for (const [id, record] of this.owedRows) this.writeRow(id, record);
    // One that is busy has a newer screen on its way.
    for (const [id, screen] of [...this.owedScreens]) {
      if (!this.busy.has(id) && this.owedScreens.get(id) === screen) await this.saveScreen(id, screen);
    }
  }

  /** Resolves with whether the disk took it. */
  async saveScreen(id: string, screen: SavedScreen): Promise<boolean> {
    await this.inTurn(id, async (file) => {
      try {
        await writeFile(`${file}.new`, encodeScreen(screen), { mode: 0o600 });
        await rename(`${file}.new`, file);
        this.owedScreens.delete(id);
      } catch (error) {
        this.noteFailure(error);
        this.owedScreens.set(id, screen);
        await rm(`${file}.new`, { force: true });
      }
    });
    return !this.owedScreens.has(id);
  }

  async loadScreen(id: string): Promise<SavedScreen | undefined> {
    await this.busy.get(id);
    if (this.owedScreens.has(id)) return this.owedScreens.get(id);
    return readFile(join(this.screens, id))
      .then(decodeScreen)
      .catch(() => undefined);
  }

  private writeRow(id: string, record: TerminalRecord | null): void {
    const deleteRow = () => {
      this.db.prepare('DELETE FROM terminals WHERE id = ?').run(id);
      this.db.prepare('DELETE FROM credentials WHERE terminalId = ?').run(id);
    };
    try {
      if (record) this.save(record);
      else this.db.transaction(deleteRow)();
      this.owedRows.delete(id);
    } catch (error) {
      this.noteFailure(error);
      this.owedRows.set(id, record);
    }
  }

  /** Only the first is logged: on a full disk, every terminal fails every second. */
  private noteFailure(err: unknown): void {
    if (this.owedRows.size + this.owedScreens.size === 0) this.log.error({ err }, 'could not save terminals');
  }

  private inTurn(id: string, operation: (file: string) => Promise<void>): Promise<void> {
    const done = (this.busy.get(id) ?? Promise.resolve())
      .then(() => operation(join(this.screens, id)))
      .catch((err) => this.log.error({ err, terminal: id }, 'could not delete a screen'))
      .finally(() => this.busy.get(id) === done && this.busy.delete(id));
    this.busy.set(id, done);
    return done;
  }
}
