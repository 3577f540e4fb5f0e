// What a user finds in place of typing it: commands, old messages, and conversations from a terminal.
import { z } from 'zod';

export const SlashCommandSchema = z.object({
  /** Without the slash. */
  name: z.string(),
  description: z.string(),
  argumentHint: z.string().optional(),
  aliases: z.array(z.string()).optional(),
});
export type SlashCommand = z.infer<typeof SlashCommandSchema>;

/** `snippet` is plain text. */
export const SearchResultSchema = z.object({ chatId: z.string(), messageId: z.string(), snippet: z.string() });
export type SearchResult = z.infer<typeof SearchResultSchema>;

export const SessionInfoSchema = z.object({
  id: z.string(),
  cwd: z.string(),
  title: z.string(),
  updatedAt: z.int().optional(),
  /** A process still has it, so it cannot become a chat yet. */
  isOpen: z.boolean().optional(),
});
export type SessionInfo = z.infer<typeof SessionInfoSchema>;
