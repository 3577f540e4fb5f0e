// The templates that a user may choose among. docs/templates.md describes them.
import { z } from 'zod';

export const TemplateInfoSchema = z.object({
  name: z.string(),
  description: z.string().optional(),
  /** The first is the default. */
  profiles: z.array(z.string()),
  /** Left out on the `local` driver. */
  sandbox: z
    .object({
      image: z.string(),
      memoryBytes: z.number(),
      cpus: z.number(),
      diskBytes: z.number().optional(),
      network: z.enum(['internet', 'none', 'gateway', 'allowlist']),
      sudo: z.boolean(),
      /** Their paths in the sandbox. */
      mounts: z.array(z.string()),
    })
    .optional(),
});
export type TemplateInfo = z.infer<typeof TemplateInfoSchema>;

export const TemplatesSchema = z.object({
  current: z.string(),
  /** The first is `default`, which stands for the server's settings with no template. */
  offered: z.array(TemplateInfoSchema),
  /** The one that was taken from the user, until they dismiss that news or choose another. */
  lost: z.string().optional(),
});
export type TemplatesInfo = z.infer<typeof TemplatesSchema>;

/** Strict, so that a client that sends settings learns that they count for nothing. */
export const TemplateChoiceSchema = z.strictObject({ name: z.string().max(100) });
