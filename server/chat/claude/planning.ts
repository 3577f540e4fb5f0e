// What the results of Claude Code's own tools say of its task list and its wake-ups.
import { z } from 'zod';
import { PlanEntrySchema } from '../../protocol/chat-progress.ts';
import type { AgentEvent } from '../backend.ts';

const MAX_INPUT_CHARS = 20_000;
/** A session has one wake-up of ScheduleWakeup's at most, and that tool does not name it. */
const LOOP = 'loop';

const id = z.string().max(200);
const { status } = PlanEntrySchema.shape;
const prompt = z.string().trim().min(1);
const time = z.number().min(0).max(8e15).transform(Math.round);

const reader = <Input extends z.ZodRawShape, Result extends z.ZodType>(
  input: Input,
  result: Result,
  read: (input: z.output<z.ZodObject<Input>>, result: z.output<Result>) => AgentEvent,
) => ({
  input: z.object(input),
  read(given: unknown, returned: unknown): AgentEvent[] {
    const [asked, answered] = [z.object(input).safeParse(given), result.safeParse(returned)];
    return asked.success && answered.success ? [read(asked.data, answered.data)] : [];
  },
});

const READERS = new Map(
  Object.entries({
    TodoWrite: reader({}, z.object({ newTodos: z.array(z.object({ content: z.string(), status })) }), (_, result) => ({
      type: 'plan',
      entries: result.newTodos,
    })),
    TaskList: reader({}, z.object({ tasks: z.array(z.object({ id, subject: z.string(), status })) }), (_, result) => ({
      type: 'plan',
      entries: result.tasks.map(({ subject, ...entry }) => ({ ...entry, content: subject })),
    })),
    TaskCreate: reader({}, z.object({ task: z.object({ id, subject: z.string() }) }), (_, { task }) => ({
      type: 'plan.entry',
      entry: { id: task.id, content: task.subject, status: 'pending' },
    })),
    TaskUpdate: reader(
      { subject: z.string().optional(), status: status.or(z.literal('deleted')).optional() },
      z.object({ success: z.literal(true), taskId: id }),
      ({ subject, status }, { taskId }) => ({ type: 'plan.entry', entry: { id: taskId, content: subject, status } }),
    ),
    CronCreate: reader(
      { prompt },
      z.object({ id, recurring: z.boolean(), nextFireAt: time }),
      ({ prompt }, { id, recurring, nextFireAt }) => ({
        type: 'wakeup.set',
        wakeup: { id, prompt, at: nextFireAt, isRecurring: recurring },
      }),
    ),
    // Also when it fails: a new process may not know the one that it is asked to delete.
    CronDelete: reader({ id }, z.unknown(), ({ id }) => ({ type: 'wakeup.deleted', id })),
    ScheduleWakeup: reader(
      { prompt: prompt.optional().catch(undefined) },
      z.object({ scheduledFor: time, stopped: z.boolean().optional() }),
      ({ prompt }, { scheduledFor: at, stopped }) =>
        stopped || !prompt || !at
          ? { type: 'wakeup.deleted', id: LOOP }
          : { type: 'wakeup.set', wakeup: { id: LOOP, prompt, at, isRecurring: false } },
    ),
  }),
);

/** The part of a call's input that has to be remembered until its result comes. */
export function inputToKeep(toolName: string, input: unknown): object | undefined {
  const kept = READERS.get(toolName)?.input.safeParse(input).data;
  return kept && JSON.stringify(kept).length <= MAX_INPUT_CHARS ? kept : undefined;
}

export const fromPlanningTool = (toolName: string, input: unknown, result: unknown): AgentEvent[] =>
  READERS.get(toolName)?.read(input, result) ?? [];

const CronsSchema = z.array(
  z.object({ id, prompt, recurring: z.boolean(), loop: z.boolean().optional(), next_fire_at: time.optional() }),
);

/** From the `session_crons` of a Stop hook, which is the only place that says when a recurring one comes again. */
export function fromCrons(crons: unknown): AgentEvent[] {
  const wakeups = CronsSchema.safeParse(crons).data?.map(({ id, prompt, recurring, loop, next_fire_at: at }) => ({
    id: loop ? LOOP : id,
    prompt,
    at,
    isRecurring: recurring,
  }));
  return wakeups ? [{ type: 'wakeups', wakeups }] : [];
}
