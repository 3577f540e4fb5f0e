// The frames of the chat sockets, `/` and `/chat`. docs/chat-protocol.md describes them. Times are ms since 1970.
import { z } from 'zod';
import {
  BACKEND_FEATURES,
  IMAGE_TYPES,
  MAX_CHANGED_FILES,
  MAX_IMAGE_BYTES,
  MAX_IMAGES_PER_MESSAGE,
  MAX_MESSAGE_CHARS,
  MAX_MESSAGE_IMAGE_BYTES,
  MAX_TITLE_CHARS,
  MESSAGE_ROLES,
  MODEL_NAME,
  PERMISSION_MODES,
  RUN_STATUSES,
} from './chat-constants.ts';
import { SearchResultSchema, SessionInfoSchema, SlashCommandSchema } from './chat-finding.ts';
import { ProgressSchema, TaskSchema } from './chat-progress.ts';
import { ChangedFileSchema, changeList, FileDiffSchema, RunChangesSchema } from './chat-review.ts';
import { MAX_QUERY_CHARS } from './search-words.ts';

const id = z.string().max(200);
const time = z.int();
const toolInput = z.record(z.string(), z.unknown());
const title = z.string().trim().max(MAX_TITLE_CHARS);
const path = z
  .string()
  .max(4096)
  .refine((text) => !text.includes('\0'), 'must not hold a NUL character');
const model = z.string().regex(MODEL_NAME, 'must be a model name, such as sonnet');
const permissionMode = z.enum(PERMISSION_MODES);
const pageSize = z.int().positive();
export type PermissionMode = z.infer<typeof permissionMode>;

export const ReqIdSchema = z.union([id, z.number()]);

export const ClaudeStatusSchema = z.object({
  /** Installed and logged in. */
  available: z.boolean(),
  installed: z.boolean(),
  loggedIn: z.boolean(),
  version: z.string().optional(),
  /** Set when it is not available: as a code, and as a sentence that says what to do. */
  reason: z.enum(['not_installed', 'not_logged_in', 'sandbox_unavailable']).optional(),
  message: z.string().optional(),
});
export type ClaudeStatus = z.infer<typeof ClaudeStatusSchema>;
export type BackendStatus = ClaudeStatus;

export const BackendInfoSchema = z.object({
  id,
  name: z.string(),
  /** Beside the agent's default. */
  models: z.array(z.object({ id: model, name: z.string() })),
  modes: z.array(z.object({ id: permissionMode, name: z.string() })),
  features: z.array(z.enum(BACKEND_FEATURES)),
});
export type BackendInfo = z.infer<typeof BackendInfoSchema>;

export const ChatSchema = z.object({
  id,
  /** A server before `chat.backends` leaves it out. */
  backend: id.optional(),
  title: z.string(),
  cwd: z.string(),
  createdAt: time,
  updatedAt: time,
  /** Null for the agent's own default. */
  model: z.string().nullable(),
  permissionMode,
  /** The tools that are always allowed in this chat, and the `suggestedRules` that were accepted. */
  allowedTools: z.array(z.string()),
  /** `waiting` is a run with a permission request open; `terminal` means that a terminal has the conversation. */
  state: z.enum(['idle', 'running', 'waiting', 'terminal']),
  /** Set while one of its tasks runs. `state` is about runs alone. */
  hasBackgroundWork: z.boolean().optional(),
  /** The time of its next wake-up. */
  wakesAt: time.optional(),
  /** How its last run ended, if it has had one since the server started. */
  lastRunStatus: z.enum(RUN_STATUSES).optional(),
});
export type Chat = z.infer<typeof ChatSchema>;

export const ImageSchema = z.object({
  mediaType: z.enum(IMAGE_TYPES),
  data: z
    .string()
    .min(4)
    .max(Math.ceil(MAX_IMAGE_BYTES / 3) * 4, { error: 'an image is at most 5 MiB', abort: true })
    // V8 looks \w up in a table. With the ranges spelt out, an image takes ten times as long.
    .refine((data) => /^[\w+/]*={0,2}$/.test(data) && !data.includes('_'), 'must be base64'),
});
export type ChatImage = z.infer<typeof ImageSchema>;

const images = z
  .array(ImageSchema)
  .max(MAX_IMAGES_PER_MESSAGE)
  .refine(
    (all) => all.reduce((chars, { data }) => chars + data.length, 0) <= (MAX_MESSAGE_IMAGE_BYTES / 3) * 4,
    'the images of one message are at most 24 MiB together',
  );

