// `sandterm/client`: terminals and chats for any page. docs/embedding.md describes it.
export { SandtermError } from '../../server/protocol/errors.ts';
export { setWidths } from '../../server/xterm-patch/widths.ts';
export { Api, type ApiOptions } from './api.ts';
export { ChatClient, type ChatClientState } from './chat-client.ts';
export type { Conversation, PermissionAnswer } from './chat-conversation.ts';
export type { ConversationState } from './chat-state.ts';
export { Files, type UploadOptions } from './files.ts';
export { mountTerminal } from './mount-terminal.ts';
export type { PredictiveEcho } from './prediction/switch.ts';
export type { TerminalState } from './terminal-connection.ts';
export type { TerminalView, TerminalViewOptions } from './terminal-view.ts';
