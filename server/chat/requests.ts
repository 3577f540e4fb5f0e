// What each request of the chat protocol does, and the fields of its reply.
import type { Principal } from '../auth/credentials.ts';
import type { RequestRate } from '../auth/request-rate.ts';
import { VERSION } from '../package.ts';
import type { ReplyTo, RequestOf, RequestType } from '../protocol/chat.ts';
import { DEFAULT_BACKEND } from '../protocol/chat-constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';
import type { Audit } from '../store/audit.ts';
import { DEFAULT_MODEL } from './backend.ts';
import type { Chats } from './chats.ts';
import type { Page } from './history.ts';

export interface ChatServices {
  chats: Chats;
  sandboxes: Sandboxes;
  audit: Audit;
  requestRate: RequestRate;
}

type Fields<Reply> = Omit<Reply, 'type' | 'messages'> & (Reply extends { messages: unknown } ? Page : unknown);
export type Handlers = {
  [Type in RequestType]: (request: RequestOf<Type>) => Fields<ReplyTo<Type>> | Promise<Fields<ReplyTo<Type>>>;
};

export function handlersFor({ chats, sandboxes, audit }: ChatServices, principal: Principal): Handlers {
  const { userId } = principal;
  const sandbox = sandboxes.of(userId);
  /** The id of one of the user's chats, for a reply that may be large. */
  const readable = (chatId: string) => {
    chats.subscribersOf(userId).checkReading();
    return chats.get(userId, chatId).chat.record.id;
  };
  const backendOf = (id = DEFAULT_BACKEND) => {
    chats.backends.check(id);
    return chats.backends.get(id);
  };

  return {
    hello: async () => ({ helperVersion: VERSION, claude: await chats.readiness.get(sandbox) }),
    ping: () => ({}),
    'claude.check': async () => ({ claude: await chats.readiness.check(sandbox) }),
    'chats.list': () => ({ chats: chats.list(userId), backends: chats.backends.describe(userId) }),
    'folders.recent': () => ({ folders: chats.recentFolders(userId) }),
    'folders.list': ({ path }) => chats.folders.list(sandbox, path),
    'chats.search': async ({ query }) => ({ results: await chats.search.find(userId, query) }),
    'commands.list': async ({ cwd, backend }) => ({
      commands: await chats.completions.commands(sandbox, backendOf(backend), cwd),
    }),
    'paths.complete': ({ cwd, query }) => chats.completions.paths(sandbox, cwd, query),
    'sessions.list': async ({ backend }) => ({ sessions: await chats.imports.list(sandbox, backendOf(backend)) }),
    async 'chat.import'({ sessionId, backend }) {
      const chat = await chats.imports.open(sandbox, backendOf(backend), sessionId);
      audit.record(principal, 'chat.import', { chat: chat.id });
      return { chat };
    },
    'worktree.check': async ({ cwd }) => ({ isPossible: await chats.review.canHaveWorktree(userId, cwd) }),

    async 'chat.create'(request) {
      const chat = await chats.create(userId, request);
      audit.record(principal, 'chat.create', {
        chat: chat.id,
        backend: chat.backend,
        permissionMode: chat.permissionMode,
      });
      return { chat };
    },
    'chat.open'({ chatId, limit }) {
      const { chat, run, permissions } = chats.get(userId, chatId);
      return {
        chat: chat.describe(),
        ...chats.history.page(readable(chatId), limit),
        ...chat.progress.describe(),
        pendingPermissions: permissions.prompts.list(),
        running: !!run,
        ...(run && { runId: run.id, partialText: run.partialText, statusText: run.statusText }),
      };
    },
    'chat.history': ({ chatId, limit, before }) => ({ chatId, ...chats.history.page(readable(chatId), limit, before) }),
    'image.get': ({ chatId, messageId, index }) => ({ image: chats.history.image(readable(chatId), messageId, index) }),
    'chat.rename'({ chatId, title }) {
      const { chat } = chats.get(userId, chatId);
      chat.update({ title });
      return { chat: chat.describe() };
    },
    'chat.configure'(request) {
      const conversation = chats.get(userId, request.chatId);
      const { chat } = conversation;
      const { model, permissionMode, allowedTools } = { ...chat.record, ...request };
      chat.update({ model: model ?? (chat.record.model && DEFAULT_MODEL), permissionMode, allowedTools });
      conversation.applySettings();
      const detail = { chat: chat.record.id, model, permissionMode, allowedTools: allowedTools.join(' ') };
      audit.record(principal, 'chat.configure', detail);
      return { chat: chat.describe() };
    },
    async 'chat.move'({ chatId, cwd }) {
      chats.resumable(userId, chatId);
      const path = await chats.folders.resolve(sandbox, cwd);
      // It may have been deleted meanwhile.
      const conversation = chats.resumable(userId, chatId);
      conversation.moveTo(path);
      return { chat: conversation.chat.describe() };
    },
    'chat.delete'({ chatId }) {
      chats.delete(userId, chatId);
      audit.record(principal, 'chat.delete', { chat: chatId });
      return { chatId };
    },

    'chat.changes': ({ chatId, runId }) => chats.review.changes(chats.get(userId, readable(chatId)), runId),
    'chat.diff': (request) => chats.review.diff(chats.inThisSandbox(userId, readable(request.chatId)), request),
    async 'chat.undo'(request) {
      const context = { history: chats.history, subscribers: chats.subscribersOf(userId) };
      const done = await chats.review.undo(chats.inThisSandbox(userId, readable(request.chatId)), request, context);
      const detail = { chat: done.chatId, files: done.files.length, force: !!request.force };
      if (done.undoMessageId) audit.record(principal, 'chat.undo', detail);
      return done;
    },

    'message.send'({ chatId, text, images, idempotencyKey }) {
      const conversation = chats.resumable(userId, chatId);
      if (!text.trim() && !images?.length)
        throw new SandtermError('INVALID_FRAME', 'Invalid frame: text: it is empty.');
      const earlier = idempotencyKey === undefined ? undefined : chats.history.findByKey(chatId, idempotencyKey);
      return { chatId, ...(earlier ?? conversation.send(principal, text, { images, idempotencyKey })) };
    },
    'message.cancel'({ chatId, messageId }) {
      chats.get(userId, chatId).queue.cancel(messageId);
      return { chatId };
    },
    'run.stop'({ chatId, background }) {
      const conversation = chats.get(userId, chatId);
      if (background) void conversation.abort({ status: 'stopped' });
      else conversation.stop();
      return { chatId };
    },
    'task.stop'({ chatId, taskId }) {
      chats.get(userId, chatId).tellTask(taskId, 'stopTask');
      return { taskId };
    },
    'task.refresh'({ chatId, taskId }) {
      chats.get(userId, chatId).tellTask(taskId, 'refreshTask');
      return { taskId };
    },
    'wakeup.cancel'({ chatId, wakeupId }) {
      const text = chats.get(userId, chatId).wakeups.cancel(wakeupId);
      if (text) chats.resumable(userId, chatId).send(principal, text, {});
      return { wakeupId };
    },
    'permission.respond'(request) {
      chats.answer(principal, request);
      return { requestId: request.requestId };
    },
  };
}
