// A program on pipes.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Child, type ChildOptions, openTerminals } from './pty.ts';

/** After the exit, a child that holds a pipe open gets this long before it is ended, and as long again to go. */
const STRAGGLER_GRACE_MS = 1000;
const NOTHING = openSync('/dev/null', 'r');

export interface PipeOptions extends ChildOptions {
  onErrors(bytes: Buffer): void;
  /** Its first process has exited, and what is still in the pipe must be taken in. */
  onDraining(): void;
  endTree(): Promise<unknown>;
}

export async function startOnPipes({ argv, env, cwd, ...owner }: PipeOptions): Promise<Child> {
  const [file = '', ...args] = argv;
  const stdio: ('pipe' | 'ignore' | number)[] = ['pipe', 'pipe', 'pipe'];
  for (let fd = 3; fd <= Math.max(...openTerminals); fd++) stdio.push(openTerminals.has(fd) ? NOTHING : 'ignore');
  // Detached gives it a process session of its own.
  const child = spawn(file, args, { env, cwd, stdio, detached: true }) as ChildProcessWithoutNullStreams;
  await once(child, 'spawn');
  for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.on('error', () => {});
  child.stdout.on('data', owner.onOutput);
  child.stderr.on('data', owner.onErrors);

  const closed = new Promise((resolve) => child.on('close', resolve));
  const closesSoon = () => Promise.race([closed.then(() => true), sleep(STRAGGLER_GRACE_MS, false)]);
  child.on('exit', async (code, signal) => {
    owner.onDraining();
    if (!(await closesSoon())) await owner.endTree().then(closesSoon);
    for (const pipe of child.stdio) pipe?.destroy();
    owner.onExit(code ?? 128 + constants.signals[signal ?? 'SIGKILL']);
  });
  return {
    pid: child.pid as number,
    input: child.stdin,
    hold: (isHeld) => void (isHeld ? child.stdout.pause() : child.stdout.resume()),
    resize() {},
  };
}
