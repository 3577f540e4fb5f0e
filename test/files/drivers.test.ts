import { describe } from 'vitest';
import { withBusybox } from '../support/busybox.ts';
import { withDocker } from '../support/needs.ts';
import { transfers } from './transfers.ts';

describe('files on local', () => transfers({ driver: 'local' }));

withDocker('files on docker', () => transfers({ driver: 'docker' }));

withBusybox('files on busybox', (image) => transfers({ driver: 'docker', image }));
