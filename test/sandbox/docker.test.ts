import { withBusybox } from '../support/busybox.ts';
import { withDocker } from '../support/needs.ts';
import { conformance } from './conformance.ts';

withDocker('docker, through docker exec', () => conformance(() => ({ driver: 'docker' })));

withBusybox('docker, through the API, on busybox', (image) =>
  conformance(() => ({ driver: 'docker', image, docker: { exec: 'api' } })),
);
