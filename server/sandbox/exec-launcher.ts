// Starting a program with one exec of its own: for the plain protocol, and wherever there is no supervisor.
import { MARKER_VARIABLE } from '../../supervisor/protocol.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import type { PipedProcess, Pty, SandboxDriver, SandboxId } from './driver.ts';
import { keepLastOutput } from './last-output.ts';
import { awaitLaunch, type Program, wrap } from './launch.ts';
import { keepTail } from './run.ts';
import { within } from './waits.ts';

const START_WITHIN_MS = 60_000;

export interface Launched {
  channel: Pty | PipedProcess;
  /** Unknown on a Windows host. */
  pid?: number;
  errorText(): string;
}

/** With a size it gets a terminal, and otherwise pipes. */
export async function launchByExec(
  driver: SandboxDriver,
  id: SandboxId,
  program: Program,
  marker: string,
  size?: Size,
): Promise<Launched> {
  const marked = { ...program, env: { ...program.env, [MARKER_VARIABLE]: marker } };
  const command = driver.hasShell ? wrap(marked, size) : marked;
  const channel = await (size ? driver.openPty(id, command, size) : driver.spawn(id, command));
  const errorText = 'errors' in channel ? keepTail(channel.errors) : () => '';
  if (!driver.hasShell) return { channel, errorText };
  const pid = await awaitLaunch(channel.output, program, errorText).catch((error) => {
    channel.close();
    channel.output.resume();
    throw error;
  });
  const spawnBare = (argv: string[]) => driver.spawn(id, { argv, hasNoInput: true });
  const output = driver.isolated ? keepLastOutput(channel.output, pid, spawnBare) : channel.output;
  return { channel: { ...channel, output }, pid, errorText };
}

/** An engine cannot take an exec back, and a busy one runs it minutes later, when nobody is there to end it. */
export async function startInTime<Process extends { end(): unknown }>(starting: Promise<Process>): Promise<Process> {
  const process = await within(START_WITHIN_MS, starting);
  if (process) return process;
  starting.then((late) => late.end()).catch(() => {});
  throw new SandtermError('SANDBOX_UNAVAILABLE', 'The engine took over a minute to start the program. Try again.');
}
