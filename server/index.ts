// The library's exports.
export { type RunChatOptions, runChat } from './cli/chat/run-chat.ts';
export type { ReloadOutcome } from './config/reloader.ts';
export type { SettingsInput } from './config/schema.ts';
export { HelperServer, type HelperServerOptions, type RunningServer } from './helper-server.ts';
export * from './protocol/index.ts';
