// All that needs the cluster runs from this one file, in turn: one of the tests restarts the API server.
import { afterAll, beforeAll, describe } from 'vitest';
import { conformance } from '../sandbox/conformance.ts';
import { missingCluster, missingImage, openNamespace, recycleVolumes, SERVER_IMAGE } from '../support/cluster.ts';
import { missingProgram, needing, SANDBOX_IMAGE } from '../support/needs.ts';
import { failures } from './failures.ts';
import { installedChart } from './installed-chart.ts';
import { pods } from './pods.ts';
import { remote } from './remote.ts';
import { supervised } from './supervised.ts';

const missing = missingCluster || missingImage(SANDBOX_IMAGE) || missingImage(SERVER_IMAGE);

needing(missing)('the kubernetes driver', () => {
  let namespace;
  beforeAll(async () => {
    [namespace] = await Promise.all([openNamespace(), recycleVolumes()]);
  });
  afterAll(() => namespace.close());

  describe('conformance', () =>
    conformance(() => namespace.settings({ supervisor: true, supervisorImage: SERVER_IMAGE })));
  describe.concurrent('on its own', () => {
    pods(() => namespace);
    supervised(() => namespace);
    remote(() => namespace);
    failures(() => namespace);
  });
});

needing(missing || missingProgram('helm'))('the installed chart', installedChart);
