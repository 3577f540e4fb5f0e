// Tells a program's own exit from its sandbox dying under it, or running out of memory.
import { setTimeout as sleep } from 'node:timers/promises';
import { SandtermError } from '../protocol/errors.ts';
import type { MemoryKills } from './memory-kills.ts';

const KILLED = 137;
/** What an engine reports for a process whose container went before its status was read. */
const LOST = 255;
/** What a program gives when it is killed, or the docker command when it loses the engine. */
const SUSPECT_CODES = new Set([null, 1, 129, KILLED, 143, LOST]);
/** An engine notices that a container died a moment after its processes do. */
const DIAGNOSIS_WAITS_MS = [0, 100, 400, 1000];

interface Witness {
  memoryKills: MemoryKills;
  checkAlive(): Promise<SandtermError | undefined>;
}

/** Undefined if the exit was the program's own. */
export async function explainExit(code: number | null, sandbox: Witness): Promise<SandtermError | undefined> {
  if (!SUSPECT_CODES.has(code)) return undefined;
  if (code !== KILLED && code !== LOST && code !== null) return sandbox.checkAlive();

  const kills = await sandbox.memoryKills.count();
  for (const wait of kills === undefined ? DIAGNOSIS_WAITS_MS : []) {
    await sleep(wait);
    const cause = await sandbox.checkAlive();
    if (cause) return cause;
  }
  if (code !== LOST && sandbox.memoryKills.claim(kills)) {
    return new SandtermError('OUT_OF_MEMORY', 'The sandbox ran out of memory, and this program was killed.');
  }
  return code === null ? new SandtermError('SANDBOX_UNAVAILABLE', 'The link to the sandbox was lost.') : undefined;
}
