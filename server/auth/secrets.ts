// Random ids and secrets, and the form in which a secret is kept.
import { createHash, randomBytes } from 'node:crypto';

/** Lower-case hex, so it is valid in the name of a container, a volume and a Pod. */
export const newId = (): string => randomBytes(8).toString('hex');

/** Hex too: it needs no escaping, is selected by a double click, and never looks like a flag. */
export const newSecret = (): string => randomBytes(32).toString('hex');

/** Secrets are looked up by this hash alone, so the time of a lookup tells nothing about them. */
export const hashSecret = (secret: string): Buffer => createHash('sha256').update(secret).digest();
