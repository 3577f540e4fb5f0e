// The parts of the Agent Client Protocol that OpenCode does not use, and lines that no agent should write.
import { expect, test } from 'vitest';
import { Wire } from '../../server/chat/acp/wire.ts';

const SETTINGS = { model: null, permissionMode: 'default' };
const OPTIONS = [
  { optionId: 'yes', kind: 'allow_once' },
  { optionId: 'no', kind: 'reject_once' },
];

/** `answers` has, for each method, the reply's fields or a function that gives them. */
async function opened(answers = {}, options = {}) {
  const [written, events] = [[], []];
  const replies = {
    initialize: { result: { protocolVersion: 1 } },
    'session/new': { result: { sessionId: 's' } },
    ...answers,
  };
  const hear = (frame) => {
    const heard = wire.read(JSON.stringify(frame));
    events.push(...heard);
    return heard;
  };
  const update = (update) => hear({ method: 'session/update', params: { sessionId: 's', update } });
  const write = (frame) => {
    written.push(frame);
    const reply = replies[frame.method];
    if (reply) queueMicrotask(() => hear({ id: frame.id, ...(typeof reply === 'function' ? reply(update) : reply) }));
  };
  const owner = { name: 'Ada', onEvents: (heard) => events.push(...heard), onCommands() {} };
  const wire = new Wire(owner, { ...SETTINGS, cwd: '/w', sessionId: null, ...options }, write);
  wire.configure(SETTINGS);
  await wire.configured;
  const ask = (id, toolCall, options = OPTIONS) =>
    hear({ id, method: 'session/request_permission', params: { toolCall, options } }).at(-1).request;
  return { wire, written, events, hear, update, ask };
}
const chunk = (text) => ({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });

test('the history that session/load replays is not told again', async () => {
  const { events, written } = await opened(
    {
      initialize: { result: { protocolVersion: 1, agentCapabilities: { loadSession: true } } },
      'session/load': (update) => update(chunk('old')) && { result: null },
    },
    { sessionId: 's' },
  );
  expect(written.map(({ method }) => method)).toEqual(['initialize', 'session/load']);
  expect(events.map(({ type }) => type)).toEqual(['offer']);
});

test('an agent that cannot resume says so, and one that takes no images is sent none', async () => {
  const { wire, events } = await opened({}, { sessionId: 'earlier' });
  expect(events).toMatchObject([
    { message: { text: expect.stringContaining('does not remember') } },
    { sessionId: 's' },
    { offer: { models: [], features: [] } },
  ]);
  expect(() => wire.send('', [{ mediaType: 'image/png', data: 'AAAA' }])).toThrow('Ada takes no images.');
});

test.each([
  ['UNSUPPORTED', { initialize: { result: { protocolVersion: 9 } } }],
  ['NOT_LOGGED_IN', { 'session/new': { error: { code: -32000, message: 'Authentication required' } } }],
  ['AGENT_FAILED', { 'session/new': { result: { sessionId: 5 } } }],
  ['AGENT_FAILED', { 'session/new': { error: 'no' } }],
])('a start that fails ends in %s', async (errorCode, answers) => {
  expect((await opened(answers)).events).toMatchObject([{ outcome: { errorCode }, isSpent: true }]);
});

test('modes without config options are set and followed, and one that it lacks is refused', async () => {
  const availableModes = ['yolo', 'ask', 'auto_edit'].map((id) => ({ id, name: id }));
  const { wire, written, update } = await opened({
    'session/new': { result: { sessionId: 's', modes: { currentModeId: 'ask', availableModes } } },
    'session/set_mode': { result: {} },
  });
  for (const permissionMode of ['acceptEdits', 'default']) wire.configure({ ...SETTINGS, permissionMode });
  await wire.configured;
  expect(written.slice(2).map(({ params }) => params.modeId)).toEqual(['auto_edit', 'ask']);
  expect(update({ sessionUpdate: 'current_mode_update', currentModeId: 'auto_edit' })).toEqual([
    { type: 'mode', permissionMode: 'acceptEdits' },
  ]);
  wire.configure({ ...SETTINGS, permissionMode: 'plan' });
  await expect(wire.configured).rejects.toThrow('Ada has no "plan" mode');
});

test("a resumed conversation goes back to the agent's own default mode, and not to its first", async () => {
  const availableModes = ['yolo', 'ask', 'auto_edit'].map((id) => ({ id, name: id }));
  const { written } = await opened(
    {
      initialize: { result: { protocolVersion: 1, agentCapabilities: { loadSession: true } } },
      'session/load': { result: { modes: { currentModeId: 'auto_edit', availableModes } } },
      'session/new': { result: { sessionId: 'other', modes: { currentModeId: 'ask', availableModes } } },
      'session/set_mode': { result: {} },
    },
    { sessionId: 's' },
  );
  expect(written.at(-1).params).toEqual({ sessionId: 's', modeId: 'ask' });
});

test('a standing rule covers no more than its tool, and a request does not outlast its turn', async () => {
  const { wire, written, hear, update, ask } = await opened();
  wire.send('go', []);
  const prompt = written.at(-1);
  update({ sessionUpdate: 'tool_call', toolCallId: 'a', kind: 'execute', title: 'ls' });
  expect(ask(0, { toolCallId: 'a', kind: 'other', title: 'external_directory' }).toolName).toBe('external_directory');
  expect(ask(1, { toolCallId: 'b', title: 'Bash' }).toolName).toBe('Bash tool');
  expect(ask('1', { toolCallId: 'a' }, [{ optionId: 'x', kind: 'allow_always' }]).reason).toContain('only once');
  expect(hear({ method: '$/cancel_request', params: { requestId: 1 } })).toEqual([
    { type: 'request.withdrawn', id: '1' },
  ]);
  hear({ id: prompt.id, result: { stopReason: 'end_turn' } });
  const cancelled = { outcome: { outcome: 'cancelled' } };
  expect(written.slice(-3)).toMatchObject([1, 0, '1'].map((id) => ({ id, result: cancelled })));
});

test('lines that are malformed or for another session mean nothing, and every request is answered', async () => {
  const { wire, written, hear, update } = await opened();
  wire.send('go', []);
  for (const line of ['', 'hello', 'null', '[]', '{"id":7}', '{"method":"session/update","params":{"update":3}}']) {
    expect(wire.read(line)).toEqual([]);
  }
  expect(hear({ method: 'session/update', params: { sessionId: 'other', update: chunk('x') } })).toEqual([]);
  hear({ id: 0, method: 'fs/read_text_file', params: { path: 'a' } });
  hear({ id: 1, method: 'session/request_permission', params: {} });
  expect(written.slice(-2).map(({ error }) => error.code)).toEqual([-32601, -32602]);
  expect(update({ sessionUpdate: 'plan', entries: [null, { content: 'a', status: 'pending' }] }).at(-1)).toEqual({
    type: 'plan',
    entries: [{ id: '1', content: 'a', status: 'pending' }],
  });
});
