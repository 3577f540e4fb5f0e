// Saves a program's last output from a slow reader. Two seconds after an exit, Docker drops what is still unread,
// and until it is read no other exec of that container ends. So once the program is gone, the rest is read ahead.
import { once } from 'node:events';
import { Readable } from 'node:stream';
import type { PipedProcess } from './driver.ts';

/** A reader is slow if it holds the program back and takes less than this in one check. */
const SLOW_BYTES = 512 * 1024;
const CHECK_MS = 300;
/** An engine holds about 2 MB for one exec. */
const READ_AHEAD_BYTES = 8 * 1024 * 1024;
/** Gives up after ten seconds, so that it never needs ending. */
const AWAIT_EXIT = `for _ in $(seq 50); do kill -0 "$1" 2>/dev/null || { echo gone; exit; }; sleep 0.2; done; echo alive`;

type Spawn = (argv: string[]) => Promise<PipedProcess>;

/** Its answer is awaited and not its exit, which is among those held up. */
async function isGoneSoon(spawn: Spawn, pid: number): Promise<boolean> {
  const { output, errors, close } = await spawn(['sh', '-c', AWAIT_EXIT, 'sh', `${pid}`]);
  errors.resume();
  const [answer] = await Promise.race([once(output, 'data'), once(output, 'end')]);
  close();
  return `${answer}`.startsWith('gone');
}

export function keepLastOutput(source: Readable, pid: number, spawn: Spawn): Readable {
  const output = new Readable({ read: () => source.resume() });
  let allowance = 0;
  let movedBytes = 0;
  let isChecking = false;

  async function check(): Promise<void> {
    const isSlow = source.isPaused() && movedBytes < SLOW_BYTES;
    // A sandbox that cannot be asked has stopped, or has no process to spare.
    if (isSlow && (await isGoneSoon(spawn, pid).catch(() => true))) {
      allowance = READ_AHEAD_BYTES;
      source.resume();
    }
    isChecking = false;
    if (source.isPaused()) checkLater();
  }

  function checkLater(): void {
    if (isChecking || allowance || source.readableEnded) return;
    isChecking = true;
    movedBytes = 0;
    setTimeout(check, CHECK_MS).unref();
  }

  output.on('close', () => source.resume());
  source.on('end', () => output.push(null));
  source.resume().on('data', (bytes: Buffer) => {
    movedBytes += bytes.length;
    if (output.destroyed || output.push(bytes) || output.readableLength < allowance) return;
    source.pause();
    checkLater();
  });
  return output.pause();
}
