// What a sandbox's claim holds, as its own `du` says. That is for show: only the storage class limits a claim.
import { SandtermError } from '../../../protocol/errors.ts';
import type { DiskMeter } from '../../disk-meter.ts';
import type { Command, PipedProcess, SandboxId } from '../../driver.ts';
import { HOME, WORKSPACE } from '../../environment/image-user.ts';
import { collect } from '../../run.ts';

const COUNT: Command = { argv: ['du', '-skx', WORKSPACE, HOME], hasNoInput: true };

export function podDisk(
  isRunning: (id: SandboxId) => Promise<boolean>,
  spawn: (id: SandboxId, command: Command) => Promise<PipedProcess>,
): DiskMeter {
  return {
    countsInside: true,
    limitOf: ({ kubernetes }) => kubernetes.storageSize,
    async measure({ id }) {
      if (!(await isRunning(id))) return undefined;
      const { stdout } = await spawn(id, COUNT).then(collect);
      const [workspace, home] = [...stdout.matchAll(/^(\d{1,12})\s/gm)].map(([, kib]) => Number(kib) * 1024);
      if (home === undefined) throw new SandtermError('SANDBOX_UNAVAILABLE', 'Its files could not be counted.');
      return { workspace, home };
    },
  };
}
