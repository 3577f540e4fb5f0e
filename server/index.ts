// The library's exports.
export type { SettingsInput } from './config/schema.ts';
export { HelperServer, type HelperServerOptions, type RunningServer } from './helper-server.ts';
export * from './protocol/index.ts';
