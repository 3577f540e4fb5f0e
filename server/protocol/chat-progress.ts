// How a long task stands: what runs in the background, the plan, the context, and when the agent wakes up next.
import { z } from 'zod';

export const TaskSchema = z.object({
  id: z.string(),
  description: z.string(),
  /** `interrupted` means that the agent's process went away under it. */
  status: z.enum(['running', 'completed', 'failed', 'stopped', 'interrupted']),
  kind: z.enum(['command', 'subagent', 'other']).optional(),
  /** The tool call that started it. A subagent's own calls have it as their `parentToolUseId`. */
  toolUseId: z.string().optional(),
  /** The end of a command's output, as of the last `task.refresh` or its end. A subagent's latest step, or its report. */
  output: z.string().optional(),
  startedAt: z.int().optional(),
  endedAt: z.int().optional(),
});
export type Task = z.infer<typeof TaskSchema>;

export const PlanEntrySchema = z.object({
  id: z.string().optional(),
  content: z.string(),
  status: z.enum(['pending', 'in_progress', 'completed']),
});
export type PlanEntry = z.infer<typeof PlanEntrySchema>;

/** In tokens. */
export const ContextUseSchema = z.object({ used: z.number(), size: z.number().optional() });
export type ContextUse = z.infer<typeof ContextUseSchema>;

export const WakeupSchema = z.object({
  id: z.string(),
  /** What the agent is told then. */
  prompt: z.string(),
  /** Missing from a recurring one between waking and the end of that run. */
  at: z.number().optional(),
  isRecurring: z.boolean(),
});
export type Wakeup = z.infer<typeof WakeupSchema>;

export const ProgressSchema = z.object({
  plan: z.array(PlanEntrySchema),
  context: ContextUseSchema,
  wakeups: z.array(WakeupSchema),
});
export type Progress = z.infer<typeof ProgressSchema>;
