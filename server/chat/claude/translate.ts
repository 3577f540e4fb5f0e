// From Claude Code's frames to the events of a chat, for the frames that need no memory of earlier ones.
import { MAX_MESSAGE_CHARS } from '../../protocol/chat-constants.ts';
import type { AgentEvent, Draft, Outcome } from '../backend.ts';
import { clip, failure, ifShort, MAX_RESULT_CHARS, note, summary } from '../drafts.ts';
import type { FrameOf } from './frames.ts';
import { fromPlanningTool } from './planning.ts';

/** The field that says most about a tool call, in order of preference. */
const TELLING_FIELDS = ['command', 'file_path', 'notebook_path', 'url', 'query', 'pattern', 'description'];

export const SIGN_IN_ADVICE = 'Run `claude` once in a terminal of the sandbox, and sign in.';
const TRANSCRIPT_MISSING =
  "Claude's transcript of this chat is gone from the sandbox, so it cannot be resumed. " +
  'Start a new chat, or send /clear to go on here with an empty context.';

/** What is remembered of a tool call until its result comes. */
export type OpenCall = Pick<Draft, 'toolName' | 'isDenied'> & { input?: object };

const added = (message: Draft, sourceId?: string): AgentEvent => ({ type: 'message', message, sourceId });
const retracted = (sourceIds?: string[]): AgentEvent[] => (sourceIds?.length ? [{ type: 'retracted', sourceIds }] : []);
const switchedTo = (model?: string): AgentEvent[] => (model ? [{ type: 'model', model }] : []);

export function fromStream({ event, abandoned_blocks, parent_tool_use_id }: FrameOf<'stream_event'>): AgentEvent[] {
  if (parent_tool_use_id) return [];
  const api: AgentEvent = { type: 'api', isAwaited: event.type !== 'message_stop' };
  if (abandoned_blocks || event.type === 'message_start') return [api, { type: 'text.void' }];
  if (event.content_block?.type === 'thinking') return [api, { type: 'status', message: 'Thinking…' }];
  return event.delta?.text ? [api, { type: 'text', delta: event.delta.text }] : [api];
}

export function fromAssistant(frame: FrameOf<'assistant'>): AgentEvent[] {
  const [first] = frame.message.content;
  // `/model NAME` reports its success in words only.
  const isModelSet = first?.type === 'text' && first.text.startsWith('Set model to');
  return [
    ...retracted(frame.supersedes),
    ...messagesIn(frame),
    ...contextIn(frame),
    ...switchedTo(isModelSet ? frame.local_command_run?.args : undefined),
  ];
}

/** A subagent has a context of its own, and a message that Claude Code made up counts no tokens. */
function contextIn({ message, parent_tool_use_id }: FrameOf<'assistant'>): AgentEvent[] {
  const used = Object.values(message.usage ?? {}).reduce((sum: number, tokens = 0) => sum + tokens, 0);
  return used && Number.isFinite(used) && !parent_tool_use_id ? [{ type: 'context', used }] : [];
}

/** A subagent's own words are left out: its tool's result repeats them. So is an error, which the result repeats. */
function messagesIn({ message, error, parent_tool_use_id, uuid }: FrameOf<'assistant'>): AgentEvent[] {
  return message.content.flatMap((block) => {
    if (block.type === 'text') {
      const isShown = block.text && !error && !parent_tool_use_id;
      return isShown ? [added({ role: 'assistant', text: clip(block.text, MAX_MESSAGE_CHARS) }, uuid)] : [];
    }
    const { id: toolUseId, name: toolName, input } = block;
    const telling = TELLING_FIELDS.map((field) => input[field]).find((value) => typeof value === 'string');
    const text = summary(telling ?? toolName);
    return [added({ role: 'tool_use', text, toolName, toolUseId, input, parentToolUseId: parent_tool_use_id }, uuid)];
  });
}

/** Left out if they are too long to keep: the call's input still shows the edit. */
function changesIn(hunks: { lines: string[] }[] = []): Draft['changes'] {
  const side = (lines: string[], mark: string) =>
    lines
      .filter((line) => line[0] === ' ' || line[0] === mark)
      .map((line) => `${line.slice(1)}\n`)
      .join('');
  const changes = hunks.map(({ lines }) => ({ before: side(lines, '-'), after: side(lines, '+') }));
  return changes.length ? ifShort(changes) : undefined;
}

