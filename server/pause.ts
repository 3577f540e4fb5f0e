// Parts the steps of work on a large message, each of which stops the event loop for tens of milliseconds.
import { setTimeout as sleep } from 'node:timers/promises';

export const LARGE_BYTES = 4 * 1024 * 1024;

/** Room for a key and its echo to pass. */
export const letKeysPass = (): Promise<void> => sleep(5);
