// One process's side of the Agent Client Protocol: what to write to it, and what its lines mean.
import { randomUUID } from 'node:crypto';
import type { CancelNotification, PromptRequest } from '@agentclientprotocol/sdk';
import type { ChatImage } from '../../protocol/chat.ts';
import { MAX_MESSAGE_CHARS } from '../../protocol/chat-constants.ts';
import type { SlashCommand } from '../../protocol/chat-finding.ts';
import { SandtermError, userError } from '../../protocol/errors.ts';
import type { AgentEvent, AgentOptions, AgentSettings, Decision, OnAgentEvents, ToolRequest } from '../backend.ts';
import { failure, note } from '../drafts.ts';
import type { AgentWire } from '../piped-agent.ts';
import { Asks, type OpenAsk } from './asks.ts';
import { Calls, refusal } from './calls.ts';
import {
  AskSchema,
  type Message,
  NotificationSchema,
  parseMessage,
  type RpcId,
  TurnEndSchema,
  type Update,
  WithdrawalSchema,
} from './frames.ts';
import { Session, type SessionState } from './session.ts';
import { type OpenCall, planOf, ToolCalls, textOf } from './tools.ts';

const METHOD_NOT_FOUND = { code: -32601, message: 'Method not found' };
const INVALID_PARAMS = { code: -32602, message: 'Invalid params' };
const EARLY_ENDS = new Map([
  ['max_tokens', "reached the model's limit on tokens"],
  ['max_turn_requests', 'reached its limit on steps in one turn'],
  ['refusal', 'declined to go on'],
]);

interface Turn {
  /** Of the request that its end answers. */
  id: string;
  hasBegun?: boolean;
  isInterrupted?: boolean;
  /** What has streamed since the last message. */
  text: string;
  messageId?: string;
  isThinking?: boolean;
  costBefore?: number;
}

/** A change to this must still read what the release before has saved. */
export interface WireState {
  session: SessionState;
  turn?: Turn;
  /** Of the whole conversation, so unknown after a resume. */
  costUsd?: number;
  calls: [string, OpenCall][];
  asks: [string, OpenAsk][];
  commands?: SlashCommand[];
}

export interface WireOwner {
  name: string;
  /** For what comes about between two lines. It also sends off what was written. */
  onEvents: OnAgentEvents;
  onCommands(commands: SlashCommand[]): void;
}

export class Wire implements AgentWire {
  /** Settles when the agent has the last settings, or has refused them. */
  configured: Promise<void> = Promise.resolve();
  private opening?: Promise<void>;
  private session?: Session;
  private turn?: Turn;
  private costUsd?: number;
  private commands?: SlashCommand[];
  private readonly calls: Calls;
  private readonly tools: ToolCalls;
  private readonly asks: Asks;

  constructor(
    private readonly owner: WireOwner,
    private readonly options: AgentOptions,
    private readonly writeFrame: (frame: object) => void,
    saved?: WireState,
  ) {
    this.calls = new Calls(owner.name, (frame) => {
      writeFrame(frame);
      owner.onEvents([]);
    });
    this.tools = new ToolCalls(new Map(saved?.calls));
    this.asks = new Asks((id, result) => this.write({ id, result }), new Map(saved?.asks));
    if (!saved) return;
    this.session = new Session(owner.name, this.calls, options.cwd, saved.session);
    ({ turn: this.turn, costUsd: this.costUsd, commands: this.commands } = saved);
    if (saved.commands) owner.onCommands(saved.commands);
  }

  save(): WireState | undefined {
    const { session, turn, costUsd, commands } = this;
    const open = { calls: [...this.tools.open], asks: [...this.asks.open] };
    return session && { session: session.state, turn, costUsd, commands, ...open };
  }

  /** The first call opens the session. */
  configure(settings: AgentSettings): void {
    this.opening ??= this.session ? Promise.resolve() : this.open();
    this.configured = Promise.allSettled([this.opening, this.configured]).then(() => this.session?.apply(settings));
    // Between turns, it is the next message that is refused.
    this.configured.catch((error) => this.turn && this.owner.onEvents([note(userError(error).message)]));
  }

  send(text: string, images: ChatImage[]): void {
    const { id: sessionId = '', takesImages } = this.session?.state ?? {};
    if (images.length && !takesImages) throw new SandtermError('UNSUPPORTED', `${this.owner.name} takes no images.`);
    const params: PromptRequest = {
      sessionId,
      prompt: images.map(({ mediaType, data }) => ({ type: 'image', mimeType: mediaType, data })),
    };
    if (text.trim()) params.prompt.unshift({ type: 'text', text });
    this.turn = { id: randomUUID(), text: '', costBefore: this.costUsd };
    this.write({ id: this.turn.id, method: 'session/prompt', params });
  }

  decide({ id, toolUseId = '' }: ToolRequest, { allow }: Decision): void {
    if (!allow) this.tools.noteDenied(toolUseId);
    this.asks.answer(id, this.turn?.isInterrupted ? undefined : allow ? 'allow' : 'reject');
  }

  interrupt(): void {
    if (!this.turn || !this.session) return;
    this.turn.isInterrupted = true;
    this.write({ method: 'session/cancel', params: { sessionId: this.session.state.id } satisfies CancelNotification });
  }

