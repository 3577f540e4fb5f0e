// Why a terminal ended, where it was not its program's doing.
import type { TerminalExit } from '../protocol/api.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Ending } from '../sandbox/process.ts';

export const serverStopped = () => new SandtermError('SERVER_STOPPED', 'This terminal ended when the server stopped.');

export const closedByOwner = () => new SandtermError('TERMINAL_CLOSED', 'This terminal was closed by its owner.');

export function exitOf({ code, cause }: Ending): TerminalExit {
  return { code: code ?? -1, at: Date.now(), reason: cause?.code, message: cause?.message };
}
