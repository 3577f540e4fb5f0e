// What chats need of the program that answers them. claude/ and acp/ each implement it for one wire format.
import type {
  BackendInfo,
  BackendStatus,
  ChatImage,
  ChatMessage,
  PermissionMode,
  RunOutcome,
} from '../protocol/chat.ts';
import type { SessionInfo, SlashCommand } from '../protocol/chat-finding.ts';
import type { ContextUse, PlanEntry, Task, Wakeup } from '../protocol/chat-progress.ts';
import type { OnProgress } from '../sandbox/driver.ts';
import type { ExistingSandbox, Sandbox } from '../sandbox/sandbox.ts';

/** A resumed conversation keeps its last model, so going back to the default has to be asked for by name. */
export const DEFAULT_MODEL = 'default';

export interface AgentSettings {
  /** Null until one is chosen. */
  model: string | null;
  permissionMode: PermissionMode;
  /** The chat answers for whole tools. An agent applies those that were its own `suggestedRules`, except in plan mode. */
  allowedTools?: string[];
}
export interface AgentOptions extends AgentSettings {
  cwd: string;
  /** The conversation to resume. */
  sessionId: string | null;
}

/** What a user may choose, and do, in a backend's chats. */
export type Offer = Omit<BackendInfo, 'id' | 'name'>;
export type Draft = Omit<ChatMessage, 'id' | 'createdAt'>;
export type Outcome = Omit<RunOutcome, 'runId'>;

export const SERVER_STOPPED: Outcome = {
  status: 'interrupted',
  error: 'The server stopped during this run.',
  errorCode: 'SERVER_STOPPED',
};

export interface ToolRequest {
  id: string;
  toolName: string;
  input: Record<string, unknown>;
  toolUseId?: string;
  /** Set if no standing rule may answer it: why a person must. */
  reason?: string;
  /** Rules that would allow calls like this one, and are narrower than the whole tool. */
  suggestedRules?: string[];
}
export interface Decision {
  allow: boolean;
  message?: string;
  answers?: Record<string, string>;
  permissionMode?: PermissionMode;
}

/** What is left out of these stays as it was. */
export type TaskChange = Pick<Task, 'id'> & Partial<Omit<Task, 'startedAt' | 'endedAt'>>;
export type PlanChange = { id: string; content?: string; status?: PlanEntry['status'] | 'deleted' };

export type WakeupEvent =
  | { type: 'wakeup.set'; wakeup: Wakeup }
  | { type: 'wakeup.deleted'; id: string }
  /** All that this process knows of. */
  | { type: 'wakeups'; wakeups: Wakeup[] }
  /** It is about to begin a turn for one of them. */
  | { type: 'woke' };

export type AgentEvent =
  /** Also when nobody asked, as when a background task has ended. */
  | { type: 'turn.started' }
  /** With `isSpent`, the process cannot serve another turn. */
  | { type: 'turn.ended'; outcome: Outcome; isSpent?: boolean }
  | { type: 'text'; delta: string }
  | { type: 'text.void' }
  /** `sourceId` is the process's own name for it, which several messages may share. The chat checks `images`. */
  | { type: 'message'; message: Draft; sourceId?: string; images?: { mediaType: string; data: string }[] }
  /** The whole plan, in place of the one before. The chat cuts it to its limits. */
  | { type: 'plan'; entries: PlanEntry[] }
  | { type: 'plan.entry'; entry: PlanChange }
  /** A figure that is left out stays as it was. */
  | ({ type: 'context' } & Partial<ContextUse>)
  | { type: 'retracted'; sourceIds: string[] }
  /** A call of the model's API has begun or shown a sign of life, or it is over. */
  | { type: 'api'; isAwaited: boolean }
  | { type: 'status'; message: string; retry?: { attempt: number; maxAttempts: number; delayMs: number } }
  | { type: 'request'; request: ToolRequest }
  | { type: 'request.withdrawn'; id: string }
  | { type: 'session'; sessionId: string }
  | { type: 'mode'; permissionMode: PermissionMode }
  | { type: 'model'; model: string }
  /** From an agent that says what it can do only once it runs. */
  | { type: 'offer'; offer: Offer }
  | { type: 'task'; task: TaskChange }
  | WakeupEvent;