export const ChatMessageSchema = z.object({
  id,
  role: z.enum(MESSAGE_ROLES),
  /** For `tool_use`, one line that sums up the input. */
  text: z.string(),
  createdAt: time,
  runId: id.optional(),
  toolName: z.string().optional(),
  toolUseId: z.string().optional(),
  input: toolInput.optional(),
  isError: z.boolean().optional(),
  /** On a `tool_result`: the user refused the call, or skipped the question. */
  isDenied: z.boolean().optional(),
  /** On the result of a question: the answer to each, by its text. */
  answers: z.record(z.string(), z.string()).optional(),
  /** On the result of an edit: the parts of the file that changed, each with the lines around it. */
  changes: z.array(z.object({ before: z.string(), after: z.string() })).optional(),
  /** Set on the tool calls of a subagent: the call that started it. */
  parentToolUseId: z.string().optional(),
  /** On an `error` message, such as NOT_LOGGED_IN, and on some `system` messages. */
  code: z.string().optional(),
  /** `image.get` has their data. */
  images: z.array(ImageSchema.pick({ mediaType: true })).optional(),
  /** A user's message that the agent has not had: it waits for the run to end, or was cancelled, as by a stop. */
  delivery: z.enum(['queued', 'cancelled']).optional(),
});
export type ChatMessage = z.infer<typeof ChatMessageSchema>;

/** `costUsd` is the agent's estimate for this run alone. */
export const RunOutcomeSchema = z.object({
  runId: id,
  status: z.enum(RUN_STATUSES),
  costUsd: z.number().optional(),
  durationMs: z.number().optional(),
  error: z.string().optional(),
  errorCode: z.string().optional(),
  /** The run ended before the agent had its message. */
  isUndelivered: z.boolean().optional(),
  /** Left out if it changed no file. */
  changes: RunChangesSchema.optional(),
});
export type RunOutcome = z.infer<typeof RunOutcomeSchema>;

/** For AskUserQuestion, `input` is a QuestionsInput. For ExitPlanMode, `input.plan` is Markdown. */
export const PermissionRequestSchema = z.object({
  chatId: id,
  requestId: id,
  toolName: z.string(),
  input: toolInput,
  toolUseId: z.string().optional(),
  /** Why a person must decide this call. `always` neither covers such a request nor is kept from its answer. */
  reason: z.string().optional(),
  /** The agent's own rules for calls like this one, such as `Bash(npm test *)`. */
  suggestedRules: z.array(z.string()).optional(),
});
export type PermissionRequest = z.infer<typeof PermissionRequestSchema>;

export const QuestionsInputSchema = z.object({
  questions: z.array(
    z.object({
      question: z.string(),
      header: z.string().optional(),
      multiSelect: z.boolean().optional(),
      options: z.array(
        z.object({ label: z.string(), description: z.string().optional(), preview: z.string().optional() }),
      ),
    }),
  ),
});
export type QuestionsInput = z.infer<typeof QuestionsInputSchema>;

/** A request, or its reply, which echoes the `reqId`. */
const call = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), reqId: ReqIdSchema.optional(), ...shape });
const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

const settings = { model: model.nullable().optional(), permissionMode: permissionMode.optional() };

