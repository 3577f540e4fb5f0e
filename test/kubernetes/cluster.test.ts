// All that needs the cluster runs from this one file, in turn: one of the tests restarts the API server.
import { afterAll, beforeAll, describe } from 'vitest';
import { conformance } from '../sandbox/conformance.ts';
import { missingCluster, missingImage, openNamespace, recycleVolumes } from '../support/cluster.ts';
import { missingProgram, needing, SANDBOX_IMAGE } from '../support/needs.ts';
import { failures } from './failures.ts';
import { installedChart, SERVER_IMAGE } from './installed-chart.ts';
import { pods } from './pods.ts';

needing(missingCluster)('the kubernetes driver', () => {
  let namespace;
  beforeAll(async () => {
    [namespace] = await Promise.all([openNamespace(), recycleVolumes()]);
  });
  afterAll(() => namespace.close());

  describe('conformance', () => conformance(() => namespace.settings()));
  describe.concurrent('on its own', () => {
    pods(() => namespace);
    failures(() => namespace);
  });
});

needing(missingCluster || missingProgram('helm') || missingImage(SANDBOX_IMAGE) || missingImage(SERVER_IMAGE))(
  'the installed chart',
  installedChart,
);