/** Called for each line of output, with all that it means, which may be nothing. It must not throw. */
export type OnAgentEvents = (events: AgentEvent[]) => Promise<unknown> | undefined;

/** A line for the process, and its place among the bytes of all input. */
export interface AgentInput {
  text: string;
  start: number;
  end: number;
}

/** An agent between two lines of its output, as JSON. */
export interface SavedAgent {
  programId: string;
  /** The backend's own, with how far the output was read. */
  state: unknown;
  /** What the process may not have had. */
  input: AgentInput[];
}

/** One process, which holds one conversation. What it is told waits until it is stored. */
export interface Agent {
  readonly isAlive: boolean;
  /** Set if it can outlive the server. */
  readonly programId?: string;
  /** False for one that was resumed, and is gone. Never rejects. */
  readonly found: Promise<boolean>;
  readonly hasUnsavedInput: boolean;
  /** Settles after the last event, with the outcome of a turn that the exit cut short. Never rejects. */
  readonly ended: Promise<Outcome>;
  send(text: string, images: ChatImage[]): void;
  configure(settings: AgentSettings): void;
  /** For an agent that must have taken its settings before a message. Rejects if it refuses them, or ends. */
  whenConfigured?(): Promise<void>;
  decide(request: ToolRequest, decision: Decision): void;
  interrupt(): void;
  /** For an agent that reports tasks. Each is answered with a `task` event. */
  stopTask?(id: string): void;
  refreshTask?(id: string): void;
  /** Undefined if it cannot outlive the server. */
  save(): SavedAgent | undefined;
  /** Returns what to call once all that it has said, and been told, so far is stored. */
  markSaved(): () => void;
  /** Resolves once nothing of it is left. */
  close(): Promise<void>;
}

/** The way to go on with a conversation in the agent's own interface. */
export interface TerminalInterface {
  resumeCommand(options: AgentOptions): string[];
  /** The conversation in which `resumeCommand` was left. Null if that is still empty, undefined if it is unknown. */
  sessionAfter(sandbox: Pick<Sandbox, 'run'>, sessionId: string): Promise<string | null | undefined>;
}

export interface PastMessage {
  message: Draft;
  images?: ChatImage[];
  createdAt?: number;
}

/** The conversations that the agent keeps in a sandbox, such as those begun in a terminal. */
export interface SessionArchive {
  /** The newest of those that are not `taken`. */
  list(sandbox: Sandbox, taken: Set<string>): Promise<SessionInfo[]>;
  /** Refuses one that a process still has. With `isCut`, its oldest messages were not read. */
  read(
    sandbox: Sandbox,
    sessionId: string,
  ): Promise<{ cwd: string; title: string; messages: PastMessage[]; isCut: boolean }>;
}

export interface Backend {
  /** What `chat.create` calls it. */
  readonly id: string;
  /** What people call it, as in "NAME is waiting for you". */
  readonly name: string;
  /** Until one of its processes makes another. */
  readonly offer: Offer;
  start(sandbox: Sandbox, options: AgentOptions, onEvents: OnAgentEvents, onProgress: OnProgress): Promise<Agent>;
  /** Call it before the sandbox is adopted, which ends the programs that nobody has claimed. */
  resume(sandbox: ExistingSandbox, saved: SavedAgent, options: AgentOptions, onEvents: OnAgentEvents): Agent;
  readonly terminal?: TerminalInterface;
  readonly sessions?: SessionArchive;
  /** What `/` offers in this absolute folder, perhaps before any chat is there. The caller bounds and caches it. */
  commands?(sandbox: Sandbox, cwd: string): Promise<SlashCommand[]>;
  /** Whether this message asks for an empty context, and so needs no earlier transcript. */
  startsAfresh?(text: string): boolean;
}

/** The default one. `hello` reports whether it can work, and a terminal profile signs in to it. */
export interface BuiltInBackend extends Backend {
  check(sandbox: Sandbox): Promise<BackendStatus>;
  readonly signInCommand: string[];
}
