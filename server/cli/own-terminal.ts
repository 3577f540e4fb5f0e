// Tells the SIGHUP of a terminal that has closed from one that someone sent.
import { closeSync, openSync } from 'node:fs';
import { isatty } from 'node:tty';

/** A terminal that hangs up stops being one. When only its shell has gone, it is this process's no longer. */
function hasTerminal(): boolean {
  try {
    closeSync(openSync('/dev/tty', 'r'));
    return [0, 1, 2].some(isatty);
  } catch {
    return false;
  }
}

/** Returns the way to ask whether the terminal that this process has now has gone. Windows sends no other SIGHUP. */
export function watchOwnTerminal(): () => boolean {
  const hadTerminal = hasTerminal();
  return () => process.platform === 'win32' || (hadTerminal && !hasTerminal());
}
