// The queries of /api/admin.
import { z } from 'zod';

const MAX_AUDIT_PAGE = 1000;
const MAX_SEARCH_CHARS = 500;

export const AuditQuerySchema = z.object({
  before: z.coerce.number().int().optional(),
  limit: z.coerce.number().int().min(1).max(MAX_AUDIT_PAGE).default(100),
  /** Words that an entry must all have, in any letter case, in its action, its actor's name or id, or its details. */
  search: z.string().max(MAX_SEARCH_CHARS).default(''),
});
export type AuditQuery = z.infer<typeof AuditQuerySchema>;
