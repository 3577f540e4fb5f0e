// One process's side of stream-json: what to write to it, and what its lines mean. It does no I/O itself.
import { randomUUID } from 'node:crypto';
import type { ChatImage } from '../../protocol/chat.ts';
import type { AgentEvent, AgentOptions, AgentSettings, Decision, Outcome, ToolRequest } from '../backend.ts';
import { Asks } from './asks.ts';
import { type Frame, type FrameOf, parseFrame } from './frames.ts';
import {
  failure,
  fromAssistant,
  fromStream,
  fromSystem,
  fromUser,
  note,
  type OpenCall,
  outcomeOf,
} from './translate.ts';
import { describeUsage } from './usage-limit.ts';

/** Left alone, Claude Code retries a refused key for three minutes. One retry lets it renew an expired sign-in. */
const REFUSALS_BEFORE_GIVING_UP = 2;
/** Tool calls whose result has not come. */
const MAX_OPEN_TOOLS = 1000;
/** After these, only a new process reads a new sign-in, or can start at all. */
const SPENDS_THE_PROCESS = new Set(['AUTH_FAILED', 'NOT_LOGGED_IN', 'TRANSCRIPT_MISSING']);
const SET_MODEL = 'set-model-';

interface Turn {
  /** The message that it must answer, unless Claude Code began it. */
  promptId?: string;
  isInterrupted?: boolean;
  lastError?: string;
  refusals: number;
  gaveUp?: Outcome;
  costUsd?: number;
}

/** All that it remembers, as JSON. */
export interface WireState {
  settings: Partial<AgentSettings>;
  sessionId: string | null;
  totalCostUsd?: number;
  turn: Turn;
  backgroundTasks: string[];
  heldAsks: [string, ToolRequest][];
  openCalls: [string, OpenCall][];
  usageTold?: string;
}

export class Wire {
  private readonly settings: Partial<AgentSettings>;
  private sessionId: string | null;
  /** Unknown after a resume, which carries the total over. */
  private totalCostUsd?: number;
  private turn: Turn;
  private backgroundTasks: string[];
  private readonly asks: Asks;
  private readonly openCalls: Map<string, OpenCall>;
  /** The usage limit that was last reported, and its status. */
  private usageTold?: string;

  constructor(
    { model, permissionMode, sessionId }: AgentOptions,
    private readonly write: (frame: object) => void,
    saved?: WireState,
  ) {
    const fresh = { settings: { model, permissionMode }, sessionId, totalCostUsd: sessionId ? undefined : 0 };
    ({ settings: this.settings, sessionId: this.sessionId, totalCostUsd: this.totalCostUsd } = saved ?? fresh);
    this.turn = saved?.turn ?? { refusals: 0 };
    this.backgroundTasks = saved?.backgroundTasks ?? [];
    this.asks = new Asks((request) => this.control(request), new Map(saved?.heldAsks));
    this.openCalls = new Map(saved?.openCalls);
    this.usageTold = saved?.usageTold;
  }

  save(): WireState {
    const { settings, sessionId, totalCostUsd, turn, backgroundTasks, usageTold } = this;
    const open = { heldAsks: [...this.asks.held], openCalls: [...this.openCalls] };
    return { settings, sessionId, totalCostUsd, turn, backgroundTasks, usageTold, ...open };
  }

  send(text: string, images: ChatImage[]): void {
    const uuid = randomUUID();
    this.turn = { promptId: uuid, refusals: 0 };
    const content = [
      ...images.map(({ mediaType, data }) => ({
        type: 'image',
        source: { type: 'base64', media_type: mediaType, data },
      })),
      ...(text.trim() ? [{ type: 'text', text }] : []),
    ];
    this.write({ type: 'user', uuid, message: { role: 'user', content }, parent_tool_use_id: null });
  }

  configure({ model, permissionMode }: AgentSettings): void {
    if (model !== this.settings.model) this.control({ subtype: 'set_model', model }, SET_MODEL);
    if (permissionMode !== this.settings.permissionMode) {
      this.control({ subtype: 'set_permission_mode', mode: permissionMode });
    }
    Object.assign(this.settings, { model, permissionMode });
  }

  decide(
    { id, input, toolUseId = '' }: ToolRequest,
    { allow, message, answers, permissionMode: mode }: Decision,
  ): void {
    const call = this.openCalls.get(toolUseId);
    if (call && !allow) call.isDenied = true;
    const response = allow
      ? {
          behavior: 'allow',
          updatedInput: answers ? { ...input, answers } : input,
          updatedPermissions: mode && [{ type: 'setMode', mode, destination: 'session' }],
        }
      : { behavior: 'deny', message: message || 'The user refused this.' };
    this.write({ type: 'control_response', response: { subtype: 'success', request_id: id, response } });
  }

  interrupt(): void {
    this.turn.isInterrupted = true;
    this.control({ subtype: 'interrupt' });
  }

