import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Chromium drops its requests whenever the machine gains or loses a Docker network, so this runs after all else. */
const CHANGES_NETWORKS = ['test/compose/*.test.ts'];
/** The longest files, so that none is left running alone. */
const FIRST =
  /test\/(kubernetes\/cluster|browsers\/journeys|supervisor\/faults|chat\/(restarts|conformance)|sandbox\/(containers|docker))\./;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (FIRST.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

/** Upper bounds for a loaded machine. Tests wait for events, so a passing one never gets near them. */
export const PATIENCE = {
  testTimeout: 180_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: 60_000, interval: 25 } },
};

export default defineConfig({
  test: {
    // Most tests wait on an engine or a browser, so more files than cores can run at once.
    // A project that extended this config would take the number as its own, and ignore --maxWorkers.
    maxWorkers: 4,
    globalSetup: 'test/support/network.ts',
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { ...PATIENCE, name: 'main', include: ['test/**/*.test.ts'], exclude: CHANGES_NETWORKS } },
      { test: { ...PATIENCE, name: 'last', include: CHANGES_NETWORKS, sequence: { groupOrder: 1 } } },
    ],
  },
});
