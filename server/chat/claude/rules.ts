// Narrow allow rules, such as `Bash(npm test *)`. Claude Code suggests them and matches them: it has the shell parser.
import { z } from 'zod';
import type { AgentSettings } from '../backend.ts';

/** As `chat.configure` takes them. */
const MAX_RULE_CHARS = 200;
const MAX_SUGGESTED_RULES = 10;

const AddRulesSchema = z.object({
  type: z.literal('addRules'),
  behavior: z.literal('allow'),
  rules: z.array(z.object({ toolName: z.string().regex(/^[\w-]+$/), ruleContent: z.string().min(1) })),
});

/** Suggestions of another kind, such as a mode, a folder or a whole tool, are left out. */
export function rulesIn(suggestions: unknown[] = []): string[] {
  const rules = suggestions
    .flatMap((suggestion) => AddRulesSchema.safeParse(suggestion).data?.rules ?? [])
    .map(({ toolName, ruleContent }) => `${toolName}(${ruleContent.replace(/[\\()]/g, '\\$&')})`);
  const fits = rules.length <= MAX_SUGGESTED_RULES && rules.every(({ length }) => length <= MAX_RULE_CHARS);
  return fits ? [...new Set(rules)] : [];
}

/** Claude Code would apply them in plan mode too. Whole tools are the chat's own to allow. */
export const rulesInForce = ({ allowedTools = [], permissionMode }: Partial<AgentSettings>): string[] =>
  permissionMode === 'plan' ? [] : allowedTools.filter((rule) => /^[\w-]+\(.+\)$/s.test(rule));
