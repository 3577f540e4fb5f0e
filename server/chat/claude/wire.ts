// One process's side of stream-json: what to write to it, and what its lines mean. It does no I/O itself.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { ChatImage } from '../../protocol/chat.ts';
import type { AgentEvent, AgentOptions, AgentSettings, Decision, Outcome, ToolRequest } from '../backend.ts';
import { failure, note } from '../drafts.ts';
import { Asks } from './asks.ts';
import { type Frame, type FrameOf, parseFrame } from './frames.ts';
import { fromCrons, inputToKeep } from './planning.ts';
import { rulesInForce } from './rules.ts';
import { BackgroundTasks } from './tasks.ts';
import { fromAssistant, fromStream, fromSystem, fromUser, type OpenCall, outcomeOf } from './translate.ts';
import { describeUsage } from './usage-limit.ts';

/** Left alone, Claude Code retries a refused key for three minutes. One retry lets it renew an expired sign-in. */
const REFUSALS_BEFORE_GIVING_UP = 2;
/** Tool calls whose result has not come. */
const MAX_OPEN_TOOLS = 1000;
/** After these, only a new process reads a new sign-in, or can start at all. */
const SPENDS_THE_PROCESS = new Set(['AUTH_FAILED', 'NOT_LOGGED_IN', 'TRANSCRIPT_MISSING']);
const SET_MODEL = 'set-model-';
const INITIALIZE = 'initialize';
const RULES = 'rules';
const CONTEXT_SIZE = 'context-size';
/** With the id of a hook's request after it, which is answered when this has been. */
const BEFORE_HOOK = 'before-hook-';
const HOOKS = {
  Stop: [{ hookCallbackIds: ['stop'] }],
  // Holds plan mode back until the allow rules are withdrawn.
  PreToolUse: [{ matcher: 'EnterPlanMode', hookCallbackIds: ['plan'], onFailure: 'block' }],
};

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
  rules?: string[];
  sizedModel?: string;
}

export class Wire {
  readonly tasks: BackgroundTasks;
  private readonly settings: Partial<AgentSettings>;
  private sessionId: string | null;
  /** Unknown after a resume, which carries the total over. */
  private totalCostUsd?: number;
  private turn: Turn;
  private readonly asks: Asks;
  private readonly openCalls: Map<string, OpenCall>;
  /** The usage limit that was last reported, and its status. */
  private usageTold?: string;
  /** The allow rules that the process has. Undefined until it is initialised. */
  private rules?: string[];
  /** The model whose size of context was last asked for. */
  private sizedModel?: string;

  constructor(
    { model, permissionMode, sessionId }: AgentOptions,
    private readonly write: (frame: object) => void,
    saved?: WireState,
  ) {
    const fresh = { settings: { model, permissionMode }, sessionId, totalCostUsd: sessionId ? undefined : 0 };
    ({ settings: this.settings, sessionId: this.sessionId, totalCostUsd: this.totalCostUsd } = saved ?? fresh);
    this.turn = saved?.turn ?? { refusals: 0 };
    this.tasks = new BackgroundTasks((request, id) => this.control(request, id), saved?.backgroundTasks);
    this.asks = new Asks((request) => this.control(request), new Map(saved?.heldAsks));
    this.openCalls = new Map(saved?.openCalls);
    ({ usageTold: this.usageTold, rules: this.rules, sizedModel: this.sizedModel } = saved ?? {});
  }

