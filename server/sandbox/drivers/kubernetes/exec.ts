// Running a process in a Pod, by whichever exec protocol loses nothing.
//
// Only v5 can end a process's input. But under v5 the API server pings the node, and a ping that comes after the
// exit resets the connection: a slow reader loses megabytes and is still told "exit code 0"
// (https://github.com/kubernetes/kubernetes/issues/60140). v4 passes through to the node, with no pings.
import { randomUUID } from 'node:crypto';
import type { Size } from '../../../protocol/terminal.ts';
import type { Command, PipedProcess, Pty } from '../../driver.ts';
import type { Cluster } from './cluster.ts';
import { openShell } from './shell.ts';

/** Either side may come first. Each open waits for the other, so the name is free to go afterwards. */
const MEET = 'mkfifo "$0" 2>/dev/null; [ -p "$0" ]';
const READ_FROM_FIFO = `${MEET} && exec <"$0" && rm "$0" && exec "$@"`;
/** containerd cuts off the input of a process that closes its output, so that stays open, as 3. */
const WRITE_TO_FIFO = `${MEET} && exec cat 3>&1 >"$0"`;
const READ_NOTHING = 'exec "$@" </dev/null';

export async function openPty(cluster: Cluster, pod: string, command: Command, size: Size): Promise<Pty> {
  const shell = await openShell(cluster, pod, { protocol: 'v4', tty: true });
  shell.resize(size);
  shell.run(command);
  return shell;
}

export async function spawn(cluster: Cluster, pod: string, command: Command): Promise<PipedProcess> {
  if (!command.hasNoInput && !command.hasEndlessInput) return spawnWithInput(cluster, pod, command);
  const shell = await openShell(cluster, pod, { protocol: 'v4' });
  shell.run(command.hasNoInput ? { ...command, argv: ['sh', '-c', READ_NOTHING, 'sh', ...command.argv] } : command);
  return shell;
}

/** The process runs under v4, and a second exec feeds its input under v5. */
async function spawnWithInput(cluster: Cluster, pod: string, { argv, env }: Command): Promise<PipedProcess> {
  const opening = [openShell(cluster, pod, { protocol: 'v4' }), openShell(cluster, pod, { protocol: 'v5' })] as const;
  const [shell, feeder] = await Promise.all(opening).catch((error) => {
    for (const each of opening) each.then(({ close }) => close()).catch(() => {});
    throw error;
  });
  const fifo = `/dev/shm/sandterm-${randomUUID()}`;
  shell.run({ argv: ['sh', '-c', READ_FROM_FIFO, fifo, ...argv], env });
  feeder.run({ argv: ['sh', '-c', WRITE_TO_FIFO, fifo] });
  feeder.output.resume();
  feeder.errors.resume();
  void shell.exited.then(feeder.close);
  // Input that was cut short must not pass for input that ended.
  void feeder.exited.then((code) => code === null && shell.close());
  return { ...shell, input: feeder.input };
}
