// Jobs whose output the user is shown: sandbox.setup, their dotfiles, and a clone. docs/setup.md describes them.
import { z } from 'zod';
import { MAX_REPOSITORY_CHARS } from './constants.ts';

export const NewCloneSchema = z.object({
  url: z
    .string()
    .trim()
    .max(MAX_REPOSITORY_CHARS)
    // git knows its schemes in lower case only.
    .overwrite((url) => url.replace(/^\w+:\/\//, (scheme) => scheme.toLowerCase())),
  folder: z
    .string()
    .trim()
    .overwrite((folder) => folder.replace(/^\.\/|\/$/g, ''))
    .optional(),
});

export const SetupKindSchema = z.enum(['setup', 'dotfiles', 'clone']);
export type SetupKind = z.infer<typeof SetupKindSchema>;

export const SetupJobSchema = z.object({
  id: z.string(),
  kind: SetupKindSchema,
  /** `interrupted`: the sandbox or the server stopped first. Setup and dotfiles then run again at the next start. */
  state: z.enum(['running', 'done', 'failed', 'cancelled', 'interrupted']),
  /** What it is doing, or how it ended, in a sentence. */
  message: z.string(),
  startedAt: z.int(),
  /** New terminals and chats wait for it. */
  isAwaited: z.boolean(),
  /** The user has seen how it ended. */
  isDismissed: z.boolean(),
  /** The last lines of its output, while it runs. */
  tail: z.string().optional(),
  /** What git waits to be told. */
  question: z.object({ text: z.string(), isSecret: z.boolean() }).optional(),
  /** With no credentials. */
  url: z.string().optional(),
  /** A clone's, relative to the workspace. */
  folder: z.string().optional(),
});
export type SetupJob = z.infer<typeof SetupJobSchema>;

export const SetupJobWithOutputSchema = SetupJobSchema.extend({ output: z.string() });
export type SetupJobWithOutput = z.infer<typeof SetupJobWithOutputSchema>;

export const SetupSchema = z.object({ jobs: z.array(SetupJobSchema), mayClone: z.boolean() });
export type SetupInfo = z.infer<typeof SetupSchema>;

export const SetupAnswerSchema = z.object({
  /** The question's `text`, so that an answer that is sent twice never reaches the next question. */
  question: z.string(),
  answer: z
    .string()
    .max(4000)
    .regex(/^\P{Cc}*$/u, 'write one line'),
});
