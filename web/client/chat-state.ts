// What a client knows of one chat, and how each frame changes that.
import type {
  ChatImage,
  ChatMessage,
  PermissionRequest,
  ReplyTo,
  RunOutcome,
  ServerMessage,
} from '../../server/protocol/chat.ts';
import { RETRACTED } from '../../server/protocol/chat-constants.ts';
import type { Progress, Task } from '../../server/protocol/chat-progress.ts';

export interface UnsentMessage {
  key: string;
  text: string;
  images: ChatImage[];
}

export interface ConversationState extends Progress {
  isLoaded: boolean;
  /** Why it could not be loaded. */
  error?: string;
  /** Oldest first, as far back as they have been loaded. */
  messages: ChatMessage[];
  hasOlder: boolean;
  /** They wait on the server for the run to end. */
  queued: ChatMessage[];
  /** They are still on their way to the server. */
  unsent: UnsentMessage[];
  /** The finished runs of `messages`, by id. */
  runs: Record<string, RunOutcome>;
  /** Set during a run. */
  runId?: string;
  /** What has streamed, and is not yet a message. */
  partialText: string;
  statusText?: string;
  /** In the background, oldest first. */
  tasks: Task[];
  /** Each stays until the server has its answer. `isAnswered` means that one is on its way. */
  permissions: (PermissionRequest & { isAnswered?: boolean })[];
}

type Changes = Partial<ConversationState>;

export const NOTHING_LOADED: ConversationState = {
  isLoaded: false,
  messages: [],
  hasOlder: false,
  queued: [],
  unsent: [],
  runs: {},
  partialText: '',
  permissions: [],
  tasks: [],
  plan: [],
  context: { used: 0 },
  wakeups: [],
};

const byId = (runs: RunOutcome[]) => Object.fromEntries(runs.map((run) => [run.runId, run]));

const progressAfter = (state: Progress, { plan, context, wakeups }: Partial<Progress>): Progress => ({
  plan: plan ?? state.plan,
  context: context ?? state.context,
  wakeups: wakeups ?? state.wakeups,
});

/** What was loaded before is kept if the page joins on to it; otherwise there would be a gap. */
export function afterOpen(state: ConversationState, page: ReplyTo<'chat.open'>): Changes {
  const newest = page.messages.filter(({ delivery }) => delivery !== 'queued');
  const joint = state.messages.findLastIndex(({ id }) => id === newest[0]?.id);
  // The same objects, so that nothing is drawn again, except for what was taken back meanwhile.
  const known = new Map(state.messages.slice(joint).map((message) => [message.id, message]));
  const current = newest.map((message) => (message.code === RETRACTED ? message : (known.get(message.id) ?? message)));
  return {
    isLoaded: true,
    error: undefined,
    messages: joint < 0 ? newest : [...state.messages.slice(0, joint), ...current],
    hasOlder: joint < 0 ? page.hasMore : state.hasOlder,
    queued: page.messages.filter(({ delivery }) => delivery === 'queued'),
    runs: { ...state.runs, ...byId(page.runs) },
    runId: page.runId,
    partialText: page.partialText ?? '',
    statusText: page.statusText,
    tasks: page.tasks ?? [],
    ...progressAfter(state, page),
    permissions: page.pendingPermissions.map(
      (request) => state.permissions.find(({ requestId }) => requestId === request.requestId) ?? request,
    ),
  };
}

export function afterHistory(state: ConversationState, page: ReplyTo<'chat.history'>): Changes {
  return {
    messages: [...page.messages, ...state.messages],
    hasOlder: page.hasMore,
    runs: { ...state.runs, ...byId(page.runs) },
  };
}

export function afterEvent(state: ConversationState, event: ServerMessage): Changes {
  switch (event.type) {
    case 'run.started':
      return { runId: event.runId };
    case 'run.status':
      return { statusText: event.message };
    case 'stream.text':
      return { partialText: state.partialText + event.delta, statusText: undefined };
    case 'stream.reset':
      return { partialText: '' };
    case 'message.added':
    case 'message.updated':
      return afterMessage(state, event.message);
    case 'message.replaced':
      return { messages: state.messages.map((old) => (old.id === event.message.id ? event.message : old)) };
    case 'task.updated':
      return { tasks: [...new Map([...state.tasks, event.task].map((task) => [task.id, task])).values()] };
    case 'progress.updated':
      return progressAfter(state, event);
    case 'permission.request': {
      const { type: _, ...request } = event;
      return { permissions: [...state.permissions, request] };
    }
    case 'permission.resolved':
      return { permissions: state.permissions.filter(({ requestId }) => requestId !== event.requestId) };
    case 'run.finished': {
      const { type: _, chatId: __, ...outcome } = event;
      return { runId: undefined, partialText: '', statusText: undefined, runs: { ...state.runs, ...byId([outcome]) } };
    }
    case 'run.changes': {
      const run = state.runs[event.runId];
      return run ? { runs: { ...state.runs, ...byId([{ ...run, changes: event.changes }]) } } : {};
    }
    default:
      return {};
  }
}

function afterMessage(state: ConversationState, message: ChatMessage): Changes {
  if (message.delivery === 'queued') return { queued: [...state.queued, message] };
  return {
    messages: [...state.messages, message],
    queued: state.queued.filter(({ id }) => id !== message.id),
    ...(message.role === 'assistant' && { partialText: '' }),
    ...(message.runId && { statusText: undefined }),
  };
}
