// Lines that resemble Claude Code's output, for property tests.
import fc from 'fast-check';

export const SESSION = '6fdb49cc-efbd-4492-a79d-19b2045d0f1a';
const text = { type: 'text', text: 'hi' };
export const result = {
  type: 'result',
  session_id: SESSION,
  is_error: false,
  terminal_reason: 'completed',
  duration_ms: 5,
};
/** Shortened from what Claude Code writes. */
const FRAMES = [
  { type: 'system', subtype: 'init', session_id: SESSION },
  { type: 'system', subtype: 'status', status: null, permissionMode: 'plan' },
  { type: 'system', subtype: 'api_retry', attempt: 1, max_retries: 10, retry_delay_ms: 604, error_status: 401 },
  { type: 'system', subtype: 'background_tasks_changed', tasks: [{ task_id: 'k', description: 'd' }] },
  { type: 'system', subtype: 'task_notification', task_id: 'k', status: 'failed', summary: 's' },
  {
    type: 'control_request',
    request_id: 'h',
    request: {
      subtype: 'hook_callback',
      input: { session_crons: [{ id: 'c', prompt: 'p', recurring: true, next_fire_at: 1.5 }] },
    },
  },
  { type: 'stream_event', session_id: SESSION, event: { type: 'content_block_delta', delta: text } },
  {
    type: 'assistant',
    message: { content: [text, { type: 'tool_use', id: 't', name: 'Bash', input: { command: 'ls' } }] },
  },
  { type: 'user', message: { content: [{ type: 'tool_result', tool_use_id: 't', content: [text], is_error: false }] } },
  { type: 'control_request', request_id: 'b', request: { subtype: 'can_use_tool', tool_name: 'Bash', input: {} } },
  { type: 'control_response', response: { request_id: 'c', error: 'no' } },
  { type: 'rate_limit_event', rate_limit_info: { status: 'allowed_warning', resetsAt: 1798281657, utilization: 0.9 } },
  {
    type: 'system',
    subtype: 'model_refusal_fallback',
    content: 'c',
    fallback_model: 'm',
    retracted_message_uuids: ['u'],
  },
  { ...result, errors: ['e'], total_cost_usd: 1, model_usage_since_last_result: { m: { costUSD: 1 } } },
];

/** The value, with any of its parts swapped for something else. */
function damaged(value) {
  const entries = Object.entries(value && typeof value === 'object' ? value : {});
  const parts = entries.map(([name, part]) => [name, damaged(part)]);
  const whole = Array.isArray(value)
    ? fc.tuple(...parts.map(([, part]) => part))
    : fc.record(Object.fromEntries(parts));
  return fc.oneof(
    { weight: 8, arbitrary: parts.length ? whole : fc.constant(value) },
    { weight: 1, arbitrary: fc.jsonValue() },
  );
}

export const anyLine = fc.oneof(
  fc.string({ unit: 'binary' }),
  ...FRAMES.map((frame) => damaged(frame).map((v) => JSON.stringify(v))),
);
