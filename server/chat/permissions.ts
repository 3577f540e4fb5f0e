// Deciding a chat's permission requests: by its standing rules or by its user, once each, and on the record.
import type { Principal } from '../auth/credentials.ts';
import { PLAN_TOOL, QUESTION_TOOL } from '../protocol/chat-constants.ts';
import { type Actor, auditEntry } from '../store/audit.ts';
import type { AgentKeeper } from './agent-keeper.ts';
import type { Decision, ToolRequest } from './backend.ts';
import type { StoredChat } from './chat.ts';
import type { Checkpoint } from './checkpoints.ts';
import type { ConversationContext } from './context.ts';
import { type OpenPrompt, Prompts } from './prompts.ts';

/** Enough for a client that lost its link before the reply, and answers again. */
const REMEMBERED_ANSWERS = 100;

/** As many as `chat.configure` takes, so that each can be taken back. */
const MAX_RULES = 500;

export type Answer = Decision & { always?: boolean; acceptRules?: boolean };

const needsPerson = ({ toolName, reason }: ToolRequest) =>
  !!reason || toolName === QUESTION_TOOL || toolName === PLAN_TOOL;

export class Permissions {
  readonly prompts: Prompts;
  private answered = new Map<string, boolean>();

  constructor(
    private readonly chat: StoredChat,
    private readonly keeper: AgentKeeper,
    private readonly context: Pick<ConversationContext, 'recorder' | 'memory'>,
    private readonly onChange: () => void,
  ) {
    this.prompts = new Prompts(chat.record.id, context.recorder, context.memory);
  }

  save(): Pick<Checkpoint, 'prompts' | 'answered'> {
    return { prompts: this.prompts.save(), answered: [...this.answered] };
  }

  restore({ prompts, answered }: Pick<Checkpoint, 'prompts' | 'answered'>): void {
    this.prompts.restore(prompts);
    this.answered = new Map(answered);
  }

  wasAnswered(requestId: string, allow: boolean): boolean {
    return this.answered.get(requestId) === allow;
  }

  ask(request: ToolRequest): void {
    const { allowedTools, permissionMode, userId } = this.chat.record;
    // Plan mode promises that nothing changes unasked.
    if (allowedTools.includes(request.toolName) && !needsPerson(request) && permissionMode !== 'plan') {
      return this.apply({ userId, name: 'standing rule' }, request, { allow: true });
    }
    const rules = needsPerson(request) ? [] : request.suggestedRules?.filter((rule) => !allowedTools.includes(rule));
    this.prompts.add({ ...request, suggestedRules: rules?.length ? rules : undefined });
    this.onChange();
  }

  answer(who: Principal, request: OpenPrompt, { always, acceptRules, ...decision }: Answer): void {
    const { requestId, toolName, suggestedRules = [] } = request;
    const rules = always ? [toolName] : acceptRules ? suggestedRules : [];
    const isRule = decision.allow && !needsPerson(request) && this.keep(rules);
    const answers = toolName === QUESTION_TOOL ? decision.answers : undefined;
    const permissionMode = toolName === PLAN_TOOL ? (decision.permissionMode ?? 'default') : undefined;
    this.apply(who, request, { ...decision, answers, permissionMode }, isRule);

    this.prompts.resolve(requestId, decision.allow);
    this.answered.set(requestId, decision.allow);
    for (const old of [...this.answered.keys()].slice(0, -REMEMBERED_ANSWERS)) this.answered.delete(old);
    this.onChange();
  }

  /** The process no longer waits for the request with its `id`, or for any. */
  withdraw(id?: string): void {
    if (this.prompts.withdraw(id).length) this.onChange();
  }

  refuseAll(): void {
    for (const request of this.prompts.withdraw()) this.keeper.agent?.decide(request, { allow: false });
    this.onChange();
  }

  /** Returns whether any of them is new, and there was room. */
  private keep(rules: string[]): boolean {
    const { chat } = this;
    const allowedTools = [...new Set([...chat.record.allowedTools, ...rules])];
    if (rules.every((rule) => chat.record.allowedTools.includes(rule))) return false;
    if (allowedTools.length > MAX_RULES) {
      chat.add({ role: 'system', text: `Allowed this once: the chat has ${MAX_RULES} rules, which is the limit.` });
      return false;
    }
    chat.update({ allowedTools });
    this.keeper.agent?.configure(chat.record);
    return true;
  }

  private apply(who: Actor, request: ToolRequest, decision: Decision, always?: boolean): void {
    const detail = { chat: this.chat.record.id, tool: request.toolName, toolUseId: request.toolUseId, always };
    this.context.recorder.write([auditEntry(who, decision.allow ? 'tool.allow' : 'tool.deny', detail)]);
    this.keeper.agent?.decide(request, decision);
  }
}
