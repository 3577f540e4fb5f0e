// What a chat changed in its folder. docs/review.md describes it.
import { z } from 'zod';

export const ChangedFileSchema = z.object({
  /** From the chat's folder. */
  path: z.string(),
  status: z.enum(['added', 'modified', 'deleted']),
  /** It is too large or unreadable, so it has no diff and no undo. */
  isUncovered: z.boolean().optional(),
  /** In a dry run of an undo: why the undo needs `force`. */
  conflict: z.string().optional(),
});
export type ChangedFile = z.infer<typeof ChangedFileSchema>;

/** With no field, the run was cut short, and `chat.changes` finds out. */
export const RunChangesSchema = z.object({
  /** How many. */
  files: z.int().optional(),
  /** The first few. */
  firstPaths: z.array(z.string()).optional(),
  /** Why they were not recorded. */
  problem: z.string().optional(),
});
export type RunChanges = z.infer<typeof RunChangesSchema>;

/** `notes` say which changes are missing from `files`, and why. */
export const changeList = { chatId: z.string(), files: z.array(ChangedFileSchema), notes: z.array(z.string()) };

export const FileDiffSchema = z.object({
  /** The hunks of a unified diff. */
  patch: z.string(),
  isBinary: z.boolean().optional(),
  /** It goes on past the limit. */
  isCut: z.boolean().optional(),
  /** git's modes, if they differ or it is a symbolic link, such as `100644` and `100755`. */
  modes: z.object({ before: z.string().optional(), after: z.string().optional() }).optional(),
});
export type FileDiff = z.infer<typeof FileDiffSchema>;
