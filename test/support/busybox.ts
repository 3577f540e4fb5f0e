// An image of busybox alone: the least that a sandbox may be.
import { execFileSync } from 'node:child_process';
import { beforeAll } from 'vitest';
import { docker, missingEngine, missingProgram, needing } from './needs.ts';

const IMPORT = `root=$(mktemp -d); chmod 755 $root; mkdir -m 1777 $root/tmp; mkdir $root/bin; cp $(command -v busybox) $root/bin
for name in $(busybox --list | grep -vx busybox); do ln -s busybox $root/bin/$name; done
tar -C $root -c . | docker import - "$0"; rm -r $root`;

/** Use in place of `describe`. The body is given the name of an image that lasts as long as the suite. */
export function withBusybox(name: string, body: (image: string) => void) {
  const image = `sandterm-test-busybox-${process.pid}`;
  needing(missingEngine || missingProgram('busybox'))(name, () => {
    beforeAll(() => {
      execFileSync('sh', ['-c', IMPORT, image]);
      return () => docker('rmi', image);
    });
    body(image);
  });
}
