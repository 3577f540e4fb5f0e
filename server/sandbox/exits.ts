// Tells a program's own exit from its sandbox dying under it, or running out of memory.
import { setTimeout as sleep } from 'node:timers/promises';
import { SandtermError } from '../protocol/errors.ts';
import type { MemoryKills } from './memory-kills.ts';

const KILLED = 137;
/** What an engine reports for a process whose container went before its status was read. */
const LOST = 255;
/** What an exec gives when it is hung up on, or the docker command when it loses the engine. */
const SUSPECT_EXEC_CODES = new Set([1, 129, 143]);
/** An engine notices that a container died a moment after its processes do. */
const DIAGNOSIS_WAITS_MS = [0, 100, 400, 1000];

interface Witness {
  memoryKills: MemoryKills;
  /** Undefined if the sandbox does not answer. */
  countMemoryKills(): Promise<number | undefined>;
  checkAlive(): Promise<SandtermError | undefined>;
}

/** Undefined if the exit was the program's own. */
export async function explainExit(code: number | null, isExec: boolean, sandbox: Witness) {
  if (isExec && code && SUSPECT_EXEC_CODES.has(code)) return sandbox.checkAlive();
  if (code !== KILLED && code !== null && !(isExec && code === LOST)) return undefined;

  const kills = await sandbox.countMemoryKills();
  for (const wait of kills === undefined ? DIAGNOSIS_WAITS_MS : []) {
    await sleep(wait);
    const cause = await sandbox.checkAlive();
    if (cause) return cause;
  }
  if (code !== LOST && sandbox.memoryKills.claim(kills)) {
    return new SandtermError('OUT_OF_MEMORY', 'The sandbox ran out of memory, and this program was killed.');
  }
  if (code !== null) return undefined;
  return isExec ? new SandtermError('SANDBOX_UNAVAILABLE', 'The link to the sandbox was lost.') : supervisorLost();
}

export const supervisorLost = (how = 'was killed or lost') =>
  new SandtermError('SANDBOX_STOPPED', `The sandbox's supervisor ${how}, and this program with it. Files are kept.`);