export function fromUser(frame: FrameOf<'user'>, callOf: (toolUseId: string) => OpenCall | undefined): AgentEvent[] {
  return frame.message.content.flatMap(({ tool_use_id: toolUseId, content = '', is_error = false }) => {
    const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
    const parts = blocks.map(({ type, text }) => text ?? `[${type}]`);
    const images = blocks.flatMap(({ type, source }) =>
      type === 'image' && source ? [{ mediaType: source.media_type, data: source.data }] : [],
    );
    const { input, ...call } = callOf(toolUseId) ?? {};
    const message: Draft = {
      role: 'tool_result',
      text: clip(parts.join('\n'), MAX_RESULT_CHARS),
      ...call,
      toolUseId,
      isError: is_error,
      answers: ifShort(frame.tool_use_result?.answers),
      changes: changesIn(frame.tool_use_result?.structuredPatch),
      parentToolUseId: frame.parent_tool_use_id,
    };
    const planned = fromPlanningTool(message.toolName ?? '', input, frame.tool_use_result);
    return [{ type: 'message', message, sourceId: frame.uuid, images }, ...planned];
  });
}

export function fromSystem(frame: FrameOf<'system'>): AgentEvent[] {
  switch (frame.subtype) {
    case 'init':
      return [{ type: 'turn.started' }];
    case 'status':
      if (frame.permissionMode) return [{ type: 'mode', permissionMode: frame.permissionMode }];
      if (frame.status === 'requesting') return [{ type: 'api', isAwaited: true }];
      return frame.status === 'compacting' ? [{ type: 'status', message: 'Compacting the conversation…' }] : [];
    case 'api_retry': {
      const { attempt, max_retries: maxAttempts, retry_delay_ms: delayMs, error_status } = frame;
      const cause = error_status ? `The API answered HTTP ${error_status}.` : 'The connection to the API failed.';
      const message = `${cause} Retry ${attempt} of ${maxAttempts}…`;
      // A client that knows no status event still learns why nothing happens.
      const first = attempt === 1 ? [note(`${cause} Retrying.`)] : [];
      return [
        ...first,
        { type: 'api', isAwaited: true },
        { type: 'status', message, retry: { attempt, maxAttempts, delayMs } },
      ];
    }
    case 'compact_boundary':
      return [
        note('Claude summarised the conversation so far, to make room.'),
        { type: 'context', used: frame.compact_metadata?.post_tokens },
      ];
    case 'informational':
      // Such as why a hook blocked the message. Claude Code's own interface hides the lowest level too.
      return frame.level === 'info' ? [] : [note(frame.content)];
    case 'model_fallback':
    case 'model_refusal_no_fallback':
      return frame.content ? [note(frame.content)] : [];
    case 'model_refusal_fallback':
      return [
        ...retracted(frame.retracted_message_uuids),
        note(frame.content),
        // A local one was a subagent's alone.
        ...switchedTo(frame.scope === 'local' ? undefined : frame.fallback_model),
      ];
    default:
      return [];
  }
}

/** `subtype` is no guide: an API failure has "success", and a stop has "error_during_execution". */
export function outcomeOf(frame: FrameOf<'result'>, lastError?: string): Outcome {
  const { terminal_reason: reason, is_error, api_error_status } = frame;
  if (reason?.startsWith('aborted')) return { status: 'stopped' };
  if (!is_error && reason !== 'api_error') return { status: 'success' };
  const said = frame.result || frame.errors?.join('\n') || `Claude Code gave up: ${reason ?? 'it gave no reason'}.`;
  if (said.startsWith('No conversation found')) return failure('TRANSCRIPT_MISSING', TRANSCRIPT_MISSING);
  if (lastError !== 'authentication_failed')
    return failure(reason === 'api_error' ? 'API_ERROR' : 'CLAUDE_FAILED', said);
  if (api_error_status) return failure('AUTH_FAILED', said);
  return failure('NOT_LOGGED_IN', `Claude Code is not logged in. ${SIGN_IN_ADVICE}`);
}
