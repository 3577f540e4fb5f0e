// A small tmpfs as a data folder, which can be filled to the last byte.
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

export const missingRoot = (process.platform !== 'linux' || process.getuid() !== 0) && 'It needs root, on Linux.';

export function mountSmallDisk(folder: string, size: string) {
  const ballast = join(folder, 'ballast');
  let timer: NodeJS.Timeout | undefined;
  const takeAllRoom = () => {
    try {
      for (;;) appendFileSync(ballast, Buffer.alloc(1024 * 1024));
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error;
    }
  };
  mkdirSync(folder, { recursive: true });
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${size},mode=700`, 'tmpfs', folder]);
  return {
    /** It stays full, whatever the server deletes. */
    fill() {
      takeAllRoom();
      timer = setInterval(takeAllRoom, 100);
    },
    free() {
      clearInterval(timer);
      rmSync(ballast, { force: true });
    },
    unmount() {
      clearInterval(timer);
      execFileSync('umount', ['--lazy', folder]);
    },
  };
}
