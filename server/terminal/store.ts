// What is kept of terminals across a restart: a row each, and the last screen in a file.

import { mkdirSync } from 'node:fs';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Holding, MemoryBudget } from '../memory/budget.ts';
import type { TerminalExit } from '../protocol/api.ts';
import { SandtermError } from '../protocol/errors.ts';
import { SerialQueue } from '../queues.ts';
import { SERVER_LANE, type Store } from '../store/store.ts';
import { flag, tables } from '../store/tables.ts';
import { compressScreen, decodeScreen, encodeScreen, type SavedScreen } from './screen-file.ts';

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

/** The process or the machine has run out of descriptors or memory, which says nothing about the file. */
const SHORTAGES = new Set<string | undefined>(['EMFILE', 'ENFILE', 'ENOMEM']);
const [READ_AGAIN_MS, MOST_READS] = [250, 240];

/** A lane of its own, so that writing a file holds up none of the user's queries. */
const screenLane = (id: string) => `screen ${id}`;
const rowKey = (id: string) => `terminal ${id}`;

const saving = ({ persist, exit, leftBy, ...fields }: TerminalRecord) =>
  tables.replaceInto('terminals').values({
    ...fields,
    persist: flag(persist),
    leftBy: JSON.stringify(leftBy),
    exit: exit ? JSON.stringify(exit) : null,
  });

async function replaceFile(file: string, content: Uint8Array[]): Promise<void> {
  try {
    await writeFile(`${file}.new`, content, { mode: 0o600 });
    await rename(`${file}.new`, file);
  } catch (cause) {
    await rm(`${file}.new`).catch(() => {});
    throw new SandtermError('STORAGE_FAILED', `The server could not save a screen: ${(cause as Error).message}.`, {
      cause,
    });
  }
}

/** A screen that is taken for lost is soon saved over, so a shortage is waited out. */
async function readPatiently(file: string): Promise<Buffer> {
  for (let reads = 1; ; reads++) {
    try {
      return await readFile(file);
    } catch (error) {
      if (reads === MOST_READS || !SHORTAGES.has((error as NodeJS.ErrnoException).code)) throw error;
      await sleep(READ_AGAIN_MS);
    }
  }
}

export class TerminalStore {
  private readonly screens: string;
  /** One at a time, so that the thread pool stays free for reads. */
  private readonly compressions = new SerialQueue();
  /** Those that the disk has not taken yet. */
  private readonly unsavedScreens = new Map<string, { screen: SavedScreen; holding: Holding }>();

  constructor(
    private readonly store: Store,
    dataDir: string,
    private readonly memory: MemoryBudget,
  ) {
    this.screens = join(dataDir, 'screens');
    mkdirSync(this.screens, { recursive: true, mode: 0o700 });
  }

  async all(): Promise<TerminalRecord[]> {
    const query = tables.selectFrom('terminals').selectAll().orderBy('createdAt').orderBy('id');
    return (await this.store.turn(SERVER_LANE, (db) => db.readAll(query))).map((row) => ({
      ...row,
      persist: row.persist === 1,
      leftBy: JSON.parse(row.leftBy),
      exit: row.exit ? JSON.parse(row.exit) : undefined,
    }));
  }

  rename(record: TerminalRecord, name: string | null): Promise<void> {
    return this.store.turn(record.userId, async (db) => {
      await db.write(saving({ ...record, name }));
      record.name = name;
    });
  }

  /** Of one user. All or none. */
  reorder(records: TerminalRecord[]): Promise<void> {
    return this.store.turn(records[0]?.userId ?? SERVER_LANE, async (db) => {
      await db.write(...records.map((record, position) => saving({ ...record, position })));
      for (const [position, record] of records.entries()) record.position = position;
    });
  }

  /** Resolves once the disk has taken it or refused it, so that terminals keep working on a full disk. */
  async trySave(record: TerminalRecord): Promise<void> {
    await this.store.owe(record.userId, (db) => db.write(saving(record)), rowKey(record.id));
  }

  async delete({ id, userId }: TerminalRecord): Promise<void> {
    this.dropUnsaved(id);
    await this.store.owe(screenLane(id), () => rm(join(this.screens, id), { force: true }), id);
    const row = tables.deleteFrom('terminals').where('id', '=', id);
    const shares = tables.deleteFrom('credentials').where('userId', '=', userId).where('terminalId', '=', id);
    await this.store.owe(userId, (db) => db.write(row, shares), rowKey(id));
  }

  owes({ id, userId }: TerminalRecord): boolean {
    return this.store.owes(userId, rowKey(id)) || this.store.owes(screenLane(id));
  }

  /** Resolves with whether the disk took it. */
  saveScreen({ id, userId }: TerminalRecord, screen: SavedScreen): Promise<boolean> {
    const file = join(this.screens, id);
    const holding = this.unsavedScreens.get(id)?.holding ?? this.memory.hold(userId);
    holding.set(screen.bytes.length);
    this.unsavedScreens.set(id, { screen, holding });
    const write = async () => {
      await replaceFile(file, encodeScreen(screen));
      if (this.unsavedScreens.get(id)?.screen === screen) this.dropUnsaved(id);
    };
    return this.store.owe(screenLane(id), write, id);
  }

  /** For one that will not change for a while. If that fails, it stays as it is. */
  compressScreen(id: string): void {
    const file = join(this.screens, id);
    const compress = async () => {
      const compressed = await compressScreen(await readFile(file));
      if (compressed) await replaceFile(file, [compressed]);
    };
    this.store.turn(screenLane(id), () => this.compressions.add(compress)).catch(() => {});
  }

  async loadScreen(id: string): Promise<SavedScreen | undefined> {
    const read = () => readPatiently(join(this.screens, id)).then(decodeScreen);
    return this.unsavedScreens.get(id)?.screen ?? read().catch(() => undefined);
  }

  private dropUnsaved(id: string): void {
    this.unsavedScreens.get(id)?.holding.set(0);
    this.unsavedScreens.delete(id);
  }
}
