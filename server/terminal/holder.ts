// Who holds a terminal's program: the supervisor, else tmux for a persistent one, else an exec that ends with the server.
import type { Size } from '../protocol/terminal.ts';
import type { OnProgress, Pty } from '../sandbox/driver.ts';
import { withStartupFiles } from '../sandbox/environment/startup-files.ts';
import type { PtyProcess } from '../sandbox/process.ts';
import type { ExistingSandbox, Sandbox } from '../sandbox/sandbox.ts';
import type { Launch } from './profiles.ts';
import type { TerminalRecord } from './store.ts';
import { TmuxSession } from './tmux.ts';

export const isUnderTmux = ({ persist, program }: TerminalRecord): boolean => persist && !program;

/** `beforeTmux` has to store the terminal: no later server could find a session that no record names. */
export async function startProgram(
  sandbox: Sandbox,
  terminalId: string,
  { command: argv, cwd, env, persist, check, startupFiles }: Launch,
  sizeNow: () => Size,
  onProgress: OnProgress,
  beforeTmux: () => Promise<void>,
): Promise<PtyProcess> {
  const running = await sandbox.whenSetUp(onProgress);
  if (persist && !(await running.supervision.whenLinked())) {
    check?.();
    await beforeTmux();
    return withStartupFiles(sandbox, startupFiles, { argv, cwd, env }, (program) =>
      new TmuxSession(running, terminalId).create(sandbox.disk.confine(program), sizeNow()),
    );
  }
  const life = persist ? 'persist' : 'outlive';
  return withStartupFiles(sandbox, startupFiles, { argv, cwd, env, check, life }, (program) =>
    sandbox.openPty(program, sizeNow(), onProgress),
  );
}

/** Undefined if it is gone. */
export async function resumeProgram(
  sandbox: ExistingSandbox,
  { id, program, persist }: TerminalRecord,
  offset: number,
  size: Size,
): Promise<PtyProcess | undefined> {
  const running = await sandbox.whenReachable();
  if (!running) return undefined;
  if (!program) return new TmuxSession(running, id).attach(size);
  return running.resume<Pty>(program, offset, persist ? 'persist' : 'outlive', true);
}

/** Ends what is left of it. Behind an engine that is away, that happens once it is back. */
export async function releaseProgram(sandbox: ExistingSandbox, record: TerminalRecord): Promise<void> {
  if (record.program) return sandbox.forget(record.program);
  if (!record.persist) return;
  const ending = sandbox.whenReachable().then((running) => running && new TmuxSession(running, record.id).end());
  const ended = ending.catch(() => {});
  if (sandbox.running && !sandbox.running.isCutOff) await ended;
}

/** The leader of the program's process session, where that is known. */
export async function pidOf({ running }: ExistingSandbox, record: TerminalRecord, process: PtyProcess) {
  return isUnderTmux(record) ? running && new TmuxSession(running, record.id).pid() : process.pid;
}
