// The refusals that several parts of a chat give.
import { SandtermError } from '../protocol/errors.ts';

export const noSuchChat = () => new SandtermError('CHAT_NOT_FOUND', 'There is no such chat.');
export const shuttingDown = () => new SandtermError('SERVER_STOPPED', 'The server is shutting down.');
export const notInChat = (what: 'message' | 'image' | 'run' | 'task') =>
  new SandtermError('NOT_FOUND', `There is no such ${what} in this chat.`);
