// The terminal profiles that belong to chats: signing in to the agent, and going on with a chat in a terminal.
import { CHAT_PROFILE_PREFIX, CLAUDE_LOGIN_PROFILE } from '../protocol/chat-constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Launch } from '../terminal/profiles.ts';
import type { Chats } from './chats.ts';

const chatIdIn = (profile: string) =>
  profile.startsWith(CHAT_PROFILE_PREFIX) ? profile.slice(CHAT_PROFILE_PREFIX.length) : undefined;

export function launchChatProfile(chats: Chats, userId: string, name: string): Promise<Launch> | undefined {
  const launch = { name, env: {}, persist: false, startupFiles: 'fresh' } as const;
  if (name === CLAUDE_LOGIN_PROFILE) {
    const release = () => chats.readiness.forget(userId);
    return Promise.resolve({ ...launch, command: chats.builtIn.signInCommand, release });
  }
  const chatId = chatIdIn(name);
  return chatId === undefined ? undefined : lend(chats, userId, chatId).then((lent) => ({ ...launch, ...lent }));
}

async function lend(chats: Chats, userId: string, chatId: string) {
  await chats.load(userId, chatId);
  const conversation = chats.resumable(userId, chatId);
  const { terminal, name } = chats.backends.get(conversation.chat.record.backend);
  if (!terminal) throw new SandtermError('UNSUPPORTED', `A chat with ${name} cannot go on in a terminal.`);
  const release = await conversation.loan.lend();
  const { record } = conversation.chat;
  return { command: terminal.resumeCommand(record), cwd: record.cwd, release };
}

/** Before `retakeChatProfile`, which cannot wait. */
export async function loadChatOfProfile(chats: Chats, userId: string, name: string): Promise<void> {
  const chatId = chatIdIn(name);
  if (chatId) await chats.load(userId, chatId);
}

/** For a terminal of one of those profiles that has outlived the server. */
export function retakeChatProfile(chats: Chats, userId: string, name: string): Launch['release'] {
  if (name === CLAUDE_LOGIN_PROFILE) return () => chats.readiness.forget(userId);
  const chatId = chatIdIn(name);
  return chatId ? chats.findOpen(userId, chatId)?.loan.hold() : undefined;
}
