// What the page may know of the chat's wire: types and constants, and nothing that loads zod.
export type {
  BackendInfo,
  Chat,
  ChatImage,
  ChatMessage,
  ClaudeStatus,
  PermissionMode,
  PermissionRequest,
  QuestionsInput,
  ReplyTo,
  RunOutcome,
} from '../../server/protocol/chat.ts';
export * from '../../server/protocol/chat-constants.ts';
export type { SearchResult, SessionInfo, SlashCommand } from '../../server/protocol/chat-finding.ts';
export * from '../../server/protocol/chat-news.ts';
export type { ContextUse, PlanEntry, Task, Wakeup } from '../../server/protocol/chat-progress.ts';
export type { ChangedFile, FileDiff } from '../../server/protocol/chat-review.ts';
export * from '../../server/protocol/search-words.ts';
