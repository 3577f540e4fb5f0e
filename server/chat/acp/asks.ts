// An agent's open requests for permission, and the answer that each takes.
import type { RequestPermissionResponse } from '@agentclientprotocol/sdk';
import type { AgentEvent, ToolRequest } from '../backend.ts';
import type { Ask, RpcId } from './frames.ts';

/** The options that say yes and no. */
export interface OpenAsk {
  allow?: string;
  reject?: string;
}

export class Asks {
  /** `open` is by the JSON of the request's id, which may be a number or a string. */
  constructor(
    private readonly respond: (id: RpcId, result: RequestPermissionResponse) => void,
    readonly open: Map<string, OpenAsk>,
  ) {}

  /** "Always" is the chat's rule, which its user can take back. So the agent is only ever told "once", if it takes that. */
  hear(rpcId: RpcId, { toolCall, options }: Ask, call: Pick<ToolRequest, 'toolName' | 'input'>): AgentEvent {
    const option = (wanted: Ask['options'][number]['kind']) => options.find(({ kind }) => kind === wanted)?.optionId;
    const [id, once] = [JSON.stringify(rpcId), option('allow_once')];
    this.open.set(id, { allow: once ?? option('allow_always'), reject: option('reject_once') });
    const reason =
      once === undefined
        ? 'The agent does not offer to allow this only once, and may not ask again.'
        : toolCall.kind === 'switch_mode'
          ? 'The agent asks to change its mode.'
          : undefined;
    return { type: 'request', request: { id, ...call, toolUseId: toolCall.toolCallId, reason } };
  }

  /** With no choice, it is cancelled. */
  answer(id: string, choice?: keyof OpenAsk): void {
    const optionId = choice && this.open.get(id)?.[choice];
    if (!this.open.delete(id)) return;
    this.respond(JSON.parse(id), {
      outcome: optionId === undefined ? { outcome: 'cancelled' } : { outcome: 'selected', optionId },
    });
  }

  /** One that is left open would hold up those of the next turn. */
  cancel(ids = [...this.open.keys()]): AgentEvent[] {
    for (const id of ids) this.answer(id);
    return ids.map((id) => ({ type: 'request.withdrawn', id }));
  }
}
