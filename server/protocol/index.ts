// `sandterm/protocol`: every schema, type and constant of the wire. It runs in a browser too.
export * from './admin.ts';
export * from './api.ts';
export * from './chat.ts';
export * from './chat-constants.ts';
export * from './chat-progress.ts';
export * from './constants.ts';
export * from './egress.ts';
export * from './errors.ts';
export * from './events.ts';
export * from './files.ts';
export * from './previews.ts';
export * from './push.ts';
export * from './settings.ts';
export * from './templates.ts';
export * from './terminal.ts';
export * from './upkeep.ts';
export * from './usage.ts';