  read(line: string): AgentEvent[] {
    const frame = parseFrame(line);
    if (!frame) return [];
    const sessionId = 'session_id' in frame && !frame.parent_tool_use_id ? frame.session_id : undefined;
    const events = this.translate(frame);
    for (const event of events) if (event.type === 'model') this.settings.model = event.model;
    const hasNoTranscript = frame.type === 'result' && frame.is_error && !frame.terminal_reason;
    if (!sessionId || sessionId === this.sessionId || hasNoTranscript) return events;
    this.sessionId = sessionId;
    return [{ type: 'session', sessionId }, ...events];
  }

  private control(request: object, prefix = ''): string {
    const id = prefix + randomUUID();
    this.write({ type: 'control_request', request_id: id, request });
    return id;
  }

  private translate(frame: Frame): AgentEvent[] {
    switch (frame.type) {
      case 'stream_event':
        this.turn.refusals = 0;
        return fromStream(frame);
      case 'assistant':
        this.turn.lastError = frame.error;
        for (const block of frame.message.content) {
          if (block.type === 'tool_use' && this.openCalls.size < MAX_OPEN_TOOLS)
            this.openCalls.set(block.id, { toolName: block.name });
        }
        return fromAssistant(frame);
      case 'user':
        return fromUser(frame, (id) => {
          const call = this.openCalls.get(id);
          this.openCalls.delete(id);
          return call;
        });
      case 'system':
        if (frame.subtype === 'api_retry') this.noteRetry(frame.error_status);
        if (frame.subtype === 'status' && frame.permissionMode) this.settings.permissionMode = frame.permissionMode;
        if (frame.subtype === 'background_tasks_changed')
          this.backgroundTasks = frame.tasks.map((task) => task.task_id);
        // A task in the foreground reports through its tool's result.
        if (frame.subtype === 'task_notification' && !this.backgroundTasks.includes(frame.task_id)) return [];
        return fromSystem(frame);
      case 'result':
        return this.endTurn(frame);
      case 'control_request':
        return this.ask(frame);
      case 'control_cancel_request':
        return this.asks.withdraw(frame.request_id);
      case 'control_response': {
        const released = this.asks.hearRules(frame.response);
        if (released) return released;
        const { request_id, error } = frame.response;
        // So that the next message tries it again, and says so again.
        if (error && request_id.startsWith(SET_MODEL)) this.settings.model = undefined;
        return error ? [note(`Claude Code refused a setting: ${error}`)] : [];
      }
      case 'rate_limit_event':
        return this.noteUsage(frame);
      case 'conversation_reset':
        this.totalCostUsd = 0;
        return [note("Claude's context was cleared. It does not remember the messages above.")];
    }
  }

  /** It comes again whenever a figure moves. Only another status or limit is news. */
  private noteUsage({ rate_limit_info: usage }: FrameOf<'rate_limit_event'>): AgentEvent[] {
    const before = this.usageTold;
    this.usageTold = `${usage.rateLimitType} ${usage.status} ${usage.isUsingOverage}`;
    const text = describeUsage(usage);
    return text && this.usageTold !== before ? [note(text)] : [];
  }

  private noteRetry(status?: number): void {
    if ((status !== 401 && status !== 403) || ++this.turn.refusals !== REFUSALS_BEFORE_GIVING_UP) return;
    const problem = `Failed to authenticate: the API refused the key or sign-in (HTTP ${status}).`;
    this.turn.gaveUp = failure('AUTH_FAILED', `${problem} Check the key, or sign in again.`);
    this.interrupt();
  }

  private ask({ request_id: id, request }: FrameOf<'control_request'>): AgentEvent[] {
    const { subtype, tool_name: toolName, input, tool_use_id: toolUseId } = request;
    if (subtype === 'can_use_tool' && toolName && input) {
      return this.asks.hear({ id, toolName, input, toolUseId }, request);
    }
    // It would wait for ever.
    const response = { subtype: 'error', request_id: id, error: `This client does not support ${subtype}.` };
    this.write({ type: 'control_response', response });
    return [];
  }

  private endTurn(frame: FrameOf<'result'>): AgentEvent[] {
    const { turn } = this;
    const cost = this.costOf(frame);
    if (cost !== undefined) turn.costUsd = (turn.costUsd ?? 0) + cost;
    // Claude Code began a turn just as the message was sent. The message's own turn follows, in the same run.
    if (turn.promptId && frame.origin && !frame.user_message_uuids?.includes(turn.promptId)) {
      if (turn.isInterrupted) this.interrupt();
      return [];
    }
    this.turn = { refusals: 0 };
    const ending = outcomeOf(frame, turn.lastError);
    const verdict = (ending.status === 'stopped' && turn.gaveUp) || ending;
    const outcome = { ...verdict, costUsd: turn.costUsd, durationMs: frame.duration_ms };
    return [{ type: 'turn.ended', outcome, isSpent: SPENDS_THE_PROCESS.has(outcome.errorCode ?? '') }];
  }

  private costOf({ model_usage_since_last_result: usage, total_cost_usd: total }: FrameOf<'result'>) {
    const before = this.totalCostUsd;
    this.totalCostUsd = total;
    if (usage) return Object.values(usage).reduce((sum, { costUSD }) => sum + costUSD, 0);
    return total === undefined || before === undefined ? undefined : Math.max(0, total - before);
  }
}
