// What a terminal runs in the foreground, and in which folder, so that its tab can be told from the others.

import type { TerminalInfo } from '../protocol/api.ts';
import { isShellProcess } from '../sandbox/environment/shells.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import { loadScript } from '../sandbox/scripts.ts';

const SCRIPT = loadScript(import.meta.url, 'foreground.sh');
const FIELDS = /(\d+)\0([^\0]{0,64})\0([^\0]{0,4096})\0/g;
const LINE_FEED = 10;

/** Of one run. Reading it costs a process, so it is read only after output that a change would have caused. */
export class Foreground {
  value: TerminalInfo['foreground'];
  isStale = true;
  private pid?: number;
  /** Also while it is being read: the answer may name a job that has ended since. */
  private mayHaveJob = false;

  constructor(private readonly findPid: () => Promise<number | undefined>) {}

  /** A shell echoes a line feed before it starts a job or changes folder. A job may end after any output. */
  noteOutput(bytes: Buffer): void {
    this.isStale ||= this.mayHaveJob || bytes.includes(LINE_FEED);
  }

  /** One process for all of them. Where there is no /proc, they stay unknown. */
  static async read(sandbox: RunningSandbox, stale: Foreground[]): Promise<void> {
    for (const each of stale) {
      each.isStale = false;
      each.mayHaveJob = true;
      each.pid ??= await each.findPid();
    }
    const pids = stale.flatMap(({ pid }) => (pid ? String(pid) : []));
    if (pids.length === 0) return;
    const { stdout } = await sandbox.run({ argv: ['sh', '-c', SCRIPT, 'sh', ...pids] });
    for (const [, pid, name = '', folder = ''] of stdout.matchAll(FIELDS)) {
      const found = stale.find((each) => each.pid === Number(pid));
      if (found) found.value = { program: !name || isShellProcess(name) ? null : name, folder };
    }
    for (const each of stale) each.mayHaveJob = !!each.value?.program;
  }
}
