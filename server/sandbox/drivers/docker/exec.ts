// Running a process in a container: through the engine's API, or through node-pty and `docker exec -it`.
import { type Duplex, PassThrough, Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import which from 'which';
import type { Environment } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import type { Size } from '../../../protocol/terminal.ts';
import { SerialQueue } from '../../../queues.ts';
import type { Channel, Command, PipedProcess, Pty } from '../../driver.ts';
import { openHostPty } from '../host-pty.ts';

/** Detaching cannot be turned off, and the default holds back Ctrl-P. Now only Ctrl-^ waits for the next byte. */
const DETACH_KEYS = 'ctrl-^,ctrl-@,ctrl-],ctrl-_,ctrl-@,ctrl-\\,ctrl-],ctrl-_';
/** The docker command misses a resize in its first moments, so an early one is signalled again after these delays. */
const RESIGNAL_AFTER_MS = [100, 400, 1500];
const SETTLED_AFTER_MS = 3000;
/** What the docker command adds to the output of a program that exits before its first resize. */
const RESIZE_COMPLAINT = 'failed to resize tty, using default size';
const COMPLAINS_WITHIN_MS = 10_000;
/** The stream can end just before the engine records the exit code. */
const EXIT_CODE_WAITS_MS = [0, 5, 20, 75, 400, 1500];
/** These would steer the docker command itself, so they go on its command line. Other values stay out of `ps`. */
const STEERS_THE_COMMAND =
  /^(PATH|HOME|TERM|PWD|TZ|(BASH_)?ENV|NODE_OPTIONS|(DOCKER|LD|DYLD|GO|XDG|SSL)\w*|\w+_PROXY)$/i;

async function exitCodeOf(exec: Docker.Exec): Promise<number | null> {
  for (const wait of EXIT_CODE_WAITS_MS) {
    if (wait) await sleep(wait);
    const state = await exec.inspect().catch(() => undefined);
    if (!state?.Running) return state?.ExitCode ?? null;
  }
  return null;
}

async function attach(container: Docker.Container, { argv, env = {}, hasNoInput }: Command, Tty: boolean) {
  const exec = await container.exec({
    Cmd: argv,
    Env: Object.entries(env).map(([name, value]) => `${name}=${value}`),
    Tty,
    DetachKeys: DETACH_KEYS,
    AttachStdin: !hasNoInput,
    AttachStdout: true,
    AttachStderr: true,
  });
  const request = new AbortController();
  const socket: Duplex = await exec
    .start({ hijack: true, stdin: true, Tty, abortSignal: request.signal })
    .catch((error) => {
      // dockerode leaves the connection of a refused start open for ever.
      request.abort();
      throw error;
    });
  socket.on('error', () => {});
  const closed = new Promise<void>((resolve) => socket.on('end', resolve).on('close', resolve));
  let abandoned = false;
  const channel: Omit<Channel, 'output'> = {
    input: new Writable({
      // A write that fails means that the process is gone, which `exited` reports.
      write: (bytes, _encoding, done) => (socket.writable ? void socket.write(bytes, () => done()) : done()),
      final: (done) => (hasNoInput ? done() : void socket.end(() => done())),
    }),
    exited: closed.then(() => {
      socket.destroy();
      return abandoned ? null : exitCodeOf(exec);
    }),
    close() {
      abandoned = true;
      socket.destroy();
    },
  };
  return { exec, socket, closed, channel };
}

export async function spawnThroughApi(container: Docker.Container, command: Command): Promise<PipedProcess> {
  const { socket, closed, channel } = await attach(container, command, false);
  const [output, errors] = [new PassThrough(), new PassThrough()];
  // demuxStream ignores what write() returns.
  const paced = (stream: PassThrough) => {
    stream.on('drain', () => output.writableNeedDrain || errors.writableNeedDrain || socket.resume());
    return { write: (bytes: Buffer) => stream.write(bytes) || socket.pause() } as unknown as Writable;
  };
  container.modem.demuxStream(socket, paced(output), paced(errors));
  void closed.then(() => [output.end(), errors.end()]);
  return { ...channel, output, errors };
}

export async function openPtyThroughApi(container: Docker.Container, command: Command): Promise<Pty> {
  const { exec, socket, closed, channel } = await attach(container, command, true);
  const output = new Readable({ read: () => socket.resume() });
  socket.on('data', (bytes) => output.push(bytes) || socket.pause());
  void closed.then(() => output.push(null));

  // One request at a time, so that sizes cannot overtake each other; only the newest waits.
  let wanted: Size | undefined;
  const resizes = new SerialQueue();
  const applyWanted = async () => {
    const size = wanted;
    wanted = undefined;
    if (size && !socket.destroyed) await exec.resize({ w: size.cols, h: size.rows }).catch(() => {});
  };
  const resize = (size: Size) => {
    if (!wanted) void resizes.add(applyWanted);
    wanted = size;
  };
  return { ...channel, output, resize };
}

/** Its line ends in CR LF once the command has restored its terminal, and the kernel may pass that on apart. */
function complaintFilter(): (bytes: Buffer) => Buffer {
  const until = Date.now() + COMPLAINS_WITHIN_MS;
  let isInLine = false;
  return (bytes) => {
    const at = isInLine ? 0 : Date.now() < until ? bytes.indexOf(RESIZE_COMPLAINT) : -1;
    if (at < 0) return bytes;
    const end = bytes.indexOf('\n', at) + 1;
    isInLine = end === 0;
    return Buffer.concat([bytes.subarray(0, at), bytes.subarray(end || bytes.length)]);
  };
}

/** `hostEnv` must already point the docker command at the engine. Never for a command with `hasPrivateEnv`. */
export function openPtyThroughCli(
  container: string,
  { argv, env = {} }: Command,
  size: Size,
  hostEnv: Environment,
): Pty {
  const docker = which.sync('docker', { path: hostEnv.PATH, nothrow: true });
  if (!docker) {
    const problem = "The docker command is not on the server's PATH. Install it, or set sandbox.docker.exec to api.";
    throw new SandtermError('SANDBOX_UNAVAILABLE', problem);
  }
  const cliEnv: Environment = { ...hostEnv, DOCKER_CLI_HINTS: 'false' };
  const flags = ['-it', `--detach-keys=${DETACH_KEYS}`];
  for (const [name, value] of Object.entries(env)) {
    const inline = STEERS_THE_COMMAND.test(name);
    flags.push(inline ? `--env=${name}=${value}` : `--env=${name}`);
    if (!inline) cliEnv[name] = value;
  }
  const startedAt = Date.now();
  const pty = openHostPty([docker, 'exec', ...flags, container, ...argv], size, {
    env: cliEnv,
    filter: complaintFilter(),
  });
  let reminders: NodeJS.Timeout[] = [];
  const resize = (next: Size) => {
    pty.resize(next);
    if (Date.now() - startedAt > SETTLED_AFTER_MS || process.platform === 'win32') return;
    reminders.forEach(clearTimeout);
    reminders = RESIGNAL_AFTER_MS.map((delay) => setTimeout(pty.signal, delay, 'SIGWINCH').unref());
  };
  return { ...pty, resize };
}
