// A program on a pseudo-terminal. This uses node-pty's native module alone: its wrapper drops the last output of a
// paused terminal, queues input without bound, and turns IUTF8 off for a reader that wants bytes.
import { readSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Writable } from 'node:stream';
import { ReadStream } from 'node:tty';
import type { Size } from './protocol.ts';

interface Native {
  fork(
    file: string,
    args: string[],
    env: string[],
    cwd: string,
    cols: number,
    rows: number,
    uid: number,
    gid: number,
    isUtf8: boolean,
    helper: string,
    onExit: (code: number, signal: number) => void,
  ): { pid: number; fd: number };
  resize(fd: number, cols: number, rows: number, width: number, height: number): void;
}

export const NATIVE_MODULE = `node-pty/prebuilds/linux-${process.arch}/pty.node`;
export const loadNative = (): Native => createRequire(import.meta.url)(NATIVE_MODULE);

/** A full PTY gives no event when it has room again, so writes poll: at once, then ever more slowly. */
const MAX_WRITE_RETRY_MS = 50;
/** More than a PTY can hold, so that a surviving child that keeps writing cannot hold up everything. */
const MAX_DRAIN_READS = 256;
/** Every terminal reads into this, and is copied out at once. */
const READ_BUFFER = Buffer.allocUnsafeSlow(64 * 1024);

/** The descriptors of open terminals, which every child process would inherit. */
export const openTerminals = new Set<number>();

/** Writes to a PTY with backpressure. `socket` reads from the same descriptor, and closes it. */
export function ptyInput(fd: number, socket: ReadStream): Writable {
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

/** Reads what a PTY still holds. `onOutput` must copy what it keeps. */
export function drainPty(fd: number, onOutput: (bytes: Buffer) => void): void {
  try {
    for (let reads = 0; reads < MAX_DRAIN_READS; reads++) {
      const length = readSync(fd, READ_BUFFER);
      if (length === 0) return;
      onOutput(READ_BUFFER.subarray(0, length));
    }
  } catch {
    // EIO or EAGAIN: nothing is left.
  }
}

export interface Child {
  pid: number;
  input: Writable;
  /** Holds the program back, or lets it go on. */
  hold(isHeld: boolean): void;
  resize(size: Size): void;
}

export interface ChildOptions {
  argv: string[];
  env: Record<string, string>;
  cwd: string;
  /** Must copy what it keeps. */
  onOutput(bytes: Buffer): void;
  /** Comes after the last output. */
  onExit(code: number): void;
}

export function startOnPty({ argv, env, cwd, onOutput, onExit }: ChildOptions, { cols, rows }: Size): Child {
  const native = loadNative();
  const [file = '', ...args] = argv;
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const { pid, fd } = native.fork(file, args, variables, cwd, cols, rows, -1, -1, true, '', (code, signal) => {
    drain();
    socket.destroy();
    onExit(signal ? 128 + signal : code);
  });
  const onread = { buffer: READ_BUFFER, callback: (length: number) => void onOutput(READ_BUFFER.subarray(0, length)) };
  const socket = new ReadStream(fd, { allowHalfOpen: true, onread } as object);
  const drain = () => socket.destroyed || drainPty(fd, onOutput);
  openTerminals.add(fd);
  // libuv reports the end as soon as the program has hung up, with output still unread.
  socket.on('end', drain).on('error', () => {});
  socket.on('close', () => openTerminals.delete(fd)).resume();
  return {
    pid,
    input: ptyInput(fd, socket),
    hold: (isHeld) => void (isHeld ? socket.pause() : socket.resume()),
    resize: (size) => void (socket.destroyed || native.resize(fd, size.cols, size.rows, 0, 0)),
  };
}
