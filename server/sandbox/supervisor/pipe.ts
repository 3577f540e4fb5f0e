// The link that works in every container: one exec, joined to the supervisor by two FIFOs.
import { once } from 'node:events';
import type { Command, PipedProcess, SandboxId } from '../driver.ts';
import { collect, keepTail } from '../run.ts';
import { loadScript } from '../scripts.ts';
import { unlessAborted } from '../waits.ts';
import { markerPrefix, NODE_ENV, NODE_FLAGS, NoSupervisor, type SupervisorDoor, type Transport } from './door.ts';

/** Where a container has the folder that supervisor/install.ts has filled. */
export const RUNTIME_MOUNT = '/.sandterm';
/** Where a container may have a folder of the server's, with a socket in it. */
export const SOCKET_MOUNT = '/.sandterm-link';
export const SOCKET_NAME = 'socket';
/** People empty /tmp. Every container has /dev/shm. */
const PIPE_FOLDER = '/dev/shm/.sandterm';
const NONE_RUNS = 3;
/** What link.sh says before the supervisor speaks. */
const JOINED = '+';
const SCRIPT = ['sh', '-c', loadScript(import.meta.url, 'link.sh'), 'sh'];

const inRuntime = (name: string) => `${RUNTIME_MOUNT}/runtime/${name}`;

function startCommand(marker: string): string[] {
  const variables = Object.entries(NODE_ENV).map(([name, value]) => `${name}=${value}`);
  const node = [inRuntime('loader'), '--library-path', inRuntime('lib'), inRuntime('js'), ...NODE_FLAGS];
  return [
    ...variables,
    ...node,
    inRuntime('supervisor/main.js'),
    marker,
    PIPE_FOLDER,
    `${SOCKET_MOUNT}/${SOCKET_NAME}`,
  ];
}

/** Resolves once the supervisor speaks through it. If it takes the server's socket instead, this waits for `signal`. */
async function openPipe(exec: PipedProcess, signal: AbortSignal): Promise<Transport> {
  const said = keepTail(exec.errors);
  const close = () => {
    exec.close();
    exec.output.resume();
  };
  try {
    const { input, output, exited } = exec;
    await once(output, 'readable', { signal });
    const first = `${output.read(1) ?? ''}`;
    if (first === JOINED && !output.readableLength) await Promise.race([once(output, 'readable', { signal }), exited]);
    if (first === JOINED && output.readableLength) return { input, output, close };
    const engineSaid = first === JOINED ? '' : first + (output.read() ?? '');
    const code = await unlessAborted(exited, signal);
    const why = (said() || engineSaid).trim().slice(-500) || `exit code ${code}`;
    if (code === NONE_RUNS) throw new NoSupervisor(`It could not start: ${why}`, 'retry');
    if (code === 0 && !signal.aborted) await once(signal, 'abort');
    throw new Error(why);
  } catch (error) {
    close();
    throw error;
  }
}

export function pipeDoor(
  instanceId: string,
  spawn: (id: SandboxId, command: Command) => Promise<PipedProcess>,
): SupervisorDoor {
  return {
    async open(id, signal) {
      signal.throwIfAborted();
      const argv = [...SCRIPT, PIPE_FOLDER, ...startCommand(markerPrefix(instanceId, id))];
      return openPipe(await spawn(id, { argv, hasEndlessInput: true }), signal);
    },
    async signal(id, name) {
      await spawn(id, { argv: [...SCRIPT, name], hasNoInput: true }).then(collect);
    },
  };
}
