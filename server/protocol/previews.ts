// The bodies of the API for ports and previews. docs/previews.md describes them.
import { z } from 'zod';
import { NewShareSchema } from './api.ts';

const port = z.int().min(1).max(65_535);

/** `command` is the name of the program that listens, or empty if that is unknown. */
export const PortInfoSchema = z.object({ port, command: z.string() });
export type PortInfo = z.infer<typeof PortInfoSchema>;

export const NewPreviewSchema = z.object({
  port,
  /** Where in the app the link leads, with its query and fragment. */
  path: z.string().max(2000).startsWith('/').default('/'),
});

export const NewPreviewShareSchema = NewShareSchema.omit({ writable: true }).extend({ port });

export const PreviewShareSchema = z.object({
  id: z.string(),
  port,
  label: z.string(),
  createdAt: z.int(),
  expiresAt: z.int(),
});
export type PreviewShare = z.infer<typeof PreviewShareSchema>;
