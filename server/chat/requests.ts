// What each request of the chat protocol does, and the fields of its reply.
import type { Principal } from '../auth/credentials.ts';
import type { RequestRate } from '../auth/request-rate.ts';
import { VERSION } from '../package.ts';
import type { ReplyTo, RequestOf, RequestType } from '../protocol/chat.ts';
import { DEFAULT_BACKEND } from '../protocol/chat-constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';
import { type Audit, auditEntry } from '../store/audit.ts';
import { DEFAULT_MODEL } from './backend.ts';
import type { Chats } from './chats.ts';
import type { Conversation } from './conversation.ts';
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
  /** One of the user's chats, for a reply that may be large. */
  const readable = (chatId: string) => {
    chats.subscribersOf(userId).checkReading();
    return chats.get(userId, chatId);
  };
  /** What is acknowledged is on the disk. */
  const saved = async <Fields>({ recorder }: Conversation, fields: Fields) => {
    await recorder.saved();
    return fields;
  };
  const tellTask = (chatId: string, taskId: string, order: 'stopTask' | 'refreshTask') => {
    const conversation = chats.get(userId, chatId);
    conversation.tellTask(taskId, order);
    return saved(conversation, { taskId });
  };
  const backendOf = (id = DEFAULT_BACKEND) => {
    chats.backends.check(id);
    return chats.backends.get(id);
  };

  return {
    hello: async () => ({ helperVersion: VERSION, claude: await chats.readiness.get(sandbox) }),
    ping: () => ({}),
    'claude.check': async () => ({ claude: await chats.readiness.check(sandbox) }),
    'chats.list': async () => ({ chats: await chats.catalog.list(userId), backends: chats.backends.describe(userId) }),
    'folders.recent': async () => ({ folders: await chats.catalog.stored.recentFolders(userId) }),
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
      const chat = await chats.catalog.create(sandbox, request);
      audit.record(principal, 'chat.create', {
        chat: chat.id,
        backend: chat.backend,
        permissionMode: chat.permissionMode,
      });
      return { chat };
    },
    async 'chat.open'({ chatId, limit }) {
      const { chat, run, permissions, recorder } = readable(chatId);
      recorder.cut();
      const now = {
        chat: chat.describe(),
        ...chat.progress.describe(),
        pendingPermissions: permissions.prompts.list(),
        running: !!run,
        ...(run && { runId: run.id, partialText: run.partialText, statusText: run.statusText }),
      };
      return { ...now, ...(await chat.history.page(limit)) };
    },
    'chat.history': async ({ chatId, limit, before }) => ({
      chatId,
      ...(await readable(chatId).chat.history.page(limit, before)),
    }),
    'image.get': async ({ chatId, messageId, index }) => ({
      image: await readable(chatId).chat.history.image(messageId, index),
    }),
    'chat.rename'({ chatId, title }) {
      const conversation = chats.get(userId, chatId);
      conversation.chat.update({ title });
      return saved(conversation, { chat: conversation.chat.describe() });
    },
    'chat.configure'(request) {
      const conversation = chats.get(userId, request.chatId);
      const { chat } = conversation;
      const { model, permissionMode, allowedTools } = { ...chat.record, ...request };
      chat.update({ model: model ?? (chat.record.model && DEFAULT_MODEL), permissionMode, allowedTools });
      conversation.applySettings();
      const detail = { chat: chat.record.id, model, permissionMode, allowedTools: allowedTools.join(' ') };
      conversation.recorder.write([auditEntry(principal, 'chat.configure', detail)]);
      return saved(conversation, { chat: chat.describe() });
    },
    async 'chat.move'({ chatId, cwd }) {
      chats.resumable(userId, chatId);
      const path = await chats.folders.resolve(sandbox, cwd);
      // It may have been deleted meanwhile.
      const conversation = chats.resumable(userId, chatId);
      conversation.moveTo(path);
      return saved(conversation, { chat: conversation.chat.describe() });
    },
    async 'chat.delete'({ chatId }) {
      await chats.catalog.delete(userId, chatId, auditEntry(principal, 'chat.delete', { chat: chatId }));
      return { chatId };
    },

    'chat.changes': ({ chatId, runId }) => chats.review.changes(readable(chatId), runId),
    'chat.diff': (request) =>
      chats.review.diff(chats.inThisSandbox(userId, readable(request.chatId).chat.record.id), request),
    async 'chat.undo'(request) {
      await chats.roomOf(userId).measure();
      const done = await chats.review.undo(
        chats.inThisSandbox(userId, readable(request.chatId).chat.record.id),
        request,
      );
      const detail = { chat: done.chatId, files: done.files.length, force: !!request.force };
      if (done.undoMessageId) audit.record(principal, 'chat.undo', detail);
      return done;
    },

    async 'message.send'({ chatId, text, images, idempotencyKey }) {
      const { history } = chats.resumable(userId, chatId).chat;
      if (!text.trim() && !images?.length)
        throw new SandtermError('INVALID_FRAME', 'Invalid frame: text: it is empty.');
      const earlier = idempotencyKey === undefined ? undefined : await history.findByKey(idempotencyKey);
      if (earlier) return { chatId, ...earlier };
      await chats.roomOf(userId).measure();
      // It may have been purged meanwhile.
      const conversation = chats.resumable(userId, chatId);
      return saved(conversation, { chatId, ...conversation.send(principal, text, { images, idempotencyKey }) });
    },
    'message.cancel'({ chatId, messageId }) {
      const conversation = chats.get(userId, chatId);
      conversation.queue.take(messageId);
      return saved(conversation, { chatId });
    },
    async 'run.stop'({ chatId, background }) {
      const conversation = chats.get(userId, chatId);
      if (background) void conversation.abort({ status: 'stopped' });
      else conversation.stop();
      // A disk that does not take it ends the run too.
      await conversation.recorder.settled();
      return { chatId };
    },
    'task.stop': ({ chatId, taskId }) => tellTask(chatId, taskId, 'stopTask'),
    'task.refresh': ({ chatId, taskId }) => tellTask(chatId, taskId, 'refreshTask'),
    'wakeup.cancel'({ chatId, wakeupId }) {
      const conversation = chats.get(userId, chatId);
      const text = conversation.wakeups.cancel(wakeupId);
      if (text) chats.resumable(userId, chatId).send(principal, text, {});
      return saved(conversation, { wakeupId });
    },
    'permission.respond': (request) => saved(chats.answer(principal, request), { requestId: request.requestId }),
  };
}
