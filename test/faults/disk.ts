// A small tmpfs as a data folder, which can be filled to the last byte.
import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

export const missingRoot = (process.platform !== 'linux' || process.getuid() !== 0) && 'It needs root, on Linux.';

export function mountSmallDisk(folder: string, size: string) {
  const ballast = join(folder, 'ballast');
  const takeAllRoom = () => {
    try {
      for (;;) appendFileSync(join(ballast, 'zeros'), Buffer.alloc(1024 * 1024));
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error;
    }
  };
  mkdirSync(folder, { recursive: true });
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${size},mode=700`, 'tmpfs', folder]);
  return {
    /** It stays full whatever the server deletes, because each file gets a second link. */
    fill() {
      const entries = readdirSync(folder).map((name) => join(folder, name));
      mkdirSync(ballast);
      // A file that goes meanwhile needs no link.
      spawnSync('cp', ['--archive', '--link', ...entries, ballast]);
      takeAllRoom();
    },
    free() {
      rmSync(ballast, { recursive: true, force: true });
    },
    unmount() {
      execFileSync('umount', ['--lazy', folder]);
    },
  };
}
