// The way to a Pod's supervisor. Its runtime comes from an init container, or else from the sandbox's own Node.js.
import type { V1Pod } from '@kubernetes/client-node';
import type { Command, PipedProcess, SandboxId } from '../../driver.ts';
import { keepTail } from '../../run.ts';
import { loadScript } from '../../scripts.ts';
import { NoSupervisor, type SupervisorDoor } from '../../supervisor/door.ts';
import { pipeDoor, RUNTIME_MOUNT } from '../../supervisor/pipe.ts';
import { packSource, readSource } from '../../supervisor/source.ts';
import { hasRuntime, RUNTIME_PROBLEM } from './manifests.ts';
import { causeOfEnd, gistOf } from './pod-status.ts';

const INSTALL = ['sh', '-c', loadScript(import.meta.url, 'install.sh'), 'sh', RUNTIME_MOUNT];
const ADVICE = "Set sandbox.supervisorImage to the server's image, where the cluster can pull it.";

async function installOwnNode(exec: PipedProcess, problem: string): Promise<void> {
  const said = keepTail(exec.errors);
  exec.output.resume();
  packSource(readSource(), '.').pipe(exec.input);
  const code = await exec.exited;
  if (code === null) throw new Error('The connection to the sandbox was lost.');
  if (code === 0) return;
  const own = `The sandbox's own Node.js cannot be used: ${gistOf(said() || `exit code ${code}`)}`;
  throw new NoSupervisor(`${problem} ${own} ${ADVICE}`, 'none');
}

export function podDoor(
  instanceId: string,
  readPod: (id: SandboxId) => Promise<V1Pod | undefined>,
  spawn: (id: SandboxId, command: Command) => Promise<PipedProcess>,
): SupervisorDoor {
  const pipe = pipeDoor(instanceId, spawn);
  return {
    ...pipe,
    async open(id, signal) {
      const pod = await readPod(id);
      if (!pod) throw causeOfEnd();
      if (!hasRuntime(pod)) {
        throw new NoSupervisor('The Pod was started without one. The next Pod gets one.', 'restart');
      }
      const problem = pod.metadata?.annotations?.[RUNTIME_PROBLEM];
      if (problem) await installOwnNode(await spawn(id, { argv: INSTALL }), problem);
      return pipe.open(id, signal);
    },
  };
}
