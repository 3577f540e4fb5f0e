// Users' secrets: stored encrypted, and given to nobody but their own programs.

import { EventEmitter } from 'node:events';
import type { DataFolder } from '../data-folder.ts';
import { MAX_SECRET_BYTES, MAX_SECRET_NAME_CHARS, MAX_SECRETS, MAX_SECRETS_BYTES } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { SecretInfo } from '../protocol/settings.ts';
import { type Query, SERVER_LANE } from '../store/store.ts';
import { type Tables, tables } from '../store/tables.ts';
import { UserRows } from '../store/user-rows.ts';
import { Keyring, SEAL_BYTES } from './keyring.ts';
import { type Plumbing, whyReserved } from './secret-names.ts';

type Row = Tables['secrets'];
type Folder = Pick<DataFolder, 'config' | 'store' | 'log' | 'userSettings'>;

const UNREADABLE = {
  code: 'UNREADABLE',
  message: 'The server lacks the key that this was saved with. Ask your admin to restore it, or enter the value again.',
} as const;

const ownerOf = ({ userId, name }: Pick<Row, 'userId' | 'name'>) => JSON.stringify([userId, name]);
const byName = (a: Row, b: Row) => (a.name < b.name ? -1 : 1);
const deleting = (userId: string) => tables.deleteFrom('secrets').where('userId', '=', userId);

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

  private constructor(
    private readonly folder: Folder,
    private readonly rows: UserRows<'secrets'>,
    private readonly plumbingOf: (userId: string) => Plumbing,
  ) {
    this.keyring = new Keyring(folder.config, folder.log);
  }

  static async load(folder: Folder, plumbingOf: (userId: string) => Plumbing): Promise<Secrets> {
    const secrets = new Secrets(folder, await UserRows.load(folder.store, 'secrets'), plumbingOf);
    await secrets.review();
    return secrets;
  }

  /** Moves secrets from earlier keys to the present one, and reports those that no key opens. */
  private async review(): Promise<void> {
    const { store, log } = this.folder;
    const opened = this.rows.all.sort(byName).map((row) => ({ row, ...this.open(row) }));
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
      await store.write(SERVER_LANE, ...outdated.map(({ row, value = '' }) => this.saving(row, value)));
      await store.reread();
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

  async put(userId: string, name: string, value: string): Promise<void> {
    checkSecret(name, value);
    const reserved = whyReserved(name, this.plumbingOf(userId));
    if (reserved) throw new SandtermError('INVALID_REQUEST', reserved);
    await this.change(userId, () => {
      const others = this.rows.of(userId).filter((row) => row.name !== name);
      const bytes = others.reduce((sum, row) => sum + row.name.length + row.sealed.length - SEAL_BYTES, 0);
      if (others.length >= MAX_SECRETS || bytes + Buffer.byteLength(name + value) > MAX_SECRETS_BYTES) {
        const limit = `${MAX_SECRETS} secrets, of ${MAX_SECRETS_BYTES / 1024} KiB together`;
        throw new SandtermError('LIMIT_REACHED', `You may have ${limit}. Delete one first.`);
      }
      return this.saving({ userId, name, updatedAt: Date.now() }, value);
    });
  }

  delete(userId: string, name: string): Promise<void> {
    return this.change(userId, () => {
      if (this.rows.of(userId).some((row) => row.name === name)) return deleting(userId).where('name', '=', name);
      throw new SandtermError('NOT_FOUND', 'You have no secret of that name.');
    });
  }

  purge(userId: string): Promise<void> {
    return this.change(userId, () => deleting(userId));
  }

  private read(userId: string): (SecretInfo & { value?: string })[] {
    let plumbing: Plumbing | undefined;
    return this.rows
      .of(userId)
      .toSorted(byName)
      .map((row) => {
        plumbing ??= this.plumbingOf(userId);
        const { name, updatedAt } = row;
        // The operator may have turned on the gateway or the allow-list since it was saved.
        const message = whyReserved(name, plumbing);
        if (message) return { name, updatedAt, problem: { code: 'RESERVED', message } };
        const opened = this.open(row);
        return opened ? { name, updatedAt, value: opened.value } : { name, updatedAt, problem: UNREADABLE };
      });
  }

  private open(row: Row) {
    return this.keyring.open(Buffer.from(row.sealed), ownerOf(row));
  }

  private saving(row: Omit<Row, 'sealed'>, value: string): Query {
    return tables.replaceInto('secrets').values({ ...row, sealed: this.keyring.seal(value, ownerOf(row)) });
  }

  /** `decide` sees all earlier changes. */
  private async change(userId: string, decide: () => Query): Promise<void> {
    const { store, userSettings } = this.folder;
    await store.turn(userId, async (db) => {
      await this.rows.write(db, userId, decide(), userSettings.nextRevision(userId));
      await userSettings.reread(db, userId);
    });
    this.changes.emit('change', userId);
  }
}
