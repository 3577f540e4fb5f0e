// Which conversation Claude Code's own interface was left in: /clear and /resume change it, and only a hook is told.

import { z } from 'zod';
import { SandtermError } from '../../protocol/errors.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { parseAs } from '../lenient.ts';
import { SessionIdSchema } from './frames.ts';

const HookInputSchema = z.object({ session_id: SessionIdSchema, transcript_path: z.string().max(4096) });

/** Beside the transcripts, so that it outlives the sandbox as they do. The id is a checked GUID. */
const noteOf = (sessionId: string) => `"\${CLAUDE_CONFIG_DIR:-$HOME/.claude}/sandterm-left-${sessionId}.json"`;

/** The flag that makes Claude Code note each conversation that it enters. The user's own hooks still run. */
export function noteSessionsFlag(sessionId: string): string {
  const hooks = [{ type: 'command', command: `cat >${noteOf(sessionId)}` }];
  return `--settings=${JSON.stringify({ hooks: { SessionStart: [{ hooks }] } })}`;
}

/** Throws if the sandbox could not answer, so that it is asked again. */
async function sh(sandbox: Pick<Sandbox, 'run'>, script: string, ...args: string[]): Promise<string> {
  const { code, stdout } = await sandbox.run({ argv: ['sh', '-c', `${script}; exit 0`, 'sh', ...args] });
  if (code === 0) return stdout;
  throw new SandtermError('SANDBOX_UNAVAILABLE', 'The sandbox could not tell where the terminal left this chat.');
}

/** There is no note if the user has turned hooks off, and no way to read one on a host without `sh`. */
export async function sessionAfterTerminal(
  sandbox: Pick<Sandbox, 'run'>,
  sessionId: string,
): Promise<string | null | undefined> {
  const text = await sh(sandbox, `cat ${noteOf(sessionId)}`).catch((error) =>
    error.code === 'COMMAND_NOT_FOUND' ? '' : Promise.reject(error),
  );
  const note = parseAs(HookInputSchema, text);
  if (!note || note.session_id === sessionId) return note?.session_id;
  return (await sh(sandbox, '[ -s "$1" ] && echo written', note.transcript_path)) ? note.session_id : null;
}
