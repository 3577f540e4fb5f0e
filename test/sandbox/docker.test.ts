import { withBusybox } from '../support/busybox.ts';
import { withDocker } from '../support/needs.ts';
import { conformance } from './conformance.ts';

withBusybox('docker, with a supervisor, on busybox', (image) => conformance(() => ({ driver: 'docker', image })));

withDocker('docker, through docker exec', () => conformance(() => ({ driver: 'docker', supervisor: false })));

withBusybox('docker, through the API, on busybox', (image) =>
  conformance(() => ({ driver: 'docker', image, supervisor: false, docker: { exec: 'api' } })),
);