  save(): WireState {
    const { settings, sessionId, totalCostUsd, turn, usageTold, rules, sizedModel } = this;
    const open = {
      heldAsks: [...this.asks.held],
      openCalls: [...this.openCalls],
      backgroundTasks: this.tasks.runningIds,
    };
    return { settings, sessionId, totalCostUsd, turn, usageTold, rules, sizedModel, ...open };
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

  configure({ model, permissionMode, allowedTools }: AgentSettings): void {
    // An interrupt then spares subagents. A process that already runs tasks answers with the list of them.
    if (!this.rules) this.control({ subtype: 'initialize', hooks: HOOKS, perTaskStopAffordance: true }, INITIALIZE);
    this.setRules(rulesInForce({ permissionMode, allowedTools }));
    if (model !== this.settings.model) this.control({ subtype: 'set_model', model }, SET_MODEL + randomUUID());
    if (permissionMode !== this.settings.permissionMode) {
      this.control({ subtype: 'set_permission_mode', mode: permissionMode });
    }
    Object.assign(this.settings, { model, permissionMode, allowedTools });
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
    this.respond(id, response);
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

  private control(request: object, id: string = randomUUID()): string {
    this.write({ type: 'control_request', request_id: id, request });
    return id;
  }

  private respond(id: string, response: object): void {
    this.write({ type: 'control_response', response: { subtype: 'success', request_id: id, response } });
  }

  /** Returns whether that took a request. */
  private setRules(allow: string[], id = RULES): boolean {
    const isNew = !isDeepStrictEqual(allow, this.rules);
    // By default a classifier, and not the user, would decide what may run in plan mode.
    const settings = { permissions: { allow }, useAutoModeDuringPlan: false };
    if (isNew) this.control({ subtype: 'apply_flag_settings', settings }, id);
    this.rules = allow;
    return isNew;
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
            this.openCalls.set(block.id, { toolName: block.name, input: inputToKeep(block.name, block.input) });
        }
        this.askForSize(frame);
        return fromAssistant(frame);
      case 'user':
        return fromUser(frame, (id) => {
          const call = this.openCalls.get(id);
          this.openCalls.delete(id);
          return call;
        });
      case 'system':
        if (frame.subtype === 'api_retry') this.noteRetry(frame.error_status);
        if (frame.subtype === 'status' && frame.permissionMode) {
          this.settings.permissionMode = frame.permissionMode;
          if (this.rules) this.setRules(rulesInForce(this.settings));
        }
        return this.tasks.hear(frame) ?? fromSystem(frame);
      case 'result':
        return this.endTurn(frame);
      case 'control_request':
        return this.ask(frame);
      case 'control_cancel_request':
        return this.asks.withdraw(frame.request_id);
      case 'control_response':
        return (
          this.asks.hearRules(frame.response) ?? this.tasks.hearResponse(frame.response) ?? this.hearResponse(frame)
        );
      case 'command_lifecycle':
        return [{ type: 'woke' }];
      case 'rate_limit_event':
        return this.noteUsage(frame);
      case 'conversation_reset':
        this.totalCostUsd = 0;
        return [
          note("Claude's context was cleared. It does not remember the messages above."),
          { type: 'context', used: 0 },
          { type: 'plan', entries: [] },
        ];
    }
  }

  private hearResponse({ response: { request_id: id, response, error } }: FrameOf<'control_response'>): AgentEvent[] {
    if (id === CONTEXT_SIZE) return [{ type: 'context', size: response?.maxTokens }];
    if (id.startsWith(BEFORE_HOOK)) this.respond(id.slice(BEFORE_HOOK.length), {});
    // So that the next message tries it again, and says so again.
    if (error && id.startsWith(SET_MODEL)) this.settings.model = undefined;
    return error ? [note(`Claude Code refused a setting: ${error}`)] : [];
  }

  /** The window that Claude Code works with may be smaller than the model's, which is all that a result names. */
  private askForSize({ message: { model, usage }, parent_tool_use_id }: FrameOf<'assistant'>): void {
    if (parent_tool_use_id || !usage?.output_tokens || model === this.sizedModel) return;
    this.sizedModel = model;
    this.control({ subtype: 'get_context_usage', detail: 'summary' }, CONTEXT_SIZE);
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
    if (subtype === 'hook_callback') {
      const mustWait = request.callback_id === 'plan' && this.setRules([], BEFORE_HOOK + id);
      if (!mustWait) this.respond(id, {});
      return fromCrons(input?.session_crons);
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
