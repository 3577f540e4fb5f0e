// Disk use, keeping a sandbox awake, and the jobs that a terminal has left running.
import { z } from 'zod';

export const LeftJobSchema = z.object({
  /** The id of its process group. */
  pid: z.int(),
  command: z.string(),
});
export type LeftJob = z.infer<typeof LeftJobSchema>;

export const KeepAwakeSchema = z.object({ seconds: z.int().min(1) });

/** In bytes. */
export const DiskUseSchema = z.object({
  /** Absent for a workspace that is a folder of the host, which is not counted. */
  workspace: z.number().optional(),
  home: z.number(),
  /** All else that was written in a Docker container, such as /tmp and installed packages. */
  container: z.number().optional(),
  /** Files that were deleted, but that a program still has open. */
  deleted: z.number().optional(),
});
export type DiskUse = z.infer<typeof DiskUseSchema>;

export const DiskInfoSchema = z.object({
  /** `near` from 90% of the limit. While `held`, files can be deleted and not written. */
  state: z.enum(['ok', 'near', 'held']),
  limitBytes: z.number().optional(),
  /** These three are absent until it has been measured. */
  usedBytes: z.number().optional(),
  parts: DiskUseSchema.optional(),
  measuredAt: z.int().optional(),
  /** Why the last attempt to measure it failed. */
  problem: z.string().optional(),
});
export type DiskInfo = z.infer<typeof DiskInfoSchema>;