export const ClientMessageSchema = z.discriminatedUnion('type', [
  /** Needs the key on `/` only. */
  call('hello', { key: z.string().nullish() }),
  call('ping', {}),
  /** Asks again whether Claude Code is installed and logged in. */
  call('claude.check', {}),
  call('chats.list', {}),
  /** With `worktree`, the chat gets a new git worktree of the repository that `cwd` is in. */
  call('chat.create', {
    cwd: path,
    worktree: z.boolean().optional(),
    title: title.optional(),
    backend: id.optional(),
    ...settings,
  }),
  /** With `limit`, only that many of the newest messages. */
  call('chat.open', { chatId: id, limit: pageSize.optional() }),
  /** The messages before the one with the id `before`. */
  call('chat.history', { chatId: id, before: id, limit: pageSize.optional() }),
  call('chat.rename', { chatId: id, title: title.min(1) }),
  call('chat.configure', { chatId: id, ...settings, allowedTools: z.array(id).max(500).optional() }),
  /** Goes on with the same conversation in another folder. */
  call('chat.move', { chatId: id, cwd: path }),
  call('chat.delete', { chatId: id }),
  /** The files that a run has changed, or else the whole chat, less what was undone. */
  call('chat.changes', { chatId: id, runId: id.optional() }),
  /** Of one of those files. */
  call('chat.diff', { chatId: id, runId: id.optional(), path }),
  /** Puts the files that the chat changed from this message on back as they were. */
  call('chat.undo', {
    chatId: id,
    messageId: id,
    /** Only these. */
    paths: z.array(path).max(MAX_CHANGED_FILES).optional(),
    /** Also those that someone else has changed since. */
    force: z.boolean().optional(),
    /** Answers what it would do, conflicts included, and touches nothing. */
    dryRun: z.boolean().optional(),
  }),
  call('message.send', {
    chatId: id,
    text: z.string().max(MAX_MESSAGE_CHARS),
    images: images.optional(),
    /** A message sent again with the same key is acknowledged again, and not added again. */
    idempotencyKey: id.optional(),
  }),
  /** Takes a message out of the queue. */
  call('message.cancel', { chatId: id, messageId: id }),
  call('image.get', { chatId: id, messageId: id, index: z.int().nonnegative() }),
  /** With `background`, the commands that the agent put in the background end too. */
  call('run.stop', { chatId: id, background: z.boolean().optional() }),
  call('task.stop', { chatId: id, taskId: id }),
  /** Has a running command's output read again. If it has changed, `task.updated` follows. */
  call('task.refresh', { chatId: id, taskId: id }),
  /** Drops it, and sends the agent a message that asks for the same. */
  call('wakeup.cancel', { chatId: id, wakeupId: id }),
  call('permission.respond', {
    requestId: id,
    allow: z.boolean(),
    /** What the agent is told with a refusal. */
    message: z.string().max(MAX_MESSAGE_CHARS).optional(),
    /** Allows this tool from now on in this chat. Ignored for questions and plans. */
    always: z.boolean().optional(),
    /** Keeps the request's `suggestedRules` for this chat. */
    acceptRules: z.boolean().optional(),
    /** From the text of each question to the label chosen, several joined with ", ", or the user's own words. */
    answers: z.record(z.string(), z.string().max(MAX_MESSAGE_CHARS)).optional(),
    /** The mode in which to carry out an approved plan. */
    permissionMode: permissionMode.optional(),
  }),
  call('chats.search', { query: z.string().max(MAX_QUERY_CHARS) }),
  call('commands.list', { cwd: path, backend: id.optional() }),
  /** The files and folders below `cwd` that best match `query`. */
  call('paths.complete', { cwd: path, query: z.string().max(MAX_QUERY_CHARS) }),
  /** The agent's conversations that no chat has. */
  call('sessions.list', { backend: id.optional() }),
  call('chat.import', { sessionId: id, backend: id.optional() }),
  /** Whether a new chat in this folder could have one. No, while the sandbox is stopped. */
  call('worktree.check', { cwd: path }),
  call('folders.recent', {}),
  /** The folders in `path`, or in the workspace. */
  call('folders.list', { path: path.optional() }),
]);
export type ClientMessage = z.infer<typeof ClientMessageSchema>;

/** Oldest first, with the outcomes of the finished runs that the messages belong to. */
const page = { messages: z.array(ChatMessageSchema), runs: z.array(RunOutcomeSchema), hasMore: z.boolean() };
const ofRun = { chatId: id, runId: id };

