// Makes chats of the conversations that an agent has had elsewhere, as in a terminal.
import type { Chat } from '../protocol/chat.ts';
import type { SessionInfo } from '../protocol/chat-finding.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Backend, PastMessage, SessionArchive } from './backend.ts';
import type { Chats } from './chats.ts';
import { Lookups } from './lookups.ts';

const MAX_IMPORTED = { messages: 5000, chars: 16 * 1024 * 1024 };

function archiveOf({ sessions, name }: Backend): SessionArchive {
  if (sessions) return sessions;
  throw new SandtermError('UNSUPPORTED', `Conversations with ${name} cannot be opened as chats.`);
}

function newestOf(messages: PastMessage[]): PastMessage[] {
  let [start, chars] = [messages.length, 0];
  while (start > 0 && messages.length - start < MAX_IMPORTED.messages) {
    chars += JSON.stringify(messages[start - 1]).length;
    if (chars > MAX_IMPORTED.chars) break;
    start--;
  }
  return messages.slice(start);
}

export class Imports {
  private readonly lists = new Lookups<SessionInfo[]>('listing conversations');
  private readonly imports = new Lookups<Chat>('opening conversations');

  constructor(private readonly chats: Chats) {}

  async list(sandbox: Sandbox, backend: Backend): Promise<SessionInfo[]> {
    const archive = archiveOf(backend);
    const taken = new Set((await this.chats.catalog.stored.bySession(sandbox.id, backend.id)).keys());
    return this.lists.get(sandbox, backend.id, () => archive.list(sandbox, taken));
  }

  /** A conversation that a chat has already gives that chat, so asking twice does no harm. */
  async open(sandbox: Sandbox, backend: Backend, sessionId: string): Promise<Chat> {
    const { chats } = this;
    const [archive, userId] = [archiveOf(backend), sandbox.id];
    const existing = async () => {
      const chatId = (await chats.catalog.stored.bySession(userId, backend.id)).get(sessionId);
      return chatId === undefined ? undefined : (await chats.load(userId, chatId))?.chat.describe();
    };
    const make = async () => {
      const { cwd, title, messages, isCut } = await archive.read(sandbox, sessionId);
      const kept = newestOf(messages);
      if (isCut || kept.length < messages.length) {
        const text = 'This conversation is too long to show whole. Its earlier messages are left out here.';
        kept.unshift({ message: { role: 'system', text }, createdAt: kept[0]?.createdAt });
      }
      return (await existing()) ?? chats.catalog.add(userId, { backend: backend.id, cwd, title, sessionId }, kept);
    };
    return (await existing()) ?? this.imports.get(sandbox, `${backend.id} ${sessionId}`, make);
  }
}
