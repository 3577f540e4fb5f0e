// node-pty as a Pty, with backpressure both ways and no lost last output. All access to its private fields is here.
import { readSync, writeSync } from 'node:fs';
import { Readable, Writable } from 'node:stream';
import type { ReadStream } from 'node:tty';
import { type IPty, spawn } from 'node-pty';
import type { Environment } from '../../config/schema.ts';
import type { Size } from '../../protocol/terminal.ts';
import type { Pty } from '../driver.ts';

/** A full PTY gives no event when it has room again, so writes poll: at once, then ever more slowly. */
const MAX_WRITE_RETRY_MS = 50;
const READ_BYTES = 64 * 1024;
/** More than a PTY can hold, so that a surviving child that keeps writing cannot hold up the server. */
const MAX_DRAIN_READS = 256;

type UnixPty = IPty & { fd: number; _socket: ReadStream };

/** node-pty destroys its socket 200 ms after the exit, read or not, and libuv may report the end early. */
function drainBeforeClosing({ _socket: socket, fd }: UnixPty, push: (bytes: Buffer) => void): void {
  const destroy = socket.destroy.bind(socket);
  socket.destroy = (error) => {
    if (socket.destroyed) return socket;
    while (socket.readableLength) socket.read();
    try {
      for (let reads = 0; reads < MAX_DRAIN_READS; reads++) {
        const buffer = Buffer.allocUnsafe(READ_BYTES);
        const length = readSync(fd, buffer);
        if (length === 0) break;
        push(Buffer.from(buffer.subarray(0, length)));
      }
    } catch {
      // EIO or EAGAIN: nothing is left.
    }
    return destroy(error);
  };
}

/** node-pty's own write queue has no bound, and spins while the PTY is full. */
function unixInput({ _socket: socket, fd }: UnixPty): Writable {
  const write = (bytes: Buffer, done: () => void, waitMs: number): void => {
    // Once closed, the descriptor may already belong to something else.
    if (socket.destroyed) return done();
    let written = 0;
    try {
      written = writeSync(fd, bytes);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') return done();
    }
    if (written === bytes.length) done();
    else if (written > 0) setImmediate(write, bytes.subarray(written), done, 1);
    else setTimeout(write, waitMs, bytes, done, Math.min(waitMs * 2, MAX_WRITE_RETRY_MS));
  };
  return new Writable({ write: (bytes, _encoding, done) => write(bytes, done, 1) });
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
    input: unix ? unixInput(unix) : windowsInput(pty),
    output,
    exited,
    signal,
    resize: ({ cols, rows }) => void (running && !unix?._socket.destroyed && pty.resize(cols, rows)),
    close: () => signal('SIGKILL'),
  };
}
