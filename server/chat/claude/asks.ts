// Permission requests: which are routine, and which Claude Code wants a person to decide.
import { stripVTControlCharacters } from 'node:util';
import type { AgentEvent, ToolRequest } from '../backend.ts';
import type { FrameOf } from './frames.ts';
import { rulesIn } from './rules.ts';

type Ask = FrameOf<'control_request'>['request'];

const MAX_REASON_CHARS = 1000;
/** Requests that wait for the list of rules. One more goes to a person at once. */
const MAX_HELD = 10;
/** The kinds that Claude Code's own rule for a whole tool would answer. A kind that we do not know is not one. */
const ROUTINE_KINDS = new Set([undefined, 'other', 'workingDir', 'subcommandResults']);
const RULE_MATCHES = 'An "ask" rule in the settings of Claude Code matches this call.';
const RULE_MAY_MATCH = 'An "ask" rule in the settings of Claude Code may match a part of this command.';

function statedReason(ask: Ask): string | undefined {
  const { decision_reason_type: kind, decision_reason: said = '' } = ask;
  if (ask.matched_ask_rule || kind === 'rule') return RULE_MATCHES;
  const isFlagged =
    !ROUTINE_KINDS.has(kind) ||
    ask.classifier_approvable !== undefined ||
    ask.suppress_always_allow_rule ||
    ask.requires_user_interaction ||
    ask.default_to_no;
  if (!isFlagged) return undefined;
  return stripVTControlCharacters(said).slice(0, MAX_REASON_CHARS) || 'Claude Code asks a person to decide this.';
}

/** A rule that matches one part of `a && b` is not named. Such a request looks just like that of `cd a && touch b`. */
const mayHideRule = (ask: Ask) =>
  ask.decision_reason_type === 'subcommandResults' && !ask.permission_suggestions?.length;

export class Asks {
  /** `control` sends a request to Claude Code, and returns its id. `held` is by the id of our request for the rules. */
  constructor(
    private readonly control: (request: object) => string,
    readonly held: Map<string, ToolRequest>,
  ) {}

  hear(request: ToolRequest, ask: Ask): AgentEvent[] {
    const reason = statedReason(ask);
    const suggestedRules = rulesIn(ask.permission_suggestions);
    if (reason || !mayHideRule(ask)) return [{ type: 'request', request: { ...request, reason, suggestedRules } }];
    if (this.held.size >= MAX_HELD) return [{ type: 'request', request: { ...request, reason: RULE_MAY_MATCH } }];
    this.held.set(this.control({ subtype: 'list_permission_rules' }), request);
    return [];
  }

  /** Undefined if the response is to something else. Rules that could not be listed count as matching. */
  hearRules({ request_id, response }: FrameOf<'control_response'>['response']): AgentEvent[] | undefined {
    const request = this.held.get(request_id);
    if (!request) return undefined;
    this.held.delete(request_id);
    const mayMatch =
      response?.state?.rules.some(({ behavior, rule }) => behavior === 'ask' && rule.startsWith(request.toolName)) ??
      true;
    return [{ type: 'request', request: { ...request, reason: mayMatch ? RULE_MAY_MATCH : undefined } }];
  }

  withdraw(id: string): AgentEvent[] {
    for (const [key, request] of this.held) if (request.id === id) this.held.delete(key);
    return [{ type: 'request.withdrawn', id }];
  }
}