  read(line: string): AgentEvent[] {
    const message = parseMessage(line);
    if (!message) return [];
    const { id, method, params } = message;
    // The agent numbers its own requests, so an id alone does not make a line an answer.
    if (method !== undefined) return id === undefined ? this.hearNews(method, params) : this.serve(id, method, params);
    if (this.turn && id === this.turn.id) return this.endTurn(this.turn, message);
    this.calls.hear(message);
    return [];
  }

  private write(frame: object): void {
    this.writeFrame({ jsonrpc: '2.0', ...frame });
  }

  private async open(): Promise<void> {
    const { name, onEvents } = this.owner;
    try {
      const { session, events } = await Session.open(name, this.calls, this.options);
      this.session = session;
      if (session.state.id !== this.options.sessionId) this.costUsd = 0;
      onEvents(events);
    } catch (error) {
      const { code, message } = userError(error);
      onEvents([{ type: 'turn.ended', outcome: failure(code, message), isSpent: true }]);
    }
  }

  private serve(id: RpcId, method: string, params: unknown): AgentEvent[] {
    const isAsk = method === 'session/request_permission';
    const ask = isAsk && AskSchema.safeParse(params).data;
    if (!ask) {
      this.write({ id, error: isAsk ? INVALID_PARAMS : METHOD_NOT_FOUND });
      return [];
    }
    const { events, ...call } = this.tools.ask(ask.toolCall);
    return [...this.begin(), ...this.afterText(events), this.asks.hear(id, ask, call)];
  }

  private hearNews(method: string, params: unknown): AgentEvent[] {
    const withdrawn = method === '$/cancel_request' && WithdrawalSchema.safeParse(params).data;
    if (withdrawn) return this.asks.cancel([JSON.stringify(withdrawn.requestId)]);
    const news = method === 'session/update' && NotificationSchema.safeParse(params).data;
    if (!news || (this.session && news.sessionId !== this.session.state.id)) return [];
    const { update } = news;
    switch (update.sessionUpdate) {
      case 'available_commands_update':
        this.commands = update.availableCommands.map(({ input, ...rest }) => ({ ...rest, argumentHint: input?.hint }));
        this.owner.onCommands(this.commands);
        return [];
      case 'usage_update':
        this.costUsd = update.cost?.amount ?? this.costUsd;
        // After a failed call, OpenCode counts nothing.
        return [{ type: 'context', used: update.used || undefined, size: update.size }];
      case 'current_mode_update':
        return this.session?.hearMode(update.currentModeId) ?? [];
      case 'config_option_update':
        return this.session?.hear(update) ?? [];
      default:
        // Outside a turn, this is the history that `session/load` replays, which the chat has already.
        return this.turn ? [...this.begin(), ...this.hearTurn(this.turn, update)] : [];
    }
  }

  private hearTurn(turn: Turn, update: Update): AgentEvent[] {
    const { isThinking } = turn;
    turn.isThinking = update.sessionUpdate === 'agent_thought_chunk';
    switch (update.sessionUpdate) {
      case 'agent_thought_chunk':
        return isThinking ? [] : [{ type: 'status', message: 'Thinking…' }];
      case 'agent_message_chunk': {
        const before = update.messageId === turn.messageId ? [] : this.takeText();
        const delta = textOf(update.content).slice(0, MAX_MESSAGE_CHARS - turn.text.length);
        turn.messageId = update.messageId;
        turn.text += delta;
        return delta ? [...before, { type: 'text', delta }] : before;
      }
      case 'tool_call':
      case 'tool_call_update':
        return this.afterText(this.tools.hear(update, update.sessionUpdate === 'tool_call'));
      case 'plan':
        return [planOf(update.entries)];
      default:
        return [];
    }
  }

  /** The protocol has no word for it, so the first sign of work stands for it. */
  private begin(): AgentEvent[] {
    if (!this.turn || this.turn.hasBegun) return [];
    this.turn.hasBegun = true;
    return [{ type: 'turn.started' }];
  }

  private afterText(events: AgentEvent[]): AgentEvent[] {
    return events.length ? [...this.takeText(), ...events] : [];
  }

  private takeText(): AgentEvent[] {
    const { turn } = this;
    if (!turn?.text) return [];
    const { text } = turn;
    turn.text = '';
    return [{ type: 'message', message: { role: 'assistant', text } }];
  }

  private endTurn({ isInterrupted, costBefore }: Turn, { result, error }: Message): AgentEvent[] {
    const { name } = this.owner;
    const events = [...this.begin(), ...this.takeText(), ...this.asks.cancel()];
    this.turn = undefined;
    this.tools.open.clear();
    const costUsd = this.costUsd && costBefore !== undefined ? Math.max(0, this.costUsd - costBefore) : undefined;
    if (error && !isInterrupted) {
      const { code, message } = refusal(name, 'answer', error);
      // A refused key has no code of its own, and only a new process reads a new sign-in.
      return [...events, { type: 'turn.ended', outcome: { ...failure(code, message), costUsd }, isSpent: true }];
    }
    const { stopReason } = TurnEndSchema.parse(result);
    if (EARLY_ENDS.has(stopReason)) events.push(note(`${name} ${EARLY_ENDS.get(stopReason)}.`));
    const status = isInterrupted || stopReason === 'cancelled' ? 'stopped' : 'success';
    return [...events, { type: 'turn.ended', outcome: { status, costUsd } }];
  }
}