export const ServerMessageSchema = z.discriminatedUnion('type', [
  call('hello.ok', { helperVersion: z.string(), claude: ClaudeStatusSchema }),
  call('auth.error', { message: z.string() }),
  call('error', { code: z.string(), message: z.string() }),
  call('ping.ok', {}),
  call('claude.check.ok', { claude: ClaudeStatusSchema }),
  /** Most recently used first. */
  call('chats.list.ok', { chats: z.array(ChatSchema), backends: z.array(BackendInfoSchema).optional() }),
  call('chat.create.ok', { chat: ChatSchema }),
  call('chat.open.ok', {
    chat: ChatSchema,
    ...page,
    tasks: z.array(TaskSchema).optional(),
    ...ProgressSchema.partial().shape,
    pendingPermissions: z.array(PermissionRequestSchema),
    running: z.boolean(),
    runId: id.optional(),
    /** What has streamed since the last `assistant` message. */
    partialText: z.string().optional(),
    /** The `run.status` that still holds. */
    statusText: z.string().optional(),
  }),
  call('chat.history.ok', { chatId: id, ...page }),
  call('chat.rename.ok', { chat: ChatSchema }),
  call('chat.configure.ok', { chat: ChatSchema }),
  call('chat.move.ok', { chat: ChatSchema }),
  call('chat.delete.ok', { chatId: id }),
  /** An undo to before `messageId` takes them back. */
  call('chat.changes.ok', { ...changeList, messageId: id.optional() }),
  call('chat.diff.ok', { chatId: id, path: z.string(), ...FileDiffSchema.shape }),
  /** `skipped` could not be put back. `undoMessageId` is the message that records the undo, if it changed a file. */
  call('chat.undo.ok', { ...changeList, skipped: z.array(ChangedFileSchema), undoMessageId: id.optional() }),
  call('message.send.ok', { chatId: id, messageId: id, queued: z.boolean() }),
  call('message.cancel.ok', { chatId: id }),
  call('image.get.ok', { image: ImageSchema }),
  call('run.stop.ok', { chatId: id }),
  call('task.stop.ok', { taskId: id }),
  call('task.refresh.ok', { taskId: id }),
  call('wakeup.cancel.ok', { wakeupId: id }),
  call('permission.respond.ok', { requestId: id }),
  call('chats.search.ok', { results: z.array(SearchResultSchema) }),
  call('commands.list.ok', { commands: z.array(SlashCommandSchema) }),
  /** Relative to `cwd`. A folder's ends in a slash. With `isPartial`, there were too many to look at all. */
  call('paths.complete.ok', { paths: z.array(z.string()), isPartial: z.boolean() }),
  call('sessions.list.ok', { sessions: z.array(SessionInfoSchema) }),
  call('chat.import.ok', { chat: ChatSchema }),
  call('worktree.check.ok', { isPossible: z.boolean() }),
  call('folders.recent.ok', { folders: z.array(z.string()) }),
  /** Every path is absolute. `parent` is null at the root. */
  call('folders.list.ok', {
    path: z.string(),
    parent: z.string().nullable(),
    folders: z.array(z.string()),
    hasMore: z.boolean(),
  }),

  event('backends.updated', { backends: z.array(BackendInfoSchema) }),
  event('chat.created', { chat: ChatSchema }),
  event('chat.updated', { chat: ChatSchema }),
  event('chat.deleted', { chatId: id }),
  event('run.started', ofRun),
  /** What a silent run is doing, such as starting the sandbox or retrying the API. Its next text or message ends that. */
  event('run.status', {
    ...ofRun,
    message: z.string(),
    retry: z.object({ attempt: z.number(), maxAttempts: z.number(), delayMs: z.number() }).optional(),
  }),
  /** The next `assistant` message takes the place of the text streamed so far. */
  event('stream.text', { ...ofRun, delta: z.string() }),
  /** The text streamed since the last `assistant` message is void; the agent starts that part again. */
  event('stream.reset', ofRun),
  event('message.added', { chatId: id, message: ChatMessageSchema }),
  /** A queued message was given to the agent or cancelled. It moves to the end of the history. */
  event('message.updated', { chatId: id, message: ChatMessageSchema }),
  /** The agent took a message back. This one has the same id, and takes its place. */
  event('message.replaced', { chatId: id, message: ChatMessageSchema }),
  event('task.updated', { chatId: id, task: TaskSchema }),
  /** Each part that it has takes the place of the one before. */
  event('progress.updated', { chatId: id, ...ProgressSchema.partial().shape }),
  event('permission.request', PermissionRequestSchema.shape),
  event('permission.resolved', { chatId: id, requestId: id, allow: z.boolean() }),
  /** They became known after `run.finished`. */
  event('run.changes', { ...ofRun, changes: RunChangesSchema.optional() }),
  event('run.finished', { chatId: id, ...RunOutcomeSchema.shape }),
]);
export type ServerMessage = z.infer<typeof ServerMessageSchema>;

export type RequestType = ClientMessage['type'];
export type RequestOf<Type extends RequestType> = Extract<ClientMessage, { type: Type }>;
export type ReplyTo<Type extends RequestType> = Extract<ServerMessage, { type: `${Type}.ok` }>;
