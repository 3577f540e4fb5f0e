// The allow-list of `sandbox.network: allowlist`, and what it has refused. docs/network.md describes it.
import { z } from 'zod';

export const EgressRefusalSchema = z.object({
  host: z.string(),
  port: z.int(),
  count: z.int(),
  lastAt: z.int(),
  /** Set if no rule from the API would help: `private` needs one in the config file, and `denied` has no remedy. */
  barred: z.enum(['private', 'denied']).optional(),
});
export type EgressRefusal = z.infer<typeof EgressRefusalSchema>;

/** One user's rules, and their refusals, newest first. */
export const EgressSchema = z.object({ allow: z.array(z.string()), refused: z.array(EgressRefusalSchema) });
export type EgressInfo = z.infer<typeof EgressSchema>;

export const NewEgressRuleSchema = z.object({ allow: z.string().max(2000), userId: z.string().max(100).nullish() });

export const EgressRuleSchema = z.object({
  id: z.string(),
  allow: z.string(),
  /** Null for a rule that is for all users. */
  userId: z.string().nullable(),
  name: z.string().nullable(),
  createdAt: z.int(),
});
export type EgressRule = z.infer<typeof EgressRuleSchema>;

export const AdminEgressSchema = z.object({
  /** The rules of the config file, which only that file can take back. */
  configured: z.array(z.string()),
  /** The templates whose users get other rules in place of those. */
  templates: z.array(z.object({ name: z.string(), allow: z.array(z.string()) })),
  rules: z.array(EgressRuleSchema),
  refused: z.array(EgressRefusalSchema.extend({ userId: z.string(), name: z.string() })),
});
export type AdminEgress = z.infer<typeof AdminEgressSchema>;
