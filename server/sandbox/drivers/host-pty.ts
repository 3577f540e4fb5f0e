// node-pty as a Pty, with backpressure both ways and no lost last output. All access to its private fields is here.
import { Readable, Writable } from 'node:stream';
import type { ReadStream } from 'node:tty';
import { type IPty, spawn } from 'node-pty';
import { drainPty, ptyInput } from '../../../supervisor/pty.ts';
import type { Environment } from '../../config/schema.ts';
import type { Size } from '../../protocol/terminal.ts';
import type { Pty } from '../driver.ts';

type UnixPty = IPty & { fd: number; _socket: ReadStream };

/** node-pty destroys its socket 200 ms after the exit, read or not, and libuv may report the end early. */
function drainBeforeClosing({ _socket: socket, fd }: UnixPty, push: (bytes: Buffer) => void): void {
  const destroy = socket.destroy.bind(socket);
  socket.destroy = (error) => {
    if (socket.destroyed) return socket;
    while (socket.readableLength) socket.read();
    drainPty(fd, (bytes) => push(Buffer.from(bytes)));
    return destroy(error);
  };
}

function windowsInput(pty: IPty): Writable {
  return new Writable({
    write(bytes, _encoding, done) {
      pty.write(bytes);
      done();
    },
  });
}

export interface HostPty extends Pty {
  pid: number;
  signal(name: NodeJS.Signals): void;
}

interface HostPtyOptions {
  cwd?: string;
  env: Environment;
  filter?(bytes: Buffer): Buffer;
}

export function openHostPty(
  argv: string[],
  size: Size,
  { filter = (bytes) => bytes, ...options }: HostPtyOptions,
): HostPty {
  const [file = '', ...args] = argv;
  const pty = spawn(file, args, { ...size, ...options, encoding: null });
  const unix = process.platform === 'win32' ? undefined : (pty as UnixPty);
  const output = new Readable({ read: () => pty.resume() });
  let running = true;

  const push = (bytes: Buffer | string) => output.push(typeof bytes === 'string' ? bytes : filter(bytes));
  pty.onData((bytes) => push(bytes) || pty.pause());
  if (unix) drainBeforeClosing(unix, push);
  const exited = new Promise<number>((resolve) => {
    pty.onExit(({ exitCode, signal }) => {
      running = false;
      output.push(null);
      resolve(signal ? 128 + signal : exitCode);
    });
  });
  const signal = (name: NodeJS.Signals) => void (running && pty.kill(unix && name));

  return {
    pid: pty.pid,
    // node-pty's own write queue has no bound, and spins while the PTY is full.
    input: unix ? ptyInput(unix.fd, unix._socket) : windowsInput(pty),
    output,
    exited,
    signal,
    resize: ({ cols, rows }) => void (running && !unix?._socket.destroyed && pty.resize(cols, rows)),
    close: () => signal('SIGKILL'),
  };
}
