// The stream-json frames that Claude Code writes, as far as chats use them. Any other line is ignored.

import { z } from 'zod';
import { MODEL_NAME, PERMISSION_MODES } from '../../protocol/chat-constants.ts';
import { maybe, parseAs } from '../lenient.ts';

const name = z.string().max(200);
const input = z.record(z.string(), z.unknown());
/** The entries that match, out of a list that may hold other kinds. */
const those = <Schema extends z.ZodType>(schema: Schema) =>
  z.array(maybe(schema)).transform((items) => items.filter((item) => item !== undefined));

const text = z.object({ type: z.literal('text'), text: z.string() });
const toolUse = z.object({ type: z.literal('tool_use'), id: name, name, input });
const imageSource = z.object({ media_type: name, data: z.string() });
const tokens = maybe(z.number().nonnegative());
const toolResult = z.object({
  type: z.literal('tool_result'),
  tool_use_id: name,
  is_error: maybe(z.boolean()),
  content: maybe(
    z.union([z.string(), those(z.object({ type: name, text: maybe(z.string()), source: maybe(imageSource) }))]),
  ),
});
/** The id goes on a command line, so it must be nothing but an id. */
export const SessionIdSchema = z.guid();
const origin = { uuid: maybe(name), session_id: maybe(SessionIdSchema), parent_tool_use_id: maybe(name) };
const model = z.string().regex(MODEL_NAME);
const system = <Subtype extends string, Shape extends z.ZodRawShape>(subtype: Subtype, shape: Shape) =>
  z.object({ type: z.literal('system'), subtype: z.literal(subtype), ...shape });

const FrameSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('stream_event'),
    ...origin,
    abandoned_blocks: z.unknown().optional(),
    event: z.object({
      type: name,
      delta: maybe(z.object({ text: z.string() })),
      content_block: maybe(z.object({ type: name })),
    }),
  }),
  z.object({
    type: z.literal('assistant'),
    ...origin,
    error: maybe(name),
    supersedes: maybe(those(name)),
    local_command_run: maybe(z.object({ command: z.literal('model'), args: model })),
    message: z.object({
      content: those(z.discriminatedUnion('type', [text, toolUse])),
      model: maybe(name),
      usage: maybe(
        z.object({
          input_tokens: tokens,
          cache_creation_input_tokens: tokens,
          cache_read_input_tokens: tokens,
          output_tokens: tokens,
        }),
      ),
    }),
  }),
  z.object({
    type: z.literal('user'),
    ...origin,
    message: z.object({ content: those(toolResult) }),
    tool_use_result: maybe(
      z.looseObject({
        answers: maybe(z.record(z.string(), z.string())),
        structuredPatch: maybe(z.array(z.object({ lines: z.array(z.string()) }))),
      }),
    ),
  }),
  z.object({
    type: z.literal('result'),
    ...origin,
    is_error: maybe(z.boolean()),
    terminal_reason: maybe(name),
    result: maybe(z.string()),
    errors: maybe(those(z.string())),
    api_error_status: maybe(z.number()),
    duration_ms: maybe(z.number()),
    total_cost_usd: maybe(z.number()),
    model_usage_since_last_result: maybe(z.record(z.string(), z.object({ costUSD: z.number() }))),
    /** Set on a turn that Claude Code began by itself. */
    origin: maybe(z.object({ kind: name })),
    user_message_uuids: maybe(those(name)),
  }),
  z.object({
    type: z.literal('control_request'),
    request_id: name,
    request: z.object({
      subtype: name,
      callback_id: maybe(name),
      tool_name: maybe(name),
      input: maybe(input),
      tool_use_id: maybe(name),
      permission_suggestions: maybe(z.array(z.unknown())),
      decision_reason: maybe(z.string()),
      decision_reason_type: maybe(name),
      matched_ask_rule: z.unknown().optional(),
      /** Present, with either value, if a safety check is among the reasons. */
      classifier_approvable: maybe(z.boolean()),
      suppress_always_allow_rule: maybe(z.boolean()),
      requires_user_interaction: maybe(z.boolean()),
      default_to_no: maybe(z.boolean()),
    }),
  }),
  z.object({ type: z.literal('control_cancel_request'), request_id: name }),
  z.object({
    type: z.literal('control_response'),
    response: z.object({
      /** Ours, which may hold one of theirs. */
      request_id: z.string().max(400),
      error: maybe(z.string()),
      response: maybe(
        z.object({
          state: maybe(z.object({ rules: z.array(z.object({ behavior: name, rule: z.string() })) })),
          output: maybe(z.string()),
          maxTokens: tokens,
        }),
      ),
    }),
  }),
  z.object({ type: z.literal('conversation_reset') }),
  z.object({ type: z.literal('command_lifecycle'), state: z.literal('started'), wakeup_source: name }),
  z.object({
    type: z.literal('rate_limit_event'),
    rate_limit_info: z.object({
      status: name,
      rateLimitType: maybe(name),
      /** In seconds since 1970. */
      resetsAt: maybe(z.number()),
      utilization: maybe(z.number()),
      isUsingOverage: maybe(z.boolean()),
    }),
  }),
  z.discriminatedUnion('subtype', [
    system('init', origin),
    system('status', { status: maybe(name), permissionMode: maybe(z.enum(PERMISSION_MODES)) }),
    system('api_retry', {
      attempt: z.number(),
      max_retries: z.number(),
      retry_delay_ms: z.number(),
      error_status: maybe(z.number()),
    }),
    system('background_tasks_changed', {
      tasks: those(
        z.object({
          task_id: name,
          task_type: maybe(name),
          description: maybe(z.string()),
          ambient: maybe(z.boolean()),
        }),
      ),
    }),
    system('task_started', { task_id: name, tool_use_id: maybe(name) }),
    system('task_progress', { task_id: name, description: maybe(z.string()), summary: maybe(z.string()) }),
    system('task_notification', {
      task_id: name,
      tool_use_id: maybe(name),
      status: maybe(z.enum(['completed', 'failed', 'stopped'])),
      summary: z.string(),
      summary_is_report: maybe(z.boolean()),
    }),
    system('compact_boundary', { compact_metadata: maybe(z.object({ post_tokens: tokens })) }),
    system('informational', { content: z.string(), level: maybe(name) }),
    system('model_fallback', { content: z.string() }),
    system('model_refusal_fallback', {
      content: z.string(),
      scope: maybe(name),
      fallback_model: maybe(model),
      retracted_message_uuids: maybe(those(name)),
    }),
    system('model_refusal_no_fallback', { content: z.string() }),
  ]),
]);

export type Frame = z.infer<typeof FrameSchema>;
export type FrameOf<Type extends Frame['type']> = Extract<Frame, { type: Type }>;

export const parseFrame = (line: string): Frame | undefined => parseAs(FrameSchema, line);
