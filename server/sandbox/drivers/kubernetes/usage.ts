// What a sandbox uses, from its own cgroup, so that the cluster needs no metrics server.
import { SandtermError } from '../../../protocol/errors.ts';
import type { Command, Usage } from '../../driver.ts';

const CGROUP_V2 = 'cpu.stat memory.current memory.stat';
const CGROUP_V1 = 'cpuacct/cpuacct.usage memory/memory.usage_in_bytes memory/memory.stat';

/** Prints each line of the files that exist, after the file's name and a colon. */
export const READ_USAGE: Command = {
  argv: ['sh', '-c', `cd /sys/fs/cgroup && grep -s '' ${CGROUP_V2} ${CGROUP_V1}`],
  hasNoInput: true,
};

export function parseUsage(lines: string): Usage {
  const numberAfter = (label: string) => Number(new RegExp(`(?:${label})(\\d+)$`, 'm').exec(lines)?.[1]);
  const cpuSeconds = numberAfter(':usage_usec ') / 1e6 || numberAfter('cpuacct.usage:') / 1e9;
  // As in `kubectl top`, reclaimable cache does not count.
  const memoryBytes = numberAfter('memory.current:|usage_in_bytes:') - (numberAfter(':inactive_file ') || 0);
  if (Number.isNaN(cpuSeconds + memoryBytes)) {
    throw new SandtermError('SANDBOX_UNAVAILABLE', "The sandbox's runtime does not show what it uses.");
  }
  return { cpuSeconds, memoryBytes };
}
