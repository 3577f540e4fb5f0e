// Command lines that wait for their user to confirm them in the page, as in OAuth's device flow.
import { randomInt } from 'node:crypto';
import { SandtermError } from '../protocol/errors.ts';
import type { Login } from '../protocol/remote.ts';
import { hashSecret, newSecret } from './secrets.ts';

const LIFETIME_MS = 10 * 60_000;
/** Anyone may begin one. Past this the oldest goes, so that a flood locks nobody out for long. */
const MAX_WAITING = 10_000;
/** No vowels, so no words, and nothing that looks like a digit. */
const LETTERS = 'BCDFGHJKLMNPQRSTVWXZ';
const CODE_LETTERS = 8;

interface Waiting {
  code: string;
  label: string;
  address: string;
  expiresAt: number;
  /** The credential that it was confirmed with. */
  confirmedBy?: string;
}

const keyOf = (secret: string) => hashSecret(secret).toString('hex');

export class Logins {
  private readonly waiting = new Map<string, Waiting>();

  begin(label: string, address: string): Login {
    for (const [key, { expiresAt }] of this.waiting) {
      if (expiresAt > Date.now() && this.waiting.size < MAX_WAITING) break;
      this.waiting.delete(key);
    }
    const code = Array.from({ length: CODE_LETTERS }, () => LETTERS[randomInt(LETTERS.length)]).join('');
    const secret = newSecret();
    this.waiting.set(keyOf(secret), { code, label, address, expiresAt: Date.now() + LIFETIME_MS });
    return { code: `${code.slice(0, 4)}-${code.slice(4)}`, secret };
  }

  confirm(typed: string, credentialId: string): Waiting {
    const code = typed.toUpperCase().replace(/[\s-]/g, '');
    const login = [...this.waiting.values()].find((each) => each.code === code && each.expiresAt > Date.now());
    if (!login || login.confirmedBy) {
      throw new SandtermError(
        'NOT_FOUND',
        'That code is wrong, used or expired. Check it, or run sandterm login again.',
      );
    }
    return Object.assign(login, { confirmedBy: credentialId });
  }

  /** One that was confirmed is given out once. */
  collect(secret: string): Waiting {
    const login = this.waiting.get(keyOf(secret));
    if (!login || login.expiresAt <= Date.now()) {
      throw new SandtermError('NOT_FOUND', 'The code has expired, or the server restarted. Run sandterm login again.');
    }
    if (login.confirmedBy) this.waiting.delete(keyOf(secret));
    return login;
  }
}
