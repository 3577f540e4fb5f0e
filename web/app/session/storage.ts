// What this window keeps of one user's, such as drafts. It outlives a reload and an expired sign-in, but not a sign-out.
import { effect, type Signal, signal } from '@preact/signals';
import type { Me } from '../../client/protocol.ts';

const PREFIX = `sandterm:${location.pathname}:user:`;
const prefixOf = ({ id }: Me) => `${PREFIX}${id}:`;
/** Whose entries this window holds. Work of an earlier user's that ends late can then write nothing. */
let holder: string | undefined;

class UserStorage {
  constructor(private readonly me: Me) {}

  get<T>(name: string): T | undefined {
    const saved = sessionStorage.getItem(prefixOf(this.me) + name);
    return saved === null ? undefined : JSON.parse(saved);
  }

  /** Undefined deletes. Returns false if the value is not kept: the browser gives a window about five million characters. */
  set(name: string, value: unknown): boolean {
    if (holder !== this.me.id) return false;
    const key = prefixOf(this.me) + name;
    sessionStorage.removeItem(key);
    try {
      if (value !== undefined) sessionStorage.setItem(key, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  }

  /** Saved whenever it changes. */
  signal<T>(name: string, initial: T): Signal<T> {
    const value = signal(this.get<T>(name) ?? initial);
    effect(() => void this.set(name, value.value));
    return value;
  }
}

export const storageOf = (me: Me): UserStorage => new UserStorage(me);

/** Erases the entries of everyone but `me`. */
export function handStorageTo(me: Me | undefined): void {
  holder = me?.id;
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(PREFIX) && !(me && key.startsWith(prefixOf(me)))) sessionStorage.removeItem(key);
  }
}
