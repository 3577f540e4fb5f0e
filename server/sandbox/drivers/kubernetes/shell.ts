// One exec in a Pod: a shell that waits to be told what to run. The client's own Exec has no backpressure.
import { Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { V1Status } from '@kubernetes/client-node';
import WebSocket from 'ws';
import { SandtermError } from '../../../protocol/errors.ts';
import type { Size } from '../../../protocol/terminal.ts';
import type { Command, PipedProcess, Pty } from '../../driver.ts';
import { type Cluster, REQUEST_TIMEOUT_MS, refusal } from './cluster.ts';
import { CONTAINER, VARIABLES_FILE } from './manifests.ts';

export interface ShellOptions {
  /** See exec.ts for what each can and cannot do. */
  protocol: 'v4' | 'v5';
  tty?: boolean;
}

export interface Shell extends Pty, PipedProcess {
  /** Replaces the shell. Call it once, before any input. */
  run(command: Command): void;
}

/** The first byte of each message. */
const [STDIN, STDOUT, STDERR, STATUS, RESIZE, CLOSE] = [0, 1, 2, 3, 4, 255];
const MAX_COMPLAINT_CHARS = 500;
/** Load balancers drop a connection that is silent for a minute. */
const PING_MS = 25_000;
const READY = 6;

// An exec has no environment of its own, and its arguments are in its URL, which audit logs keep. So the real
// command comes as the first line of input. A terminal would echo that line and cut it short, unless it is raw.
const READ_COMMAND = "sandterm_nl='\n'; IFS= read -r line";
const BOOT = `printf '\\${READY}'; ${READ_COMMAND} && eval "$line"`;
const BOOT_IN_TERMINAL = `modes=$(stty -g) && stty raw -echo && printf '\\${READY}' && ${READ_COMMAND} && stty "$modes" && eval "$line"`;

/** A Pod of an earlier release has no such file. */
const READ_VARIABLES = `[ ! -r ${VARIABLES_FILE} ] || while IFS= read -r line; do export "$line"; done <${VARIABLES_FILE}`;

function commandLine({ argv, env = {} }: Command): string {
  const quoted = (word: string) => `'${word.replaceAll("'", `'\\''`).replaceAll('\n', `'"$sandterm_nl"'`)}'`;
  const exports = Object.entries(env).map(([name, value]) => `export ${quoted(`${name}=${value}`)}; `);
  return `set -- ${argv.map(quoted).join(' ')}; ${READ_VARIABLES}; ${exports.join('')}exec "$@"\n`;
}

function statusIn(message: Buffer): V1Status {
  try {
    return JSON.parse(`${message.subarray(1)}`);
  } catch {
    return {};
  }
}

function exitCodeOf({ status, details }: V1Status): number | null {
  const code = details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message;
  return status === 'Success' ? 0 : code ? Number(code) : null;
}

async function dial({ config, server, namespace }: Cluster, pod: string, { protocol, tty }: ShellOptions) {
  const query = new URLSearchParams({ container: CONTAINER, stdin: 'true', stdout: 'true' });
  query.set(tty ? 'tty' : 'stderr', 'true');
  for (const word of ['sh', '-c', tty ? BOOT_IN_TERMINAL : BOOT]) query.append('command', word);
  const options = { handshakeTimeout: REQUEST_TIMEOUT_MS, perMessageDeflate: false };
  await config.applyToHTTPSOptions(options);
  const url = `${server}/api/v1/namespaces/${namespace}/pods/${pod}/exec?${query}`;
  return new WebSocket(url, `${protocol}.channel.k8s.io`, options);
}

/** Resolves once the shell waits for its command. */
function awaitReady(socket: WebSocket): Promise<void> {
  return new Promise<void>((resolve, reject) => {
    let said = '';
    const giveUp = () => {
      const problem = `The sandbox could not start a process: ${said.trim() || 'it gave no reason'}`;
      reject(new SandtermError('SANDBOX_UNAVAILABLE', problem));
    };
    const timer = setTimeout(giveUp, 4 * REQUEST_TIMEOUT_MS).unref();
    const onMessage = (message: Buffer) => {
      if (message[0] === STDOUT && message.at(-1) === READY) {
        clearTimeout(timer);
        socket.off('message', onMessage);
        resolve();
      } else if (said.length < MAX_COMPLAINT_CHARS) {
        said += message[0] === STATUS ? (statusIn(message).message ?? '') : message.subarray(1, MAX_COMPLAINT_CHARS);
      }
    };
    socket.on('message', onMessage).on('close', giveUp).on('error', reject);
    socket.on('unexpected-response', (_, response) => {
      text(response).then((body) => reject(refusal(response.statusCode ?? 0, body)), reject);
    });
  });
}

export async function openShell(cluster: Cluster, pod: string, options: ShellOptions): Promise<Shell> {
  const socket = await dial(cluster, pod, options);
  await awaitReady(socket).catch((error) => {
    socket.terminate();
    throw error;
  });

  // A write that fails means that the process is gone, which `exited` reports.
  const send = (stream: number, bytes: Buffer, done?: () => void) =>
    socket.send(Buffer.concat([Buffer.of(stream), bytes]), () => done?.());
  const input = new Writable({
    write: (bytes, _encoding, done) => send(STDIN, bytes, done),
    final: (done) => (options.protocol === 'v5' ? send(CLOSE, Buffer.of(STDIN), done) : done()),
  });
  const resize = ({ cols, rows }: Size) => send(RESIZE, Buffer.from(JSON.stringify({ Width: cols, Height: rows })));
  const read = () => socket.resume();
  const [output, errors] = [new Readable({ read }), new Readable({ read })];

  let code: number | null = null;
  let heardAt = Date.now();
  socket.on('message', (message: Buffer) => {
    const [stream, bytes] = [message[0], message.subarray(1)];
    if (!bytes.length) return;
    heardAt = Date.now();
    if (stream === STATUS) code = exitCodeOf(statusIn(message));
    else if (stream === STDOUT || stream === STDERR)
      (stream === STDOUT ? output : errors).push(bytes) || socket.pause();
  });
  // Never while output is on its way: a ping that finds the far end closed makes it drop what it has not sent.
  const pings = setInterval(() => socket.isPaused || Date.now() - heardAt < PING_MS || socket.ping(), PING_MS).unref();
  const exited = new Promise<number | null>((resolve) => {
    socket.on('close', () => {
      clearInterval(pings);
      output.push(null);
      errors.push(null);
      resolve(code);
    });
  });

  const run = (command: Command) => void input.write(commandLine(command));
  return { input, output, errors, exited, resize, run, close: () => socket.terminate() };
}
