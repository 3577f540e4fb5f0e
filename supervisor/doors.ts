// The ways by which a server reaches the supervisor. Each also makes sure that there is only one supervisor.
import { once } from 'node:events';
import { constants, fstatSync, openSync, readdirSync, rmSync } from 'node:fs';
import { connect, createServer, Socket } from 'node:net';
import { join } from 'node:path';
import type { Transport } from './serve.ts';

type OnLink = (transport: Transport) => void;

/** The kernel drops an abstract socket with its process, and no `rm` can. */
const LOCK = '\0sandterm-supervisor';

/** Opens a file of any kind, only to ask after it. Node.js has no name for this flag. */
const O_PATH = 0o10000000;
const CHECK_SOCKET_MS = 1000;

/** On the server's own machine, the supervisor listens, in the data folder. `onDeleted`: no server can come any more. */
export async function listenOnHost(path: string, onLink: OnLink, onDeleted: () => void): Promise<void> {
  await once(createServer((socket) => onLink({ from: socket, to: socket })).listen(path), 'listening');
  const file = openSync(path, O_PATH);
  const isDeleted = () => fstatSync(file).nlink === 0;
  setInterval(() => isDeleted() && onDeleted(), CHECK_SOCKET_MS);
  process.on('exit', () => {
    if (!isDeleted()) for (const own of [`${path}.pid`, path]) rmSync(own, { force: true });
  });
}

/** The pairs of FIFOs that link.sh has made, and that nobody has taken yet. */
function takePipes(folder: string): Transport[] {
  const names = readdirSync(folder).filter((name) => name.endsWith('.in'));
  return names.map((name) => {
    const path = join(folder, name);
    const input = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    rmSync(path);
    // For reading too, or the open would fail until `cat` has begun its own.
    const output = openSync(path.replace(/in$/, 'out'), constants.O_RDWR);
    return { from: new Socket({ fd: input, writable: false }), to: new Socket({ fd: output, readable: false }) };
  });
}

/**
 * In a container, a server knocks with SIGCONT, which also thaws a supervisor that was stopped. The supervisor then
 * dials the server's socket, where that is mounted and works, and otherwise takes the pipe.
 */
export async function answerKnocks(pipeFolder: string, serverSocket: string, onLink: OnLink): Promise<void> {
  await once(createServer((socket) => socket.destroy()).listen(LOCK), 'listening');
  process.on('SIGCONT', () => {
    let pipes: Transport[] = [];
    try {
      pipes = takePipes(pipeFolder);
    } catch {
      // Someone else sent the signal, or the script that sent it has given up.
    }
    if (pipes.length === 0) return;
    const socket = connect(serverSocket, () => {
      for (const pipe of pipes.splice(0)) for (const end of [pipe.from, pipe.to]) end.destroy();
      onLink({ from: socket, to: socket });
    });
    socket.on('error', () => pipes.splice(0).forEach(onLink));
  });
}
