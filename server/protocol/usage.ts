// What users have spent through the gateway, in the model's tokens. A day runs from midnight UTC.
import { z } from 'zod';

export const UsageQuerySchema = z.object({
  /** How many days to report, today included. */
  days: z.coerce.number().int().min(1).max(366).default(30),
});

export const DailyUsageSchema = z.object({
  /** Such as 2026-01-31. */
  day: z.string(),
  userId: z.string(),
  name: z.string(),
  requests: z.int(),
  inputTokens: z.int(),
  outputTokens: z.int(),
  cacheWriteTokens: z.int(),
  cacheReadTokens: z.int(),
  /** What counts against the budget: the four together, with cache reads at a tenth. */
  countedTokens: z.int(),
});
export type DailyUsage = z.infer<typeof DailyUsageSchema>;

export const UsageReportSchema = z.object({
  /** False if no key is configured. */
  enabled: z.boolean(),
  /** Each user's budget, or null for none. */
  dailyTokens: z.int().nullable(),
  today: z.string(),
  /** One entry for each user and day with a request, newest first. */
  usage: z.array(DailyUsageSchema),
});
export type UsageReport = z.infer<typeof UsageReportSchema>;
