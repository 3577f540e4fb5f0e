// A shell says only "Killed" when its job runs out of memory. That word prompts a look at the kernel's count.
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Audience } from './audience.ts';

const KILLED = Buffer.from('Killed');
/** The word comes with little around it, so a flood need not be searched. */
const MAX_SEARCHED_BYTES = 2048;

export const saysKilled = (output: Buffer): boolean => output.length <= MAX_SEARCHED_BYTES && output.includes(KILLED);

export async function explainKill(sandbox: Sandbox, audience: Audience): Promise<void> {
  if (!sandbox.isolated || !(await sandbox.memoryKills.hasNews())) return;
  const message = 'The sandbox ran out of memory, and a program in it was killed.';
  for (const viewer of audience.viewers) viewer.tell({ type: 'error', code: 'OUT_OF_MEMORY', message });
}
