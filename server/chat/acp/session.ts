// Opens a conversation in an ACP agent, and keeps its model and mode as the chat has them.
import { VERSION } from '../../package.ts';
import type { PermissionMode } from '../../protocol/chat.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { type AgentEvent, type AgentOptions, type AgentSettings, DEFAULT_MODEL } from '../backend.ts';
import { note } from '../drafts.ts';
import { type Calls, loadSdk } from './calls.ts';
import { type Choices, choicesIn, modeOf, offerOf } from './choices.ts';
import { GreetingSchema, type SessionAnswer, SessionSchema } from './frames.ts';

export interface SessionState {
  id: string;
  takesImages: boolean;
  choices: Choices;
  /** What a new conversation begins with. A resumed one does not tell. */
  defaults?: { model?: string; mode?: string };
}

const defaultsOf = ({ model, mode }: Choices) => ({ model: model?.current, mode: mode?.current });

export class Session {
  private isChanging = false;

  constructor(
    private readonly name: string,
    private readonly calls: Calls,
    private readonly cwd: string,
    readonly state: SessionState,
  ) {}

  static async open(name: string, calls: Calls, { cwd, sessionId }: AgentOptions) {
    const { PROTOCOL_VERSION } = await loadSdk();
    // The agent is in the sandbox, and needs neither files nor terminals of the server's.
    const hello = { protocolVersion: PROTOCOL_VERSION, clientInfo: { name: 'sandterm', version: VERSION } };
    const { protocolVersion, agentCapabilities: can } = GreetingSchema.parse(
      await calls.make('start', 'initialize', { ...hello, clientCapabilities: {} }),
    );
    if (protocolVersion !== PROTOCOL_VERSION) {
      const versions = `version ${protocolVersion} of the Agent Client Protocol, and this server ${PROTOCOL_VERSION}`;
      throw new SandtermError('UNSUPPORTED', `${name} speaks ${versions}.`);
    }
    const method = can?.sessionCapabilities?.resume ? 'session/resume' : can?.loadSession && 'session/load';
    const takesImages = !!can?.promptCapabilities?.image;
    const events: AgentEvent[] = [];
    let state: SessionState;
    if (sessionId && method) {
      const answer = await calls.make('resume this chat', method, { sessionId, cwd, mcpServers: [] }).catch(notResumed);
      state = { id: sessionId, takesImages, choices: choicesIn(SessionSchema.parse(answer)) };
    } else {
      const { id, choices } = await create(name, calls, cwd);
      state = { id, takesImages, choices, defaults: defaultsOf(choices) };
      if (sessionId)
        events.push(note(`${name} cannot resume a conversation, and does not remember the messages above.`));
      events.push({ type: 'session', sessionId: id });
    }
    const session = new Session(name, calls, cwd, state);
    return { session, events: [...events, session.offer] };
  }

  get offer(): AgentEvent {
    return { type: 'offer', offer: offerOf(this.state.choices, this.state.takesImages) };
  }

  /** Rejects if the agent lacks one of them: a message meant for plan mode must not run in another. */
  async apply({ model, permissionMode }: AgentSettings): Promise<void> {
    await this.set('mode', await this.modeFor(permissionMode));
    await this.set('model', await this.modelFor(model));
  }

  /** The agent has changed them, perhaps by itself. */
  hear(answer: SessionAnswer): AgentEvent[] {
    const before = defaultsOf(this.state.choices);
    Object.assign(this.state.choices, choicesIn(answer));
    if (this.isChanging) return [];
    const { model, mode } = defaultsOf(this.state.choices);
    const events = [this.offer];
    if (mode && before.mode && mode !== before.mode) events.push({ type: 'mode', permissionMode: modeOf(mode) });
    if (model && before.model && model !== before.model) events.push({ type: 'model', model });
    return events;
  }

  hearMode(value: string): AgentEvent[] {
    const { mode } = this.state.choices;
    if (!mode || mode.current === value || this.isChanging) return [];
    mode.current = value;
    return [{ type: 'mode', permissionMode: modeOf(value) }];
  }

  private async modeFor(wanted: PermissionMode): Promise<string | undefined> {
    const current = this.state.choices.mode?.current;
    // Any mode that has no name here counts as the default, even one that never asks.
    if (wanted === 'default' && current && modeOf(current) !== wanted) await this.learnDefaults();
    const { choices, defaults } = this.state;
    const values = [choices.mode?.current, defaults?.mode, ...(choices.mode?.options ?? []).map(({ value }) => value)];
    const value = values.find((each) => each && modeOf(each) === wanted);
    if (value || wanted === 'default') return value;
    throw new SandtermError('UNSUPPORTED', `${this.name} has no "${wanted}" mode. Choose another.`);
  }

  private async modelFor(wanted: string | null): Promise<string | undefined> {
    const { state } = this;
    if (!wanted || state.choices.model?.options.some(({ value }) => value === wanted)) return wanted ?? undefined;
    if (wanted !== DEFAULT_MODEL) {
      throw new SandtermError('UNSUPPORTED', `${this.name} has no model "${wanted}". Choose another.`);
    }
    if (state.choices.model) await this.learnDefaults();
    return state.defaults?.model;
  }

  private async learnDefaults(): Promise<void> {
    this.state.defaults ??= defaultsOf((await create(this.name, this.calls, this.cwd)).choices);
  }

  private async set(kind: keyof Choices, value?: string): Promise<void> {
    const { id: sessionId, choices } = this.state;
    const selector = choices[kind];
    if (!selector || !value || selector.current === value) return;
    const { configId } = selector;
    const doing = `change its ${kind} to "${value}"`;
    selector.current = undefined;
    this.isChanging = true;
    try {
      const answer = await (configId
        ? this.calls.make(doing, 'session/set_config_option', { sessionId, configId, value })
        : this.calls.make(doing, 'session/set_mode', { sessionId, modeId: value }));
      selector.current = value;
      Object.assign(choices, choicesIn(SessionSchema.parse(answer)));
    } finally {
      this.isChanging = false;
    }
  }
}

async function create(name: string, calls: Calls, cwd: string): Promise<{ id: string; choices: Choices }> {
  const answer = SessionSchema.parse(await calls.make('start a conversation', 'session/new', { cwd, mcpServers: [] }));
  if (!answer.sessionId) throw new SandtermError('AGENT_FAILED', `${name} gave its new conversation no id.`);
  return { id: answer.sessionId, choices: choicesIn(answer) };
}

/** Agents give an unknown session no code of its own. The chat keeps its id, in case the fault passes. */
function notResumed(error: SandtermError<string>): never {
  if (error.code !== 'AGENT_FAILED') throw error;
  const advice = 'If its record of the chat is gone from the sandbox, start a new chat.';
  throw new SandtermError('TRANSCRIPT_MISSING', `${error.message.replace(/\.?$/, '.')} ${advice}`);
}
