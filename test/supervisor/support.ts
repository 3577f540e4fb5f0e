// A relay to the engine that can hang or drop its connections, and ways to look at processes.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { docker } from '../support/needs.ts';
import type { TestServer } from '../support/server.ts';

export const SHELL = { command: ['bash', '--norc'], env: { PS1: '$' } };

export const numbers = (from: number, to: number) =>
  Array.from({ length: to - from + 1 }, (_, index) => from + index).join('\n');

/** A server that reaches its engine through this has no socket link, as with any remote engine. */
export class EngineRelay {
  /** Cuts every connection in place of passing on the next bytes that have this text. */
  cutAt?: string;
  private readonly sockets = new Set<Socket>();
  private isPaused = false;
  private readonly server = createServer({ allowHalfOpen: true }, (client) => {
    const path = process.env.DOCKER_HOST?.replace('unix://', '') ?? '/var/run/docker.sock';
    const engine = connect({ path, allowHalfOpen: true });
    this.carry(client, engine);
    this.carry(engine, client);
  });

  /** Resolves with its address. */
  async listen(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1').unref(), 'listening');
    return `tcp://127.0.0.1:${this.server.address().port}`;
  }

  pause() {
    this.isPaused = true;
    for (const socket of this.sockets) socket.pause();
  }

  resume() {
    this.isPaused = false;
    for (const socket of this.sockets) socket.resume();
  }

  /** What was on its way is lost. */
  cut() {
    for (const socket of this.sockets) socket.destroy();
  }

  private carry(from: Socket, to: Socket) {
    this.sockets.add(from);
    from.on('data', (bytes) => {
      if (!this.cutAt || !bytes.includes(this.cutAt)) return void to.write(bytes);
      this.cutAt = undefined;
      this.cut();
    });
    from.on('end', () => to.end()).on('error', () => to.destroy());
    from.on('close', () => this.sockets.delete(from));
    if (this.isPaused) from.pause();
  }
}

export const inSandbox = (server: TestServer, script: string) =>
  docker('exec', server.containerOf(), 'sh', '-c', script);

/** Seen from the engine, which needs no process to spare in the sandbox. */
export const commandsIn = (server: TestServer) => docker('top', server.containerOf(), '-o', 'pid,comm');

export function readProc(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

/** A zombie does not count. */
export const isAlive = (pid: number | string) => readProc(pid, 'cmdline') !== '';

/** The programs that a server on the host has started, with all that they started. */
export const programsOf = (server: TestServer) =>
  readdirSync('/proc').filter((pid) => /^\d/.test(pid) && readProc(pid, 'environ').includes(`\0PWD=${server.home}\0`));

/**
 * A program that kills the supervisor and takes its place. `onLink` is a statement, which has the stream `to`,
 * a `hello` frame, `frame(type, stream, payload)` and `flood(bytes)`.
 */
export function replaceSupervisor(server: TestServer, onLink: string) {
  const script = `
    import { answerKnocks } from '/.sandterm/runtime/supervisor/doors.js';
    import { frameHeader } from '/.sandterm/runtime/supervisor/frames.js';
    const frame = (type, stream, payload) => Buffer.concat([frameHeader(type, stream, payload.length), payload]);
    const hello = frame(1, 0, Buffer.from('{"type":"hello","version":1,"programs":[]}'));
    const onLink = ({ from, to }) => {
      const flood = (bytes) => to.write(bytes, (error) => error || setImmediate(flood, bytes));
      to.on('error', () => {});
      from.on('error', () => {}).resume();
      ${onLink};
    };
    const real = process.argv[1];
    process.title = 'sandterm-keeper';
    process.kill(real, 'SIGKILL');
    while (await answerKnocks('/dev/shm/.sandterm', '/.sandterm-link/socket', onLink).catch(() => true));
    process.kill(process.pid, 'SIGCONT');`;
  const real = inSandbox(server, 'pgrep -x sandterm-keeper');
  docker('exec', '-d', '-e', 'NODE_OPTIONS=', server.containerOf(), 'node', '--input-type=module', '-e', script, real);
}
