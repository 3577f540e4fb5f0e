// All that needs the cluster runs from this one file, in turn: one of the tests restarts the API server.
import { afterAll, beforeAll, describe } from 'vitest';
import { conformance } from '../sandbox/conformance.ts';
import { missingCluster, openNamespace } from '../support/cluster.ts';
import { needing } from '../support/needs.ts';

needing(missingCluster)('kubernetes', () => {
  let namespace;
  beforeAll(async () => {
    namespace = await openNamespace();
  });
  afterAll(() => namespace.close());

  describe('conformance', () => conformance(() => namespace.settings()));
});
