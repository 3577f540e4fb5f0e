import { execFileSync } from 'node:child_process';
import { beforeAll, describe } from 'vitest';
import { docker, missingEngine, missingProgram, needing, withDocker } from '../support/needs.ts';
import { transfers } from './transfers.ts';

describe('files on local', () => transfers({ driver: 'local' }));

withDocker('files on docker', () => transfers({ driver: 'docker' }));

needing(missingEngine || missingProgram('busybox'))('files on busybox', () => {
  const image = 'sandterm-test-files-busybox';
  beforeAll(() => {
    const script = `root=$(mktemp -d); chmod 755 $root; mkdir -m 1777 $root/tmp; mkdir $root/bin; cp $(command -v busybox) $root/bin
      for name in $(busybox --list | grep -vx busybox); do ln -s busybox $root/bin/$name; done
      tar -C $root -c . | docker import - ${image}; rm -r $root`;
    execFileSync('sh', ['-c', script]);
    return () => docker('rmi', image);
  });
  transfers({ driver: 'docker', image });
});
