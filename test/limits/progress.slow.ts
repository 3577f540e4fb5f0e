// The limits on what a chat keeps of a long task. Claude Code never reaches most of them, so they are tried on the modules.
import { expect, test } from 'vitest';
import { noteEvent } from '../../server/chat/agent-events.ts';
import { rulesIn } from '../../server/chat/claude/rules.ts';
import { Permissions } from '../../server/chat/permissions.ts';
import { ChatProgress } from '../../server/chat/progress.ts';
import { MIB, times } from './support.ts';

const recorder = { write() {}, tell() {} };
function newProgress() {
  const stored = { tasks: [], plan: [], context: { used: 0 }, wakeups: [], wakeupSender: '' };
  return new ChatProgress('chat', stored, recorder, () => {});
}

test('tasks: 100 that run, the last 20 that ended, and the end of their output', () => {
  const { tasks } = newProgress();
  const long = { description: 'd'.repeat(501), output: `a${'b'.repeat(8192)}` };
  for (const id of times(101, String)) tasks.update({ id, status: 'running', ...long });
  expect(tasks.runningIds).toEqual(times(100, String));
  expect(tasks.get('0')).toMatchObject({ description: 'd'.repeat(500), output: 'b'.repeat(8192) });
  for (const id of times(21, String)) tasks.update({ id, status: 'completed' });
  expect(tasks.list.map(({ id }) => id)).toEqual(times(100, String).slice(1));
});

test('a plan and wake-ups are cut', () => {
  const progress = newProgress();
  progress.setPlan(times(201, () => ({ content: 'c'.repeat(501), status: 'pending' })));
  progress.setWakeups(times(51, (n) => ({ id: `${n}`, prompt: 'p'.repeat(10_001), at: 1, isRecurring: false })));
  const { plan, wakeups } = progress.describe();
  expect([plan.length, plan[0].content.length, wakeups.length, wakeups[0].prompt.length]).toEqual([
    200, 500, 50, 10_000,
  ]);
});

test("a tool's images are held to the limits of a message, and an SVG is left out", () => {
  const image = (bytes: number, mediaType = 'image/png') => ({
    mediaType,
    data: Buffer.alloc(bytes).toString('base64'),
  });
  function countKept(images) {
    const kept = [];
    const chat = { add: (_draft, _run, _source, images) => kept.push(...images) };
    noteEvent({ type: 'message', message: { role: 'system', text: '' }, images }, chat, undefined, undefined);
    return kept.length;
  }
  expect(countKept(times(21, () => image(3)))).toBe(20);
  expect(countKept(times(7, () => image(3.9 * MIB)))).toBe(6);
  expect(countKept([image(3, 'image/svg+xml'), image(6 * MIB), image(3)])).toBe(1);
});

test('too many or too long rules are not offered, and a chat keeps 500', () => {
  const suggest = (contents: string[]) =>
    rulesIn([
      {
        type: 'addRules',
        behavior: 'allow',
        rules: contents.map((ruleContent) => ({ toolName: 'Bash', ruleContent })),
      },
    ]).length;
  expect([times(10, String), times(11, String), ['x'.repeat(194)], ['x'.repeat(195)]].map(suggest)).toEqual([
    10, 0, 1, 0,
  ]);

  const [record, notes] = [{ id: 'chat', allowedTools: times(499, String) }, []];
  const chat = { record, update: (changes) => Object.assign(record, changes), add: ({ text }) => notes.push(text) };
  const permissions = new Permissions(chat, {}, { recorder }, () => {});
  for (const rule of ['Bash(a)', 'Bash(b)']) {
    permissions.ask({ id: rule, toolName: 'Bash', input: {}, suggestedRules: [rule] });
    permissions.answer({}, permissions.prompts.list()[0], { allow: true, acceptRules: true });
  }
  expect(record.allowedTools.slice(499)).toEqual(['Bash(a)']);
  expect(notes).toEqual([expect.stringContaining('Allowed this once')]);
});
