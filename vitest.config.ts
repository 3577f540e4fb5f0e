import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Chromium drops its requests whenever the machine gains or loses a Docker network, so this runs after all else. */
const CHANGES_NETWORKS = ['test/compose/*.test.ts'];
/** The longest files, so that none is left running alone. */
const FIRST = /test\/(kubernetes\/cluster|browsers\/journeys|chat\/recovery|sandbox\/(containers|docker))\./;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (FIRST.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // Upper bounds for a loaded machine. Tests wait for events, so a passing one never gets near them.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    // Most tests wait on an engine or a browser, so more files than cores can run at once.
    maxWorkers: 4,
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        extends: true,
        test: {
          name: 'main',
          globalSetup: 'test/support/network.ts',
          include: ['test/**/*.test.ts'],
          exclude: CHANGES_NETWORKS,
        },
      },
      { extends: true, test: { name: 'last', include: CHANGES_NETWORKS, sequence: { groupOrder: 1 } } },
    ],
  },
});
