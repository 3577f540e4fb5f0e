import { execFileSync } from 'node:child_process';
import { beforeAll } from 'vitest';
import { docker, missingEngine, missingProgram, needing, withDocker } from '../support/needs.ts';
import { conformance } from './conformance.ts';

withDocker('docker, through docker exec', () => conformance(() => ({ driver: 'docker' })));

needing(missingEngine || missingProgram('busybox'))('docker, through the API, on busybox', () => {
  const image = 'sandterm-test-busybox';
  beforeAll(() => {
    const script = `root=$(mktemp -d); chmod 755 $root; mkdir -m 1777 $root/tmp; mkdir $root/bin; cp $(command -v busybox) $root/bin
      for name in $(busybox --list | grep -vx busybox); do ln -s busybox $root/bin/$name; done
      tar -C $root -c . | docker import - ${image}; rm -r $root`;
    execFileSync('sh', ['-c', script]);
    return () => docker('rmi', image);
  });
  conformance(() => ({ driver: 'docker', image, docker: { exec: 'api' } }));
});
