// Users' secrets: stored encrypted, and given to nobody but their own programs.
import { EventEmitter } from 'node:events';
import type { DataFolder } from '../data-folder.ts';
import { MAX_SECRET_BYTES, MAX_SECRET_NAME_CHARS, MAX_SECRETS, MAX_SECRETS_BYTES } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { SecretInfo } from '../protocol/settings.ts';
import { Keyring, SEAL_BYTES } from './keyring.ts';
import { type Plumbing, whyReserved } from './secret-names.ts';

interface Row {
  userId: string;
  name: string;
  sealed: Buffer;
  updatedAt: number;
}

const UNREADABLE = {
  code: 'UNREADABLE',
  message: 'The server lacks the key that this was saved with. Ask your admin to restore it, or enter the value again.',
} as const;

const ownerOf = ({ userId, name }: Pick<Row, 'userId' | 'name'>) => JSON.stringify([userId, name]);

/** No message quotes a value, or a name that is not one: a value may have been pasted in its place. */
function checkSecret(name: string, value: string): void {
  if (!/^[A-Za-z_]\w*$/.test(name) || name.length > MAX_SECRET_NAME_CHARS) {
    const rule = `up to ${MAX_SECRET_NAME_CHARS} letters, digits and _, and does not begin with a digit`;
    throw new SandtermError('INVALID_REQUEST', `A secret's name has ${rule}.`);
  }
  if (value.includes('\0') || /\p{Cs}/u.test(value)) {
    throw new SandtermError('INVALID_REQUEST', 'A variable holds text with no NUL character. Encode this as base64.');
  }
  if (Buffer.byteLength(value) > MAX_SECRET_BYTES) {
    throw new SandtermError('TOO_LARGE', `A secret holds at most ${MAX_SECRET_BYTES / 1024} KiB.`);
  }
}

export class Secrets {
  readonly changes = new EventEmitter<{ change: [userId: string] }>();
  private readonly keyring: Keyring;
  private readonly rowsOf;

  constructor(
    private readonly folder: Pick<DataFolder, 'config' | 'db' | 'log' | 'userSettings'>,
    private readonly plumbingOf: (userId: string) => Plumbing,
  ) {
    this.keyring = new Keyring(folder.config, folder.log);
    this.rowsOf = folder.db.prepare<[string], Row>('SELECT * FROM secrets WHERE userId = ? ORDER BY name');
  }

  /** At the start: moves secrets from earlier keys to the present one, and reports those that no key opens. */
  review(): void {
    const { db, log } = this.folder;
    const rows = db.prepare<[], Row>('SELECT * FROM secrets ORDER BY userId, name').all();
    const opened = rows.map((row) => ({ row, ...this.keyring.open(row.sealed, ownerOf(row)) }));
    const lost = opened.filter(({ value }) => value === undefined).map(({ row }) => row);
    for (const userId of new Set(lost.map((row) => row.userId))) {
      const names = lost.filter((row) => row.userId === userId).map(({ name }) => name);
      const message =
        "a user's secrets cannot be read: add the key that they were saved with as a line of keyFile, and restart";
      log.warn({ userId, names, keyFile: this.keyring.file }, message);
    }
    const outdated = opened.filter(({ hasOldKey }) => hasOldKey);
    if (outdated.length === 0) return;
    try {
      db.transaction(() => {
        for (const { row, value = '' } of outdated) this.save(row, value);
      })();
      log.info({ count: outdated.length }, "moved users' secrets to the new key");
    } catch (err) {
      log.warn({ err }, "could not move users' secrets to the new key: keep the old one");
    }
  }

  list(userId: string): SecretInfo[] {
    return this.read(userId).map(({ value: _, ...info }) => info);
  }

  variables(userId: string): Record<string, string> {
    const usable = this.read(userId).filter(({ problem }) => !problem);
    return Object.fromEntries(usable.map(({ name, value = '' }) => [name, value]));
  }

  put(userId: string, name: string, value: string): void {
    checkSecret(name, value);
    const reserved = whyReserved(name, this.plumbingOf(userId));
    if (reserved) throw new SandtermError('INVALID_REQUEST', reserved);
    const others = this.rowsOf.all(userId).filter((row) => row.name !== name);
    const bytes = others.reduce((sum, row) => sum + row.name.length + row.sealed.length - SEAL_BYTES, 0);
    if (others.length >= MAX_SECRETS || bytes + Buffer.byteLength(name + value) > MAX_SECRETS_BYTES) {
      const limit = `${MAX_SECRETS} secrets, of ${MAX_SECRETS_BYTES / 1024} KiB together`;
      throw new SandtermError('LIMIT_REACHED', `You may have ${limit}. Delete one first.`);
    }
    this.change(userId, () => this.save({ userId, name, updatedAt: Date.now() }, value));
  }

  delete(userId: string, name: string): void {
    this.change(userId, () => {
      const { changes } = this.folder.db.prepare('DELETE FROM secrets WHERE userId = ? AND name = ?').run(userId, name);
      if (!changes) throw new SandtermError('NOT_FOUND', 'You have no secret of that name.');
    });
  }

  purge(userId: string): void {
    this.change(userId, () => this.folder.db.prepare('DELETE FROM secrets WHERE userId = ?').run(userId));
  }

  private read(userId: string): (SecretInfo & { value?: string })[] {
    let plumbing: Plumbing | undefined;
    return this.rowsOf.all(userId).map((row) => {
      plumbing ??= this.plumbingOf(userId);
      const { name, updatedAt } = row;
      // The operator may have turned on the gateway or the allow-list since it was saved.
      const message = whyReserved(name, plumbing);
      if (message) return { name, updatedAt, problem: { code: 'RESERVED', message } };
      const opened = this.keyring.open(row.sealed, ownerOf(row));
      return opened ? { name, updatedAt, value: opened.value } : { name, updatedAt, problem: UNREADABLE };
    });
  }

  private save(row: Omit<Row, 'sealed'>, value: string): void {
    const sealed = this.keyring.seal(value, ownerOf(row));
    this.folder.db.prepare('REPLACE INTO secrets VALUES (?, ?, ?, ?)').run(row.userId, row.name, sealed, row.updatedAt);
  }

  private change(userId: string, write: () => void): void {
    this.folder.db.transaction(() => {
      write();
      this.folder.userSettings.noteNewVariables(userId);
    })();
    this.changes.emit('change', userId);
  }
}
